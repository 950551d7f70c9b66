"""The SQL models over the stored crawls. Other packages use only these names, and the modules of `queries`."""

from ijf_crawl.warehouse.build import Warehouse
from ijf_crawl.warehouse.models.catalogue import Model, ModelError
from ijf_crawl.warehouse.session import Connection, connect, cursor
from ijf_crawl.warehouse.sql import identifier, quoted, rows_of
from ijf_crawl.warehouse.tables.cache import Cache

__all__ = [
    "Cache",
    "Connection",
    "Model",
    "ModelError",
    "Warehouse",
    "connect",
    "cursor",
    "identifier",
    "quoted",
    "rows_of",
]
