"""Keeps the rows of a slow query in a file, in the order in which pages read them. A purge erases these files."""

import os
from pathlib import Path

from ijf_crawl import environment
from ijf_crawl.store.root import file_lock
from ijf_crawl.warehouse import session
from ijf_crawl.warehouse.session import Connection
from ijf_crawl.warehouse.tables.cache import cache_key

FOLDER = "sorted"
#: Pages that are being served while a copy is replaced still read an earlier one.
_COPIES_KEPT = 3
_INPUTS = """
    FROM (SELECT db, folder AS input FROM stored.generations UNION ALL SELECT db, crawl_id || finished_at FROM crawls)
    WHERE $db::VARCHAR IS NULL OR db = $db ORDER BY input
"""


def kept(
    connection: Connection, warehouse: Path, name: str, select: str, db: str | None = None, rules: str = ""
) -> Path:
    """Writes it again after a crawl of `db` or of any source, and when the models or other `rules` have changed."""
    models = [file.read_text("utf-8") for file in sorted(environment.bundled("dbt_like_sql").rglob("*.sql"))]
    inputs, folder = connection.execute(_INPUTS, {"db": db}).fetchall(), warehouse / FOLDER
    file = folder / f"{name}-{cache_key(select, models, rules, inputs)[:16]}.parquet"
    with file_lock(folder / "write.lock", wait=True):
        if not file.exists():
            session.write(connection, select, folder / "draft")
            os.replace(folder / "draft", file)
        file.touch()
        for old in sorted(folder.glob(f"{name}-*"), key=lambda each: each.stat().st_mtime_ns)[:-_COPIES_KEPT]:
            old.unlink()
    return file
