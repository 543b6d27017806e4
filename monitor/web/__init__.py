"""The status pages, /metrics and /healthz. They only read the store."""
