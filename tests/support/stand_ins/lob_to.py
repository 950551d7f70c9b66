"""Toronto's portal allows its API and bars its downloads. No real registration is saved, so these are invented."""

import io
import re
import zipfile

from support.hosts import Ckan, File
from support.project import CHECKOUT
from support.stand_ins import Expected
from support.stand_ins.pro_ts import ROBOTS, SITE

SAMPLE = CHECKOUT / "crawlers/lob/to/fixtures/sample/lobbyactivity.xml"
CONSULTANT, IN_HOUSE = re.findall("<ROW>.*?</ROW>", SAMPLE.read_text(encoding="utf-8"), re.DOTALL)


def document(rows):
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<ROWSET>{"".join(rows)}</ROWSET>'


def zipped(**rows):
    with zipfile.ZipFile(body := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, own in rows.items():
            archive.writestr(f"lobbyactivity-{name}.xml", document(own))
    return body.getvalue()


def serve(hosts, shared):
    portal, file = (
        Ckan(hosts, SITE, ROBOTS, delay=0),
        File(zipped(active=[CONSULTANT], closed=[IN_HOUSE]), "application/zip"),
    )
    portal.add("lobbyist-registry", "Lobbyist Registry Activity", file, "ZIP", "lobbyactivity.zip")
    portal.add("lobbyist-registry", "Lobbyist Registry Readme", b"Notes", "XLS")
    query = "SELECT kind, client, firm, institutions FROM lobbying WHERE s = 'to' AND NOT is_replaced ORDER BY ALL"
    rows = [
        ("communication", "Dreamt Docks Inc.", "Sham Strategies", ["Imaginary Parks"]),
        ("registration", "Dreamt Docks Inc.", "Sham Strategies", []),
        ("registration", "Notional Networks LLC", None, []),
    ]
    return Expected(3, query, rows)
