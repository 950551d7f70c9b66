"""One member's real reports and row of the summary, and an invented quarter in today's columns."""

from decimal import Decimal

from support.hosts import File
from support.server import Reply
from support.sources import Site, saved
from support.stand_ins import Expected

MEMBERS = "/ProactiveDisclosure/en/members"
MEMBER = "62393729-8881-4750-88ad-a39ad140b4ad"
REPORTS = {"travel": "Travel", "hospitality": "Hospitality", "contract": "Contracts"}
TODAYS = {
    "summary": """Name,Constituency,Caucus,Salaries,Travel,Hospitality,Contracts
"Notreal, Hon. Robin",Nowhere,Daydream Party,1000,750.5,130,0
""",
    "travel": """"Members – Detailed Travel Expenditures Report – Notreal, Hon. Robin"
Travel start date,Travel end date,Departure,Places Visited,Purpose of Travel,Traveller Name,Traveller Type,\
Transportation,Accommodations,Meals and Incidentals,Total
2026-04-02,2026-04-05,Nowhere,"Elsewhere, Yonder",To count clouds,"Notreal, Robin",Member,500,200,100.5,800.5
2026-04-02,2026-04-05,Nowhere,Ottawa,To join the Member,,Designated Traveller,-50,0,0,-50
""",
    "hospitality": """"Members – Detailed Hospitality Expenditures Report – Notreal, Hon. Robin"
Date,Location,Total of Attendees,Purpose of Hospitality,Supplier,Amount,Total
2026-05-07,Nowhere,5,To meet visitors,Phantom Bakery,30,100
2026-05-07,Nowhere,5,To meet visitors,Fog Catering,70,100
2026-05-09,Nowhere,2,To meet visitors,Phantom Bakery,30,30
""",
}


def saved_quarter(server, folder):
    header, *rows = (folder / "MembersExpenditures.2026Q2_first40rows.csv").read_bytes().splitlines(keepends=True)
    row = (folder / "quarter_2025Q1_two_rows.html").read_text(encoding="utf-8").partition("</tr>")[0]
    server.routes |= {
        MEMBERS: f'<a href="{MEMBERS}/2026/2?summaryId=other">Q2</a>',
        f"{MEMBERS}/2026/2": f'<a class="csv-btn" href="{MEMBERS}/report/csv">CSV</a><table>{row}</tr></table>',
        f"{MEMBERS}/report/csv": Reply(header + next(row for row in rows if b"Aboultaif" in row)),
    }
    for kind, word in REPORTS.items():
        file = folder / f"Members{word}.2026Q2_Aboultaif_Ziad.csv"
        server.routes[f"{MEMBERS}/{kind}/report/{MEMBER}/csv"] = saved(file, "text/csv")


def todays_quarter(server):
    member = "00000000-0000-4000-8000-000000000001"
    links = "".join(f'<td><a href="{MEMBERS}/{kind}/2027/1/{member}">$</a></td>' for kind in ("travel", "hospitality"))
    cells = f"<td>Notreal, Hon. Robin</td><td>Nowhere</td><td>Daydream Party</td><td>$</td>{links}<td>$0.00</td>"
    row = f'<tr class="expenses-main-info">{cells}</tr>'
    server.routes[MEMBERS] += f'<a href="{MEMBERS}/2027/1?summaryId=later">Q1</a>'
    server.routes[f"{MEMBERS}/2027/1"] = f'<a class="csv-btn" href="{MEMBERS}/today/csv">CSV</a><table>{row}</table>'
    for kind, text in TODAYS.items():
        path = "today" if kind == "summary" else f"{kind}/today/{member}"
        server.routes[f"{MEMBERS}/{path}/csv"] = File(text.encode())


def serve(hosts, shared):
    folder = shared / "sources/exp_mp"
    with Site(hosts, "https://www.ourcommons.ca") as site:
        saved_quarter(site, folder)
        todays_quarter(site)
    reports = (folder / f"Members{word}.2026Q2_Aboultaif_Ziad.csv" for word in REPORTS.values())
    # A leg of a journey has no amount, and is no record.
    lines = sum(not line.endswith(b",") for file in reports for line in file.read_bytes().splitlines()[2:])
    sums = {"contract": ["15000.48"], "hospitality": ["2111.17", "130"]}
    sums |= {"salaries": ["84541.33", "1000"], "travel": ["11179.26", "750.5"]}
    query = "SELECT category, sum(amount_to_sum) FROM expenses WHERE s = 'mp' GROUP BY 1 ORDER BY 1"
    return Expected(lines + 1 + 6, query, [(category, sum(map(Decimal, each))) for category, each in sums.items()])
