import json

from support.server import Reply
from support.stand_ins import Expected

URL = "https://purchasing.alberta.ca/api/opportunity/public"


def serve(hosts, shared):
    hosts[f"{URL}/*"], titles = Reply("", 404), []
    for number, file in enumerate(sorted(shared.glob("sources/pro_ab/*.json")), 1):
        reply = json.loads(file.read_bytes())
        reply["opportunity"]["referenceNumber"] = f"AB-2025-{number:05}"  # So that the crawl need not count far.
        hosts[f"{URL}/2025/{number}"] = reply
        titles.append((reply["opportunity"]["title"], True))
    query = "SELECT DISTINCT title, is_competitive FROM contracts ORDER BY 1"
    return Expected(4, query, sorted(titles), ("2025-06-05", "2025-06-05"))
