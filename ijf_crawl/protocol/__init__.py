"""What a crawler imports. Helpers are in the modules beside this one."""

from ijf_crawl.protocol.context import current
from ijf_crawl.protocol.fields import Field
from ijf_crawl.protocol.scheduler import Runtime, Scheduler
from ijf_crawl.protocol.settings import Settings
from ijf_crawl.protocol.tree import (
    SKIP,
    STOP,
    Blocked,
    Data,
    Download,
    Edge,
    Parsed,
    Rejected,
    Render,
    Request,
    SessionExpired,
)
from ijf_crawl.protocol.types import DB, DMAX, DMIN, S

__all__ = [
    "DB",
    "DMAX",
    "DMIN",
    "SKIP",
    "STOP",
    "Blocked",
    "Data",
    "Download",
    "Edge",
    "Field",
    "Parsed",
    "Rejected",
    "Render",
    "Request",
    "Runtime",
    "S",
    "Scheduler",
    "SessionExpired",
    "Settings",
    "current",
]
