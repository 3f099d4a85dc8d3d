"""Providers, retries, fallback and budgets."""
