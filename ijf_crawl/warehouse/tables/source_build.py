"""Brings the derived files of one source up to date. Each source has its own folder, and its own lock."""

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import orjson
import pyarrow.parquet as pq

from ijf_crawl.store.root import Root, file_lock
from ijf_crawl.warehouse import session
from ijf_crawl.warehouse.models import catalogue
from ijf_crawl.warehouse.models.catalogue import Materialized, Model, beneath
from ijf_crawl.warehouse.sql import rows_of
from ijf_crawl.warehouse.tables import crawlers, days, generations
from ijf_crawl.warehouse.tables.batches import Batches, file_in, slice_size
from ijf_crawl.warehouse.tables.cache import Cache, cache_key
from ijf_crawl.warehouse.tables.inventory import Inventory, Remembered
from ijf_crawl.warehouse.tables.purging import wipe_source_if_purged
from ijf_crawl.warehouse.tables.slices import write_by_slices

# An analyst's open connection still reads the files of the warehouse that it opened.
RETIRED_SECONDS = 86400
_NOT_KEPT = (Materialized.TABLE, Materialized.VIEW, Materialized.STEP)
_NO_INDIRECT_PAGES = "SELECT *, crawl_id AS stored_in, true AS is_earlier FROM stored.earlier_pages"
_LINKS = """
    SELECT
        crawl_id, follows, continues IS NOT NULL, saw_records AND referenced_pages > 0,
        md5((SELECT crawl FROM (SELECT counted.* EXCLUDE (is_continued, is_latest)) AS crawl)::VARCHAR)
    FROM steps.counted_crawls AS counted
"""


class Link(NamedTuple):
    """A row of `source('links')`."""

    crawl_id: str
    follows: str | None = None
    continues: bool = False
    with_references: bool = False


class Derived(NamedTuple):
    """What a warehouse needs to show one source."""

    facts: crawlers.Facts
    #: By table, the stored files that are sound.
    files: dict[str, list[str]]
    #: By model, the folders that hold its rows.
    folders: dict[str, list[Path]]
    #: By the names of `days.SCHEMAS`, the file with its rows.
    days: dict[str, Path]


def materialized_rows(
    models: Iterable[Model], folders: dict[str, list[Path]], files: dict[str, list[str]]
) -> dict[str, str]:
    """A query for each of the models that need not be computed, such as those that have rows in these folders."""
    kept = {
        model.name: generations.current_rows(held, model)
        if model.materialized is Materialized.PER_HISTORY
        else f"FROM {rows_of(file_in(folder, model) for folder in held)}"
        for model in models
        if (held := folders.get(model.name))
    }
    # Most sources have no such pages, and planning the search for them takes longer than a small query.
    return kept if files.get("shared_pages") else kept | {"steps.indirect_pages": _NO_INDIRECT_PAGES}


def read_state(file: Path) -> dict[str, Any]:
    try:
        state: dict[str, Any] = orjson.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}  # It is only a cache, and all is built again.
    return state


def write_state(file: Path, state: dict[str, Any]) -> None:
    draft = file.with_suffix(".draft")
    draft.write_bytes(orjson.dumps(state))
    os.replace(draft, file)


