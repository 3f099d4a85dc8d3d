"""The parts of `runwire chat` and `runwire smoke`."""
