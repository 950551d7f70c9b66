"""Follows ids through their successions, so that each line of succession is one record under its latest id."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

RETURNED = "it has an id again that it had before"


class Stretch(NamedTuple):
    """A time in which one id belongs to one record. Times count in microseconds, and None is no bound."""

    rid: str
    since: int | None
    until: int | None
    #: The record's id now, and the others that it has had.
    record: str
    former_rids: tuple[str, ...]
    matched_by: str | None
    is_return: bool
    #: Shared by all records that an id connects, as their histories are worked out together.
    family: str


@dataclass(eq=False)
class _Line:
    rids: list[str]
    is_listed: bool = True

    @property
    def holder(self) -> str:
        return self.rids[-1]


class _Tenure(NamedTuple):
    since: int | None
    line: _Line
    matched_by: str | None = None
    is_return: bool = False


@dataclass
class Lines:
    """Is told, in order, what each crawl lost and gained."""

    _tenures: dict[str, list[_Tenure]] = field(default_factory=dict)

    def is_succeeded(self, rid: str) -> bool:
        return rid in self._tenures and self._line(rid).holder != rid

    def lose(self, rid: str) -> None:
        if rid in self._tenures and not self.is_succeeded(rid):
            self._line(rid).is_listed = False

    def succeed(self, old: str, new: str, moment: int, matched_by: str, is_return: bool) -> None:
        line = self._tenures.setdefault(old, [_Tenure(None, _Line([old]))])[-1].line
        line.rids.append(new)
        line.is_listed = True
        tenures = self._tenures.setdefault(new, [])
        tenures.append(_Tenure(moment if tenures else None, line, matched_by, is_return))

    def regain(self, rid: str, moment: int) -> None:
        """An id is listed again, and succeeds no other."""
        if rid not in self._tenures:
            return
        line = self._line(rid)
        if line.holder == rid:
            line.is_listed = True
        elif line.is_listed:
            self._tenures[rid].append(_Tenure(moment, _Line([rid])))  # Its record goes on beside it, under a later id.
        else:
            self.succeed(line.holder, rid, moment, RETURNED, is_return=True)

    def stretches(self) -> list[Stretch]:
        families, found = self._families(), []
        for rid, tenures in sorted(self._tenures.items()):
            for (since, line, matched_by, is_return), until in zip(
                tenures, [*(t.since for t in tenures[1:]), None], strict=True
            ):
                former = tuple(each for each in dict.fromkeys(line.rids) if each != line.holder)
                found.append(Stretch(rid, since, until, line.holder, former, matched_by, is_return, families[rid]))
        return found

    def _line(self, rid: str) -> _Line:
        return self._tenures[rid][-1].line

    def _families(self) -> dict[str, str]:
        relatives = defaultdict(list)
        for rid, tenures in self._tenures.items():
            for tenure in tenures:
                relatives[rid].append(tenure.line.rids[0])
                relatives[tenure.line.rids[0]].append(rid)
        families: dict[str, str] = {}
        for first in sorted(relatives):
            waiting = [first]
            for rid in waiting:
                if rid not in families:
                    families[rid] = first
                    waiting += relatives[rid]
        return families
