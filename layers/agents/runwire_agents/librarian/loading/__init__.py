"""Reading documents into the index. This runs on the command line, never in a Lambda."""
