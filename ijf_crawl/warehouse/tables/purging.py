"""Keeps purged records out of the warehouse: hides them from the moment of the decision, and wipes what was derived."""

import shutil
from collections.abc import Callable
from pathlib import Path

import orjson

from ijf_crawl.store import schemas
from ijf_crawl.store.purges import LEDGER
from ijf_crawl.store.root import Root
from ijf_crawl.warehouse.tables.cache import LOCK, PURGE_MARKER

_PURGED_UIDS = "SELECT uid FROM stored.purges"
_FATES = """
    SELECT response.fetch_id, bool_or(response.fate = 'erased') AS is_own
    FROM (SELECT unnest(responses) AS response FROM stored.purges) WHERE response.fate <> 'kept' GROUP BY ALL
"""
_UNLESS_OWN = {"url": "''", "final_url": "''", "request_body": "NULL", "redirects": "[]", "headers": "'{}'"}


def without_purged(table: str, select: str) -> str:
    """The rows of a stored table as they are once every purge in the ledger has finished."""
    if table.endswith("pages"):
        return f"FROM ({select}) ANTI JOIN ({_PURGED_UIDS}) USING (uid)"
    if not table.endswith("fetches"):
        return select
    columns = [f"CASE WHEN is_own IS NULL THEN {name} END AS {name}" for name in ("body", "body_path")]
    columns += [f"CASE WHEN is_own THEN {empty} ELSE {name} END AS {name}" for name, empty in _UNLESS_OWN.items()]
    return f"SELECT row.* REPLACE ({', '.join(columns)}) FROM ({select}) AS row LEFT JOIN ({_FATES}) USING (fetch_id)"


def wipe_if_purged(folder: Path, fingerprints: dict[str, str], also: Callable[[], None]) -> None:
    """Empties a folder, whose lock is held, if the ledger has other fingerprints than when that was last done.

    The folders of sources within it have their own locks, and are left.
    """
    marker, now = folder / PURGE_MARKER, orjson.dumps(fingerprints, option=orjson.OPT_SORT_KEYS)
    if (marker.read_bytes() if marker.exists() else b"{}") == now:
        return
    for entry in folder.iterdir():
        if entry.is_dir() and not entry.name.startswith("db="):
            shutil.rmtree(entry)
        elif entry.is_file() and entry.name not in (LOCK, PURGE_MARKER):
            entry.unlink()
    also()
    marker.write_bytes(now)


def wipe_source_if_purged(root: Root, db: str, s: str, folder: Path) -> None:
    """After a purge, wipes the source's derived `folder` and this machine's outdated copies of its files."""

    def drop_copies() -> None:
        for table in (*schemas.TABLES, "bodies", "checkpoints", schemas.PARTS):
            root.drop_stale_copies(schemas.folder(table, db, s))

    wipe_if_purged(folder, root.fingerprints(schemas.folder(LEDGER, db, s)), drop_copies)
