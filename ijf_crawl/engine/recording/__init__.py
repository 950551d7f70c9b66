"""Answers a run's requests from its checkpoint or from the site, and records each response."""
