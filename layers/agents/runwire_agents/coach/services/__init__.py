"""Example practices, meals and users services: Strawberry on SQLite."""
