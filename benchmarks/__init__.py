"""What docs/performance.md reports. `make bench` runs all; `python -m benchmarks NAME` runs one."""
