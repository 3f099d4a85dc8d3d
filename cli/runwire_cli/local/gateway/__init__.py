"""API Gateway: its HTTP and WebSocket APIs, with their limits."""