class SourceBuild:
    def __init__(self, root: Root, warehouse: Path, db: str, s: str, declared: crawlers.Facts | None) -> None:
        self._root, self._db, self._s, self._declared = root, db, s, declared
        self.folder = warehouse / f"db={db}" / f"s={s}"
        self._is_limited = True
        self._opened: session.Connection | None = None

    def remembered_inventory(self) -> Remembered | None:
        """As the last build left it. Reading it needs no lock."""
        return read_state(self.folder / "state.json").get("inventory")

    def run(self, with_fetches: bool) -> Derived:
        """Without fetches no raw response is read, and the models that need them are left out."""
        state_file = self.folder / "state.json"
        with file_lock(self.folder / "build.lock", wait=True):
            wipe_source_if_purged(self._root, self._db, self._s, self.folder)
            before = read_state(state_file)
            self._inventory = Inventory(self._root, self._db, self._s, before.get("inventory"), with_fetches)
            facts = crawlers.as_last_stored(self._declared, self._db, self._s, self._inventory.last_crawl())
            self._models = catalogue.load([facts], user_models=False)
            kept = [name for name, model in self._models.items() if model.materialized not in _NOT_KEPT]
            recipe = cache_key([model.sql for model in beneath(self._models, kept)])
            while not self._try_update(before if before.get("recipe") == recipe else {}, with_fetches):
                pass
            write_state(state_file, self._state | {"recipe": recipe, "inventory": self._inventory.remembered})
            self._retire(before)
        facts = facts | {"damaged_files": sorted(self._inventory.damaged)}
        cache, of_days = Cache(self.folder), days.tables(facts, self._inventory)
        inputs = [facts, self._inventory.remembered, with_fetches]
        files = {
            name: cache.entry(f"{name}.parquet", inputs, partial(pq.write_table, of_days[name])) for name in of_days
        }
        return Derived(facts, self._inventory.files(), self._folders, files)

    def _try_update(self, before: dict[str, Any], with_fetches: bool) -> bool:
        try:
            self._update(before, with_fetches)
        except duckdb.OutOfMemoryException:
            if not self._is_limited:
                raise
            self._is_limited = False  # One record may be larger than the limit.
            return False
        except duckdb.Error:
            if not self._inventory.finds_more_damage():
                raise
            return False
        finally:
            if self._opened:
                self._opened.close()
            self._opened = None
        return True

    def _update(self, before: dict[str, Any], with_fetches: bool) -> None:
        self._state: dict[str, Any] = {"batches": dict(before.get("batches", {}))}
        self._folders: dict[str, list[Path]] = defaultdict(list)
        inventory = self._inventory
        fingerprints = {crawl_id: crawl["fingerprint"] for crawl_id, crawl in inventory.crawls.items()}
        per_crawl = [model for model in self._models.values() if model.materialized is Materialized.PER_CRAWL]
        of_fetches = [model for model in per_crawl if "fetches" in model.sources]
        self._update_per_crawl("crawls", [model for model in per_crawl if model not in of_fetches], fingerprints)
        if with_fetches:
            keys = {
                crawl_id: f"{fingerprint} {inventory.fetches_fingerprint(crawl_id)}"
                for crawl_id, fingerprint in fingerprints.items()
            }
            self._update_per_crawl("fetches", of_fetches, keys)
        places = self._read_links(before, cache_key(fingerprints))
        keys = {
            crawl_id: f"{fingerprints[crawl_id]} {tuple(link)} {fingerprints.get(link.follows or '')}"
            for crawl_id, link in self._links.items()
        }
        sightings = Batches(
            self.folder, self._connection, [self._models[generations.SIGHTINGS]], self._write_sightings, "written_for"
        )
        self._update_batches("sightings", sightings, keys)
        self._update_histories(before, {crawl_id: f"{key} {places.get(crawl_id)}" for crawl_id, key in keys.items()})

    def _update_per_crawl(self, name: str, models: list[Model], keys: dict[str, str]) -> None:
        def compute(crawl_ids: list[str], folder: Path) -> int:
            connection = self._showing([model.name for model in models], crawl_ids, with_materialized=False)
            for model in models:
                session.write(connection, f"FROM {model.relation}", file_in(folder, model))
            return 0

        self._update_batches(name, Batches(self.folder, self._connection, models, compute), keys)

    def _update_batches(self, name: str, batches: Batches, keys: dict[str, str]) -> None:
        sizes = {crawl_id: crawl["size"] for crawl_id, crawl in self._inventory.crawls.items()}
        now = self._state["batches"][name] = batches.updated(self._state["batches"].get(name, []), keys, sizes)
        for model in batches.models:
            self._folders[model.name] = [self.folder / batch["name"] for batch in now]

    def _read_links(self, before: dict[str, Any], of_fingerprints: str) -> dict[str, str]:
        """Finds which crawl each one follows, and gives a hash of each one's place in the history."""
        rows = before.get("links")
        if rows is None or before["of_fingerprints"] != of_fingerprints:
            connection = self._showing(["steps.counted_crawls"], [])
            rows = connection.sql(_LINKS).fetchall()
        self._state |= {"links": rows, "of_fingerprints": of_fingerprints}
        self._links = {crawl_id: Link(crawl_id) for crawl_id in self._inventory.crawls}
        self._links |= {row[0]: Link(*row[:-1]) for row in rows}
        return {row[0]: row[-1] for row in rows}

    def _write_sightings(self, crawl_ids: list[str], folder: Path) -> int:
        links, model = [self._links[crawl_id] for crawl_id in crawl_ids], self._models[generations.SIGHTINGS]
        read = {*crawl_ids, *(link.follows for link in links if link.follows)}
        pages, files = self._models["steps.new_pages"], {model.name: file_in(folder, model)}
        connection = self._showing([pages.name], read)
        columns = [list(column) for column in zip(*links, strict=True)]
        connection.execute("DELETE FROM stored.links")
        connection.execute("INSERT INTO stored.links SELECT unnest(?), unnest(?), unnest(?), unnest(?)", columns)
        return write_by_slices(connection, pages, f"FROM {pages.relation}", [model], files, slice_size())

    def _update_histories(self, before: dict[str, Any], keys: dict[str, str]) -> None:
        models = generations.history_models(self._models)

        def show(current: list[generations.Generation]) -> list[Path]:
            folders = [self.folder / generation["name"] for generation in current]
            self._folders |= {model.name: folders for model in models}
            return [file_in(folder, model) for folder in folders for model in models]

        current, old_keys = before.get("generations", []), before.get("history", {})
        if not (keys and all(file.exists() for file in show(current))):
            current, old_keys = [], {}
            show(current)
        if keys and (changed := {crawl_id for crawl_id, _ in keys.items() ^ old_keys.items()}):
            sightings = [
                file_in(each, self._models[generations.SIGHTINGS]) for each in self._folders[generations.SIGHTINGS]
            ]
            needed = ["steps.intervals", "steps.page_sightings", generations.SIGHTINGS, *(each.name for each in models)]
            connection = self._showing(needed, None)
            connection.execute("DROP VIEW steps.counted_crawls")
            session.define(connection, self._models["steps.counted_crawls"], "TABLE")
            current = generations.updated(connection, self._models, self.folder, current, changed, sightings)
        show(current)
        self._state |= {"generations": current, "history": keys}

    def _showing(
        self, needed: list[str], crawl_ids: Iterable[str] | None, with_materialized: bool = True
    ) -> session.Connection:
        """Shows the `needed` models over the stored files of these crawls, or of all."""
        connection, files = self._connection(), self._inventory.files(crawl_ids)
        kept = materialized_rows(self._models.values(), self._folders if with_materialized else {}, files)
        session.define_stored(connection, self._root.home, files)
        for model in beneath(self._models, needed, stop_at=kept):
            session.define(connection, model, sql=kept.get(model.name))
        return connection

    def _connection(self) -> session.Connection:
        """One serves a whole update, as opening it takes longer than most steps of a small one."""
        if self._opened is None:
            largest = max((crawl["size"] for crawl in self._inventory.crawls.values()), default=0)
            self._opened = session.scratch(self.folder, self._is_limited, largest)
        self._opened.execute("SET threads = 2")
        return self._opened

    def _retire(self, before: dict[str, Any]) -> None:
        in_use, were_in_use = _folder_names(self._state), _folder_names(before)
        for folder in filter(Path.is_dir, self.folder.iterdir()):
            if folder.name in were_in_use - in_use:
                folder.touch()
            elif folder.name not in in_use and time.time() - folder.stat().st_mtime > RETIRED_SECONDS:
                shutil.rmtree(folder)


def _folder_names(state: dict[str, Any]) -> set[str]:
    lists = [*state.get("batches", {}).values(), state.get("generations", [])]
    return {each["name"] for folders in lists for each in folders}
