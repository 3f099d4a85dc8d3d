"""Rewrites text at the press of a button."""
