"""The file is the saved rows whose numbers repeat."""

import csv
from collections import Counter

from support.hosts import OpenCanada
from support.stand_ins import Expected

URL = (
    "https://open.canada.ca/data/dataset/0797e893-751e-4695-8229-a5066e4fe43c"
    "/resource/19383ca2-b01a-487d-88f7-e1ffbc7d39c2/download/ati.csv"
)


def serve(hosts, shared):
    path = shared / "sources/ati_fd/mirror_repeated_numbers.csv"
    OpenCanada(hosts).add(URL, path.read_bytes())
    with path.open(encoding="utf-8", newline="") as file:
        rows = Counter((row["request_number"], int(row["year"]), int(row["month"])) for row in csv.DictReader(file))
    query = "SELECT number, year, month, coalesce(json_array_length(entries), 1) FROM ati_fd ORDER BY ALL"
    return Expected(len(rows), query, sorted((*key, count) for key, count in rows.items()))
