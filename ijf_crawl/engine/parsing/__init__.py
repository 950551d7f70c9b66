"""Reads a response through the crawler, and turns what it saves into rows of `pages`."""
