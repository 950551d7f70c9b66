"""Loads a crawler, walks its site and judges whether the result is complete."""
