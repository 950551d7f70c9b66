"""What each model is shown as: the files that hold its rows, or else its own SQL."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path

import orjson

from ijf_crawl.warehouse.models import catalogue
from ijf_crawl.warehouse.models.catalogue import Materialized, Model
from ijf_crawl.warehouse.sql import rows_of
from ijf_crawl.warehouse.tables import generations
from ijf_crawl.warehouse.tables.batches import file_in
from ijf_crawl.warehouse.tables.cache import Cache
from ijf_crawl.warehouse.tables.crawlers import Facts

Folders = Mapping[str, list[Path]]


def bundled_models(cache: Cache, crawlers: list[Facts]) -> tuple[dict[str, Model], Path]:
    """Also gives the entry that holds them, as compiling the templates takes a new process as long as a small build."""

    def write(file: Path) -> None:
        models = [asdict(model) for model in catalogue.bundled(crawlers).values()]
        file.write_bytes(
            orjson.dumps(models, default=lambda each: sorted(each) if isinstance(each, set) else str(each))
        )

    file = cache.entry("models.json", [catalogue.folder(), crawlers], write)
    return {saved["name"]: Model.of(saved) for saved in orjson.loads(file.read_bytes())}, file


def materialized(model: Model, folders: Folders) -> str | None:
    """A query for its rows, if they are in these folders."""
    if not (held := folders.get(model.name)):
        return None
    if model.materialized is Materialized.PER_HISTORY:
        return generations.current_rows(held, model)
    return f"FROM {rows_of(file_in(folder, model) for folder in held)}"


def needed_for(models: dict[str, Model], names: Iterable[str], folders: Folders) -> tuple[dict[str, str], set[str]]:
    """The views that these models take, and the sources that those read."""
    views, sources = {}, set()
    for model in catalogue.beneath(models, names, stop_at={name for name, held in folders.items() if held}):
        rows = materialized(model, folders)
        views[model.relation] = rows or model.sql
        sources |= set() if rows else model.sources
    return views, sources
