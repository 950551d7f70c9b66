"""The bytes of downloads, on disk until their crawl is complete, so that a later try or run can go on from them.

A part is two files. One has the bytes as they came. The other, its note, has a line that describes them and then a mark
for each write: its size and the checksum so far. Only bytes that a mark vouches for are used again, whatever a kill,
a power cut or a copy has left.
"""

import fcntl
import os
import shutil
import struct
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO

import orjson

_NOTE = ".note"
_MARK = struct.Struct("<II")


class Part:
    def __init__(self, path: Path, note: BinaryIO) -> None:
        self._path, self._note = path, note
        self._file: BinaryIO | None = None
        self.description: dict[str, Any] = {}
        self.size = self._checksum = 0

    @classmethod
    def claim(cls, path: Path) -> "Part | None":
        """None if another request holds it. The system frees it when its process dies."""
        path.parent.mkdir(parents=True, exist_ok=True)
        note = os.fdopen(os.open(name := f"{path}{_NOTE}", os.O_RDWR | os.O_CREAT, 0o600), "r+b")
        with suppress(BlockingIOError):
            fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if _is_at(note, name):  # Its last holder may have deleted it since it was opened.
                return cls(path, note)
        note.close()
        return None

    def load(self) -> None:
        line = self._note.readline()
        if not (line.endswith(b"\n") and self._path.exists()):
            self.empty()
            return
        self._file, self._checksum, end = self._path.open("r+b"), zlib.crc32(line), len(line)
        while len(mark := self._note.read(_MARK.size)) == _MARK.size:
            size, checksum = _MARK.unpack(mark)
            if not size or zlib.crc32(self._file.read(size), self._checksum) != checksum:
                break
            self.size, self._checksum, end = self.size + size, checksum, end + _MARK.size
        has_surplus = os.fstat(self._file.fileno()).st_size > self.size
        if not self.size or (has_surplus and self.is_handed_over):
            self.empty()
            return
        if has_surplus:
            self._file.truncate(self.size)
        self._file.seek(self.size)
        self._note.truncate(self._note.seek(end))
        self.description = orjson.loads(line)

    @property
    def is_handed_over(self) -> bool:
        """Its file may be a body in the archive too, and must never change."""
        return self._file is not None and os.fstat(self._file.fileno()).st_nlink > 1

    def begin(self, description: dict[str, Any]) -> None:
        self.empty()
        line = orjson.dumps(description, option=orjson.OPT_APPEND_NEWLINE)
        self._note.write(line)
        self._file, self.description, self._checksum = self._path.open("x+b"), description, zlib.crc32(line)

    def append(self, chunk: bytes) -> None:
        assert self._file
        self._file.write(chunk)
        self._file.flush()
        self.size, self._checksum = self.size + len(chunk), zlib.crc32(chunk, self._checksum)
        self._note.write(_MARK.pack(len(chunk), self._checksum))
        self._note.flush()

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, offset) if self._file else b""

    def hand_over(self, target: Path) -> None:
        """Gives the bytes a second name, or a copy where that cannot be done."""
        assert self._file
        with suppress(OSError):  # The file system has no hard links, or a purge has just deleted the part.
            os.link(self._path, target)
        if not _is_at(self._file, target):
            target.unlink(missing_ok=True)
            self._file.seek(0)
            with target.open("wb") as copy:
                shutil.copyfileobj(self._file, copy)

    def empty(self) -> None:
        if self._file:
            self._file.close()
        self._path.unlink(missing_ok=True)
        self._note.truncate(self._note.seek(0))
        self._file, self.description, self.size = None, {}, 0

    def close(self) -> None:
        with self._note:
            if not self.size:
                self.empty()
                Path(f"{self._path}{_NOTE}").unlink(missing_ok=True)
            elif self._file:
                self._file.close()


class Parts:
    """One run's use of a source's parts. Each is named by its request's key, so a crawl of other days finds it too."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder, self.scratch = folder, scratch
        self._known = {file.stem for file in folder.glob("*")}
        self._used: set[str] = set()

    def has(self, key: str) -> bool:
        return key in self._known

    def note_use(self, key: str) -> None:
        """The crawl needs this request, so a part that an earlier run left of it is this crawl's to remove."""
        if key in self._known:
            self._used.add(key)

    def claim(self, key: str) -> Part:
        """While another request holds that part, this one gets its own, which ends with the run."""
        self._known.add(key)
        self._used.add(key)
        part = Part.claim(self._folder / key) or Part.claim(self.scratch / os.urandom(8).hex())
        assert part
        return part

    def remove(self, key: str) -> None:
        if key in self._known:
            _remove(self._folder / key)

    def remove_used(self) -> None:
        for key in self._used:
            self.remove(key)


def clear(folder: Path, idle_seconds: float | None = None) -> None:
    """Removes the parts under `folder` that no request holds, or only those that have been idle for so long."""
    for parent, _, names in os.walk(folder):
        for file in (Path(parent, name) for name in names):
            with suppress(FileNotFoundError):  # It went with the other file of its part.
                if idle_seconds is None or time.time() - file.stat().st_mtime > idle_seconds:
                    _remove(file.with_suffix(""))


def _remove(path: Path) -> None:
    if part := Part.claim(path):
        with closing(part):
            part.empty()


def _is_at(file: BinaryIO, path: str | Path) -> bool:
    try:
        return os.path.samestat(os.fstat(file.fileno()), os.stat(path))
    except FileNotFoundError:
        return False
