"""Checks the archive against its hashes, and removes a record from it."""
