"""The zip's address is not known, so it is at that of the dataset's page. It holds the real workbooks of 2018."""

from decimal import Decimal

from support.hosts import for_people
from support.sources import zip_of
from support.stand_ins import Expected


def serve(hosts, shared):
    folder = shared / "sources/don_to"
    files = [folder / "1_Summary of Contributions by Office.xls", *folder.glob("*_2018 Election.xls")]
    body = zip_of({file.name: file.read_bytes() for file in files})
    hosts["https://open.toronto.ca/dataset/elections-campaign-contributions/"] = for_people(body)
    # The summary's six rows are records too. It states this count and sum for the one list that has gifts.
    query = "SELECT count(*), sum(amount_to_sum) FROM donations WHERE s = 'to'"
    return Expected(87 + 6, query, [(87, Decimal("58917.96"))])
