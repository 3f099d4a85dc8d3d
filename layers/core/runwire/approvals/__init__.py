"""Pauses and the decisions that close them."""
