"""Receives a body: undoes its compression, holds it to a size, and moves it to a file if it is large."""

import os
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Self

import brotli

from ijf_crawl.fetch.response import Fault, FetchError

GZIP_MAGIC = b"\x1f\x8b"
IN_MEMORY_BYTES = 8_000_000
_CODINGS = ("gzip", "x-gzip", "deflate", "br")
# Output is asked for in pieces, so that a compression bomb meets the size limit before it fills memory.
_PIECE = 1 << 20


class _Zlib:
    """gzip, of one member or several, and deflate with or without its header."""

    def __init__(self) -> None:
        self._stream: Any = None

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        while chunk:
            if self._stream is None or self._stream.eof:
                is_gzip = chunk[0] == GZIP_MAGIC[0]
                if self._stream and not is_gzip:
                    return  # Browsers ignore padding after the end.
                has_header = is_gzip or chunk[0] & 0x0F == zlib.DEFLATED
                self._stream = zlib.decompressobj(47 if has_header else -15)
            yield self._stream.decompress(chunk, _PIECE)
            chunk = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
            if not chunk and not self._stream.eof:
                yield self._stream.decompress(b"", _PIECE)

    def is_finished(self) -> bool:
        return bool(self._stream and self._stream.eof)


class _Brotli:
    def __init__(self) -> None:
        self._stream = brotli.Decompressor()

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        while piece := self._stream.process(chunk, output_buffer_limit=_PIECE):
            yield piece
            chunk = b""

    def is_finished(self) -> bool:
        return bool(self._stream.is_finished())


def _decoders(codings: str) -> list[_Zlib | _Brotli]:
    names = codings.lower().replace(",", " ").split()
    if "zstd" in names:
        raise FetchError(Fault.PROTOCOL, "the body is zstd-compressed, which was not asked for")
    # As in browsers, an unknown coding (`none`, `utf-8`) means no coding.
    return [_Brotli() if name == "br" else _Zlib() for name in reversed(names) if name in _CODINGS]


def is_compressed(codings: str) -> bool:
    return bool(_decoders(codings))


class Body:
    def __init__(self, codings: str, limit: int, spill_to: Path | None = None) -> None:
        self._decoders = _decoders(codings)
        self._limit, self._spill_to = limit, spill_to
        self._pieces: list[bytes] = []
        self._file: IO[bytes] | None = None
        self._size = self._received = 0

    def expect(self, size: int) -> None:
        if size > self._limit:
            raise FetchError(
                Fault.TOO_LARGE,
                f"the body is over {self._limit:,} bytes. Raise max_bytes, or max_stream_bytes for a stream",
            )

    def feed(self, chunk: bytes) -> None:
        self._received += len(chunk)
        self.expect(self._received)
        try:
            self._decode(chunk, 0)
        except (zlib.error, brotli.error) as error:
            raise FetchError(Fault.PROTOCOL, f"the body cannot be decompressed: {error}") from error

    def finish(self) -> tuple[bytes, Path | None]:
        if self._decoders and self._received and not all(decoder.is_finished() for decoder in self._decoders):
            raise FetchError(Fault.CONNECTION, "the compressed body ends early")
        if self._file is None:
            return b"".join(self._pieces), None
        self._file.close()
        return b"", Path(self._file.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type and self._file:
            os.unlink(self._file.name)
            self._file.close()

    def _decode(self, chunk: bytes, layer: int) -> None:
        if layer < len(self._decoders):
            for piece in self._decoders[layer].feed(chunk):
                self._decode(piece, layer + 1)
            return
        self._size += len(chunk)
        self.expect(self._size)
        self._pieces.append(chunk)
        if self._spill_to and self._size > IN_MEMORY_BYTES:
            self._file = self._file or tempfile.NamedTemporaryFile(dir=self._spill_to, delete=False)  # noqa: SIM115
            self._file.writelines(self._pieces)
            self._pieces.clear()
