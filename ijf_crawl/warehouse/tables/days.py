"""Hands SQL what Python has decided about one source's crawls and days."""

import pyarrow as pa

from ijf_crawl.warehouse.tables.crawlers import Facts
from ijf_crawl.warehouse.tables.inventory import Inventory

#: Each is `source('<name>')` in a bundled model.
SCHEMAS: dict[str, pa.Schema] = {}


def tables(facts: Facts, inventory: Inventory) -> dict[str, pa.Table]:
    """Called again when a stored file or the crawler changes, and not when only the clock does."""
    return {}
