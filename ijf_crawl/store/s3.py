"""A data root in a bucket. Files are read through a local copy, which also holds the warehouse."""

import hashlib
import io
import os
import socket
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

import boto3

from ijf_crawl import environment
from ijf_crawl.errors import IjfError
from ijf_crawl.store.bucket import Bucket
from ijf_crawl.store.lease import Lease
from ijf_crawl.store.root import AlreadyRunning, Root, file_lock
from ijf_crawl.store.storage import CheckpointStorage, LocalStorage

SEGMENT_SECONDS = 1.0
SEGMENT_BYTES = 8_000_000
_DOWNLOADS = 8


class S3Root(Root):
    is_local = False

    def __init__(self, uri: str, client: Any = None) -> None:
        client = client or boto3.Session().client("s3")  # The default session would keep old credentials.
        self._bucket = Bucket(uri, client)
        # AWS's own endpoints differ by region and all lead to one bucket.
        endpoint = "" if client.meta.endpoint_url.endswith(".amazonaws.com") else client.meta.endpoint_url
        digest = hashlib.sha256(f"{endpoint} {self._bucket.uri}".encode()).hexdigest()[:12]
        super().__init__(environment.CACHE.folder() / f"{self._bucket.name}-{digest}")
        self.uri = self._bucket.uri
        self._leases: list[Lease] = []

    def fingerprints(self, path: str) -> dict[str, str]:
        return {
            name: item["ETag"]
            for name, item in self._bucket.listing(path).items()
            if name == path or (name.startswith(f"{path}/") and _is_table_file(name))
        }

    def names(self, folder: str = "") -> set[str]:
        prefix = f"{folder}/" if folder else ""
        return {path.removeprefix(prefix).partition("/")[0] for path in self._bucket.listing(prefix)}

    def mirror(self, path: str) -> dict[str, str]:
        """Holds no lock while it talks to S3, so that a process that is filling the cache keeps no other waiting."""
        copies = {name: self._identity(name) for name in super().fingerprints(path)}
        fingerprints = self.fingerprints(path)
        with ThreadPoolExecutor(_DOWNLOADS) as threads:
            list(threads.map(self._refresh, fingerprints, fingerprints.values()))
        for name in copies.keys() - fingerprints.keys():
            self._drop(name, copies[name])
        return fingerprints

    def for_some_columns(self, path: str) -> Path | BinaryIO:
        item = self._bucket.listing(path).get(path)
        if item is None or self._has_copy(path, item["ETag"]):
            return self.local(path)
        return cast(BinaryIO, _RemoteFile(self._bucket, path, item["Size"]))

    def publish(self, file: Path, path: str) -> None:
        for lease in self._leases:
            lease.require_held()
        self._bucket.upload(file, path)
        # Kept as the local copy, which saves downloading what was just sent.
        etag = self._bucket.listing(path)[path]["ETag"]
        with self._lock(path):
            self._fingerprint_file(path).unlink(missing_ok=True)
            super().publish(file, path)
            self._fingerprint_file(path).write_text(etag)

    def remove(self, path: str) -> None:
        self._bucket.delete([path])
        super().remove(path)

    def drop_stale_copies(self, folder: str) -> None:
        for name in super().claims(folder):
            with suppress(AlreadyRunning), super().claim(name):
                pass  # Claiming it clears what a dead run left on this machine.
        files = (file for file in (self.home / folder).rglob("*") if file.is_file())
        paths = (str(file.relative_to(self.home)) for file in files if file.suffix not in (".etag", ".lock"))
        copies = {path: self._identity(path) for path in paths if ".work/" not in path}
        stored = self._bucket.listing(f"{folder}/")
        for path, identity in copies.items():
            if not (path in stored and self._has_copy(path, stored[path]["ETag"])):
                self._drop(path, identity)

    def claims(self, folder: str) -> set[str]:
        leases = (name for name in self._bucket.listing(f"{folder}/") if name.endswith(".lease"))
        return super().claims(folder) | {name.removesuffix(".lease") for name in leases}

    def checkpoint_files(self, name: str) -> list[str]:
        return sorted(self._bucket.listing(f"{name}/"))

    def checkpoints(self, folder: str) -> dict[str, float]:
        segments = sorted(self._bucket.listing(f"{folder}/").items())
        return {
            name.rpartition("/")[0]: item["LastModified"].timestamp()
            for name, item in segments
            if name.endswith(".jsonl")
        }

    def checkpoint_storage(self, name: str) -> CheckpointStorage:
        return S3Storage(self._bucket, name, self.home / f"{name}.work" / "spool")

    @contextmanager
    def claim(self, name: str) -> Iterator[Path]:
        with super().claim(name) as scratch:
            lease = Lease(self._bucket, f"{name}.lease", self._machine(), environment.LEASE_SECONDS.seconds())
            self._leases.append(lease)
            try:
                yield scratch
            finally:
                self._leases.remove(lease)
                lease.release()

    def _machine(self) -> str:
        """Names the place whose file locks this process shares."""
        token = self.home / "machine"
        with file_lock(self.home / "machine.lock", wait=True):
            if not token.exists():
                token.write_text(os.urandom(8).hex())
            return f"{socket.gethostname()}/{token.read_text()}"

    def _fingerprint_file(self, path: str) -> Path:
        return self.home / f"{path}.etag"

    def _has_copy(self, path: str, etag: str) -> bool:
        try:
            return (self.home / path).exists() and self._fingerprint_file(path).read_text() == etag
        except FileNotFoundError:
            return False

    def _lock(self, path: str) -> AbstractContextManager[None]:
        """Held while one copy and its fingerprint are swapped."""
        return file_lock(self.home / f"{path}.lock", wait=True)

    def _identity(self, path: str) -> tuple[int, int] | None:
        """Changes when any process replaces the copy."""
        try:
            stat = (self.home / path).stat()
        except FileNotFoundError:
            return None
        return stat.st_ino, stat.st_mtime_ns

    def _drop(self, path: str, identity: tuple[int, int] | None) -> None:
        """A copy that was put there after the bucket was listed stays."""
        with self._lock(path):
            if self._identity(path) == identity:
                (self.home / path).unlink(missing_ok=True)

    def _refresh(self, path: str, etag: str) -> None:
        copy = self.home / path
        while not self._has_copy(path, etag):
            before, arriving = self._identity(path), copy.with_name(f".{copy.name}.{os.urandom(4).hex()}")
            copy.parent.mkdir(parents=True, exist_ok=True)
            # A purge deletes downloads in progress, since they may hold what it erased. They start again.
            with suppress(FileNotFoundError):
                self._bucket.download(path, arriving)
                with self._lock(path):
                    if self._identity(path) == before:  # Otherwise the copy may be newer than this download.
                        self._fingerprint_file(path).unlink(missing_ok=True)
                        arriving.replace(copy)
                        self._fingerprint_file(path).write_text(etag)
                        return
                arriving.unlink()


