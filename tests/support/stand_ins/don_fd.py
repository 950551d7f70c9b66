"""Nothing is known of its robots.txt, and no row is saved. The zip is large, so its first transfer breaks."""

from decimal import Decimal

from support.hosts import File
from support.sources import fixture_of, zip_of
from support.stand_ins import Expected


def serve(hosts, shared):
    lines = (fixture_of("don/fd").folder / "contributions.csv").read_text(encoding="utf-8-sig").splitlines()
    # The real file is several exports joined, each with its byte order mark.
    body = zip_of({"PoliticalFinance/od_cntrbtn_audt_e.csv": "".join(f"\ufeff{line}\r\n" for line in lines)})
    hosts["https://www.elections.ca/fin/oda/od_cntrbtn_audt_e.zip"] = File(body, "application/zip", [len(body) // 2])
    return Expected(3, "SELECT sum(amount_to_sum) FROM donations WHERE s = 'fd'", [(Decimal("1160.50"),)])
