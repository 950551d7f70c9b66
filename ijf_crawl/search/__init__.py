"""Finds records by whole words, through an index that is derived from the warehouse."""
