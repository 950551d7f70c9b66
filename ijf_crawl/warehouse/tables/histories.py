"""Brings one source's histories up to date: first that of each id, then that of each line of succession.

Few ids succeed others, so the lines have generations of their own, which replace what those of the ids say of them.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, TypedDict

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from ijf_crawl.changes.lines import Stretch
from ijf_crawl.engine.rereading import Rereader
from ijf_crawl.warehouse.models.catalogue import Model
from ijf_crawl.warehouse.sql import rows_of, texts_table
from ijf_crawl.warehouse.tables import generations, successions, templates
from ijf_crawl.warehouse.tables.batches import file_in
from ijf_crawl.warehouse.tables.cache import Cache, cache_key
from ijf_crawl.warehouse.tables.comparisons import Comparer
from ijf_crawl.warehouse.tables.generations import Generation, Generations
from ijf_crawl.warehouse.tables.successions import Found, Successions
from ijf_crawl.warehouse.tables.workbench import Workbench

#: The number of the lines' first generation, which is after any of the ids'.
_OF_LINES = 1000
_TEXT, _MOMENT = pa.string(), pa.int64()
_STRETCHES = pa.schema(
    zip(Stretch._fields, (_TEXT, _MOMENT, _MOMENT, _TEXT, pa.list_(_TEXT), _TEXT, pa.bool_(), _TEXT), strict=True)
)
_UNDER_LINES = """
    SELECT sighting.* REPLACE (
        coalesce(record, rid) AS rid, stretch.former_rids AS former_rids,
        CASE WHEN matched_by IS NOT NULL THEN {{'matched_by': matched_by, 'is_return': is_return}} END AS succession
    )
    FROM ({sightings}) AS sighting JOIN steps.counted_crawls USING (crawl_id)
    LEFT JOIN {stretches} AS stretch USING (rid)
    WHERE coalesce(since <= epoch_us(moment), true) AND coalesce(epoch_us(moment) < until, true)
