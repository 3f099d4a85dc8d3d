"""The local stack: the deployed handlers, state machine and table schema, on loopback."""
