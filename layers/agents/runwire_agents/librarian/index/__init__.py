"""The stored index, and searching it."""
