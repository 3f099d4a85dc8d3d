"""Tools under the journal, and tools from other services."""
