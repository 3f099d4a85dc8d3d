"""One thin module per Lambda, and the table of functions and routes."""
