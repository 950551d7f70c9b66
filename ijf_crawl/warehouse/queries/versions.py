"""One record: its versions, its events, and the responses behind them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import orjson

from ijf_crawl.exports import export
from ijf_crawl.warehouse.models.catalogue import Model, relation_of
from ijf_crawl.warehouse.session import Connection
from ijf_crawl.warehouse.sql import quoted

Row = dict[str, Any]


class Key(NamedTuple):
    db: str
    s: str
    rid: str

    @property
    def source(self) -> str:
        return f"{self.db}/{self.s}"

    @property
    def condition(self) -> str:
        return f"db = {quoted(self.db)} AND s = {quoted(self.s)} AND rid = {quoted(self.rid)}"


@dataclass
class Version:
    """Whole sightings in a row that show the same. What is said of its pages is of the first of them."""

    number: int
    first_seen: datetime
    last_seen: datetime
    fields: Row
    text: str | None
    #: False only for a record that was never seen whole.
    is_whole: bool
    #: Whether other code read it than read the version before, which may explain a difference.
    parser_changed: bool
    #: Each has `label`, `url`, `depth` and `fetch_id`.
    parts: list[Row]
    location: Row
    crawl_ids: list[str]

    @property
    def is_imported(self) -> bool:
        return bool(self.parts[0]["url"].startswith("file:"))


def current(connection: Connection, key: Key) -> Row | None:
    return next(iter(_rows(connection, f"FROM records WHERE {key.condition}")), None)


def purged_at(connection: Connection, uid: str) -> datetime | None:
    found = connection.execute("SELECT purged_at FROM purges WHERE uid = ?", [uid]).fetchone()
    return found[0] if found else None


def events(connection: Connection, key: Key) -> list[Row]:
    """Of the record and of its pages, the earliest first. Only those of a page have a `label`."""
    return _rows(
        connection,
        f"""
        SELECT changed_at, change, NULL AS label, crawl_id, differences, parser_changed, fetch_id, previous_fetch_id
        FROM record_changes WHERE {key.condition}
        UNION ALL BY NAME
        SELECT changed_at, change, label, crawl_id, fetch_id, previous_fetch_id FROM page_changes WHERE {key.condition}
        ORDER BY changed_at, label NULLS FIRST
        """,
    )


def versions(
    connection: Connection, models: dict[str, Model], key: Key, record: Row, its_events: list[Row]
) -> list[Version]:
    """In the order in which the site showed them."""
    columns = "crawl_id, first_seen, last_seen, fields, text, visible_hash, is_whole, parser_code, parts, location"
    sightings = _rows(connection, f"SELECT {columns} FROM ({_history(models, key)}) ORDER BY place")
    with_news = {event["crawl_id"] for event in its_events if event["label"] or event["change"] == "changed"}
    found: list[Version] = []
    before: Row = {}
    for seen in [each for each in sightings if each["is_whole"]] or sightings[-1:]:
        # Where no text was kept, only an event tells an edit from a token in the markup.
        is_edited = seen["crawl_id"] in with_news and seen["visible_hash"] != before.get("visible_hash")
        if found and not is_edited and (seen["fields"], seen["text"]) == (before["fields"], before["text"]):
            found[-1].last_seen = max(found[-1].last_seen, seen["last_seen"])
            found[-1].crawl_ids.append(seen["crawl_id"])
        else:
            found.append(
                Version(
                    number=len(found) + 1,
                    fields=seen["fields"] or {},
                    parser_changed=bool(before) and seen["parser_code"] != before["parser_code"],
                    crawl_ids=[seen["crawl_id"]],
                    **{
                        name: seen[name]
                        for name in ("first_seen", "last_seen", "text", "is_whole", "parts", "location")
                    },
                )
            )
        before = seen
    if found:
        # The open end of a run of sightings by reference is not kept, and the record has it.
        latest = max(found, key=lambda version: version.last_seen)
        if latest is found[-1]:
            latest.last_seen = max(latest.last_seen, record["last_seen"])
    return found


def responses(connection: Connection, key: Key, fetch_ids: set[str]) -> dict[str, Row]:
    """By id, without their bodies. One whose file is damaged is left out."""
    query = f"""
        SELECT fetch_id, url, method, status, fetched_at, bytes, sha256, headers ->> 'content-type' AS content_type
        FROM steps.fetch_index
        WHERE db = {quoted(key.db)} AND s = {quoted(key.s)}
            AND fetch_id IN ({", ".join(map(quoted, fetch_ids)) or "NULL"})
    """
    return {row["fetch_id"]: row for row in _rows(connection, query)}


def stored_pages(connection: Connection, key: Key, version: Version) -> list[Row]:
    """The pages of a version as they are stored, with what `custody.pages.is_intact` needs to check them."""
    columns = "crawl_id, label, url, depth, fetch_id, data, blob, data_hash, metadata"
    holder = quoted(version.location["stored_in"])
    if len(version.parts) == 1:
        # A row of a large file is found by its place, as that file is not sorted by rid.
        file = f"stored.file_of('pages', {quoted(key.db)}, {quoted(key.s)}, {holder})"
        where = f"file = {file} AND row_number = {version.location['row_number']} AND rid = {quoted(key.rid)}"
        found = _rows(connection, f"SELECT {columns} FROM stored.pages WHERE {where} AND NOT data_elsewhere")
        if found and found[0]["fetch_id"] == version.parts[0]["fetch_id"]:
            return found
    fetch_ids = ", ".join(quoted(part["fetch_id"]) for part in version.parts)
    return _rows(
        connection,
        f"""
        SELECT DISTINCT {columns} FROM steps.page_sightings
        WHERE {key.condition} AND crawl_id = {quoted(version.crawl_ids[0])} AND fetch_id IN ({fetch_ids})
        ORDER BY depth, label, url, data
        """,
    )


def fields_of(connection: Connection, keys: set[Key]) -> dict[Key, Row]:
    """The current fields of a few records."""
    rids = ", ".join(quoted(key.rid) for key in keys) or "NULL"
    found = connection.sql(f"SELECT db, s, rid, fields FROM steps.latest_versions WHERE rid IN ({rids})").fetchall()
    return {Key(db, s, rid): orjson.loads(fields or "{}") for db, s, rid, fields in found}


def organizations(connection: Connection, key: Key) -> list[Row]:
    return _rows(connection, f"SELECT role, name, org_id FROM mentions WHERE {key.condition} ORDER BY role, name")


def source_of_fetch(connection: Connection, fetch_id: str) -> Row | None:
    """`db`, `s` and the `settings` of its crawl, if there is such a fetch."""
    query = f"""
        SELECT db, s, settings FROM crawls
        SEMI JOIN (FROM steps.fetch_index WHERE fetch_id = {quoted(fetch_id)}) USING (crawl_id)
    """
    return next(iter(_rows(connection, query)), None)


def bodies_with_purged(connection: Connection, db: str, s: str) -> set[str]:
    """The SHA-256 of each shared response that showed a purged record, before its purge or since."""
    query = """
        WITH named AS (SELECT unnest(responses, recursive := true) FROM stored.purges WHERE db = $db AND s = $s)
        SELECT sha256 FROM (
            SELECT fetch_id, sha256 FROM named
            UNION SELECT fetch_id, sha256 FROM steps.fetch_index WHERE db = $db AND s = $s AND fetch_id IN (
                SELECT unnest([each.fetch_id FOR each IN purged_sightings]) FROM stored.crawls WHERE db = $db AND s = $s
            )
        )
        -- Another record's page that only reads the same as one of the purged record's own is not that record's.
        WHERE fetch_id NOT IN (SELECT fetch_id FROM named WHERE fate = 'erased')
    """
    return {sha256 for (sha256,) in connection.execute(query, {"db": db, "s": s}).fetchall() if sha256}


def _history(models: dict[str, Model], key: Key) -> str:
    """`steps.record_history` over one record's sightings. A filter on the view would still count everyone's."""
    kept, once = "steps.sightings", "steps.record_sightings"
    sightings, history = (
        models[name].sql.replace(relation_of(kept), "kept").replace(relation_of(once), "once")
        for name in (once, "steps.record_history")
    )
    own = f"FROM {kept} WHERE {key.condition}"
    return f"WITH kept AS MATERIALIZED ({own}), once AS MATERIALIZED ({sightings}\n) FROM ({history}\n)"


def _rows(connection: Connection, query: str) -> list[Row]:
    return list(export.rows(connection.sql(query)))
