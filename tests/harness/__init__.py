"""What the integration tests and benchmarks share: objects, a cluster, a fault relay and scheduler processes."""
