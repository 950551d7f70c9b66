"""No real row is saved, so the file is the crawler's invented one."""

from decimal import Decimal

from support.hosts import OpenCanada
from support.project import CHECKOUT
from support.stand_ins import Expected

URL = (
    "https://open.canada.ca/data/dataset/b9f51ef4-4605-4ef2-8231-62a2edda1b54"
    "/resource/7b301f1a-2a7a-48bd-9ea9-e0ac4a5313ed/download/hospitalityq.csv"
)


def serve(hosts, shared):
    OpenCanada(hosts).add(URL, (CHECKOUT / "crawlers/exp/fh/fixtures/sample/hospitalityq.csv").read_bytes())
    query = "SELECT supplier, amount_to_sum FROM expenses WHERE s = 'fh' ORDER BY rid"
    return Expected(2, query, [("Fanciful Catering Ltd.", Decimal("412.50")), (None, 2100)])
