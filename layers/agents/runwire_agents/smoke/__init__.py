"""The agent that `runwire smoke` talks to."""
