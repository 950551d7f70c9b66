"""Saskatchewan's lobbyist registry.

A record is one version of a registration. A day has the versions posted on it; `rdate` is when each was accepted.
Each search states a total, so removals are reported. `lobbied` has the ministries, and the ministers and MLAs where
the reply lists them by name; the shape of those two is not documented.
"""

import json
from datetime import date, datetime
from pathlib import Path
from typing import Any

from ijf_crawl.protocol import Data, Edge, Field, Parsed, Request, Scheduler, Settings, html, paging, portal, values

URL = "https://forms.sasklobbyistregistry.ca/api/registrationversion/"
SEARCH = Path(__file__).with_name("search.json").read_text(encoding="utf-8")
EARLIEST_DATE = date(2011, 4, 1)
PAGE_SIZE = json.loads(SEARCH)["json"]["length"]
SETTINGS = Settings(
    time_zone="America/Regina",
    lookback_days=7,
    jurisdiction="Saskatchewan",
    evidence="written from documented requests, not yet run against the site",
    licence="not stated in the responses or documentation at hand",
)
FIELDS = {"number": Field(str, required=True), "client": Field(str, required=True), "firm": str, "lobbyist": str}
FIELDS |= {"status": str, "effective": date, "ends": date, "subjects": list, "institutions": list, "lobbied": list}


def seed(scheduler: Scheduler) -> Edge | None:
    if (start := paging.offset(scheduler)) is None:
        return None
    request, (first, last) = Request(**json.loads(SEARCH)), paging.window(scheduler)
    request.json |= {"start": start, "PostedFromDate": str(first), "PostedToDate": str(last)}
    return Edge("search", request)


def total(data: Data) -> int:
    return int(portal.reply(data)["recordsTotal"])


def sections(data: Data) -> list[Data]:
    reply = portal.reply(data)
    return [Data("result", row) for row in reply["data"]] if data.label == "search" else [Data(data.label, reply)]


def parse(data: Data, p_rid: str, p_rdate: datetime) -> Parsed:
    if data.label == "registration":
        return p_rid, values.moment(data.data["AcceptedDate"] or data.data["EffectiveDate"]), []
    rid = html.matched(r"id=([^&\s]+)\s*$", data.data["Url"])
    return rid, None, [Edge("registration", Request("GET", f"{URL}?id={rid}"))]


def fields(data: Data) -> dict[str, Any] | None:
    if data.label != "registration":
        return None
    version = data.data
    subjects = (subject for each in version["LobbyingActivities"] or () for subject in each.get("SubjectMatters") or ())
    lists = [version[key] for key in ("Ministries", "Ministers", "MLA") if isinstance(version.get(key), list)]
    return {
        "number": version["RegistrationVersionNumber"],
        "status": version["RegistrationStatus"],
        "client": (version["Client"] or {}).get("Name"),
        "firm": (version["ConsultingFirm"] or {}).get("Name") if version["IsConsultant"] else None,
        "lobbyist": " ".join(filter(None, (version["DFFirstName"], version["DFLastName"]))),
        "effective": values.maybe_day(version["EffectiveDate"]),
        "ends": values.maybe_day(version["EndDate"]),
        "subjects": list(dict.fromkeys(subjects)),
        "institutions": version["Ministries"],
        "lobbied": list(dict.fromkeys(name for names in lists for name in names if isinstance(name, str))),
    }
