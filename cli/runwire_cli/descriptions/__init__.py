"""The OpenAPI and AsyncAPI documents, generated from the models and the routes."""
