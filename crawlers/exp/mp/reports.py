"""One member's report of travel, hospitality or contracts for a quarter."""

import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from ijf_crawl.protocol import Data, Edge, Request, cents, current, ids, paging, tables, unread

START, END, PLACES = "Travel start date", "Travel end date", "Places Visited"
TEXTS = {"supplier": "Supplier", "claim": "Claim", "location": "Location", "ends": END}
PURPOSES = ("Description", "Purpose of Hospitality", "Purpose of Travel")
LEG = {"date": "Dates", "traveller": "Traveller Type", "from": "Departure", "to": "Destination", "purpose": PURPOSES[2]}
NEEDED = {"travel": [START, "Total"]} | {name: ["Date", "Supplier", "Total"] for name in ("hospitality", "contract")}
DATES = ["Date", START, END]
COLUMNS = [*dict.fromkeys([*TEXTS.values(), *PURPOSES, *LEG.values(), *DATES, PLACES, "Amount", "Total"])]
EMAIL = re.compile(r"[<(]?[\w.+-]+@[\w-]+(\.[\w-]+)+[>)]?")

#: By URL: whose report it is, and the sum that the summary states.
expected: dict[str, tuple[dict[str, str], str]] = {}


def link(url: str, member: dict[str, str], stated: str) -> Data:
    expected[url] = member, stated
    return Data(paging.NEXT, Edge("report", Request("GET", url), listing=True, stream=True, query=url))


def lines(data: Data) -> Iterator[Data]:
    url = str(current().edge.query)
    member, stated = expected[url]
    columns = NEEDED[member["category"]]
    found = tables.read(data, columns, optional=COLUMNS, dates=DATES, totals=tables.TOTALS)
    own = [line for table in found for line in read(table, member, owner=url.split("/")[-2])]
    check(member, added_up(own), stated, "Crawl again")
    return (Data(member["category"], line) for line in own)


def read(table: tables.Table, member: dict[str, str], owner: str) -> Iterator[dict[str, Any]]:
    """`owner` stands for the member in the ids."""
    day = START if member["category"] == "travel" else "Date"
    # Where a supplier's line has an amount of its own, `Total` is that of the whole event.
    amount = "Amount" if "Amount" in table.header else "Total"
    rows = [row | {name: cents.text(row[name]) for name in ("Total", amount)} for row in table.rows()]
    # In older reports a claim's row has the amount. Its legs have none, and are mixed with those of other claims.
    claims = ({row["Claim"] for row in rows if row["Total"]} | unread.left_out()) - {""}
    legs, spent = defaultdict[str, list[tables.Row]](list), list[tables.Row]()
    for row in rows:
        (legs[row["Claim"]] if day == START and not row["Total"] and row["Claim"] in claims else spent).append(row)
    for key, row in ids.for_rows(spent):
        own = sorted(legs[row["Claim"]], key=lambda leg: [leg[column] for column in LEG.values()])
        if PLACES in table.header:
            own = [row | {LEG["date"]: row[START], LEG["to"]: row[PLACES]}]
        line = {name: row[column] for name, column in TEXTS.items()} | {
            "rid": f"{member['quarter']}/{member['category']}/{owner}/{key}",
            "date": row[day],
            "supplier": EMAIL.sub("", row["Supplier"]).strip(),
            "amount_text": row[amount],
            "purpose": "; ".join(sorted({each[column] for each in (row, *own) for column in PURPOSES} - {""})),
            "legs": [{name: leg[column] for name, column in LEG.items()} for leg in own],
        }
        yield member | line


def added_up(report: list[dict[str, Any]]) -> Decimal | None:
    """None if a row or an amount cannot be read. That is warned of, and would explain any difference."""
    amounts = [cents.amount(line["amount_text"]) for line in report if line["amount_text"]]
    return None if None in amounts or unread.left_out() else sum(filter(None, amounts), Decimal())


def check(member: dict[str, str], added: Decimal | None, stated: str, remedy: str) -> None:
    if added is not None and added != cents.amount(stated):
        raise tables.UnexpectedTable(
            f"the {member['category']} report of {member['person']} for {member['quarter']} adds up to {added}, "
            f"but the summary states {stated}. {remedy}, and if they still differ, ask the House which is right"
        )
