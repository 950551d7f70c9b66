"""The Dagster code location: `dagster dev -m ijf_crawl.definitions`."""

from ijf_crawl.orchestration.project import definitions

defs = definitions()
