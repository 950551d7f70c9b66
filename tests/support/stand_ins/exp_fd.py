from support.hosts import OpenCanada
from support.stand_ins import Expected
from support.stand_ins.saved_rows import dollars, rows_of

DATASET, RESOURCE = "009f9a49-c2d9-4d29-a6d4-1a228da335ce", "8282db2a-878f-475c-af10-ad56aa8fa72c"
URL = f"https://open.canada.ca/data/dataset/{DATASET}/resource/{RESOURCE}/download/travelq.csv"


def serve(hosts, shared):
    file = shared / "sources/exp_fd/travelq.csv"
    OpenCanada(hosts).add(URL, file.read_bytes())
    rows = [(row["name"].strip(), dollars(row["total"])) for row in rows_of(file)]
    return Expected(45, "SELECT person, amount FROM expenses ORDER BY ALL", sorted(rows))
