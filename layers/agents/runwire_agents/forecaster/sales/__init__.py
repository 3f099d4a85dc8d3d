"""Daily sales: reading them from files, and keeping them."""
