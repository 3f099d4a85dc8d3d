"""Builds the functions' code and layers, without Docker."""
