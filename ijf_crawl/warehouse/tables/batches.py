"""Keeps the rows of models that are computed once for each crawl, so that a build reads only the crawls that are new.

A batch is a folder with those rows for some crawls. It never changes: a new batch takes in the small ones
before it, and any whose crawls were stored again, so that there are always few.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from ijf_crawl.warehouse import session
from ijf_crawl.warehouse.models.catalogue import Model
from ijf_crawl.warehouse.sql import quoted, rows_of
from ijf_crawl.warehouse.tables.cache import Cache
from ijf_crawl.warehouse.tables.workbench import Workbench

#: What is computed at once, which bounds memory, and what may be merged, which bounds a build's time.
_SLICE = 40_000
_LARGEST_MERGE = 500_000
#: Reading a few more small files costs a query less than merging them would cost each build.
_FEWEST_MERGED = 6


class Batch(TypedDict):
    name: str
    size: int
    #: For each crawl, all that its rows depend on.
    crawls: dict[str, str]


def slice_size() -> int:
    return _SLICE


def file_in(folder: Path, model: Model) -> Path:
    return folder / f"{model.file.stem}.parquet"


@dataclass
class Batches:
    cache: Cache
    bench: Workbench
    models: list[Model]
    #: Writes the models' files for some crawls into a folder, and gives their size if it knows it.
    compute: Callable[[list[str], Path], int]
    #: The column that names the crawl to which a row belongs.
    column: str = "crawl_id"

    def updated(self, batches: list[Batch], keys: dict[str, str], sizes: dict[str, int]) -> list[Batch]:
        batches = [batch for batch in batches if all(file.exists() for file in self._files(batch))]
        kept = [batch for batch in batches if batch["crawls"].items() <= keys.items()]
        outdated = [batch for batch in batches if batch not in kept]
        known = {crawl for batch in batches for crawl, key in batch["crawls"].items() if keys.get(crawl) == key}
        kept += filter(None, (self._merged([batch], keys) for batch in outdated))
        for crawls, size in _groups({crawl: sizes[crawl] for crawl in sorted(keys.keys() - known)}):
            folder = self.cache.new_folder()
            size = max(size, self.compute(crawls, folder))
            kept.append({"name": folder.name, "size": size, "crawls": {each: keys[each] for each in crawls}})
            first = len(kept) - 1
            while first and kept[first - 1]["size"] <= min(2 * size, _LARGEST_MERGE - size):
                first -= 1
                size += kept[first]["size"]
            if len(kept) - first >= _FEWEST_MERGED:
                kept[first:] = filter(None, [self._merged(kept[first:], keys)])
        return kept

    def _files(self, batch: Batch) -> list[Path]:
        return [file_in(self.cache.folder / batch["name"], model) for model in self.models]

    def _merged(self, batches: list[Batch], keys: dict[str, str]) -> Batch | None:
        """One batch with the rows of these, less those of crawls that have changed or gone."""
        crawls = {crawl: key for batch in batches for crawl, key in batch["crawls"].items()}
        current = dict(crawls.items() & keys.items())
        if not current:
            return None
        folder = self.cache.new_folder()
        outdated = ", ".join(map(quoted, ["", *crawls.keys() - current.keys()]))
        for model in self.models:
            rows = rows_of(file_in(self.cache.folder / batch["name"], model) for batch in batches)
            session.write(
                self.bench.connection, f"FROM {rows} WHERE {self.column} NOT IN ({outdated})", file_in(folder, model)
            )
        return {"name": folder.name, "size": sum(batch["size"] for batch in batches), "crawls": current}


def _groups(sizes: dict[str, int]) -> Iterator[tuple[list[str], int]]:
    group: list[str] = []
    size = 0
    for crawl, own_size in sizes.items():
        if group and size + own_size > _SLICE:
            yield group, size
            group, size = [], 0
        group.append(crawl)
        size += own_size
    if group:
        yield group, size
