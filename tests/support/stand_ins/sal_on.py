"""A stock CKAN to 2020, and ontario.ca's index since. Four years are saved rows, and the others are invented."""

import csv
import io
import re
from decimal import Decimal

from support.hosts import Ckan, File
from support.stand_ins import Expected

SITE = "https://www.ontario.ca"
HEADER = "Sector,Last Name,First Name,Salary,Benefits,Employer,Job Title,Year"
ROW = "Colleges,Côté,Robin,{salary},0,Nowhere College,Dean,{year}"
FRENCH = (
    "Secteur,Nom de famille,Prénom,Traitement,Avantages,Employeur,Poste,Année\nCollèges,Côté,Robin,1,0,Ici,Doyen,2020\n"
)
NO_SALARIES = b"Sector,Employer,Year\nColleges,Modest College,2020\n"
LAST_YEAR = 2022


def stated(text):
    """How many rows a list has, and the sum of their salaries."""
    _, *rows = filter(any, csv.reader(io.StringIO(text, newline="")))
    return len(rows), sum(Decimal(re.sub("[$, ]", "", row[3])) for row in rows)


def serve(hosts, shared):
    portal, index, links, rows = Ckan(hosts, "https://data.ontario.ca"), {}, [], []
    for year in range(1996, LAST_YEAR + 1):
        saved = shared / f"sources/sal_on/{year}.csv"
        invented = f"{HEADER}\n{ROW.format(salary=100000 + year, year=year)}\n".encode("cp1252")
        body = saved.read_bytes() if saved.exists() else invented
        rows.append((year, *stated(body.decode("latin-1"))))
        if year <= 2020:
            dataset, name = f"public-sector-salary-disclosure-{year}", "All sectors and seconded employees"
            portal.add(dataset, name, FRENCH.encode(), file=f"fr-{year}-pssd-compendium.csv")
            links.append(portal.add(dataset, name, body, file=f"en-{year}-pssd-compendium.csv")["url"])
            portal.add(dataset, "Organizations with no salaries to disclose", NO_SALARIES)
            continue
        parts = {"Compendium": body, "NoSalary": NO_SALARIES}
        if year == LAST_YEAR:
            parts["Addendum"] = f"{HEADER},Status\n{ROW.format(salary=150000, year=year)},Changed\n".encode()
            rows[-1] = (year, 1, 150000)
        for part, english in parts.items():
            for language, content in (("en", english), ("fr", FRENCH.encode())):
                path = f"/public-sector-salary-disclosure_artifacts/tbs-pssd-{part.lower()}-{year}-{language}-utf-8.csv"
                index.setdefault(str(year), {}).setdefault(part, {})[language] = {"csv": path}
                hosts[SITE + path] = File(content)
                links += [SITE + path] if language == "en" and part != "NoSalary" else []
    hosts[f"{SITE}/public-sector-salary-disclosure_artifacts/pssdfiles.json"] = index
    hosts[f"{SITE}/page/public-sector-salary-disclosure"] = "".join(f'<p><a href="{url}">CSV</a></p>' for url in links)
    query = "SELECT year, count(amount_to_sum), sum(amount_to_sum) FROM salaries GROUP BY year ORDER BY year"
    return Expected(sum(count for _, count, _ in rows) + 1, query, rows)
