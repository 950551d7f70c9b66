"""Holds a page's data against its hash."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import chain

import orjson

from ijf_crawl.errors import IjfError
from ijf_crawl.exports.export import Relation, rows
from ijf_crawl.fetch.decode import decoded
from ijf_crawl.fetch.response import FetchError
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.parquet import DamagedFile, Row, read_rows
from ijf_crawl.store.root import Root
from ijf_crawl.store.schemas import source_of
from ijf_crawl.text.content import stored_form
from ijf_crawl.warehouse import Warehouse


def is_intact(archive: Archive, page: Row) -> bool:
    data = page["blob"] if page["data"] is None else page["data"]
    if data is None:
        return False
    # Half of a surrogate pair is hashed as `?`, and stored as U+FFFD.
    forms: Iterable[bytes] = [data] if isinstance(data, bytes) else map(str.encode, (data, data.replace("\ufffd", "?")))
    if any(hashlib.sha256(form).hexdigest()[:32] == page["data_hash"] for form in forms):
        return True
    # A page that is a whole response has the hash of the raw body, and holds that body decoded.
    fetch = archive.fetch(page["fetch_id"])
    if (fetch.sha256 or "")[:32] != page["data_hash"]:
        return False
    if data == b"" or fetch.fetch_id in archive.purged.erased:
        return True  # A download stays in the archive alone, and an erased body leaves nothing to compare.
    (crawl,) = archive.crawls(only=page["crawl_id"])
    settings, response = orjson.loads(crawl["settings"]), fetch.response
    encoding, kind = None if response.rendered else settings.get("encoding"), response.headers.get("content-type", "")
    try:
        return bool(data == stored_form(decoded(archive.content(fetch), kind, settings["max_bytes"], encoding)))
    except FetchError:
        return False


def require_intact(root: Root, pages: Relation, source: str | None) -> None:
    """Raises if a row of `pages` that is about to be handed out has been altered, or is left out for that."""
    archive = cache(partial(Archive, root))
    doubtful = pages.filter("coalesce(sha256(data), sha256(blob))[:32] IS DISTINCT FROM data_hash")
    selected = rows(doubtful.select("db, s, crawl_id, rid, fetch_id, data, blob, data_hash"))
    for page in chain(selected, _in_damaged_files(root, source)):
        if not is_intact(archive(page["db"], page["s"]), page):
            raise IjfError(
                f"The page of {page['db']}/{page['s']} {page['rid']} from fetch {page['fetch_id']} has been altered: "
                "its data does not match its hash. Nothing was exported. `pipe verify` lists all damage."
            )


def _in_damaged_files(root: Root, source: str | None) -> Iterator[Row]:
    for db, s in sorted({source_of(path) for path in root.fingerprints("crawls")}):
        if source and source not in (db, f"{db}/{s}"):
            continue
        for path in sorted(Warehouse(root).inventory(db, s, with_fetches=False).damaged):
            with suppress(DamagedFile):  # The build has named a file that cannot be read at all, and left it out.
                for page in read_rows(root.home / path) if path.startswith("pages/") else ():
                    if page["rid"] and not page["data_elsewhere"]:
                        yield page | {"db": db, "s": s}
