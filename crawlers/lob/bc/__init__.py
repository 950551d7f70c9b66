"""British Columbia's lobbyist registry: registrations and reports of lobbying activity.

Each crawl reads both monthly zips whole, so it has no sensor, and a record that leaves them is missing, and then
removed. `pipe lob bc import` takes either zip or both, still zipped; one says nothing of the other's records.
A registration's record is one version of it: count registrations by `number`. A report is a `communication`, and
`lobbied` has each official's name, title and agency. One that another `amends` is left off timelines, and is reported
to leave the zip. Addresses, which may be homes, stay out of `fields`.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import Any

from ijf_crawl.protocol import Data, Edge, Field, Parsed, Request, Scheduler, Settings, current, tables, values

URL = "https://www.lobbyistsregistrar.bc.ca/app/secure/orl/lrs/do/mssDtstRprt"
SETTINGS = Settings(
    time_zone="America/Vancouver",
    snapshot=True,
    daily=False,
    jurisdiction="British Columbia",
    download=f"{URL}?file=ORL_Registration_Data.zip and {URL}?file=ORL_LAR_Data.zip",
    evidence="written from documented requests and columns, not yet run against the site or its files",
    licence="the Registrar's Open Data Licence, which grants no right to personal information",
)
#: The word in the names of a kind's files, and its columns of ids and of days posted.
KINDS = {
    "registration": ("Registration", "REG_ID", "REG_POSTED_DATE"),
    "communication": ("LAR", "LAR_ID", "POSTED_DATE"),
}
TEXTS = {"client": "CLIENT_ORG_NAME", "firm": "FIRM_NAME", "number": "REG_NUM", "type": "REG_TYPE"}
TEXTS |= {"amends": "PREVIOUS_VERSION_REG_ID"}
AMENDED_REPORT = "PREVIOUS_VERSION_LAR_ID"
DATES = {"effective": "REG_START_DATE", "ends": "REG_END_DATE", "communicated": "MEETING_DATE"}
FILER = ["FILER_FIRST_NAME", "FILER_LAST_NAME"]
OFFICIAL = ["SPOH_FIRST_NAME", "SPOH_LAST_NAME", "SPOH_TITLE", "BC_PUBLIC_AGENCY"]
FIELDS: dict[str, Any] = {"kind": Field(str, required=True), "lobbyist": str} | dict.fromkeys(TEXTS, str)
FIELDS |= dict.fromkeys(DATES, date) | dict.fromkeys(("subjects", "institutions", "lobbied"), list)


def seed(scheduler: Scheduler) -> list[Edge] | None:
    zips = {kind: Request("GET", URL, params={"file": f"ORL_{word}_Data.zip"}) for kind, (word, *_) in KINDS.items()}
    return None if scheduler.seeds else [Edge(kind, zips[kind], stream=True, query=kind) for kind in zips]


def sections(data: Data) -> Iterator[Data]:
    if current().file_name.lower().endswith("_export.csv"):
        raise tables.UnexpectedTable(
            "this is one table out of a zip. If your browser unzipped the download, compress its folder again "
            "(on a Mac: Compress), and import that zip"
        )
    word, key, posted = KINDS[data.label]
    topics = _by_id(data, f"{word}_SubjectMatterDetails_Export.csv", key, ["TOPIC_OF_LOBBYING"])
    officials = _by_id(data, "LAR_SPOH_Export.csv", key, OFFICIAL) if data.label == "communication" else {}
    needed, dates = [key, posted, TEXTS["client"]], [posted, *DATES.values()]
    optional = [name for name in (*TEXTS.values(), *DATES.values(), *FILER) if name not in needed]
    optional += [AMENDED_REPORT] * (data.label == "communication")
    rows = tables.rows(data, needed, optional=optional, dates=dates, member=f"{word}_Primary_Export.csv", null="null")
    # A report has a row for each of its in-house lobbyists, and those agree in the columns that are read.
    for cells in dict.fromkeys(tuple(row[name] for name in needed + optional) for row in rows):
        row = dict(zip(needed + optional, cells, strict=True))
        yield Data(data.label, row | {"topics": topics.get(row[key], []), "officials": officials.get(row[key], [])})


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    _, key, posted = KINDS[data.label]
    if not data.data[key]:
        raise tables.UnexpectedTable(f"a row of {data.data[TEXTS['client']]!r} has no {key}")
    return f"{data.label}/{data.data[key]}", values.maybe_day(data.data[posted]), []


def fields(data: Data) -> dict[str, Any]:
    row = data.data
    lobbied = [", ".join(filter(None, [f"{first} {last}".strip(), *post])) for first, last, *post in row["officials"]]
    return {name: row[column] or None for name, column in (TEXTS | DATES).items()} | {
        "kind": data.label,
        "amends": row.get(AMENDED_REPORT) or row[TEXTS["amends"]] or None,
        "lobbyist": " ".join(row[column] for column in FILER).strip() or None,
        "subjects": [topic for (topic,) in row["topics"]] or None,
        "institutions": sorted({agency for *_, agency in row["officials"] if agency}) or None,
        "lobbied": lobbied or None,
    }


def _by_id(data: Data, member: str, key: str, columns: list[str]) -> dict[str, list[tuple[str, ...]]]:
    """The distinct rows of a side file, sorted, so that their order is no change."""
    found = defaultdict(set)
    for row in tables.rows(data, [key, *columns], member=member, null="null"):
        if any(cells := tuple(row[column] for column in columns)):
            found[row[key]].add(cells)
    return {rid: sorted(rows) for rid, rows in found.items()}
