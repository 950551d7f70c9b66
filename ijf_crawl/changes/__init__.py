"""Decides what a source changed: which sightings are one record, and which of their differences are edits."""
