"""The site of the history model, and its crawler. A filing keeps its name whatever its id."""

import json
from enum import Enum
from hashlib import sha256
from typing import NamedTuple

from support.documents import pdf
from support.server import Reply

DAYS = ("2024-03-01", "2024-03-02", "2024-03-03")
ALL_DAYS = (DAYS[0], DAYS[-1])
PAGE_SIZE = 5

CRAWLER = """
import json
from datetime import datetime
from ijf_crawl.protocol import *
from ijf_crawl.protocol import ids

URL, KIND, PAGE_SIZE = "{url}", "{kind}", {page_size}
# One request at a time, so that a seed stops and is killed at the same place in each try.
SETTINGS = Settings(concurrency=1, max_gone_share=0.3, {storage})

def seed(s):
    days = {{"from": s.calendar.from_date.date(), "to": s.calendar.to_date.date()}}
    return Edge("list", Request("GET", URL + "/list", params=days | {{"page": s.page_number}}))

def total(data):
    return json.loads(data.data)["total"]

def sections(data):
    return [Data("row", json.dumps(row)) for row in json.loads(data.data)["rows"]] if data.label == "list" else [data]

def parse(data, p_rid, p_rdate):
    if data.label == "document":
        return p_rid, p_rdate, []
    shown = json.loads(data.data)
    if data.label == "row" and KIND == "skip":
        return SKIP, None, [Edge("page", Request("GET", URL + shown["links"]["page"]))]
    rid, rdate = p_rid, p_rdate
    if "day" in shown:
        rid, rdate = shown.get("id") or next(ids.for_rows([shown]))[0], datetime.fromisoformat(shown["day"])
    links = shown.get("links", {{}})
    return rid, rdate, [Edge(label, Request("GET", URL + path), rid, rdate) for label, path in links.items()]

def fields(data):
    shown = {{}} if data.label == "document" else json.loads(data.data)
    found = {{name: shown[name] for name in ("name", "firm", "street", "status", "amount", "term") if name in shown}}
    return {result}
"""
#: Each revision of the crawler reads the same pages differently.
REVISIONS = (
    "found",
    '{name: int(value) if name == "amount" else value for name, value in found.items()} | {data.label: "read"}',
    '{name: value.upper() if name in ("status", "term") else value for name, value in found.items()}',
)


class Kind(Enum):
    """What the crawler saves of a record."""

    ROW_AND_PAGE = "both"
    ROW = "rows"
    PAGE_OF_SKIPPED_ROW = "skip"
    ROW_WITHOUT_ID = "no id"


class Storage(Enum):
    """What is stored of things that have not changed, as the setting that asks for it."""

    EVERYTHING = ""
    CONDITIONAL = "conditional=True"
    SNAPSHOT = "snapshot=True"


class State(NamedTuple):
    day: str
    status: str = "open"
    amount: str = "100"
    #: Shown on an annex, to which the page links. None if there is no annex.
    term: str | None = None
    #: Of a PDF, to which the row links. None if there is none.
    words: str | None = None
    #: How often it has been given a new id.
    renumbered: int = 0
    is_listed: bool = True
    has_page: bool = True

    def is_in(self, window):
        return self.is_listed and window[0] <= self.day <= window[1]


class Site:
    def __init__(self, server, states, kind):
        self.states, self.kind = states, kind
        #: A status for a filing's page, for `annex/<name>`, or for a listing's page number.
        self.errors = {}
        routes = {"/list": self._listing, "/record/*": self._page, "/annex/*": self._annex}
        server.routes.update({path: _with_etags(route) for path, route in routes.items()})
        server.routes["/document/*"] = self._document

    def shown(self, name, state):
        """All that a reader of the saved pages would see of a filing."""
        has_row, has_page = self.kind is not Kind.PAGE_OF_SKIPPED_ROW, self.has_pages and state.has_page
        return {
            "rid": None if self.kind is Kind.ROW_WITHOUT_ID else name + "x" * state.renumbered,
            "rdate": state.day,
            "status": state.status if has_row else None,
            "amount": state.amount if has_page else None,
            "term": state.term if has_page else None,
            "document": state.words and digest(state.words) if self.kind is Kind.ROW_AND_PAGE else None,
        }

    @property
    def has_pages(self):
        return self.kind in (Kind.ROW_AND_PAGE, Kind.PAGE_OF_SKIPPED_ROW)

    def _heading(self, name, state):
        rid = self.shown(name, state)["rid"]
        heading = {"name": f"Filer {name}", "firm": f"Firm {name}", "street": f"{name} Street", "day": state.day}
        return heading | ({"id": rid} if rid else {})

    def _row(self, name, state):
        row = self._heading(name, state) | {"status": state.status}
        document = {"document": f"/document/{name}"} if state.words else {}
        return row | ({"links": {"page": f"/record/{name}"} | document} if self.has_pages else {})

    def _listing(self, hit):
        window, number = (hit.query["from"], hit.query["to"]), int(hit.query["page"])
        if number in self.errors:
            return Reply("", self.errors[number])
        rows = [self._row(name, state) for name, state in self.states.items() if state.is_in(window)]
        return {"total": len(rows), "rows": rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]}

    def _page(self, hit):
        name, state = self._asked_for(hit)
        if name in self.errors or not (state.has_page and state.is_listed):
            return Reply("", self.errors.get(name, 404))
        page = {
            "name": f"Filer {name}",
            "amount": state.amount,
            "links": {"annex": f"/annex/{name}"} if state.term else {},
        }
        # Beneath a skipped row, only the page can name and date the record.
        return page | (self._heading(name, state) if self.kind is Kind.PAGE_OF_SKIPPED_ROW else {})

    def _annex(self, hit):
        name, state = self._asked_for(hit)
        error = self.errors.get(f"annex/{name}")
        return Reply("", error) if error else {"name": f"Filer {name}", "term": state.term}

    def _document(self, hit):
        _, state = self._asked_for(hit)
        return Reply(pdf(state.words), headers={"Content-Type": "application/pdf"}) if state.words else Reply("", 404)

    def _asked_for(self, hit):
        name = hit.path.rpartition("/")[2]
        return name, self.states[name]


def digest(words):
    """The model's crawls read no text, so an edit names a document by its hash."""
    return sha256(pdf(words)).hexdigest()[:16]


def _with_etags(route):
    def answer(hit):
        reply = route(hit)
        if isinstance(reply, Reply):
            return reply
        headers = {"ETag": f'"{sha256(json.dumps(reply).encode()).hexdigest()}"'}
        return (
            Reply(b"", 304, headers) if hit.headers["If-None-Match"] == headers["ETag"] else Reply(reply, 200, headers)
        )

    return answer
