"""Stores a finished run's files, and says how it ended."""
