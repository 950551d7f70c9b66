"""Decides which listing comes next, and when the listings have ended."""
