"""Tools for writing a crawler: start one, try it, record a fixture, and check it."""
