"""The zips of registrations and of communication reports, or the primary CSV file out of either."""

from collections.abc import Iterator
from typing import Any

from ijf_crawl.protocol import Data, Parsed, tables, values

from . import other_tables

POSTED = "POSTED_DATE_PUBLICATION"
IDS = {"communication": "COMLOG_ID", "registration": "REG_ID_ENR"}
DATES = {"effective": "EFFECTIVE_DATE_VIGUEUR", "ends": "END_DATE_FIN", "communicated": "COMM_DATE"}
TEXTS = {"number": "REG_NUM_ENR", "firm": "EN_FIRM_NM_FIRME_AN", "amends": "PREV_COMLOG_ID_PRECEDNT"}
CLIENT_NUMBER = "CLIENT_ORG_CORP_NUM"
CLIENT = ("EN_CLIENT_ORG_CORP_NM_AN", "FR_CLIENT_ORG_CORP_NM")
LOBBYIST = ("RGSTRNT_1ST_NM_PRENOM_DCLRNT", "RGSTRNT_LAST_NM_DCLRNT")

#: What the other tables of the file in hand say: by kind of record, field and id.
lists: dict[str, dict[str, dict[str, list[str]]]] = {}


def sections(data: Data) -> Iterator[Data]:
    optional = [*IDS.values(), *DATES.values(), *TEXTS.values(), CLIENT[1], CLIENT_NUMBER, *LOBBYIST]
    dates = [POSTED, *DATES.values()]
    lists.update({kind: other_tables.read(data, kind, column) for kind, column in IDS.items()})
    for row in tables.rows(
        data,
        [POSTED, CLIENT[0]],
        optional=optional,
        dates=dates,
        member="*_PrimaryExport.csv",
        null="null",
        totals=tables.TOTALS,
    ):
        for column in (*IDS.values(), TEXTS["amends"], CLIENT_NUMBER):
            row[column] = row[column].removesuffix(".0")  # As some programs save whole numbers.
        yield Data("communication" if row[IDS["communication"]] else "registration", row)


def parse(data: Data) -> Parsed:
    if not (number := data.data[IDS[data.label]]).isdecimal():
        raise ValueError(f"looked for a whole number in {' or '.join(IDS.values())}, and found {number!r}")
    return _crawled_rid(data) or f"{data.label}/{number}", values.maybe_day(data.data[POSTED]), []


def fields(data: Data) -> dict[str, Any]:
    row = data.data
    return {name: row[column] or None for name, column in (DATES | TEXTS).items()} | {
        "kind": data.label,
        "client": row[CLIENT[0]] or row[CLIENT[1]] or None,
        "lobbyist": " ".join(row[column] for column in LOBBYIST).strip() or None,
        **{name: by_id.get(row[IDS[data.label]], []) for name, by_id in lists[data.label].items()},
    }


def _crawled_rid(data: Data) -> str | None:
    """The site's link to a registration holds these two numbers."""
    client = data.data[CLIENT_NUMBER]
    return f"{client}-{data.data[IDS['registration']]}" if data.label == "registration" and client.isdecimal() else None
