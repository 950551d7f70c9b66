"""The Canada Revenue Agency's list of charities.

Search at https://apps.cra-arc.gc.ca/ebci/hacc/srch/pub/dsplyBscSrch?request_locale=en, download the results, and run
`pipe cha fd import FILE`. `rdate` is the day on which the status took effect. Street addresses, which may be homes,
stay out of `fields`. A download holds only what was searched for, so removals are not reported; a revocation shows
in `status`.
"""

from collections.abc import Iterator

from ijf_crawl.protocol import Data, Field, Parsed, Scheduler, Settings, html, tables, values

SETTINGS = Settings(
    time_zone="America/Toronto",
    daily=False,
    import_label="download",
    jurisdiction="Canada",
    download="the results of a search at https://apps.cra-arc.gc.ca/ebci/hacc/srch/pub/dsplyBscSrch?request_locale=en",
    evidence="tested on a saved real download; import only",
    licence="not stated in the responses or documentation at hand",
)
NUMBER, EFFECTIVE = "BN/Registration number:", "Effective date of status:"
COLUMNS = {
    "name": "Organization name:",
    "status": "Status:",
    "donee_type": "Type of qualified donee:",
    "sanction": "Sanction",
    "designation": "Designation:",
    "charity_type": "Charity type:",
    "category": "Category:",
    "city": "City:",
    "province": "Province, territory, outside of Canada:",
    "country": "Country:",
}
FIELDS = {name: Field(str, required=name in ("name", "status")) for name in COLUMNS}


def seed(scheduler: Scheduler) -> None:
    raise NotImplementedError("the list can be had only in a browser")


def sections(data: Data) -> Iterator[Data]:
    rows = tables.rows(data, [NUMBER, EFFECTIVE, *COLUMNS.values()], dates=[EFFECTIVE], totals=tables.TOTALS)
    return (Data("charity", row) for row in rows)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    number = html.matched(r"^\d{9}RR\d{4}$", data.data[NUMBER].upper().replace(" ", ""))
    return number, values.maybe_day(data.data[EFFECTIVE]), []


def fields(data: Data) -> dict[str, str]:
    found = {name: data.data[column] for name, column in COLUMNS.items() if data.data[column]}
    # A spreadsheet takes codes for numbers, and drops their zeros.
    return found | {code: found[code].zfill(4) for code in ("designation", "category") if code in found}
