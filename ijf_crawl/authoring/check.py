"""Checks a crawler with no network: its contract, and each fixture against its golden file."""

import difflib
import inspect
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb

from ijf_crawl.authoring import fixture as fixtures
from ijf_crawl.authoring.fixture import GOLDEN, Fixture
from ijf_crawl.authoring.replay import Replay, Run, replay, scratch_root
from ijf_crawl.display import counted, one_line
from ijf_crawl.engine.plan import local_now
from ijf_crawl.engine.problems import Notice
from ijf_crawl.engine.run import ModeNotSupported
from ijf_crawl.errors import IjfError
from ijf_crawl.kinds import shortfall
from ijf_crawl.loading.loader import BrokenCrawler, Crawler, describe
from ijf_crawl.loading.sources import Source
from ijf_crawl.protocol import unread
from ijf_crawl.warehouse import Warehouse

_ARGUMENTS = {"seed": "scheduler", "sections": "data", "parse": "data p_rid p_rdate", "total": "data", "fields": "data"}
_DIFF_LINES = 40


@dataclass
class Report:
    source: Source
    faults: list[str] = field(default_factory=list)
    #: For each fixture that was replayed, how many records it gave.
    records: dict[str, int] = field(default_factory=dict)
    #: Why it adds nothing usable to its database's relation. That is no fault, as its records are still kept.
    shortfall: str | None = None

    def __str__(self) -> str:
        if self.faults:
            return "\n  ".join([f"{self.source} FAILED", *(fault.replace("\n", "\n    ") for fault in self.faults)])
        if not self.records:
            name = f"{self.source.db} {self.source.s}"
            return f"{self.source} keeps the contract, but has no fixture. Make one with `pipe check {name} --record`."
        given = counted(sum(self.records.values()), "record")
        return f"{self.source} ok: {given} from {counted(len(self.records), 'fixture')}."


def check(source: Source, update: bool = False) -> Report:
    """`update` rewrites the golden files that differ. A golden file that was just written fails the check."""
    report = Report(source)
    try:
        crawler = describe(source)
    except BrokenCrawler as error:
        return Report(source, [str(error)])
    report.faults += _signature_faults(crawler)
    if report.faults:
        return report
    folders = fixtures.folders(source)
    report.faults += _start_faults(crawler, has_fixtures=bool(folders))
    filled: set[str] = set()
    for folder in folders:
        try:
            fixture = fixtures.load(folder)
            run = replay(crawler, fixture)
            report.records[folder.name] = run.outcome.records
            filled.update(name for page in run.pages for name, value in page["fields"].items() if value)
            faults = [*_replay_faults(fixture, run)] or [*field_faults(crawler, run)]
            faults = faults or [*_golden_faults(folder / GOLDEN, golden(run), update)]
        except IjfError as error:
            faults = [str(error)]
        if faults and fixtures.is_skeleton(folder):
            faults = [f"it is still the skeleton's. Replace it: pipe check {source.db} {source.s} --record"]
        report.faults += (f"{folder.name}: {fault}" for fault in faults)
    if not report.faults and folders and not any(report.records.values()):
        report.faults.append("No fixture gives a record, so none tests the parser. Record days that have some.")
    # With neither a fixture nor FIELDS, only a crawl shows what `fields` gives.
    if not report.faults and (folders or crawler.field_types or not hasattr(crawler.module, "fields")):
        report.shortfall = shortfall(source.db, filled if folders else crawler.field_types or ())
    return report


def golden(run: Run) -> dict[str, Any]:
    pages = [{name: value for name, value in page.items() if value not in (None, {})} for page in run.pages]
    return {"records": run.outcome.records, "site_total": run.outcome.expected_records, "pages": pages}


def described(problem: dict[str, Any]) -> str:
    where = f", for example {one_line(problem['url'], 2000)}" if problem["url"] else ""
    return f"{problem['count']:,} x {one_line(problem['kind'])}{where}\n{one_line(problem['message'], 600)}".strip()


