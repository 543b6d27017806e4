"""A simulated project site with scripted faults, for `demo`, the tests and the benchmarks."""
