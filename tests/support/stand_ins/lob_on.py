"""Nothing is known of its robots.txt. The grid's ten rows and the first one's registration are real."""

from datetime import datetime

from lxml import html

from support.sources import OntarioLobbying, Site
from support.stand_ins import Expected


def serve(hosts, shared):
    folder = shared / "sources/lob_on"
    grid = html.fromstring((folder / "grid_abridged.html").read_text(encoding="utf-8"))
    with Site(hosts, "https://lobbyist.oico.on.ca") as site:
        registry = OntarioLobbying(site)
    registry.rows = []
    for row in grid.xpath("//tr[@class='rgRow' or @class='rgAltRow']"):
        name, day, _, _, _, number, *_ = (cell.text_content().strip() for cell in row.findall("td"))
        registry.rows.append((name, datetime.strptime(day, "%m-%d-%Y").date(), number))
        registry.saved_rows[number] = html.tostring(row, encoding="unicode")
    first, days = registry.rows[0][2], sorted(str(day) for _, day, _ in registry.rows)
    registry.saved_pages[first] = (folder / "consultant_fragments.html").read_text(encoding="utf-8")
    query = f"SELECT subjects FROM lobbying WHERE s = 'on' AND rid = '{first}'"
    return Expected(len(days), query, [(["Economic development and trade"],)], (days[0], days[-1]))
