"""Runs forecasting experiments on daily sales, and deploys the winner with approval."""
