"""Looks for a word in every file of a folder, inside Parquet and compressed bodies too."""

import pyarrow as pa
import pyarrow.parquet as pq


def traces(folder, word):
    def content(file):
        if file.suffix == ".parquet":
            return str(pq.ParquetFile(file).read().to_pylist()).encode()
        return pa.input_stream(file).read()

    return [file for file in folder.rglob("*") if file.is_file() and word.encode() in content(file)]
