"""Toronto's portal allows its API and its dumps. The table is a whole real edition."""

import csv
import gzip
import io
import re

from support.hosts import Ckan
from support.stand_ins import Expected

SITE = "https://ckan0.cf.opendata.inter.prod-toronto.ca"
ROBOTS = "User-agent: *\nDisallow: /dataset/*/resource/*/download/*\n"


def solicitations(body):
    """What tells each from the others: the digits of its number, or else what it says."""
    rows = csv.DictReader(io.StringIO(body.decode("utf-8-sig"), newline=""))
    said = ("Issue Date", "Division", "Solicitation Document Description")
    return {re.sub(r"\D", "", row["Document Number"]).strip() or tuple(map(row.get, said)) for row in rows}


def serve(hosts, shared):
    body = gzip.decompress((shared / "editions/toronto/2026-08-22/solicitations.csv.gz").read_bytes())
    Ckan(hosts, SITE, ROBOTS, delay=0).add("tobids-all-open-solicitations", "Solicitations", body, in_datastore=True)
    count = len(solicitations(body))
    query = "SELECT kind, count(*), sum(amount_to_sum) FROM contracts WHERE s = 'ts' GROUP BY kind"
    return Expected(count, query, [("notice", count, None)])
