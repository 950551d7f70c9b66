from support.hosts import OpenCanada
from support.stand_ins import Expected
from support.stand_ins.saved_rows import dollars, rows_of

DATASET, RESOURCE = "432527ab-7aac-45b5-81d6-7597107a7013", "1d15a62f-5656-49ad-8c88-f40ce689d831"
URL = f"https://open.canada.ca/data/dataset/{DATASET}/resource/{RESOURCE}/download/grants.csv"


def serve(hosts, shared):
    file = shared / "sources/gra_fd/grants_first7rows.csv"
    OpenCanada(hosts).add(URL, file.read_bytes())
    rows = [(row["recipient_legal_name"].strip(), dollars(row["agreement_value"])) for row in rows_of(file)]
    return Expected(6, "SELECT recipient, amount FROM grants ORDER BY ALL", sorted(rows))
