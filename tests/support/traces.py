"""Looks for a word in every file of a folder, inside Parquet and compressed bodies too."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq


def traces(folder, word):
    return [file for file, content in contents(folder) if word.encode() in content]


def contents(folder):
    for file in filter(Path.is_file, folder.rglob("*")):
        if file.suffix == ".parquet":
            yield file, str(pq.ParquetFile(file).read(use_threads=False).to_pylist()).encode()
        else:
            yield file, pa.input_stream(file).read()
