"""A crawler for public records. Crawlers import `ijf_crawl.protocol`; programs, `ijf_crawl.api`."""

__version__ = "0.2.0"
