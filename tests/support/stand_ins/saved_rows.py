"""Reads the saved real files with the csv module alone."""

import csv
import gzip
import io
import re
from decimal import Decimal


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def rows_of(path):
    return list(csv.DictReader(io.StringIO(content(path).decode("utf-8-sig"), newline="")))


def dollars(text):
    """None unless it is plainly one amount."""
    plain = re.fullmatch(r"\s*\$?\s*(-?(\d{1,3}(,\d{3})+|\d+)(\.\d\d?0*)?)\s*(CAD|USD)?\s*", text)
    return plain and Decimal(plain[1].replace(",", ""))
