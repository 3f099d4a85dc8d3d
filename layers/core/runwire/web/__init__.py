"""HTTP routes and socket dialects, for the native API and for agents' own."""
