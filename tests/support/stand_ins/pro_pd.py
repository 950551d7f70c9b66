from support.hosts import OpenCanada
from support.stand_ins import Expected
from support.stand_ins.saved_rows import dollars, rows_of

DATASET, RESOURCE = "d8f85d91-7dec-4fd1-8055-483b77225d8b", "fac950c0-00d5-4ec1-a4d3-9cbebf98a305"
URL = f"https://open.canada.ca/data/dataset/{DATASET}/resource/{RESOURCE}/download/contracts.csv"


def serve(hosts, shared):
    file = shared / "sources/pro_fd/contracts_first12rows.csv"
    OpenCanada(hosts).add(URL, file.read_bytes())
    rows = [
        (row["vendor_name"], dollars(row["contract_value"]), {"TN": False}[row["solicitation_procedure"]])
        for row in rows_of(file)
    ]
    return Expected(12, "SELECT supplier, amount, is_competitive FROM contracts ORDER BY ALL", sorted(rows))
