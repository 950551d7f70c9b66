"""Crawls a site through its crawler, and decides whether the result is complete."""