def field_faults(crawler: Crawler, run: Run) -> Iterator[str]:
    """Holds what `fields` gave against what FIELDS declares."""
    if not (declared := crawler.field_types):
        return
    records: dict[str, dict[str, Any]] = {}
    for page in (page for page in run.pages if page["label"] != unread.LABEL):
        records.setdefault(page["rid"], {}).update(page["fields"])
    for name in sorted({name for record in records.values() for name in record} - declared.keys()):
        yield f"`fields` gives {name!r}, which FIELDS does not declare. Declare it or leave it out."
    whole = {rid: record for rid, record in records.items() if rid not in run.outcome.partial_rids}
    with duckdb.connect() as connection:
        for name, column in declared.items():
            blank = [rid for rid, record in whole.items() if record.get(name) in (None, "", [])]
            if column["required"] and blank:
                yield f"{name} is required, but empty in {len(blank)} of {len(whole)} records, such as {blank[0]}."
            if column["type"] in ("VARCHAR", "JSON"):
                continue
            given = [json.dumps(record[name]) for record in records.values() if record.get(name) not in (None, "")]
            value = "value::JSON" if column["type"] == "VARCHAR[]" else "(value::JSON ->> '$')"
            misfits = f"FROM unnest(?::VARCHAR[]) AS given(value) WHERE TRY_CAST({value} AS {column['type']}) IS NULL"
            if misfit := connection.execute(misfits, [given]).fetchone():
                yield f"{name} is declared as {column['type']}, but `fields` gives {one_line(misfit[0], 80)}."


def _signature_faults(crawler: Crawler) -> Iterator[str]:
    for name, arguments in _ARGUMENTS.items():
        if callable(function := getattr(crawler.module, name, None)):
            try:
                inspect.signature(function).bind(*arguments.split())
            except TypeError as error:
                yield f"`{name}` is called as {name}({', '.join(arguments.split())}): {error}. Fix its parameters."
            if inspect.iscoroutinefunction(function):
                yield f"`{name}` is async. Make it a plain function: the engine does the fetching."


def _start_faults(crawler: Crawler, has_fixtures: bool) -> Iterator[str]:
    """Runs STATEMENT on an empty warehouse, and without a fixture to do so, calls `seed`."""
    try:
        rows = first_statement_rows(crawler)
    except IjfError as error:
        yield str(error)
        return
    if not has_fixtures:
        today = str(local_now(crawler).date())
        try:
            run = replay(crawler, Fixture(crawler.source.folder, today, today, statement=rows))
        except ModeNotSupported:
            return  # A crawler need not crawl by date.
        yield from (described(error) for error in run.errors if error["kind"] != Notice.NOT_ARCHIVED)


def first_statement_rows(crawler: Crawler) -> list[dict[str, Any]]:
    """What STATEMENT gives before any crawl."""
    if not crawler.statement:
        return []
    with scratch_root() as root, Warehouse(root).connect() as connection:
        try:
            rows: list[dict[str, Any]] = connection.sql(crawler.statement).to_arrow_table().to_pylist()
        except duckdb.Error as error:
            raise IjfError(f"STATEMENT fails on an empty warehouse: {error}\nTry it in `pipe sql`.") from error
    return rows


def _replay_faults(fixture: Fixture, run: Replay) -> Iterator[str]:
    errors = [described(error) for error in run.errors if error["kind"] != Notice.NOT_ARCHIVED]
    yield from errors
    if run.unanswered and not fixture.stopped:
        lacking = f"it has no response for {counted(len(run.unanswered), 'request')}"
        yield f"{lacking}, such as {one_line(run.unanswered[0], 400)}\nAdd it to {fixtures.MANIFEST}, or record again."
    elif not (run.outcome.is_complete or errors or run.unanswered):
        yield f"the crawl is {run.outcome.status}: {one_line(run.outcome.reason, 600)}."


def _golden_faults(path: Path, found: dict[str, Any], update: bool) -> Iterator[str]:
    expected = fixtures.read_json(path) if path.exists() else None
    if expected == found:
        return
    if expected is None or update:
        fixtures.write_json(path, found)
        yield f"wrote {path}.\nRead it against the responses beside it, then check again."
        return
    before, after = (json.dumps(each, indent=2, ensure_ascii=False).splitlines() for each in (expected, found))
    diff = list(difflib.unified_diff(before, after, GOLDEN, "now", lineterm="", n=2))
    shown = diff[:_DIFF_LINES] + ["..."] * (len(diff) > _DIFF_LINES)
    yield "\n".join([f"the records differ from {path}.", *shown, "If the change is right, run again with --update."])
