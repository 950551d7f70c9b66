"""Builds `warehouse.duckdb` aside and renames it into place, so that a reader needs no lock and is never in the way."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from ijf_crawl import environment
from ijf_crawl.errors import IjfError
from ijf_crawl.loading.sources import NAME, discover
from ijf_crawl.store import judgements
from ijf_crawl.store.purges import LEDGER
from ijf_crawl.store.root import Root, file_lock
from ijf_crawl.store.schemas import TABLES, source_of
from ijf_crawl.warehouse import session
from ijf_crawl.warehouse.models import catalogue
from ijf_crawl.warehouse.models.catalogue import Materialized, Model, ModelError
from ijf_crawl.warehouse.sql import quoted, rows_of
from ijf_crawl.warehouse.tables import crawlers, days, generations, mentions
from ijf_crawl.warehouse.tables.cache import cache_key
from ijf_crawl.warehouse.tables.purging import wipe_if_purged, wipe_source_if_purged
from ijf_crawl.warehouse.tables.source_build import (
    Derived,
    SourceBuild,
    materialized_rows,
    read_state,
    write_state,
)

# The oldest DuckDB that can open the file. Small blocks keep it small, as it holds little but views.
_FILE_OPTIONS = "STORAGE_VERSION 'v1.5.0', BLOCK_SIZE 16384"


class Warehouse:
    def __init__(self, root: Root, user_models: bool = True) -> None:
        """Without `user_models` it only serves `connect`, and `warehouse.duckdb` is left as it is."""
        self.root, self._user_models = root, user_models
        self._place_under(root.home)

    def connect(self) -> session.Connection:
        """A read-only connection that sees the latest crawl."""
        self._bring_up_to_date()
        connection = session.connect()
        connection.execute(f"ATTACH {quoted(self._readers_copy)} AS warehouse (READ_ONLY); USE warehouse")
        return connection

    def connect_despite_models(self, report: Callable[[ModelError], None]) -> session.Connection:
        """For a crawl, which a broken model of the user's must not stop. It then goes without their models."""
        try:
            return self.connect()
        except ModelError as error:
            report(error)
            return Warehouse(self.root, user_models=False).connect()

    def connect_to_source(self, db: str, s: str) -> session.Connection:
        """Shows the bundled models of one source, without its `fetches`. It reads nothing of any other source."""
        name = f"{db}/{s}"
        found = {other: source for other, source in discover().items() if other == name}
        declared = crawlers.declared(found, read_state(self._state_file).get("crawlers", {})).get(name)
        with self._explained():
            build = SourceBuild(self.root, self._folder, db, s, declared)
            source = build.run(with_fetches=False)
            connection = session.scratch(build.folder)
            self._define(connection, catalogue.load([source.facts], user_models=False), [source], {}, "true")
        return connection

    def refresh(self, force: bool = False) -> dict[str, Model]:
        """Builds again if a stored file, a crawler, a model or the root's place has changed."""
        return catalogue.load(self._bring_up_to_date(force)["facts"], self._user_models)

    @property
    def folder(self) -> Path:
        """For derived files. A purge empties it."""
        return self._folder

    def signature(self) -> str:
        """Changes whenever `connect` would build again for new inputs. It builds nothing and waits for no lock."""
        with self._explained():
            return self._signature(self._fingerprints())

    def built_models(self) -> dict[str, Model]:
        """The bundled ones, as the last build defined them."""
        return catalogue.load(read_state(self._state_file).get("facts", []), user_models=False)

    def built_at(self) -> int | None:
        """Changes with each build, by any process."""
        try:
            return self._state_file.stat().st_mtime_ns
        except FileNotFoundError:
            return None

    def follow_crawl(self) -> None:
        """Lets `warehouse.duckdb` see a crawl. On S3 that downloads every source, so it waits for a query."""
        if self.root.is_local:
            self._bring_up_to_date()

    def move_to_cache(self) -> None:
        """From now on uses a warehouse of this user's own, as is needed when the data root is read-only."""
        self._place_under(self._home_if_read_only())

    def move_to_cache_if_read_only(self) -> None:
        if not os.access(self._folder if self._folder.exists() else self.root.home, os.W_OK):
            self.move_to_cache()

    def wipe_purged(self, db: str, s: str) -> None:
        """Wipes now what the next build would, without building."""
        with self._explained(), file_lock(self._folder / "build.lock", wait=True):
            self._wipe_if_purged(self.root.fingerprints(LEDGER))
            with file_lock(
                (folder := SourceBuild(self.root, self._folder, db, s, None).folder) / "build.lock", wait=True
            ):
                wipe_source_if_purged(self.root, db, s, folder)
            if self._home_if_read_only().exists():
                shutil.rmtree(self._home_if_read_only())

    def _wipe_if_purged(self, fingerprints: dict[str, str]) -> None:
        def remove_analysts_file() -> None:
            for file in (self.file, Path(f"{self.file}.wal")):
                file.unlink(missing_ok=True)

        purges = {path: fingerprint for path, fingerprint in fingerprints.items() if path.startswith(f"{LEDGER}/")}
        wipe_if_purged(self._folder, purges, remove_analysts_file)

    def _home_if_read_only(self) -> Path:
        return environment.CACHE.folder() / f"read-only-{cache_key(self.root.home)[:12]}"

    def _place_under(self, home: Path) -> None:
        self.file, self._folder = home / "warehouse.duckdb", home / "warehouse"
        # Our own readers use a twin, because an analyst who opens the file to write locks everyone out.
        self._readers_copy = self._folder / "twin.duckdb"
        self._state_file = self._folder / "state.json"

    def _bring_up_to_date(self, force: bool = False) -> dict[str, Any]:
        with self._explained():
            if not force and (state := self._state_if_current(self._fingerprints())):
                return state
            self.move_to_cache_if_read_only()
            with file_lock(self._folder / "build.lock", wait=True):
                fingerprints = self._fingerprints()
                return (not force and self._state_if_current(fingerprints)) or self._build(fingerprints)

    def _fingerprints(self) -> dict[str, str]:
        folders = (*TABLES, LEDGER, judgements.FOLDER)
        return {path: fingerprint for table in folders for path, fingerprint in self.root.fingerprints(table).items()}

    def _signature(self, fingerprints: dict[str, str]) -> str:
        """Of all that the warehouse depends on. Making it imports no crawler."""
        folders = [environment.bundled("dbt_like_sql"), *(environment.MODELS.folders() if self._user_models else ())]
        models = {
            str(file): cache_key(file.read_bytes().hex()) for folder in folders for file in folder.rglob("[!.]*.sql")
        }
        parsers = {name: source.fingerprint() for name, source in discover().items()}
        return cache_key(self.root.home, self._user_models, fingerprints, parsers, models)

    def _state_if_current(self, fingerprints: dict[str, str]) -> dict[str, Any] | None:
        state = read_state(self._state_file)
        is_current = (
            state.get("signature") == self._signature(fingerprints)
            and self.file.exists()
            and self._readers_copy.exists()
        )
        return state if is_current else None

    def _build(self, fingerprints: dict[str, str]) -> dict[str, Any]:
        self._wipe_if_purged(fingerprints)
        signature = self._signature(fingerprints)
        declared = crawlers.declared(discover(), read_state(self._state_file).get("crawlers", {}))
        stored = {source_of(path) for path in fingerprints if path.startswith("crawls/")}
        sources = {name: Derived(facts, {}, {}, {}) for name, facts in declared.items()}
        for db, s in sorted(each for each in stored if all(map(NAME.fullmatch, each))):
            build = SourceBuild(self.root, self._folder, db, s, declared.get(f"{db}/{s}"))
            sources[f"{db}/{s}"] = build.run(with_fetches=True)
        facts = [source.facts for source in sources.values()]
        models, draft = catalogue.load(facts, self._user_models), self._folder / "draft.duckdb"
        for leftover in self._folder.glob("draft.*"):
            leftover.unlink()
        with session.connect() as connection:
            named = mentions.Mentions(self.root, self._folder, models).update(connection, sources.values())
            connection.execute(f"ATTACH {quoted(draft)} AS draft ({_FILE_OPTIONS}); USE draft; BEGIN")
            self._define(connection, models, [*sources.values()], named, self._is_at_home())
            connection.execute("COMMIT; CHECKPOINT")
        self._publish(draft)
        state = {"signature": signature, "crawlers": declared, "facts": facts}
        write_state(self._state_file, state)
        return state

    def _define(
        self,
        connection: session.Connection,
        models: dict[str, Model],
        sources: list[Derived],
        named: dict[str, str],
        condition: str,
    ) -> None:
        files: defaultdict[str, list[str]] = defaultdict(list)
        folders: defaultdict[str, list[Path]] = defaultdict(list)
        for source in sources:
            for table, paths in source.files.items():
                files[table] += paths
            for name, held in source.folders.items():
                folders[name] += held
        session.define_stored(connection, self.root.home, files, condition)
        mentions.define(connection, named, condition)
        for name, schema in days.SCHEMAS.items():
            if written := [source.days[name] for source in sources if source.days]:
                connection.execute(f"CREATE VIEW stored.{name} AS FROM {rows_of(written)} WHERE {condition}")
            else:
                connection.from_arrow(schema.empty_table()).create(f"stored.{name}")
        facts = json.dumps([source.facts for source in sources])
        rows = f"from_json({quoted(facts)}, {quoted(json.dumps([crawlers.COLUMNS]))})"
        connection.execute(f"CREATE TABLE stored.crawlers AS SELECT unnest(row) FROM unnest({rows}) AS _(row)")
        connection.execute("CREATE TABLE stored.generations (db TEXT, s TEXT, number INTEGER, folder TEXT)")
        if listed := [
            f"({quoted(source.facts['db'])}, {quoted(source.facts['s'])}, {number}, {quoted(folder)})"
            for source in sources
            for number, folder in enumerate(source.folders.get(generations.VERSIONS, ()))
        ]:
            connection.execute(f"INSERT INTO stored.generations VALUES {', '.join(listed)}")
        kept = materialized_rows(models.values(), folders, files)
        for name, model in models.items():
            if name in kept:
                session.define(connection, model, sql=f"{kept[name]} WHERE {condition}")
            else:
                # With nothing stored, nothing is kept. As views, the empty steps would take minutes to plan.
                is_empty_step = not files["crawls"] and model.materialized is not Materialized.VIEW
                is_table = is_empty_step or model.materialized is Materialized.TABLE
                session.define(connection, model, "TABLE" if is_table else "VIEW")

    def _is_at_home(self) -> str:
        """Views name files by absolute path, so in a copied root they would read the original's."""
        advice = "This warehouse was moved or copied. Run `pipe build` with IJF_DATA set to its new folder."
        is_home = f"bool_or(starts_with(path, {quoted(f'{self.file.parent}{os.sep}')}))"
        return f"(SELECT CASE WHEN {is_home} THEN true ELSE error({quoted(advice)}) END FROM duckdb_databases())"

    def _publish(self, draft: Path) -> None:
        os.replace(draft, self._readers_copy)
        if self._user_models:
            shutil.copyfile(self._readers_copy, draft)
            # An analyst who wrote to the old file left a log that the new one would refuse.
            Path(f"{self.file}.wal").unlink(missing_ok=True)
            os.replace(draft, self.file)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, duckdb.Error) as error:
            raise IjfError(
                f"The warehouse cannot be built: {error}\nMend that, or delete {self._folder}, which is "
                "derived, and run `pipe build`. The stored crawls are not affected."
            ) from error
