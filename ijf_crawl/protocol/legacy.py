"""Makes the `pipeline.*` imports of existing modules resolve, without installing a `pipeline` package."""

import logging
import sys
from types import ModuleType
from typing import Any

from ijf_crawl.protocol.scheduler import Runtime, Scheduler
from ijf_crawl.protocol.tree import SKIP, STOP, Data, Edge, Request
from ijf_crawl.protocol.types import DB, DMAX, DMIN, S


class SSLManager:
    #: The loader reads and clears this around each import, so that it holds for that crawler alone.
    legacy_requested = False

    def _allow_legacy_renegotiation(self) -> None:
        SSLManager.legacy_requested = True


def get_logger(name: str, debug: bool = False) -> logging.Logger:
    logger = logging.getLogger(f"ijf_crawl.crawlers.{name}")
    if debug:
        logger.setLevel(logging.DEBUG)
    return logger


_MODULES: dict[str, dict[str, Any]] = {
    "pipeline": {},
    "pipeline.crawl": {},
    "pipeline.crawl.tree": {"Edge": Edge, "Data": Data, "SKIP": SKIP, "STOP": STOP},
    "pipeline.crawl.scheduler": {"Scheduler": Scheduler, "Runtime": Runtime},
    "pipeline.crawl.scheduler.runtime": {"Runtime": Runtime},
    "pipeline.crawl.runtime": {"Runtime": Runtime},
    "pipeline.types": {"DB": DB, "S": S, "DMIN": DMIN, "DMAX": DMAX},
    "pipeline.utils": {},
    "pipeline.utils.http": {"Request": Request, "SSLManager": SSLManager},
    "pipeline.utils.log": {"get_logger": get_logger},
}


def install() -> None:
    for name, members in _MODULES.items():
        module = sys.modules[name] = ModuleType(name)
        vars(module).update(members, __path__=[])
        parent, _, child = name.rpartition(".")
        if parent:
            setattr(sys.modules[parent], child, module)
