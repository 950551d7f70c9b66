"""A JSON registry whose rows and pages both hold fields, and a dataset that is one CSV file."""

from ijf_crawl import api
from support.registry import DAY
from support.server import Reply

MODULE = """
import json
from datetime import date, datetime
from ijf_crawl.protocol import Data, Edge, Request, Settings

URL = "{url}"
EARLIEST_DATE = date(2024, 3, 1)
SETTINGS = Settings(**{settings})

def seed(scheduler):
    if scheduler.page_number == 1:
        days = {{"from": scheduler.calendar.from_date.date(), "to": scheduler.calendar.to_date.date()}}
        return Edge("list", Request("GET", URL + "/list", params=days))

def sections(data):
    return [Data("row", row) for row in json.loads(data.data)["rows"]] if data.label == "list" else [data]

def parse(data, p_rid, p_rdate):
    if data.label != "row":
        return p_rid, p_rdate, []
    rid, rdate = data.data["id"], datetime.fromisoformat(data.data["day"])
    return rid, rdate, [Edge(label, Request("GET", URL + path), rid, rdate) for label, path in data.data["links"]]

def fields(data):
    if data.label in ("row", "detail"):
        return (data.data if data.label == "row" else json.loads(data.data))["fields"]
"""

TOTAL = """
def total(data):
    return json.loads(data.data)["total"]
"""

DATASET = """
from datetime import date
from ijf_crawl.protocol import Data, Edge, Request, Settings, tables, values

EARLIEST_DATE = date(2024, 3, 1)
SETTINGS = Settings(**{settings})
FIELDS = {{"amount": int}}

def seed(scheduler):
    if scheduler.page_number == 1:
        return Edge("file", Request("GET", "{url}/all.csv"), stream=True)

def sections(data):
    return (Data("row", row) for row in tables.rows(data, ["id", "day", "amount"]))

def parse(data, p_rid, p_rdate):
    return data.data["id"], values.day(data.data["day"]), []

def fields(data):
    return {{"amount": int(data.data["amount"])}}
"""


class Ledger:
    """`rows` is what the listing shows of each record, and `pages` what the page beneath it does."""

    def __init__(self, server, project, count=4, has_pages=True):
        self.server, self.project = server, project
        self.rows, self.pages, self.filed = {}, {}, {}
        for number in range(1, count + 1):
            self.add(f"R{number}", has_page=has_pages)
        server.routes.update({"/list": self.listing, "/record/*": self.detail})
        self.install()

    def install(self, *additions, total=True, source="own/reg", **settings):
        module = MODULE.format(url=self.server.url, settings={"rps": 0} | settings)
        self.project.write("\n".join([module, TOTAL if total else "", *additions]), source)

    def add(self, rid, day=DAY, has_page=False):
        links = [["detail", f"/record/{rid}"]] if has_page else []
        self.rows[rid] = {"id": rid, "day": day, "links": links, "fields": {"status": "open"}}
        self.pages[rid] = {"amount": 100}

    def take(self, count):
        """Delists the first records, and gives their rows."""
        return {rid: self.rows.pop(rid) for rid in list(self.rows)[:count]}

    def listing(self, hit):
        first, last = hit.query["from"], hit.query["to"]
        found = [row for rid, row in self.rows.items() if first <= self.filed.get(rid, row["day"]) <= last]
        return {"total": len(found), "rows": found}

    def detail(self, hit):
        rid = hit.path.rpartition("/")[2]
        return {"fields": self.pages[rid]} if rid in self.pages else Reply("Gone", 404)


class Dataset:
    def __init__(self, server, project, **settings):
        self.server, self.project = server, project
        settings = {"rps": 0, "snapshot": True, "import_label": "file"} | settings
        project.write(DATASET.format(url=server.url, settings=settings))

    def serve(self, day=DAY, **amounts):
        self.server.routes["/all.csv"] = Reply(_csv(day, amounts).encode(), headers={"Content-Type": "text/csv"})

    def file(self, day=DAY, **amounts):
        path = self.project.folder / "download.csv"
        path.write_text(_csv(day, amounts))
        return path


def _csv(day, amounts):
    return "id,day,amount\n" + "".join(f"{rid},{day},{amount}\n" for rid, amount in amounts.items())


def story(project):
    """Every event but `added` in the order of its time, such as `R1 missing` or `R1 amount: 100 -> 200`."""
    found = project.sql(
        "SELECT rid, change, differences FROM record_changes WHERE change <> 'added' ORDER BY changed_at, rid"
    )
    return [
        f"{rid} " + (", ".join("{field}: {old} -> {new}".format(**each) for each in differences or ()) or change)
        for rid, change, differences in found
    ]


def reparse(**options):
    return api.reparse("own/reg", **{"no_text": True, "build": False} | options)
