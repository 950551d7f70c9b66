"""Finds each year's English files: in the data catalogue to 2020, and in ontario.ca's index since."""

import re
from typing import Any

from ijf_crawl.protocol import Data, Edge, Request, ckan, portal
from ijf_crawl.protocol.context import file_name, warn

CATALOGUE, PAGE = "https://data.ontario.ca", "https://www.ontario.ca/page/public-sector-salary-disclosure"
INDEX_URL = "https://www.ontario.ca/public-sector-salary-disclosure_artifacts/pssdfiles.json"
CATALOGUE_YEARS = range(1996, 2021)
#: Labels.
INDEX, LIST, ADDENDUM = "index", "list", "addendum"

_FRENCH = re.compile(r"(?<![a-z])(fr|fre|french|fran[cç]ais|secteurs|salaires|traitements)(?![a-z])", re.IGNORECASE)
_ENGLISH = re.compile(r"(?<![a-z])(en|eng|english|anglais)(?![a-z])", re.IGNORECASE)
_NO_SALARIES = re.compile(r"(?<![a-z])no[\W_]*salar", re.IGNORECASE)
# One year's whole list is named "with addendum".
_ADDENDUM = re.compile(r"(?<!with[\W_])addend", re.IGNORECASE)
_WHOLE = re.compile(r"compendium|all[\W_]*sectors", re.IGNORECASE)


def seeds() -> list[Edge]:
    packages = [ckan.package(CATALOGUE, f"public-sector-salary-disclosure-{year}") for year in CATALOGUE_YEARS]
    return [*packages, Edge(INDEX, Request("GET", INDEX_URL), listing=False, query=INDEX)]


def files(data: Data) -> list[Edge]:
    return _in_index(portal.reply(data)) if data.label == INDEX else _in_catalogue(data)


def is_french(name: str) -> bool:
    return bool(_FRENCH.search(name)) and not _ENGLISH.search(name)


def is_addendum(name: str) -> bool:
    return bool(_ADDENDUM.search(name))


def _in_catalogue(package: Data) -> list[Edge]:
    lists, addenda = list[tuple[str, Any]](), list[tuple[str, Any]]()
    for file in ckan.resources(package, formats=["csv"]):
        names = f"{file.get('name')} {file_name(file['url'])}"
        if not (is_french(str(file.get("language"))) or is_french(names) or _NO_SALARIES.search(names)):
            (addenda if is_addendum(names) else lists).append((names, file))
    if not lists:
        raise LookupError("looked for the year's salaries as an English CSV file, and found none")
    # A sector's own file repeats a part of the whole list.
    lists = [(names, file) for names, file in lists if _WHOLE.search(names)] or lists
    return [ckan.download(file, label) for label, found in ((LIST, lists), (ADDENDUM, addenda)) for _, file in found]


def _in_index(index: Any) -> list[Edge]:
    edges = []
    for year in sorted(year for year in index if year.isdecimal() and int(year) not in CATALOGUE_YEARS):
        for part, label in (("Compendium", LIST), ("Addendum", ADDENDUM)):
            in_english = (index[year].get(part) or {}).get("en") or {}
            if path := in_english.get("csv"):
                edges.append(Edge(label, Request("GET", path), listing=True, stream=True, query=f"{year} {label}"))
            elif label == LIST or any(in_english.values()):
                warn(f"the {label} of {year} was not read, as the index has no English CSV file of it")
    if not edges:
        raise LookupError("looked in the index for years with an English CSV file under Compendium, and found none")
    return edges
