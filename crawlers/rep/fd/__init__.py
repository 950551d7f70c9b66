"""Members of the House of Commons, sitting and former.

Each crawl reads the whole list, so a person who leaves it is missing, and then removed. One who leaves the House stays,
and gains `ends`. A record has only the latest term: `rdate` and `starts` are not the first election. The site's CSV
export and its XML of 2023 and before have no `PersonId`, and are not read, as a name does not identify a member.
"""

from collections.abc import Iterator
from datetime import date
from typing import Any

from ijf_crawl.protocol import Data, Edge, Field, Parsed, Request, Scheduler, Settings, html, values, xml

URL = "https://www.ourcommons.ca/Members/en/search/xml?parliament=all&caucusId=all&province=all&gender=all"
SETTINGS = Settings(
    time_zone="America/Toronto",
    snapshot=True,
    evidence="tested on a saved real response (32 members, transcribed)",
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
FIELDS = {"name": Field(str, required=True)} | dict.fromkeys(TEXTS, Field(str)) | dict.fromkeys(DATES, Field(date))


def seed(scheduler: Scheduler) -> Edge | None:
    return None if scheduler.seeds else Edge("members", Request("GET", URL), stream=True)


def sections(data: Data) -> Iterator[Data]:
    members = [{tag.tag: (tag.text or "").strip() for tag in each} for each in xml.records(data, "MemberOfParliament")]
    if not members:
        raise html.UnexpectedMarkup("looked for <MemberOfParliament>, and found none: this is not the list of members")
    for member in members:
        for tag in ("PersonId", TEXTS["last_name"], DATES["starts"]):
            if tag not in member:
                raise html.UnexpectedMarkup(f"looked for <{tag}> in a member that has only {', '.join(member)}")
        yield Data("member", member)


def parse(data: Data, p_rid: None, p_rdate: None) -> Parsed:
    return html.matched(r"^\d+$", data.data["PersonId"]), values.maybe_day(data.data[DATES["starts"]]), []


def fields(data: Data) -> dict[str, Any]:
    found = {name: data.data.get(tag) or None for name, tag in TEXTS.items()}
    days = {name: values.maybe_day(data.data.get(tag)) for name, tag in DATES.items()}
    return found | days | {"name": " ".join(filter(None, [found["first_name"], found["last_name"]]))}
