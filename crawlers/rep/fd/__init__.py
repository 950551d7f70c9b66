"""Members of the House of Commons, sitting and former.

Each crawl reads the whole list, so a person who leaves it is missing, and then removed. One who leaves the House stays,
and gains `ends`. A record has only the latest term: `rdate` and `starts` are not the first election.

`pipe rep fd import` takes the XML or CSV export of any search, so it reports no removals. The CSV, and XML of 2023 and
before, have no `PersonId`, and a name does not identify a member. Each of their rows is a record of its own,
`term/<name>/<constituency>/<start>`, which is never joined to a member's: leave these out of a count of people.
"""

import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from ijf_crawl.protocol import Data, Edge, Field, Parsed, Request, Scheduler, Settings, html, tables, values, xml

URL = "https://www.ourcommons.ca/Members/en/search/xml?parliament=all&caucusId=all&province=all&gender=all"
SETTINGS = Settings(
    time_zone="America/Toronto",
    snapshot=True,
    jurisdiction="Canada",
    import_label="download",
    imports_differ=True,
    download=URL,
    evidence="tested on saved real responses (32 members as XML, transcribed, and a whole CSV export)",
    licence="none seen",
)
TEXTS = {
    "first_name": "PersonOfficialFirstName",
    "last_name": "PersonOfficialLastName",
    "honorific": "PersonShortHonorific",
    "constituency": "ConstituencyName",
    "province": "ConstituencyProvinceTerritoryName",
    "party": "CaucusShortName",
}
DATES = {"starts": "FromDateTime", "ends": "ToDateTime"}
#: The CSV export's column for each tag.
COLUMNS = {
    TEXTS["first_name"]: "First Name",
    TEXTS["last_name"]: "Last Name",
    TEXTS["honorific"]: "Honorific Title",
    TEXTS["constituency"]: "Constituency",
    TEXTS["province"]: "Province / Territory",
    TEXTS["party"]: "Political Affiliation",
    DATES["starts"]: "Start Date",
    DATES["ends"]: "End Date",
}
FIELDS = {"name": Field(str, required=True)} | dict.fromkeys(TEXTS, Field(str)) | dict.fromkeys(DATES, Field(date))


def seed(scheduler: Scheduler) -> Edge | None:
    return None if scheduler.seeds else Edge("members", Request("GET", URL), stream=True)


def sections(data: Data) -> Iterator[Data]:
    if data.label != "download":
        return (Data("member", member) for member in _of_xml(data, ["PersonId"]))
    with data.data.path.open("rb") as file:
        is_xml = file.read(1000).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
    members = _of_xml(data, []) if is_xml else _of_csv(data)
    # These labels are not a crawl's, so a file says nothing of the members that it lacks.
    return (Data("exported member" if "PersonId" in member else "term", member) for member in members)


def _of_csv(data: Data) -> Iterator[dict[str, str]]:
    for row in tables.rows(data, [*COLUMNS.values()], dates=[COLUMNS[tag] for tag in DATES.values()]):
        yield {tag: row[column] for tag, column in COLUMNS.items()}


def _of_xml(data: Data, needed: list[str]) -> Iterator[dict[str, str]]:
    members = [{tag.tag: (tag.text or "").strip() for tag in each} for each in xml.records(data, "MemberOfParliament")]
    if not members:
        raise html.UnexpectedMarkup("looked for <MemberOfParliament>, and found none: this is not the list of members")
    for member in members:
        for tag in (*needed, TEXTS["last_name"], DATES["starts"]):
            if tag not in member:
                raise html.UnexpectedMarkup(f"looked for <{tag}> in a member that has only {', '.join(member)}")
        yield member


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    member, starts = data.data, values.maybe_day(data.data[DATES["starts"]])
    if data.label != "term":
        return html.matched(r"^\d+$", member["PersonId"]), starts, []
    name = f"{member[TEXTS['last_name']]} {member.get(TEXTS['first_name'], '')}"
    parts = ("term", name, member.get(TEXTS["constituency"], ""), str(starts or "undated"))
    return "/".join(re.sub(r"\W+", "-", values.folded(part)) for part in parts), starts, []


def fields(data: Data) -> dict[str, Any]:
    found = {name: data.data.get(tag) or None for name, tag in TEXTS.items()}
    days = {name: values.maybe_day(data.data.get(tag)) for name, tag in DATES.items()}
    return found | days | {"name": " ".join(filter(None, [found["first_name"], found["last_name"]]))}
