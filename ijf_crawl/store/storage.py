"""Where the lines of a checkpoint are kept."""

import os
import threading
from pathlib import Path
from typing import Protocol

_TAIL_STEP = 1 << 16


class CheckpointStorage(Protocol):
    """Bytes that only grow, a whole line at a time."""

    def exists(self) -> bool: ...

    def write(self, line: bytes) -> None: ...

    def read(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes, including lines not yet flushed."""

    def flush(self) -> None:
        """Returns once all that was written would outlive the machine."""

    def close(self) -> None: ...

    def delete(self) -> None:
        """Empties the storage. It may be written to again."""


class LocalStorage:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: int | None = None
        self._size = 0
        if path.exists():
            self._drop_torn_line(self._open())

    def exists(self) -> bool:
        return self._size > 0

    def write(self, line: bytes) -> None:
        file, written = self._open(), 0
        # Written in place: after a full disk, the next line covers the torn one.
        while written < len(line):
            written += os.pwrite(file, line[written:], self._size + written)
        self._size += written

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self._open(), min(size, self._size - offset), offset)

    def flush(self) -> None:
        if self._file is not None:
            os.fsync(self._file)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
        self._file = None

    def delete(self) -> None:
        self._path.unlink(missing_ok=True)
        if self._file is not None:
            # The last close frees the file's blocks, which takes about a second a gigabyte.
            threading.Thread(target=os.close, args=[self._file]).start()
        self._file, self._size = None, 0

    def _open(self) -> int:
        if self._file is None:
            # It holds cookies, so only its owner may read it.
            self._file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        return self._file

    def _drop_torn_line(self, file: int) -> None:
        end = os.fstat(file).st_size
        while end and not self._size:
            start = max(0, end - _TAIL_STEP)
            if (newline := os.pread(file, end - start, start).rfind(b"\n")) >= 0:
                self._size = start + newline + 1
            end = start
        if self._size < os.fstat(file).st_size:
            os.ftruncate(file, self._size)
