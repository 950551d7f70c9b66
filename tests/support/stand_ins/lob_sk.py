"""Nothing is known of its robots.txt, and no reply is saved, so it answers as the crawler's fixture does."""

import json

from support.sources import Site, fixture_of, saved
from support.stand_ins import Expected

POSTED = "2024-03-05"
VERSIONS = {"aa-1": "consultant.json", "aa-2": "in-house.json"}


def serve(hosts, shared):
    folder = fixture_of("lob/sk").folder

    def search(hit):
        asked = json.loads(hit.body)
        found = [
            {"Url": f"/view?id={id}"} for id in VERSIONS if asked["PostedFromDate"] <= POSTED <= asked["PostedToDate"]
        ]
        return {"recordsTotal": len(found), "data": found[asked["start"] :][: asked["length"]]}

    with Site(hosts, "https://forms.sasklobbyistregistry.ca") as site:
        site.routes = {
            "/api/Search/RegistrationVersions": search,
            "/api/registrationversion/": lambda hit: saved(folder / VERSIONS[hit.query["id"]], "application/json"),
        }
    query = "SELECT subjects FROM lobbying WHERE s = 'sk' AND rid = 'aa-1'"
    return Expected(len(VERSIONS), query, [(["Energy", "Taxation"],)], (POSTED, POSTED))