"""


class State(TypedDict, total=False):
    """What one build leaves for the next."""

    #: For each crawl, all that its part of the history rests on.
    keys: dict[str, str]
    code: str | None
    of_ids: list[Generation]
    of_lines: list[Generation]
    #: The entry that holds the templates and successions, and the one that holds the lines' stretches.
    findings: str
    stretches: str | None


@dataclass
class Histories:
    bench: Workbench
    cache: Cache
    models: dict[str, Model]
    #: Shows these models, with the histories in these folders.
    show: Callable[[Iterable[str], list[Path]], None]
    sighting_files: list[Path]
    #: Of the crawls that count, in their order.
    moments: dict[str, int]
    facts: Mapping[str, Any]
    rereader: Rereader | None

    def updated(self, before: State, keys: dict[str, str], code: str | None) -> State:
        """`code` is the fingerprint of today's crawler, or None if there is none that works."""
        models = generations.history_models(self.models)
        files = (file_in(folder, model) for folder in all_folders(before, self.cache) for model in models)
        if not all(map(Path.exists, (*entries(before, self.cache), *files))):
            before = {}
        code = code or before.get("code")
        if before and (before["keys"], before["code"]) == (keys, code):
            return before
        saved = orjson.loads((self.cache.folder / before["findings"]).read_bytes()) if before else {}
        self._every_sighting = f"FROM {rows_of(self.sighting_files)}"
        order = [f"{crawl_id} {keys[crawl_id]}" for crawl_id in self.moments]
        findings = {"order": order, "templates": self._templates(saved, order)}
        # An edit is judged by the templates of earlier crawls too.
        so_far = accumulate(
            findings["templates"].values(), lambda key, each: cache_key(key, each) if each else key, initial=""
        )  # type: ignore[attr-defined]
        findings["keys"] = keys | {
            each: f"{keys[each]} {key}" for each, key in zip(self.moments, list(so_far)[1:], strict=True)
        }
        changed = {crawl_id for crawl_id, _ in findings["keys"].items() ^ saved.get("keys", {}).items()}  # type: ignore[attr-defined]

        older = before.get("of_ids", [])
        affected = generations.affected_by(changed, has_new_code=code != before.get("code"))
        state: State = {"keys": keys, "code": code, "of_ids": self._of_ids(older, affected, findings["templates"])}
        self._follow_lines(before, state, saved, findings)
        state["findings"] = self.cache.entry(
            "findings.json", findings, lambda file: file.write_bytes(orjson.dumps(findings))
        ).name
        return state

    def _templates(self, saved: dict[str, Any], order: list[str]) -> dict[str, list[str]]:
        crawl_ids, same = list(self.moments), max(1, _same_start(saved.get("order", []), order))
        kept = {crawl_id: saved.get("templates", {}).get(crawl_id, []) for crawl_id in crawl_ids[:same]}
        return kept | self._learn(crawl_ids[same:], self._every_sighting)

    def _learn(self, crawl_ids: list[str], sightings: str) -> dict[str, list[str]]:
        if crawl_ids:
            self.show(templates.READS, [])
        return templates.of_crawls(self.bench.connection, crawl_ids, sightings, self.facts["has_shared_pages"])

    def _of_ids(self, older: list[Generation], affected: generations.Affected, of_crawls: Any) -> list[Generation]:
        self.show(generations.read_by_update(self.models, is_first=not older), folders(older, self.cache))
        only_file = self.sighting_files[0] if len(self.sighting_files) == 1 else None
        return self._generations(of_crawls).updated(older, affected if older else None, self._every_sighting, only_file)

    def _generations(self, of_crawls: Mapping[str, list[str]], first_number: int = 0) -> Generations:
        comparer = Comparer(of_crawls, self.rereader, bool(self.facts.get("merged_versions")))
        return Generations(self.bench, self.cache, self.models, comparer, first_number)

    def _follow_lines(self, before: State, state: State, saved: dict[str, Any], findings: dict[str, Any]) -> None:
        found, stretches = self._successions(state, saved, findings) if len(self.moments) > 1 else ([], [])
        were = _read_stretches(self.cache.folder / name) if (name := before.get("stretches")) else []
        older = before.get("of_lines", [])
        if parted := {each.rid for each in were} - {each.rid for each in stretches}:
            # What was derived from these ids' own generations, as the search index is, was derived from their lines.
            state["of_ids"], older = self._of_ids(state["of_ids"], _of_rids(parted), findings["templates"]), []
        state["of_lines"], state["stretches"] = [], None
        if not stretches:
            return
        table = pa.Table.from_pylist([each._asdict() for each in stretches], _STRETCHES)
        file = self.cache.entry("stretches.parquet", table.to_pydict(), lambda draft: pq.write_table(table, draft))
        under_lines = _UNDER_LINES.replace("{{", "{").replace("}}", "}").replace("{stretches}", rows_of([file]))

        # A column that is added changes every id that is made from a row's cells, so only the lines show it.
        crawl_ids, same = list(self.moments), _same_start(saved.get("steps", []), findings["steps"])
        with_successors, learnt = {each.gained_by for each in found}, saved.get("line_templates", {})
        undecided = [
            each for each in crawl_ids if each in with_successors and (each in crawl_ids[same:] or each not in learnt)
        ]
        now = {each: learnt[each] for each in with_successors & learnt.keys()}
        now |= self._learn(undecided, under_lines.replace("{sightings}", self._every_sighting))
        findings["line_templates"] = now
        older = older if all(now.get(crawl_id, []) == each for crawl_id, each in learnt.items()) else []

        touched = {each.rid for each in stretches if not older}
        if older:
            touched = {row[0] for row in set(map(_hashable, stretches)) ^ set(map(_hashable, were))}
            new = [each for each in state["of_ids"] if each not in before["of_ids"]]
            touched |= generations.rids_in(folders(new, self.cache), among=table["rid"])
        families = {each.family for each in stretches if each.rid in touched}
        self.show(generations.read_by_update(self.models, is_first=True), [])
        both = {crawl_id: [*each, *now.get(crawl_id, [])] for crawl_id, each in findings["templates"].items()}
        affected = _of_rids({each.rid for each in stretches if each.family in families})
        lines = self._generations(both, _OF_LINES)
        state["of_lines"] = lines.updated(older, affected, self._every_sighting, around=under_lines)
        state["stretches"] = file.name

    def _successions(
        self, state: State, saved: dict[str, Any], findings: dict[str, Any]
    ) -> tuple[list[Found], list[Stretch]]:
        self.show(successions.READS, folders(state["of_ids"], self.cache))
        finder, crawl_ids = Successions(self.bench.connection, self.moments), list(self.moments)
        findings["steps"] = [
            f"{key} {finder.fingerprint(each)}" for each, key in zip(crawl_ids, findings["order"], strict=True)
        ]
        same = max(1, _same_start(saved.get("steps", []), findings["steps"]))
        decided = set(crawl_ids[:same])
        earlier = [each for each in map(Found._make, saved.get("successions", [])) if each.crawl_id in decided]
        found = finder.decide(earlier, crawl_ids[same:])
        findings["successions"] = [*map(tuple, found)]
        return found, finder.stretches(found)


def folders(held: Iterable[Generation], cache: Cache) -> list[Path]:
    return [cache.folder / each["name"] for each in held]


def all_folders(state: State, cache: Cache) -> list[Path]:
    """Of the generations, in their order."""
    return folders([*state.get("of_ids", []), *state.get("of_lines", [])], cache)


def entries(state: State, cache: Cache) -> list[Path]:
    named = (state.get("findings"), state.get("stretches"))
    return [*all_folders(state, cache), *(cache.folder / name for name in named if name)]


def _of_rids(rids: set[str]) -> generations.Affected:
    return texts_table(rid=rids)


def _read_stretches(file: Path) -> list[Stretch]:
    return [Stretch(**row) for row in pq.ParquetFile(file).read().to_pylist()]


def _hashable(stretch: Stretch) -> tuple[Any, ...]:
    return tuple(stretch._replace(former_rids=tuple(stretch.former_rids)))  # type: ignore[arg-type]


def _same_start(one: list[str], other: list[str]) -> int:
    return next(
        (place for place, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]),
        min(len(one), len(other)),
    )
