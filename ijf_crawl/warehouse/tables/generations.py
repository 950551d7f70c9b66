"""Keeps the records' histories: their current versions and their events.

A generation is a folder with the histories of some records, which replace what older generations hold of them.
A build works out only the records on which its crawls bear. It takes in those of the small generations before it,
so that there are always few.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypedDict

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ijf_crawl.warehouse import session
from ijf_crawl.warehouse.models.catalogue import Materialized, Model, beneath
from ijf_crawl.warehouse.sql import rows_of, select_ids
from ijf_crawl.warehouse.tables import comparisons
from ijf_crawl.warehouse.tables.batches import file_in, slice_size
from ijf_crawl.warehouse.tables.cache import Cache
from ijf_crawl.warehouse.tables.comparisons import Comparer
from ijf_crawl.warehouse.tables.slices import Slices
from ijf_crawl.warehouse.tables.workbench import Workbench

SIGHTINGS = "steps.sightings"
VERSIONS = "steps.latest_versions"
#: Each generation is over this many times the size of the next.
_GROWTH = 4
_REPLACED = "replaced.parquet"

_AFFECTED = """
    WITH changed AS ({changed}),
    witnesses AS (FROM steps.counted_crawls SEMI JOIN changed USING (crawl_id) WHERE proves_absence),
    -- Taking a month's witnesses together may work out some records for nothing, and misses none.
    months AS (
        SELECT month, min(from_date) AS first, max(to_date) AS last, min(moment) AS earliest, max(moment) AS latest
        FROM witnesses, unnest(generate_series(date_trunc('month', from_date), to_date, INTERVAL 1 MONTH)) AS _(month)
        WHERE NOT is_snapshot GROUP BY month
    ),
    snapshots AS (SELECT min(moment) AS earliest, max(moment) AS latest FROM witnesses WHERE is_snapshot),
    met AS (
        SELECT rid, listed_at, next_listed_at, removed_at, earliest, latest
        FROM steps.intervals JOIN months
            ON month = date_trunc('month', held_from) AND first <= held_from AND held_to <= last
        WHERE NOT is_unchanged_run
        UNION ALL
        SELECT rid, listed_at, next_listed_at, removed_at, earliest, latest
        FROM steps.intervals JOIN snapshots ON listed_at < latest
        WHERE NOT is_unchanged_run
    )
    SELECT rid FROM met WHERE listed_at < latest AND earliest <= coalesce(least(next_listed_at, removed_at), 'infinity')
    UNION SELECT rid FROM steps.sightings SEMI JOIN changed ON changed.crawl_id = written_for
    UNION SELECT rid FROM steps.placed_sightings SEMI JOIN changed ON changed.crawl_id = written_for
    UNION SELECT rid FROM steps.placed_sightings SEMI JOIN changed USING (crawl_id)
    UNION SELECT rid FROM steps.absences SEMI JOIN changed USING (crawl_id)
