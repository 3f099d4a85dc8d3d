"""Real open models for the local stack, each served on loopback by a child process."""

from runwire_cli.localmodel.serving import LocalModel, serve_chat, serve_embeddings

__all__ = ["LocalModel", "serve_chat", "serve_embeddings"]
