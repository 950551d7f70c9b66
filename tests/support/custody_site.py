"""The custody model's publisher, its crawler, and what a watch should hear of it. It reads none of our tables."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from support.server import Reply

DAY = "2024-03-05"
#: It is never edited or taken down, and its page is the one that fails.
BYSTANDER = 0

CRAWLER = """
import json
from datetime import date
from ijf_crawl.protocol import Data, Edge, Request, Settings, tables, values

URL, IS_FILE, PREFIX, DROPS_REMARKS = "{url}", {is_file}, "{prefix}", {drops_remarks}
EARLIEST_DATE = date(2024, 3, 1)
SETTINGS = Settings(snapshot=True, import_label="list") if IS_FILE else Settings()

def seed(scheduler):
    if scheduler.page_number == 1:
        return Edge("list", Request("GET", URL + ("/all.csv" if IS_FILE else "/list")), stream=IS_FILE)

def sections(data):
    if data.label != "list":
        return [data]
    rows = tables.rows(data, ["id", "day", "amount"]) if IS_FILE else json.loads(data.data)["rows"]
    return [Data("row", row) for row in rows]

def parse(data, p_rid, p_rdate):
    if data.label != "row":
        return p_rid, p_rdate, []
    rid, rdate = PREFIX + data.data["id"], values.day(data.data["day"])
    return rid, rdate, [] if IS_FILE else [Edge("page", Request("GET", URL + "/record/" + data.data["id"]), rid, rdate)]

def fields(data):
    if data.label != "row":
        return json.loads(data.data)
    row = data.data
    amount = row["amount"].partition(" ")[0] if DROPS_REMARKS else row["amount"]
    return dict(filer=row["filer"], client=row["client"], amount=amount)

if not IS_FILE:
    def total(data):
        return len(json.loads(data.data)["rows"])
"""


def rid_of(number):
    return f"Quill{number:02}x"


def row_words(number):
    """What listings and files show of the record alone."""
    return [rid_of(number), f"Zebulon{number:02}x"]


def page_word(number):
    return f"Yardley{number:02}x"


def is_watched(number):
    return number % 4 != 3


class Site:
    """An edition is the amount of each listed record, by its number."""

    def __init__(self, server, is_file):
        self.is_file, self.shown, self.is_failing = is_file, {}, False
        server.routes.update({"/all.csv": self._file, "/list": self._listing, "/record/*": self._page})

    def csv(self, edition, is_readable=True):
        lines = ["id,day,filer,client,amount" if is_readable else "number,date,by,for,sum"]
        return "\n".join([*lines, *(",".join(row.values()) for row in _rows(edition)), ""])

    def _file(self, _):
        return Reply(self.csv(self.shown, not self.is_failing).encode(), headers={"Content-Type": "text/csv"})

    def _listing(self, _):
        return {"rows": _rows(self.shown)}

    def _page(self, hit):
        number = int(hit.path[-3:-1])
        return Reply("No", 400) if self.is_failing and number == BYSTANDER else {"lobbyist": page_word(number)}


def _rows(edition):
    return [
        {
            "id": rid_of(number),
            "day": DAY,
            "filer": row_words(number)[1],
            "client": "Bell" if is_watched(number) else "Rogers",
            "amount": amount,
        }
        for number, amount in sorted(edition.items())
    ]


@dataclass
class Look:
    """An edition that we were shown."""

    day: int
    #: A crawl that is resumed makes several looks.
    crawl_id: str
    edition: dict[int, str]
    #: How the crawler that last parsed it reads an amount.
    drops_remarks: bool
    is_complete: bool = True
    #: A purge with --shared has erased its listing, so it cannot be read again.
    is_erased: bool = False


class Event(NamedTuple):
    number: int
    change: str
    #: Such as "100 → 200".
    edit: str = ""


class Expected(NamedTuple):
    owed: Counter
    #: These may stand as told, and need not be.
    allowed: Counter


def expected(looks, watch_day, drops_remarks):
    """What differs from one look to the next is owed, if the later look is after the watch began."""
    owed, allowed = Counter(), Counter()
    for number in filter(is_watched, {number for look in looks for number in look.edition}):
        last, absences, found_by = None, [], None
        for look in sorted(looks, key=lambda look: look.day):
            is_news = look.day > watch_day
            # An edit or a takedown that a file shows to be older than the watch did happen, so it is not corrected.
            events = owed if is_news else allowed
            if number not in look.edition:
                # A crawl is no witness against a record that only its own failed pass has listed.
                if last and look.is_complete and look.crawl_id != found_by and len(absences) < 2:
                    absences.append(is_news)
                    (events if absences[0] else allowed)[Event(number, ["missing", "removed"][len(absences) - 1])] += 1
                continue
            if not last:
                owed[Event(number, "added")] += is_news
                found_by = look.crawl_id
            else:
                events[Event(number, "restored")] += bool(absences)
                is_same_code = last.drops_remarks == look.drops_remarks
                drops = look.drops_remarks if is_same_code else drops_remarks
                old, new = (
                    each.edition[number].partition(" ")[0] if drops else each.edition[number] for each in (last, look)
                )
                is_comparable = is_same_code or not (last.is_erased or look.is_erased)
                (events if is_comparable else allowed)[Event(number, "changed", f"{old} → {new}")] += old != new
            last, absences = look, []
    return Expected(+owed, +allowed)
