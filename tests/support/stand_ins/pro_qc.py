import json

from support.hosts import Ckan
from support.stand_ins import Expected

ROBOTS = "User-agent: *\nDisallow: /recherche/api/\nDisallow: /api/\nDisallow: /recherche/dataset/*?\n"


def serve(hosts, shared):
    portal, folder = Ckan(hosts, "https://www.donneesquebec.ca/recherche", ROBOTS, delay=0), shared / "sources/pro_qc"
    for file in json.loads((folder / "seao_package.json").read_bytes())["result"]["resources"]:
        body = (folder / "seao_releases.json").read_bytes() if "20260720_" in file["name"] else b'{"releases": []}'
        portal.add("systeme-electronique-dappel-doffres-seao", file["name"], body, "JSON")
    query = "SELECT DISTINCT rid, is_competitive FROM contracts ORDER BY 1"
    rows = [("ocds-ec9k95-20004970", True), ("ocds-ec9k95-20085214", False), ("ocds-ec9k95-20160595", True)]
    return Expected(3, query, rows, ("2026-07-20", "2026-07-26"))
