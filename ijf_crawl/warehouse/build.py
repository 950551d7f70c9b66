"""Builds `warehouse.duckdb` aside and renames it into place, so that no reader is in the way."""

import glob
import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb

from ijf_crawl import __version__
from ijf_crawl.errors import IjfError
from ijf_crawl.loading.sources import discover
from ijf_crawl.store.root import Root, file_lock
from ijf_crawl.store.schemas import TABLES
from ijf_crawl.warehouse import crawlers, session
from ijf_crawl.warehouse import models as sql_models
from ijf_crawl.warehouse.batches import Batch, Batches
from ijf_crawl.warehouse.models import INCREMENTAL, Model, ModelError, quoted

# An analyst's open connection still reads the batches of the warehouse that it opened.
_RETIRED_BATCH_SECONDS = 86400


class Warehouse:
    def __init__(self, root: Root, user_models: bool = True) -> None:
        """Without `user_models` it only serves `connect`, and `warehouse.duckdb` is left as it is."""
        self.root, self._user_models = root, user_models
        self.file = root.home / "warehouse.duckdb"
        self._folder = root.home / "warehouse"
        # Our own readers use a twin, because an analyst who opens the file to write locks everyone out.
        self._twin = self._folder / "twin.duckdb"
        self._state_file = self._folder / "state.json"

    def connect(self) -> session.Connection:
        """A read-only connection that sees the latest crawl."""
        self.refresh()
        connection = session.connect()
        connection.execute(f"ATTACH {quoted(self._twin)} AS warehouse (READ_ONLY); USE warehouse")
        connection.execute("SET TimeZone = 'UTC'")
        return connection

    def connect_despite_models(self, report: Callable[[ModelError], None]) -> session.Connection:
        """For a crawl, which a broken model of the user's must not stop. It then goes without their models."""
        try:
            return self.connect()
        except ModelError as error:
            report(error)
            return Warehouse(self.root, user_models=False).connect()

    def refresh(self, force: bool = False) -> dict[str, Model]:
        """Builds again if a crawl, a crawler, a model or the root's place has changed."""
        try:
            with file_lock(self._folder / "build.lock", wait=True):
                return self._refresh(force)
        except (OSError, duckdb.Error) as error:
            raise IjfError(
                f"The warehouse cannot be built: {error}\nMend that, or delete {self._folder}, which is "
                "derived, and run `pipe build`. The stored crawls are not affected."
            ) from error

    def _refresh(self, force: bool) -> dict[str, Model]:
        state = self._state()
        stamps = self.root.mirror("crawls")
        declared = crawlers.declared(discover(), state.get("crawlers", {}))
        facts = crawlers.with_stored(declared, self.root, list(stamps))
        models = sql_models.load(facts, self._user_models)
        batches = Batches(self.root.home, self._folder, models)
        recipe = _digest([model.sql for model in batches.inputs])
        signature = _digest(self.root.home, self._user_models, sorted(stamps.items()), facts, [*models.values()])
        if force or state.get("signature") != signature or not (self.file.exists() and self._twin.exists()):
            self.root.fetch_all("pages", "earlier_pages", "fetches")
            before: list[Batch] = state.get("batches", [])
            now = batches.updated(before if state.get("recipe") == recipe else [], stamps)
            self._publish(self._built(models, facts, batches, now))
            state = {"signature": signature, "recipe": recipe, "batches": now, "crawlers": declared}
            draft = self._state_file.with_suffix(".draft")
            draft.write_text(json.dumps(state))
            os.replace(draft, self._state_file)
            self._retire(before, now)
        return models

    def _state(self) -> dict[str, Any]:
        try:
            state: dict[str, Any] = json.loads(self._state_file.read_text())
        except (FileNotFoundError, ValueError):
            return {}  # It is only a cache, and all is built again.
        return state

    def _built(
        self, models: dict[str, Model], facts: list[crawlers.Facts], batches: Batches, current: list[Batch]
    ) -> Path:
        draft = self._folder / "draft.duckdb"
        for leftover in self._folder.glob("draft.*"):
            leftover.unlink()
        with session.connect(draft) as connection:
            connection.execute("SET TimeZone = 'UTC'; BEGIN; CREATE SCHEMA stored")
            rows = f"from_json({quoted(json.dumps(facts))}, {quoted(json.dumps([crawlers.COLUMNS]))})"
            connection.execute(f"CREATE TABLE stored.crawlers AS SELECT unnest({rows}, recursive := true)")
            for table in TABLES:
                if current and any(self.root.home.glob(f"{table}/*/*/[!.]*.parquet")):
                    files = quoted(f"{glob.escape(str(self.root.home))}/{table}/*/*/[!.]*.parquet")
                    select = f"{session.stored_files(table, files)} WHERE {self._is_at_home()}"
                    connection.execute(f"CREATE VIEW stored.{table} AS {select}")
                else:
                    session.define_empty(connection, table)
            for model in models.values():
                if model.materialized in INCREMENTAL and current:
                    select = f"{batches.rows(current, model)} WHERE {self._is_at_home()}"
                    session.define(connection, model, "VIEW", select)
                else:
                    session.define(connection, model, "TABLE" if model.materialized == "table" else "VIEW")
            connection.execute("COMMIT")
        return draft

    def _is_at_home(self) -> str:
        """Views name files by absolute path, so in a copied root they would read the original's."""
        advice = "This warehouse was moved or copied. Run `pipe build` with IJF_DATA set to its new folder."
        is_home = f"bool_or(starts_with(path, {quoted(f'{self.root.home}{os.sep}')}))"
        return f"(SELECT CASE WHEN {is_home} THEN true ELSE error({quoted(advice)}) END FROM duckdb_databases())"

    def _publish(self, draft: Path) -> None:
        os.replace(draft, self._twin)
        if self._user_models:
            shutil.copyfile(self._twin, draft)
            # An analyst who wrote to the old file left a log that the new one would refuse.
            Path(f"{self.file}.wal").unlink(missing_ok=True)
            os.replace(draft, self.file)

    def _retire(self, before: list[Batch], now: list[Batch]) -> None:
        in_use, were_in_use = {batch["name"] for batch in now}, {batch["name"] for batch in before}
        for folder in self._folder.glob("batch-*"):
            if folder.name in were_in_use - in_use:
                folder.touch()
            elif folder.name not in in_use and time.time() - folder.stat().st_mtime > _RETIRED_BATCH_SECONDS:
                shutil.rmtree(folder)


def _digest(*parts: object) -> str:
    def plain(value: object) -> object:
        return [value.name, value.sql] if isinstance(value, Model) else str(value)

    return hashlib.sha256(json.dumps([__version__, *parts], default=plain).encode()).hexdigest()
