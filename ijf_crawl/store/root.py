"""The data root, on a local disk. `S3Root` gives the same view of a bucket."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import filelock

from ijf_crawl.errors import IjfError
from ijf_crawl.store.schemas import FORMAT_VERSION, require_known_format
from ijf_crawl.store.storage import CheckpointStorage, LocalStorage

FORMAT_FILE = "format_version"


class AlreadyRunning(IjfError):
    def __init__(self, name: str) -> None:
        super().__init__(f"This crawl is already running ({name}). Wait for it to end, or stop it.")


class Root:
    """Paths are relative to the root. Whatever is read is first made a file under `home`."""

    #: Whether `home` holds every file without a download.
    is_local = True

    def __init__(self, home: Path) -> None:
        self.home = home
        self.uri = str(home)

    def prepare(self) -> None:
        """Fails now, before any request to a site, if the root cannot be used."""
        try:
            self.home.mkdir(parents=True, exist_ok=True)
            if self.mirror(FORMAT_FILE):
                version = (self.home / FORMAT_FILE).read_text("ascii", errors="replace").strip()
                if not version.isdecimal():
                    raise IjfError(f"{self.uri}/{FORMAT_FILE} does not hold a number. Restore or delete it.")
                require_known_format(int(version), f"The data root {self.uri}")
            else:
                marker = self.home / f".{FORMAT_FILE}.{os.urandom(4).hex()}"
                marker.write_text(f"{FORMAT_VERSION}\n")
                self.publish(marker, FORMAT_FILE)
        except OSError as error:
            raise IjfError(f"The data root {self.uri} cannot be used: {error}. Check IJF_DATA.") from error

    def fingerprints(self, path: str) -> dict[str, str]:
        """The files at or under `path`, each with a fingerprint that changes when the file does."""
        return {name: f"{stat.st_mtime_ns}:{stat.st_size}" for name, stat in self._files(path)}

    def names(self, folder: str = "") -> set[str]:
        """Of the files and folders directly in a folder, or in the root itself."""
        return {path.name for path in (self.home / folder).glob("*")}

    def mirror(self, path: str) -> dict[str, str]:
        """As `fingerprints`, and brings those files under `home` up to date. On a local disk they are."""
        return self.fingerprints(path)

    def for_some_columns(self, path: str) -> Path | BinaryIO:
        """A Parquet file of which little will be read, so that it need not be downloaded."""
        return self.local(path)

    def local(self, path: str) -> Path:
        if not self.mirror(path):
            raise IjfError(f"{self.uri}/{path} is missing. Restore it from a backup.")
        return self.home / path

    def publish(self, file: Path, path: str) -> None:
        """Moves a finished file to `path`, where it appears whole or not at all."""
        target = self.home / path
        target.parent.mkdir(parents=True, exist_ok=True)
        _sync(file)
        os.replace(file, target)
        _sync(target.parent)

    def remove(self, path: str) -> None:
        (self.home / path).unlink(missing_ok=True)

    def drop_stale_copies(self, folder: str) -> None:
        """Deletes what `home` still holds of files that have changed or gone. A local disk has no copies."""

    def claims(self, folder: str) -> set[str]:
        """The names in `folder` that a run holds, or held when it died."""
        left = (path for path in (self.home / folder).glob("*") if path.suffix in (".lock", ".work"))
        return {f"{folder}/{path.stem}" for path in left}

    def checkpoint_files(self, name: str) -> list[str]:
        """In order. Each holds whole lines."""
        return list(self.fingerprints(f"{name}.jsonl"))

    def checkpoints(self, folder: str) -> dict[str, float]:
        """The name of each checkpoint in `folder`, and when it was last written."""
        files = self._files(folder)
        return {name.removesuffix(".jsonl"): stat.st_mtime for name, stat in files if name.endswith(".jsonl")}

    def checkpoint_storage(self, name: str) -> CheckpointStorage:
        return LocalStorage(self.home / f"{name}.jsonl")

    @contextmanager
    def claim(self, name: str) -> Iterator[Path]:
        """Holds the checkpoint `name` against other runs, and gives an empty folder for work in progress."""
        scratch = self.home / f"{name}.work"
        with file_lock(self.home / f"{name}.lock", wait=False):
            if scratch.exists():
                shutil.rmtree(scratch)
            scratch.mkdir(mode=0o700)
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch)

    def _files(self, path: str) -> Iterator[tuple[str, os.stat_result]]:
        try:
            with os.scandir(self.home / path) as entries:
                for entry in entries:
                    if entry.is_dir():
                        yield from self._files(f"{path}/{entry.name}")
                    elif entry.name.endswith((".parquet", ".jsonl")) and not entry.name.startswith("."):
                        yield f"{path}/{entry.name}", entry.stat()
        except NotADirectoryError:
            yield path, (self.home / path).stat()
        except FileNotFoundError:
            return  # Nothing is stored there yet, or another run has just cleared its work away.


@contextmanager
def file_lock(path: Path, wait: bool) -> Iterator[None]:
    """Keeps out other threads as well as other processes. The system frees it when its process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # A soft lock, which is only a file, would outlive a killed process.
    lock = filelock.FileLock(path, thread_local=False, poll_interval=0.01, fallback_to_soft=False)
    try:
        held = lock.acquire(blocking=wait)
    except filelock.Timeout:
        raise AlreadyRunning(str(path)) from None
    with held:
        try:
            yield
        finally:
            path.unlink(missing_ok=True)  # So that `Root.claims` finds only the locks of live or killed runs.


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
