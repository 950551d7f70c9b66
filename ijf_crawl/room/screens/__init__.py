"""One module for each screen. Each takes a `Visit` and gives a response."""
