"""Step Functions, on moto's interpreter, in a process of its own."""
