"""Its robots.txt allows the list, of which 32 real members are saved."""

from support.hosts import File
from support.stand_ins import Expected

SITE = "https://www.ourcommons.ca"


def serve(hosts, shared):
    body = (shared / "sources/rep_fd/members_all_32.xml").read_bytes()
    hosts.robots(SITE, "User-agent: *\nDisallow:\n")
    hosts[f"{SITE}/Members/en/search/xml"] = File(body, "application/xml")
    sitting = body.count(b'<ToDateTime xsi:nil="true"')
    return Expected(body.count(b"<PersonId>"), "SELECT count(*) FROM rep_fd WHERE ends IS NULL", [(sitting,)])
