"""No file is saved, so these rows are invented, under the documented headings of two periods."""

from datetime import date

from support.hosts import Ckan
from support.stand_ins import Expected

DATASET = "ministry-contract-awards-province-of-british-columbia"
UNTIL_2022 = """Issued by Organization,Issued for Organization,Title,Tender No,Procurement Method,Issued Date,\
Closing Date,Amendments,Successful Vendor,Successful Vendor City,Province,Country,Award Total,Date Awarded
Transportation,,Bridge deck,T-101,Invitation to Tender,2019/01/14,2019/02/20,0,Heron Bridges Ltd.,Nelson,BC,Canada,\
"$812,000.00",Entered 2019/03/04
Forests,,Seedlings,T-102,Direct Award,,,0,Alder Nurseries,Vernon,BC,Canada,"$40,100.50",2019/03/25
,,,,,,,,,,,,,
"""
FROM_2025 = """Issued by Organization,Issued for Organization,Title,Opportunity ID,Procurement Method,Issued Date,\
Closing Date,Successful Vendor,Successful Vendor Address,Successful Vendor Country,Award Total,Date Awarded
Citizens' Services,Health,Help desk,2201,Notice of Intent,2025-01-06,2025-01-20,Marten Systems Inc.,1 Any Road,Canada,\
"$95,000.00",2025-02-03
"""


def serve(hosts, shared):
    portal = Ckan(hosts, "https://catalogue.data.gov.bc.ca", marks_links=False)
    portal.add(DATASET, "Contract awards, January to March 2019", UNTIL_2022.encode())
    portal.add(DATASET, "Contract awards, January to March 2025", FROM_2025.encode())
    rows = [
        ("Alder Nurseries", 40_100.5, date(2019, 3, 25), False),
        ("Heron Bridges Ltd.", 812_000, None, True),
        ("Marten Systems Inc.", 95_000, date(2025, 2, 3), None),
    ]
    return Expected(3, "SELECT supplier, amount_to_sum, date, is_competitive FROM contracts ORDER BY 1", rows)
