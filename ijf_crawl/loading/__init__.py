"""Finds a crawler, imports it and calls its functions."""
