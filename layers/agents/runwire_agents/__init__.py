"""The bundled agents. Each is written on the public names of `runwire` alone."""
