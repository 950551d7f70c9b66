"""Holds the history of real editions against a diff that shares no code with it."""

import csv
import gzip
import io
import re
from collections import Counter, defaultdict
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import PIPE, folder
from ijf_crawl.protocol import ids

NUMBERS = {"awarded": "Document Number", "non_competitive": "Workspace Number", "solicitations": "Document Number"}
_RENAMED = {"Awarded Amount": "Award", "Award Date": "Award Authority Obtained Date"}
EVENTS = """
    SELECT as_of::VARCHAR AS day, change, matched_by, record.former_rids || [rid] AS rids, differences
    FROM record_changes JOIN crawls USING (db, s, crawl_id) JOIN records AS record USING (db, s, rid)
    WHERE change <> 'added'
"""
Row = dict[str, str]


class Event(NamedTuple):
    day: str
    change: str
    matched_by: str | None
    rids: list[str]
    differences: list[dict[str, str]] | None


def editions(editions_folder: Path) -> None:
    """Toronto's editions, with their ids and with those hidden."""
    for table in NUMBERS:
        for judge, is_hidden in ((with_ids, False), (without_ids, True)):
            counts = judge(read(editions_folder, table), NUMBERS[table], history(editions_folder, table, is_hidden))
            print(f"  {table}, {judge.__name__.replace('_', ' ')}: {dict(counts)}", flush=True)


def read(editions_folder: Path, table: str) -> dict[str, list[Row]]:
    files = sorted(editions_folder.glob(f"*/{table}.csv.gz"))
    texts = {file.parent.name: gzip.decompress(file.read_bytes()).decode() for file in files}
    return {day: list(csv.DictReader(io.StringIO(text, newline=""))) for day, text in texts.items()}


def history(editions_folder: Path, table: str, is_hidden: bool) -> list[Event]:
    """Every wave is accepted, so that each edition counts."""
    with folder("", BENCH_NUMBER=NUMBERS[table], **({"BENCH_HIDE": "1"} if is_hidden else {})) as here:
        for file in sorted(editions_folder.glob(f"*/{table}.csv.gz")):
            (plain := here.path / f"{table}.csv").write_bytes(gzip.decompress(file.read_bytes()))
            here.run(PIPE, "bench", "table", "import", str(plain), "--as-of", file.parent.name, "--accept-removals")
        return [Event(*row) for row in here.sql(EVENTS)]


def with_ids(by_day: dict[str, list[Row]], number: str, events: list[Event]) -> Counter[str]:
    told = defaultdict(set)
    for event in events:
        if event.change != "changed" or [each["field"] for each in event.differences or ()] != ["rid"]:
            told[event.day, event.change].add(_number(event.rids[-1]))
    counts, last_seen = Counter[str](), dict[str, list[Row]]()
    for (_, old), (day, new) in pairwise(by_day.items()):
        before, after = _grouped(old, number), _grouped(new, number)
        last_seen |= before
        edited = {key for key in last_seen.keys() & after.keys() if any(_unequal(last_seen[key], after[key], number))}
        truths = {"takedowns": ("missing", before.keys() - after.keys()), "edits": ("changed", edited)}
        truths["returns"] = ("restored", (last_seen.keys() - before.keys()) & after.keys())
        for name, (change, true) in truths.items():
            true, found = true - {""}, told[day, change]
            counts.update({name: len(true), f"false {name}": len(found - true), f"missed {name}": len(true - found)})
    return counts


def without_ids(by_day: dict[str, list[Row]], number: str, events: list[Event]) -> Counter[str]:
    """A row is edited if another of its number came as it went, and deleted if none did."""
    counts = Counter[str]()
    for (_, old), (day, new) in pairwise(by_day.items()):
        before, after = _by_rid(old, number), _by_rid(new, number)
        missing, changed = Counter[str](), Counter[str]()
        for event in (event for event in events if event.day == day):
            was, now = ({_number(side[rid][number]) for rid in event.rids if rid in side} for side in (before, after))
            if event.change == "missing":
                missing.update(was)
            elif event.change == "changed" and was:
                counts.update({"successions": 1, "wrong successions": not was & now})
                changed.update(was & now)
        groups = _grouped(new, number)
        for key, rows in _grouped(old, number).items():
            went, came = _unequal(rows, groups.get(key, []), number)
            edits, deletions = min(went, came), max(0, went - came)
            counts.update({"edits": edits, "edits found": min(edits, changed[key])})
            counts.update({"deletions": deletions, "deletions found": min(deletions, missing[key])})
    return counts


def _by_rid(rows: list[Row], number: str) -> dict[str, Row]:
    shown = ({name: row[name].strip() for name in row if name not in ("_id", "unique_id", number)} for row in rows)
    return {rid: row for (rid, _), row in zip(ids.for_rows(shown), rows, strict=True)}


def _number(text: str) -> str:
    return "".join(text.lower().replace("doc", "").split()).lstrip("0") or text.strip()


def _grouped(rows: list[Row], number: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[_number(row[number])].append({_RENAMED.get(name, name): cell for name, cell in row.items()})
    return groups


def _unequal(old: list[Row], new: list[Row], number: str) -> tuple[int, int]:
    """How many rows are only old, and how many only new, in the columns that both have."""
    columns = sorted((old[0].keys() & (new or old)[0].keys()) - {"_id", "unique_id", number})
    before, after = (Counter(tuple(_value(row[name]) for name in columns) for row in rows) for rows in (old, new))
    return (before - after).total(), (after - before).total()


def _value(cell: str) -> object:
    """An amount counts by its value, and other text by its ASCII without quotes, dashes and spaces."""
    if re.fullmatch(r"\s*\$?\s*[\d,]*\d(\.\d*)?\s*", cell):
        return Decimal(re.sub(r"[$,\s]", "", cell))
    return re.sub(r"""[^!-~]|['"`-]""", "", cell.replace("…", "..."))
