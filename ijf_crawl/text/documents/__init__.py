"""The text of PDF and Word files, which worker processes read within limits."""
