"""Brings one source's histories up to date: first that of each id, then that of each line of succession.

Few ids succeed others, so the lines have generations of their own, which replace what those of the ids say of them.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from ijf_crawl.changes.lines import Stretch
from ijf_crawl.engine.rereading import Rereader
from ijf_crawl.engine.rereading_documents import DocumentRereader
from ijf_crawl.warehouse.models.catalogue import Model
from ijf_crawl.warehouse.sql import rows_of, texts_table
from ijf_crawl.warehouse.tables import generations, successions, templates, turnover
from ijf_crawl.warehouse.tables.batches import file_in
from ijf_crawl.warehouse.tables.cache import Cache, cache_key
from ijf_crawl.warehouse.tables.comparisons import Comparer
from ijf_crawl.warehouse.tables.crawlers import Facts
from ijf_crawl.warehouse.tables.generations import Generation, Generations
from ijf_crawl.warehouse.tables.successions import Found
from ijf_crawl.warehouse.tables.workbench import Workbench

Templates = dict[str, list[str]]

#: The number of the lines' first generation, which is after any of the ids'.
_OF_LINES = 1000
_TEXT, _MOMENT = pa.string(), pa.int64()
_STRETCHES = pa.schema(
    zip(Stretch._fields, (_TEXT, _MOMENT, _MOMENT, _TEXT, pa.list_(_TEXT), _TEXT, pa.bool_(), _TEXT), strict=True)
)


class State(TypedDict, total=False):
    """What one build leaves in the notes for the next."""

    inputs: str
    code: str | None
    of_ids: list[Generation]
    of_lines: list[Generation]
    #: The names of two entries.
    findings: str
    stretches: str


@dataclass
class _Findings:
    """What is too large for the notes, which every reader opens."""

    #: For each crawl that counts, in order: all that its sightings rest on, and that with what it lost and gained.
    sightings: list[str] = field(default_factory=list)
    turnover: list[str] = field(default_factory=list)
    #: By crawl, all that its part of the ids' histories rests on.
    keys: dict[str, str] = field(default_factory=dict)
    templates: Templates = field(default_factory=dict)
    templates_of_lines: Templates = field(default_factory=dict)
    successions: list[Found] = field(default_factory=list)

    @classmethod
    def read(cls, file: Path) -> "_Findings":
        saved = orjson.loads(file.read_bytes())
        return cls(**saved | {"successions": [*map(Found._make, saved["successions"])]})

    def write(self, file: Path) -> None:
        file.write_bytes(orjson.dumps(self, default=tuple))


@dataclass
class Histories:
    bench: Workbench
    cache: Cache
    models: dict[str, Model]
    #: Shows these models, with the histories that are in these folders.
    show: Callable[[Iterable[str], list[Path]], None]
    sighting_files: list[Path]
    #: Of the crawls that count, in their order.
    moments: dict[str, int]
    facts: Facts
    rereader: Rereader | None
    documents: DocumentRereader

    def updated(self, before: State, keys: dict[str, str], code: str | None) -> State:
        """`keys` has all that each crawl's sightings rest on. `code` is None without a crawler that works."""
        models = generations.history_models(self.models)
        files = (file_in(folder, model) for folder in all_folders(before, self.cache) for model in models)
        if not all(map(Path.exists, (*entries(before, self.cache), *files))):
            before = {}
        # A crawler that is broken for a while must not undo what it has confirmed.
        state: State = {"inputs": cache_key(keys), "code": code or before.get("code")}
        if state.items() <= before.items():
            return before
        self._before, self._has_new_code = before, state["code"] != before.get("code")
        self._was = _Findings.read(self.cache.folder / before["findings"]) if before else _Findings()
        self._now = _Findings([f"{crawl_id} {keys[crawl_id]}" for crawl_id in self.moments])
        self._sightings = f"FROM {rows_of(self.sighting_files)}"

        changed = self._learn_templates(keys)
        state["of_ids"] = self._of_ids(before.get("of_ids", []), generations.affected_by(changed, self._has_new_code))
        self._follow_lines(state, self._find_successions(state["of_ids"]))
        self._now.write(file := self.cache.new_folder() / "findings.json")
        state["findings"] = str(file.relative_to(self.cache.folder))
        return state

    def _learn_templates(self, keys: dict[str, str]) -> set[str]:
        """Gives the crawls whose part of the history must be worked out again."""
        was, now = self._was, self._now
        same, changed = self._split(was.sightings, now.sightings)
        now.templates = {crawl_id: was.templates.get(crawl_id, []) for crawl_id in same}
        now.templates |= self._templates(changed, self._sightings)
        # An edit is judged by the templates of earlier crawls too.
        now.keys, so_far = dict(keys), ""
        for crawl_id, template in now.templates.items():
            so_far = cache_key(so_far, template) if template else so_far
            now.keys[crawl_id] += so_far
        return {crawl_id for crawl_id, _ in now.keys.items() ^ was.keys.items()}

    def _templates(self, crawl_ids: list[str], sightings: str) -> Templates:
        if not crawl_ids:
            return {}
        self.show(templates.READS, [])
        return templates.of_crawls(
            self.bench.connection, crawl_ids, sightings, self.facts["has_shared_pages"], self.documents
        )

    def _of_ids(self, older: list[Generation], affected: generations.Affected) -> list[Generation]:
        self.show(generations.read_by_update(self.models, is_first=not older), _folders(older, self.cache))
        only_file = self.sighting_files[0] if len(self.sighting_files) == 1 else None
        of_ids = self._generations(self._now.templates, 0)
        return of_ids.updated(older, affected if older else None, self._sightings, only_file)

    def _find_successions(self, of_ids: list[Generation]) -> list[Stretch]:
        if len(self.moments) < 2:
            return []
        was, now = self._was, self._now
        self.show(turnover.READS, _folders(of_ids, self.cache))
        ids = turnover.Turnover(self.bench.connection)
        now.turnover = [key + ids.fingerprints[each] for each, key in zip(self.moments, now.sightings, strict=True)]
        same, changed = self._split(was.turnover, now.turnover)
        decided = set(same)
        earlier = [each for each in was.successions if each.crawl_id in decided]
        now.successions = successions.decide(ids, self.moments, earlier, changed)
        return successions.stretches(ids, self.moments, now.successions)

    def _follow_lines(self, state: State, stretches: list[Stretch]) -> None:
        before = self._before
        were = _read_stretches(self.cache.folder / before["stretches"]) if "stretches" in before else []
        if parted := {each.rid for each in were} - {each.rid for each in stretches}:
            # The search index of these ids' own generations may have been made from their lines.
            state["of_ids"] = self._of_ids(state["of_ids"], texts_table(rid=parted))
        if not stretches:
            return
        table = pa.Table.from_pylist([each._asdict() for each in stretches], _STRETCHES)
        pq.write_table(table, file := self.cache.new_folder() / "stretches.parquet")
        state["stretches"] = str(file.relative_to(self.cache.folder))
        are_templates_kept = self._learn_templates_of_lines(file)
        older = before.get("of_lines", []) if are_templates_kept and not (parted or self._has_new_code) else []
        if older:
            new = _folders((each for each in state["of_ids"] if each not in before["of_ids"]), self.cache)
            touched = {each.rid for each in set(stretches) ^ set(were)} | generations.rids_in(new, among=table["rid"])
            families = {each.family for each in stretches if each.rid in touched}
            stretches = [each for each in stretches if each.family in families]
        of_ids, of_lines = self._now.templates, self._now.templates_of_lines
        lines = self._generations({each: of_ids[each] + of_lines.get(each, []) for each in of_ids}, _OF_LINES)
        self.show(generations.read_by_update(self.models, is_first=True), [])
        affected = texts_table(rid={each.rid for each in stretches})
        state["of_lines"] = lines.updated(older, affected, self._sightings, around=lambda own: _under_lines(own, file))

    def _learn_templates_of_lines(self, stretches: Path) -> bool:
        """A new column changes every id that is made from a row's cells, so only the lines show it.

        Gives whether the templates that were learnt before are as they were.
        """
        learnt, with_successors = self._was.templates_of_lines, {each.gained_by for each in self._now.successions}
        same, _ = self._split(self._was.turnover, self._now.turnover)
        kept = {crawl_id: learnt[crawl_id] for crawl_id in with_successors & learnt.keys() & set(same)}
        others = self._templates(sorted(with_successors - kept.keys()), _under_lines(self._sightings, stretches))
        self._now.templates_of_lines = now = kept | others
        return all(now.get(crawl_id, []) == template for crawl_id, template in learnt.items())

    def _generations(self, of_crawls: Mapping[str, list[str]], first_number: int) -> Generations:
        comparer = Comparer(of_crawls, self.rereader, self.documents, self.facts)
        return Generations(self.bench, self.cache, self.models, comparer, first_number)

    def _split(self, was: list[str], now: list[str]) -> tuple[list[str], list[str]]:
        """The crawls before the first that has changed, and the others. The very first has none to be compared with."""
        same = next((place for place, key in enumerate(now) if was[place : place + 1] != [key]), len(now))
        crawl_ids = list(self.moments)
        return crawl_ids[: max(1, same)], crawl_ids[max(1, same) :]


