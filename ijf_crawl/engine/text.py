"""The released path of names that are now in `ijf_crawl.text.pool`."""

from ijf_crawl.text.pool import Extractor, TextPool

__all__ = ["Extractor", "TextPool"]
