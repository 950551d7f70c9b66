"""Writes rows and responses in the formats that other programs read."""