def all_folders(state: State, cache: Cache) -> list[Path]:
    """Of the generations, in their order."""
    return _folders([*state.get("of_ids", []), *state.get("of_lines", [])], cache)


def entries(state: State, cache: Cache) -> list[Path]:
    files = [cache.folder / name for name in (state.get("findings"), state.get("stretches")) if name]
    return [*all_folders(state, cache), *files, *(file.parent for file in files)]


def _folders(held: Iterable[Generation], cache: Cache) -> list[Path]:
    return [cache.folder / each["name"] for each in held]


def _under_lines(sightings: str, stretches: Path) -> str:
    """The sightings, each under the id that its record has now."""
    return f"""
        SELECT sighting.* REPLACE (
            coalesce(record, rid) AS rid, stretch.former_rids AS former_rids,
            CASE WHEN matched_by NOTNULL THEN {{'matched_by': matched_by, 'is_return': is_return}} END AS succession
        )
        FROM ({sightings}) AS sighting JOIN steps.counted_crawls USING (crawl_id)
        LEFT JOIN {rows_of([stretches])} AS stretch USING (rid)
        WHERE coalesce(since <= epoch_us(moment), true) AND coalesce(epoch_us(moment) < until, true)
    """


def _read_stretches(file: Path) -> list[Stretch]:
    rows = pq.ParquetFile(file).read().to_pylist()
    return [Stretch(**row | {"former_rids": tuple(row["former_rids"])}) for row in rows]
