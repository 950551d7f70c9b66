"""What people have decided about pairs of names."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from ijf_crawl.store import erasure
from ijf_crawl.store.decisions import STAMPED, Decisions
from ijf_crawl.store.parquet import Row, read_rows
from ijf_crawl.store.root import Root

FOLDER = "organizations"
_NAMES = ("name", "other_name")
_SCHEMA = pa.schema([*STAMPED, *((column, pa.string()) for column in ("verdict", *_NAMES))])


class Verdict(StrEnum):
    SAME = "same"
    DIFFERENT = "different"
    UNDO = "undo"


class Judgement(NamedTuple):
    verdict: Verdict
    name: str
    other_name: str
    decided_at: datetime


def record(root: Root, verdict: Verdict, pairs: list[tuple[str, str]]) -> None:
    rows = ({"verdict": verdict.value, "name": name, "other_name": other} for name, other in pairs)
    Decisions(root, FOLDER, _SCHEMA).append(rows)


def current(root: Root) -> list[Judgement]:
    """The latest for each pair, unless it was undone. Oldest first."""
    latest: dict[frozenset[str], Judgement] = {}
    for row in Decisions(root, FOLDER, _SCHEMA).read():
        latest.pop(pair := frozenset((row["name"], row["other_name"])), None)
        latest[pair] = Judgement(Verdict(row["verdict"]), row["name"], row["other_name"], row["decided_at"])
    return [each for each in latest.values() if each.verdict is not Verdict.UNDO]


def every_name(root: Root) -> set[str]:
    """Also those of decisions that were undone or replaced."""
    return {row[column] for row in Decisions(root, FOLDER, _SCHEMA).read() for column in _NAMES}


def files_naming(root: Root, names: Collection[str]) -> list[str]:
    return [
        path
        for path in root.mirror(FOLDER)
        if any(row[column] in names for row in read_rows(root.home / path) for column in _NAMES)
    ]


def replace_names(root: Root, replacements: dict[str, str], draft: Path) -> None:
    """Rewrites the stored decisions, which only a purge may do."""

    def edited(row: Row) -> Row:
        return row | {column: replacements.get(row[column], row[column]) for column in _NAMES}

    for path in root.mirror(FOLDER):
        if any(erasure.rewritten(root.home / path, draft, column, replacements, edited) for column in _NAMES):
            root.publish(draft, path)


def pairs(judgements: list[Judgement], verdict: Verdict) -> list[tuple[str, str]]:
    return [(each.name, each.other_name) for each in judgements if each.verdict is verdict]