"""

#: A query for ids, or a table of them.
Affected: TypeAlias = str | pa.Table


class Generation(TypedDict):
    name: str
    #: Its records.
    size: int


def history_models(models: dict[str, Model]) -> list[Model]:
    return [model for model in models.values() if model.materialized is Materialized.PER_HISTORY]


def current_rows(folders: list[Path], model: Model) -> str:
    """The rows of these generations that no later one replaces."""
    return unreplaced_rows([file_in(each, model) for each in folders], folders)


def unreplaced_rows(files: list[Path], folders: list[Path]) -> str:
    """The same, for files that were derived from these generations."""
    select = f"SELECT * EXCLUDE (generation) FROM {rows_of(files)} AS kept"
    if replaced := [file for folder in folders if (file := folder / _REPLACED).exists()]:
        select += f" ANTI JOIN {rows_of(replaced)} AS later"
        select += " ON later.db = kept.db AND later.s = kept.s AND later.rid = kept.rid"
        select += " AND later.generation > kept.generation"
    return select


def records_file(folder: Path) -> Path:
    """It has a row for each record of the generation."""
    return folder / f"{VERSIONS.partition('.')[2]}.parquet"


def replaced_rids(folders: list[Path]) -> pa.Array:
    """The records whose rows in older generations these ones replace."""
    tables = [pq.ParquetFile(folder / _REPLACED).read(["rid"]) for folder in folders]
    return pa.concat_tables(tables)["rid"].combine_chunks()


def read_by_update(models: dict[str, Model], is_first: bool) -> set[str]:
    """The models that `updated` must be shown."""
    in_order = _readers_of_sightings(models)
    read = {ref for model in in_order for ref in model.refs} - {SIGHTINGS, *(model.name for model in in_order)}
    return read if is_first else read | {SIGHTINGS, "steps.intervals", "steps.absences"}


def affected_by(changed_crawls: set[str], has_new_code: bool) -> Affected:
    query = _AFFECTED.format(changed=select_ids(sorted(changed_crawls), "crawl_id"))
    return query + (" UNION SELECT rid FROM steps.placed_sightings WHERE was_reread" if has_new_code else "")


def rids_in(folders: list[Path], among: pa.ChunkedArray) -> set[str]:
    """Which of these ids the generations hold or replace."""
    files = (file for folder in folders for file in (records_file(folder), folder / _REPLACED) if file.exists())
    held = (pq.ParquetFile(file).read(["rid"])["rid"] for file in files)
    return {rid for each in held for rid in each.filter(pc.is_in(each, among.combine_chunks())).to_pylist()}


@dataclass
class Generations:
    bench: Workbench
    cache: Cache
    models: dict[str, Model]
    comparer: Comparer
    #: Above 0, there are generations beneath these, whose rows they replace.
    first_number: int

    def updated(
        self,
        generations: list[Generation],
        affected: Affected | None,
        sightings: str,
        only_file: Path | None = None,
        around: Callable[[str], str] = str,
    ) -> list[Generation]:
        """Works out the `affected` ids, or all. `around` makes another query of that for their `sightings`.

        The bench shows the crawls as they are now, and the histories as they were.
        """
        older, size = list(generations), 0
        if affected is not None:
            if not (size := self.bench.fill("affected", affected)):
                return older
            size = self._take_in_small(older, size)
        new, number = self.cache.new_folder(), f"{self.first_number + len(older)} AS generation"
        rows: str | Path = only_file or sightings
        if older or self.first_number:
            own = f"{sightings} SEMI JOIN affected USING (rid)"
            known = rows_of(records_file(self.cache.folder / each["name"]) for each in older)
            replaced = own if self.first_number else f"FROM {known} SEMI JOIN affected USING (rid)"
            select = f"SELECT DISTINCT db, s, rid, {number} FROM ({replaced}) ORDER BY rid"
            session.write(self.bench.connection, select, new / _REPLACED)
            rows = around(own)
        files = {model.name: file_in(new, model) for model in history_models(self.models)}
        readers, computed = _readers_of_sightings(self.models), {comparisons.MODEL: self.comparer}
        Slices(self.models[SIGHTINGS], readers, files, slice_size(), f"*, {number}", computed).write(self.bench, rows)
        return [*older, {"name": new.name, "size": size if older else pq.read_metadata(files[VERSIONS]).num_rows}]

    def _take_in_small(self, older: list[Generation], size: int) -> int:
        while older and older[-1]["size"] <= _GROWTH * size:
            taken = self.cache.folder / older.pop()["name"]
            for file in filter(
                Path.exists, [records_file(taken), taken / _REPLACED] if older or self.first_number else []
            ):
                rids = f"SELECT rid FROM {rows_of([file])} ANTI JOIN affected USING (rid)"
                size += self.bench.connection.execute(f"INSERT INTO affected {rids}").fetchall()[0][0]
        return size


def _readers_of_sightings(models: dict[str, Model]) -> list[Model]:
    """In order, the histories and the steps that lead to them from the sightings."""
    readers: dict[str, Model] = {}
    for model in beneath(models, (each.name for each in history_models(models)), stop_at=[SIGHTINGS]):
        if model.refs & {SIGHTINGS, *readers}:
            readers[model.name] = model
    return list(readers.values())
