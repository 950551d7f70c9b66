"""The released path of names that are now in `ijf_crawl.loading.sources`."""

from ijf_crawl.loading.sources import Source, discover, find

__all__ = ["Source", "discover", "find"]
