"""A run's life: start, lease, cancel, end, recovery."""
