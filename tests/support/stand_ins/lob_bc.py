"""Its robots.txt allows the zips. No row is saved, so they are the invented ones of the crawler's fixture."""

from support.hosts import File
from support.sources import fixture_of
from support.stand_ins import Expected

SITE = "https://www.lobbyistsregistrar.bc.ca"
ZIPS = {"ORL_Registration_Data.zip": "registrations.zip", "ORL_LAR_Data.zip": "reports.zip"}


def serve(hosts, shared):
    folder = fixture_of("lob/bc").folder
    files = {name: File((folder / file).read_bytes(), "application/zip") for name, file in ZIPS.items()}
    hosts.robots(SITE, "User-agent: *\nDisallow:\n")
    hosts[f"{SITE}/app/secure/orl/lrs/do/mssDtstRprt"] = lambda hit: files[hit.query["file"]](hit)
    query = "SELECT kind, len(subjects) > 0 FROM lobbying WHERE s = 'bc' ORDER BY 1"
    return Expected(2, query, [("communication", True), ("registration", True)])
