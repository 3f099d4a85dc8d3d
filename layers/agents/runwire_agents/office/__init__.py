"""A mail and calendar assistant that plans, clarifies, runs tools in parallel and drafts."""
