"""The released path of names that are now in `ijf_crawl.loading.loader`."""

from ijf_crawl.loading.loader import BrokenCrawler, Crawler, describe, loaded

__all__ = ["BrokenCrawler", "Crawler", "describe", "loaded"]
