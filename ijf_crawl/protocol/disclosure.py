"""What the tables of the Government of Canada's proactive disclosure share."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from ijf_crawl.protocol import tables, values
from ijf_crawl.protocol.settings import Settings
from ijf_crawl.protocol.tree import Data, Edge, Request

_HOST = "open.canada.ca"
#: The label of the whole table, whether it is downloaded or imported.
_TABLE = "table"
_LAST_PLACEHOLDER_YEAR = 1900


def settings(evidence: str, file: Edge, **others: Any) -> Settings:
    """`file` is the table's download, which a person may make too."""
    licence = "Open Government Licence - Canada"
    return Settings(
        needs_contact=True,
        time_zone="America/Toronto",
        host=_HOST,
        snapshot=True,
        import_label=_TABLE,
        licence=licence,
        evidence=evidence,
        jurisdiction="Canada",
        download=file.req.url,
        **others,
    )


def download(dataset: str, resource: str, file: str) -> Edge:
    url = f"https://{_HOST}/data/dataset/{dataset}/resource/{resource}/download/{file}"
    return Edge(_TABLE, Request("GET", url), listing=True, stream=True, query=file)


def rows(
    data: Data, columns: Sequence[str], dates: Sequence[str], optional: Sequence[str] = (), null: str | None = None
) -> Iterator[tables.Row]:
    wanted = ["owner_org", "owner_org_title", *columns, *dates]
    for row in tables.rows(data, wanted, optional=optional, dates=dates, null=null, totals=tables.TOTALS):
        row.pop("_id", None)  # A dump of the datastore has this row number.
        yield row


def rid(row: tables.Row, column: str) -> str:
    """Each department numbers its own rows, some with stray spaces."""
    number = "".join(row[column].split())
    if not number or not row["owner_org"]:
        raise tables.UnexpectedTable(f"a row has no owner_org or no {column}: {row!r:.200}. Download the file again")
    return f"{row['owner_org'].lower()}/{number}"


def department(row: tables.Row) -> str:
    """The English half of its name."""
    return row["owner_org_title"].partition("|")[0].strip()


def day(text: str) -> date | None:
    found = values.maybe_day(text)
    return found if found and found.year > _LAST_PLACEHOLDER_YEAR else None
