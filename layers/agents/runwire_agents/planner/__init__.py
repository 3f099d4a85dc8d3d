"""Plans a task, then carries it out."""