class _RemoteFile(io.RawIOBase):
    """Downloads only the bytes that are read."""

    def __init__(self, bucket: Bucket, path: str, size: int) -> None:
        self._bucket, self._path, self._size, self._position = bucket, path, size, 0

    def __str__(self) -> str:
        return f"{self._bucket.uri}/{self._path}"

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        self._position = self._size if size < 0 else min(start + size, self._size)
        return self._bucket.get_range(self._path, start, self._position) if start < self._position else b""


def _is_table_file(name: str) -> bool:
    return name.endswith(".parquet") and ".." not in name.split("/")


class S3Storage:
    """S3 cannot append, so lines go up in numbered segments, each once. Reads come from a local spool."""

    def __init__(self, bucket: Bucket, name: str, spool: Path) -> None:
        self._bucket, self._name = bucket, name
        self._spool = LocalStorage(spool)
        self._segments = self._uploaded = self._written = 0
        self._uploading = threading.Lock()
        self._failure: IjfError | None = None
        self._wake, self._closed = threading.Event(), False
        self._download()
        self._uploader = threading.Thread(target=self._keep_uploading, daemon=True)
        self._uploader.start()

    def exists(self) -> bool:
        return self._spool.exists()

    def write(self, line: bytes) -> None:
        if self._failure:
            raise self._failure
        self._spool.write(line)
        self._written += len(line)
        if self._written - self._uploaded >= 4 * SEGMENT_BYTES:
            self.flush()  # The bucket is slower than the site: wait, so that a crash loses little.
        elif self._written - self._uploaded >= SEGMENT_BYTES:
            self._wake.set()

    def read(self, offset: int, size: int) -> bytes:
        return self._spool.read(offset, size)

    def flush(self) -> None:
        with self._uploading:
            if self._failure:
                raise self._failure
            if size := self._written - self._uploaded:
                segment = self._spool.read(self._uploaded, size)
                if not self._bucket.put_if(self._segment(self._segments), segment, None):
                    raise IjfError(f"Another run is writing {self._name}. Let that one finish.")
                self._segments += 1
                self._uploaded += size

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._uploader.join()
        self._spool.close()

    def delete(self) -> None:
        with self._uploading:
            # The first segment goes first: without it, whatever a crash leaves is known to be rubbish.
            self._bucket.delete([self._segment(0)])
            self._bucket.delete(list(self._bucket.listing(f"{self._name}/")))
            self._spool.delete()
            self._segments = self._uploaded = self._written = 0

    def _segment(self, number: int) -> str:
        return f"{self._name}/{number:08}.jsonl"

    def _download(self) -> None:
        names = sorted(self._bucket.listing(f"{self._name}/"))
        if names and self._segment(0) not in names:
            self.delete()
            return
        with ThreadPoolExecutor(_DOWNLOADS) as threads:
            for start in range(0, len(names), _DOWNLOADS):
                for segment in threads.map(self._bucket.get, names[start : start + _DOWNLOADS]):
                    # A missing segment shows as a gap in the numbers of the checkpoint's lines.
                    self._spool.write(segment.content if segment else b"")
                    self._written += len(segment.content) if segment else 0
        self._segments, self._uploaded = len(names), self._written

    def _keep_uploading(self) -> None:
        while not self._closed and not self._failure:
            self._wake.wait(SEGMENT_SECONDS)
            self._wake.clear()
            try:
                self.flush()
            except IjfError as error:
                self._failure = error  # The crawl's next write raises it.
