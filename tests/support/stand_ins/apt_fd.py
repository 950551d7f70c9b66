"""Nothing is known of its robots.txt. The rows and attachments are real, in assembled pages."""

from support.sources import OrdersInCouncil, Site
from support.stand_ins import Expected


def serve(hosts, shared):
    with Site(hosts, "https://orders-in-council.canada.ca") as site:
        OrdersInCouncil(site, shared / "sources/apt_fd")
    query = "SELECT rid, department, len(attachments) FROM apt_fd ORDER BY rid"
    return Expected(2, query, [("2026-0756", "GAC", 1), ("2026-0772", "PMO", 1)], ("2026-08-13", "2026-08-18"))
