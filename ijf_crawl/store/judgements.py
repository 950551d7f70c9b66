"""What people have decided about pairs of names."""

from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

import pyarrow as pa

from ijf_crawl.store.decisions import STAMPED, Decisions
from ijf_crawl.store.root import Root

FOLDER = "organizations"
_SCHEMA = pa.schema([*STAMPED, *pa.schema({"verdict": pa.string(), "name": pa.string(), "other_name": pa.string()})])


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


def standing(root: Root) -> list[Judgement]:
    """The latest for each pair, unless it was undone. Oldest first."""
    latest = {
        frozenset((row["name"], row["other_name"])): Judgement(
            Verdict(row["verdict"]), row["name"], row["other_name"], row["decided_at"]
        )
        for row in Decisions(root, FOLDER, _SCHEMA).read()
    }
    return [each for each in latest.values() if each.verdict is not Verdict.UNDO]


def pairs(judgements: list[Judgement], verdict: Verdict) -> list[tuple[str, str]]:
    return [(each.name, each.other_name) for each in judgements if each.verdict is verdict]
