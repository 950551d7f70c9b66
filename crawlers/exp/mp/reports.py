"""One member's report of travel, hospitality or contracts for a quarter."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ijf_crawl.protocol import Data, Edge, Request, cents, current, ids, paging, tables, unread

START, END = "Travel start date", "Travel end date"
TEXTS = {"supplier": "Supplier", "claim": "Claim", "location": "Location", "ends": END}
PURPOSES = ("Description", "Purpose of Hospitality", "Purpose of Travel")
LEG = {"date": "Dates", "traveller": "Traveller Type", "from": "Departure", "to": "Destination", "purpose": PURPOSES[2]}
EMAIL = re.compile(r"[<(]?[\w.+-]+@[\w-]+(\.[\w-]+)+[>)]?")

#: By URL: whose report it is, and the sum that the summary states.
expected: dict[str, tuple[dict[str, str], str]] = {}


def link(url: str, member: dict[str, str], stated: str) -> Data:
    expected[url] = member, stated
    return Data(paging.NEXT, Edge("report", Request("GET", url), listing=True, stream=True, query=url))


def lines(data: Data) -> Iterator[Data]:
    url = str(current().edge.query)
    member, stated = expected[url]
    day, *needed = [START] if member["category"] == "travel" else ["Date", "Supplier"]
    optional = [name for name in dict.fromkeys([*TEXTS.values(), *PURPOSES, *LEG.values()]) if name not in needed]
    found = tables.rows(data, [day, *needed, "Total"], optional=optional, dates=[day, END], totals=tables.TOTALS)
    rows = [row | {"Total": cents.text(row["Total"])} for row in found]
    amounts = [cents.amount(row["Total"]) for row in rows if row["Total"]]
    # A row or an amount that cannot be read is warned of, and would explain any difference.
    is_all_read = None not in amounts and not unread.left_out()
    if is_all_read and (added := sum(filter(None, amounts))) != cents.amount(stated):
        raise tables.UnexpectedTable(
            f"the {member['category']} report of {member['person']} for {member['quarter']} adds up to {added}, "
            f"but the summary states {stated}. Crawl again, and if they still differ, ask the House which is right"
        )
    # A claim's row has the amount. Its legs have none, and are mixed with those of other claims.
    claims = ({row["Claim"] for row in rows if row["Total"]} | unread.left_out()) - {""}
    legs, spent = defaultdict[str, list[tables.Row]](list), list[tables.Row]()
    for row in rows:
        (legs[row["Claim"]] if day == START and not row["Total"] and row["Claim"] in claims else spent).append(row)
    for key, row in ids.for_rows(spent):
        own = sorted(legs[row["Claim"]], key=lambda leg: [leg[column] for column in LEG.values()])
        line = {name: row[column] for name, column in TEXTS.items()} | {
            "rid": f"{member['quarter']}/{member['category']}/{url.split('/')[-2]}/{key}",
            "date": row[day],
            "supplier": EMAIL.sub("", row["Supplier"]).strip(),
            "amount_text": row["Total"],
            "purpose": "; ".join(sorted({each[column] for each in (row, *own) for column in PURPOSES} - {""})),
            "legs": [{name: leg[column] for name, column in LEG.items()} for leg in own],
        }
        yield Data(member["category"], member | line)
