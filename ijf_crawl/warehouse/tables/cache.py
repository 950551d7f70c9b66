"""The one keeper of derived files. Each is named by all that it depends on, our own code included."""

import hashlib
import os
import shutil
import time
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import duckdb
import orjson

import ijf_crawl
from ijf_crawl import environment
from ijf_crawl.store.root import file_lock

#: An analyst's open connection still reads the files of the warehouse that it opened.
RETIRED_SECONDS = 86400
LOCK, PURGE_MARKER = "build.lock", "purges.json"
_ENTRY_LOCK, _STATE, _RETIRED = "entry.lock", "state.json", "retired.json"


def _code_fingerprint() -> str:
    """DuckDB counts too, as its `hash` may change between versions."""
    code = hashlib.sha256(duckdb.__version__.encode())
    for top in (Path(ijf_crawl.__file__).parent, environment.bundled("dbt_like_sql")):
        for folder, _, names in sorted(os.walk(top)):
            for name in sorted(name for name in names if name.endswith((".py", ".sql"))):
                code.update(Path(folder, name).read_bytes())
    return code.hexdigest()


#: Taken on import, so that a process that outlives an upgrade does not pass its work off as the new code's.
CODE = _code_fingerprint()


def cache_key(*inputs: object) -> str:
    return hashlib.sha256(orjson.dumps([CODE, *inputs], default=str, option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]


class Cache:
    """A folder of entries, which never change once written, and of notes on what they hold."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def locked(self) -> AbstractContextManager[None]:
        """To be held while the notes are changed or entries are retired."""
        return file_lock(self.folder / LOCK, wait=True)

    def path(self, name: str, inputs: object) -> Path:
        """Where the entry is, once it has been written."""
        stem, dot, suffix = name.partition(".")
        return self.folder / f"{stem}-{cache_key(inputs)}{dot}{suffix}"

    def entry(self, name: str, inputs: object, write: Callable[[Path], object]) -> Path:
        """A file or a folder. If it is not there, `write` makes it aside and it is renamed into place."""
        path = self.path(name, inputs)
        if not path.exists():
            with file_lock(self.folder / _ENTRY_LOCK, wait=True):
                if not path.exists():
                    _remove(draft := self.folder / f"draft-{name}")
                    write(draft)
                    os.replace(draft, path)
        return path

    def new_folder(self) -> Path:
        """For an entry that only the notes will name."""
        folder = self.folder / f"rows-{os.urandom(6).hex()}"
        folder.mkdir()
        return folder

    def notes(self) -> dict[str, Any]:
        """As `save_notes` left them, or none if other code did. Reading them needs no lock."""
        saved = _read(self.folder / _STATE)
        notes: dict[str, Any] = saved["notes"] if saved.get("code") == CODE else {}
        return notes

    def save_notes(self, notes: dict[str, Any]) -> None:
        _write(self.folder / _STATE, {"code": CODE, "notes": notes})

    def notes_saved_at(self) -> int | None:
        try:
            return (self.folder / _STATE).stat().st_mtime_ns
        except FileNotFoundError:
            return None

    def retire(self, in_use: Collection[Path], most_kept: int | None = None) -> None:
        """Deletes the other entries a day after their last use, or sooner where there are more than `most_kept`."""
        now, before = time.time(), _read(self.folder / _RETIRED)
        spared = {LOCK, _ENTRY_LOCK, _STATE, _RETIRED, PURGE_MARKER, *(path.name for path in in_use)}
        unused = {name: before.get(name, now) for name in os.listdir(self.folder) if name not in spared}
        latest_first = sorted(unused, key=unused.__getitem__, reverse=True)
        kept = {name: unused[name] for name in latest_first[:most_kept] if now - unused[name] <= RETIRED_SECONDS}
        for name in unused.keys() - kept.keys():
            _remove(self.folder / name)
        if kept != before:
            _write(self.folder / _RETIRED, kept)


def _read(file: Path) -> dict[str, Any]:
    try:
        found: dict[str, Any] = orjson.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}  # It is only a cache, and all is built again.
    return found


def _write(file: Path, content: dict[str, Any]) -> None:
    draft = file.with_suffix(".draft")
    draft.write_bytes(orjson.dumps(content))
    os.replace(draft, file)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
