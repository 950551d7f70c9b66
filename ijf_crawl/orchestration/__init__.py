"""Dagster assets, checks and sensors. No crawl logic lives here."""
