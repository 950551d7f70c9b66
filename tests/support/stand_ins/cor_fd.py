"""The first file has the two saved rows, and the others are the crawler's invented ones. One transfer breaks."""

from support.hosts import File
from support.project import CHECKOUT
from support.stand_ins import Expected

URL = "https://d4bf66bykfyaf.cloudfront.net/corporations-{}-en.csv"
OTHERS = ("active-non-cbca", "inactive-or-dissolved-cbca", "inactive-or-dissolved-non-cbca")


def serve(hosts, shared):
    real = (shared / "sources/cor_fd/quoted_in_tests_transcribed.csv").read_bytes()
    hosts[URL.format("active-cbca")] = File(real, breaks=[len(real) // 2])
    for name in OTHERS:
        hosts[URL.format(name)] = File((CHECKOUT / f"crawlers/cor/fd/fixtures/sample/{name}.csv").read_bytes())
    query = "SELECT rid, business_number, name FROM cor_fd WHERE legislation LIKE '%Business%' ORDER BY rid"
    rows = [("1000003", None, "Unreal Software Ltd."), ("8284083", "801423500", "Superior HVAC Inc.")]
    return Expected(5, query, [*rows, ("8660115", "835752437", "MINDANGLER CAPITAL INC.")])
