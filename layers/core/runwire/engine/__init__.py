"""Runs an agent's code against its journal. Only the worker imports this."""
