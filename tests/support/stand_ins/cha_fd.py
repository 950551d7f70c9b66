"""The request behind the download is not known, so the real file is at the address of the search."""

from collections import Counter

from support.hosts import for_people
from support.stand_ins import Expected


def serve(hosts, shared):
    body = (shared / "sources/cha_fd/Charities_results_2025-11-09-14-17-45.txt").read_bytes()
    hosts["https://apps.cra-arc.gc.ca/ebci/hacc/srch/pub/dsplyBscSrch"] = for_people(body)
    statuses = Counter(line.split("\t")[2] for line in body.decode("cp1252").splitlines()[1:])
    return Expected(
        statuses.total(), "SELECT status, count(*) FROM cha_fd GROUP BY 1 ORDER BY 1", sorted(statuses.items())
    )
