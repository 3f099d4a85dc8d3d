"""The event log, and its way to sockets."""
