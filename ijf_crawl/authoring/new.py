"""Starts a crawler from the skeleton."""

import shutil
from pathlib import Path

from ijf_crawl import environment
from ijf_crawl.authoring.fixture import SKELETON
from ijf_crawl.errors import IjfError, UsageError
from ijf_crawl.loading.sources import NAME


def create(db: str, s: str) -> Path:
    """In the first folder of IJF_CRAWLERS, or else in `./crawlers`."""
    for name in (db, s):
        if not NAME.fullmatch(name):
            raise UsageError(f"{name!r} cannot name a crawler. Start with a letter, and use lower case, digits and _.")
    folder = next(iter(environment.CRAWLERS.folders()), Path("crawlers").resolve()) / db / s
    if folder.exists():
        raise UsageError(f"{folder} exists. Edit it, or choose another name.")
    try:
        shutil.copytree(SKELETON, folder, ignore=shutil.ignore_patterns("__pycache__"))
    except OSError as error:
        raise IjfError(f"{folder} cannot be written: {error}. Set IJF_CRAWLERS to a folder of yours.") from error
    return folder
