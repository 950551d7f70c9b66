from support.hosts import Ckan
from support.stand_ins import Expected
from support.stand_ins.saved_rows import dollars, rows_of


def serve(hosts, shared):
    portal, file = Ckan(hosts, "https://data.ontario.ca"), shared / "sources/pro_on/payments_2024-25.csv"
    dataset = "56c9a95f-c7b6-40ee-a4b8-d2343e51c83d"
    portal.add(dataset, "Public Accounts: detailed schedule of payments for the year 2024-25", file.read_bytes())
    portal.add(dataset, "Comptes publics : tableau des paiements 2024-25", b"Montant $,Minist\xc3\xa8re\n5,Finances\n")
    portal.add(dataset, "Data dictionary", b"%PDF-1.4", "PDF")
    paid = sum(dollars(row["Amount $"]) or 0 for row in rows_of(file))
    return Expected(62, "SELECT fiscal_year, sum(amount_to_sum) FROM payments GROUP BY 1", [("2024-25", paid)])
