"""Contributions to Toronto's municipal campaigns.

Run `pipe don to import FILE` on a zip or workbook of the City's open data (`elections-campaign-contributions`), or on
an export of Search Contributions at http://app.toronto.ca/EFD/jsf/main/main.xhtml. Keep the title above the header: it
names the election. An export must have as many rows as it states. An office's list must have the count and sum in the
election's summary, which is in the zip or is imported by itself, before or after; until then the import warns. A
summary's rows are records with `counts` false. As in the City's sums, `amount` is before what was `returned`. Only
exports have dates. A file holds one office or search, so removals are not reported. A row that the City corrects in a
later edition of a file is `changed`. Addresses, postal
codes and signatories stay out of `fields`.
"""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from ijf_crawl.protocol import Data, Field, Parsed, Scheduler, Settings, cents, values

from . import sheets, sums

SETTINGS = Settings(
    time_zone="America/Toronto",
    daily=False,
    import_label="download",
    evidence="tested on saved real files (donors' names and addresses replaced); import only",
    licence="Open Government Licence - Toronto, as reported for the open data; none seen for exports",
)
STATEMENT = """
    SELECT rid, fields ->> 'election' AS election, fields ->> 'office' AS office,
        fields ->> 'amount_text' AS amount_text,
        fields ->> 'stated_count' AS stated_count, fields ->> 'stated_sum' AS stated_sum
    FROM records WHERE db = 'don' AND s = 'to'
"""
FIELDS: dict[str, type | Field] = {"election": Field(str, required=True), "office": Field(str, required=True)}
FIELDS |= dict.fromkeys(("donor", "donor_type", "recipient", "ward", "kind", "description", "amount_text"), str)
FIELDS |= {"amount": Decimal, "returned": Decimal, "counts": bool, "stated_count": int, "stated_sum": Decimal}


def seed(scheduler: Scheduler) -> None:
    raise NotImplementedError("the files are downloaded in a browser, and read with `pipe don to import FILE`")


def total(data: Data) -> int | None:
    return sums.stated_count(sheets.read(data))


def sections(data: Data) -> Iterator[Data]:
    file = sheets.read(data)
    sums.check(file)
    if file.gifts:
        return (Data("contribution", gift) for gift in file.gifts)
    return (Data("summary", row) for row in file.summary)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    return data.data["rid"], values.maybe_day(data.data.get("received")), []


def fields(data: Data) -> dict[str, Any]:
    found = {name: data.data.get(name) or None for name in FIELDS}
    if data.label == "summary":
        return found | {"kind": "summary", "counts": False, "stated_count": int(data.data["stated_count"])}
    return found | {"amount": cents.amount(data.data["amount_text"]), "counts": True}
