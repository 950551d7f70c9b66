"""This machine's copy of a source's ledger of purges, which shows when the root is replaced by an older backup."""

import hashlib
import logging
import os
import shutil
from pathlib import Path

from ijf_crawl import environment
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import read_sealed
from ijf_crawl.store.purges import LEDGER
from ijf_crawl.store.schemas import folder

log = logging.getLogger(__name__)


def folder_of(archive: Archive) -> Path:
    root = hashlib.sha256(os.fsencode(archive.root.uri)).hexdigest()[:12]
    return environment.CACHE.folder() / f"purges-{root}" / f"db={archive.db}" / f"s={archive.s}"


def keep(archive: Archive) -> None:
    """The ledger holds hashes and the reason, and nothing of a record."""
    try:
        for path in archive.files(LEDGER):
            if not (copy := folder_of(archive) / Path(path).name).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(archive.root.home / path, copy.with_suffix(".draft")).replace(copy)
    except OSError as error:
        log.warning("No copy of the ledger of purges is kept on this machine: %s. Check IJF_CACHE.", error)


def lost(archive: Archive) -> list[Path]:
    """The copies of entries that the root lacks. Another archive that has taken its place is not held to them."""
    stored = {Path(path).name for path in archive.files(LEDGER)}
    copies = [copy for copy in sorted(folder_of(archive).glob("*.parquet")) if copy.name not in stored]
    crawls = {Path(path).stem for path in archive.root.fingerprints(folder("fetches", archive.db, archive.s))}
    entries = {copy: read_sealed(copy) for copy in copies}
    first_crawl = min(crawls, default="")
    # A backup may be older than every crawl that held the record, so the ledger also names the source's first.
    ours = {
        entry["uid"]
        for each in entries.values()
        for entry in each
        if entry.get("first_crawl") == first_crawl
        or any(response["fetch_id"].partition("/")[0] in crawls for response in entry["responses"] or ())
    }
    return [copy for copy, each in entries.items() if any(entry["uid"] in ours for entry in each)]


def restore(archive: Archive, draft: Path) -> None:
    for copy in lost(archive):
        archive.root.publish(shutil.copyfile(copy, draft), f"{folder(LEDGER, archive.db, archive.s)}/{copy.name}")
