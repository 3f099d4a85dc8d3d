"""`runwire load office`: from files to a user's store."""
