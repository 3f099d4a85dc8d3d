"""The `runwire` command and the local stack."""
