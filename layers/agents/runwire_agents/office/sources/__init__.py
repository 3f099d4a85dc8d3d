"""Where mail, events, notes and documents come from: loaded files, or an office service."""
