"""One record: its fields, its timeline, two versions side by side, and the evidence for each."""

from typing import Any, NamedTuple

import orjson
from starlette.exceptions import HTTPException
from starlette.responses import Response

from ijf_crawl.custody.pages import is_intact
from ijf_crawl.differences import Piece, for_reading
from ijf_crawl.errors import IjfError
from ijf_crawl.room import downloads, wording
from ijf_crawl.room.screens import stored
from ijf_crawl.room.visit import Visit
from ijf_crawl.store.archive import Archive
from ijf_crawl.store.purges import uid_of
from ijf_crawl.warehouse import export, versions
from ijf_crawl.warehouse.versions import Key, Row, Version

_WHOLE = 10**9
_VERSION_COLUMNS = ["db", "s", "rid", "version", "first_seen", "last_seen", "fields", "url", "fetch_id", "sha256"]


class Comparison(NamedTuple):
    old: Version
    new: Version
    fields: dict[str, list[Piece]]
    #: Empty if the text is the same.
    text: list[Piece]
    parser_changed: bool


class Evidence(NamedTuple):
    """One page of a version."""

    label: str
    fetch_id: str
    #: None if its file is damaged.
    response: Row | None
    #: The part of the response that is this record's, unless all of it is.
    row: dict[str, str] | str | None
    #: Why the response or the row is not shown.
    withheld: str | None
    can_be_framed: bool
    unread: str | None


def show(visit: Visit) -> Response:
    db, s, rid = map(visit.request.path_params.__getitem__, Key._fields)
    key, kind, connection = Key(db, s, rid or visit.query.get("rid", "")), visit.format("wacz"), visit.connection
    record = _record(visit, key)
    if kind == "wacz":
        return _evidence_file(visit, key)
    events = versions.events(connection, key)
    known = versions.versions(connection, key, record, events)
    if kind:
        return downloads.of_rows(
            visit, kind, " ".join(key), export.Stream(_VERSION_COLUMNS, _listed(visit, key, known))
        )
    new = known[(visit.number("b", len(known)) or len(known)) - 1]
    old = known[(visit.number("a", len(known)) or max(1, new.number - 1)) - 1]
    old, new = sorted([old, new], key=lambda version: version.number)
    shown = [new] if old is new else [old, new]
    archive = Archive(visit.root, db, s)
    responses = versions.responses(connection, key, {part["fetch_id"] for each in shown for part in each.parts})
    presence = [event for event in events if not event["label"] and event["change"] != "changed"]
    return visit.page(
        "record.html",
        key=key,
        record=record,
        absence=presence[-1] if presence and presence[-1]["change"] == "missing" else None,
        events=events,
        versions=known,
        version_of={crawl_id: each.number for each in known for crawl_id in each.crawl_ids},
        comparison=None if old is new else _compared(old, new, known),
        shown=[(each, _evidence(visit, archive, key, each, responses)) for each in shown],
        organizations=versions.organizations(connection, key),
    )


def _record(visit: Visit, key: Key) -> Row:
    if key.source in visit.edition.sources:
        if record := versions.current(visit.connection, key):
            return record
        if purged_at := versions.purged_at(visit.connection, uid_of(*key)):
            raise HTTPException(410, f"This record was purged on {wording.day(purged_at)}. Nothing of it can be shown.")
    raise HTTPException(404, "No record is stored at this address. Check it, or search for the record's id.")


def _evidence_file(visit: Visit, key: Key) -> Response:
    from ijf_crawl.custody.evidence import write_evidence
    from ijf_crawl.warehouse.build import Warehouse

    warehouse = Warehouse(visit.root)
    return downloads.of_file(
        visit, f"evidence {' '.join(key)}", "wacz", lambda out: write_evidence(warehouse, *key, out)
    )


def _listed(visit: Visit, key: Key, known: list[Version]) -> list[Row]:
    responses = versions.responses(visit.connection, key, {each.parts[-1]["fetch_id"] for each in known})
    rows = []
    for each in known:
        url, fetch_id = each.parts[-1]["url"], each.parts[-1]["fetch_id"]
        sha256 = responses.get(fetch_id, {}).get("sha256")
        values = [*key, each.number, each.first_seen, each.last_seen, each.fields, url, fetch_id, sha256]
        rows.append(dict(zip(_VERSION_COLUMNS, values, strict=True)))
    return rows


def _compared(old: Version, new: Version, known: list[Version]) -> Comparison:
    before, after = wording.flattened(old.fields), wording.flattened(new.fields)
    fields = {name: for_reading(before.get(name), after.get(name), _WHOLE, _WHOLE) for name in after | before}
    text = for_reading(old.text, new.text, 160, _WHOLE) if old.text != new.text else []
    return Comparison(old, new, fields, text, any(each.parser_changed for each in known[old.number : new.number]))


def _evidence(visit: Visit, archive: Archive, key: Key, version: Version, responses: dict[str, Row]) -> list[Evidence]:
    """The record's own page first, and the listing that led to it last."""
    found = []
    for page in reversed(versions.stored_pages(visit.connection, key, version)):
        response = responses.get(page["fetch_id"])
        withheld = stored.why_withheld(archive, page["fetch_id"])
        row = None
        if page["data"] and not (response and (response["sha256"] or "").startswith(page["data_hash"])):
            try:
                is_sound = is_intact(archive, page)
            except IjfError:
                is_sound = False
            if is_sound:
                row = _row(page["data"])
            else:
                withheld = "The stored row does not match its hash, so it is not shown. `pipe verify` lists all damage."
        can_be_framed = bool(response and not withheld and stored.can_be_framed(response))
        unread = orjson.loads(page["metadata"] or "{}").get("unread")
        found.append(Evidence(page["label"], page["fetch_id"], response, row, withheld, can_be_framed, unread))
    return found


def _row(data: str) -> dict[str, str] | str:
    try:
        value: Any = orjson.loads(data)
    except orjson.JSONDecodeError:
        return data
    return wording.flattened(value) if isinstance(value, dict) else data
