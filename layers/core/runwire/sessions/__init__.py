"""Conversations: their queue, messages and erasure."""
