"""The manual's crawler, against portals that cap their pages."""

import json

import pytest
from support.project import CHECKOUT

from ijf_crawl.protocol import Data, ckan
from ijf_crawl.protocol.portal import PortalError

CKAN = (CHECKOUT / "docs/portals.md").read_text().split("```")[1].removeprefix("python")
SOCRATA = CKAN.replace("ckan", "socrata")
ROWS = [{"number": f"N{number}"} for number in range(7)]


def portal(rows, stated, estimated=False):
    def answer(hit):
        asked = hit.query
        if "$select" in asked:
            return [{"total": str(stated)}]
        if asked.get("$order") == ":id":
            return rows[int(asked["$offset"]) :][:3]
        assert asked["sort"] == "_id"
        page = [row | {"_id": 1} for row in rows[int(asked.get("offset", 0)) :][:3]]
        return {"success": True, "result": {"records": page, "total": stated, "total_was_estimated": estimated}}

    return answer


@pytest.mark.parametrize("code", [CKAN, SOCRATA], ids=["ckan", "socrata"])
def test_capped_pages_are_verified_and_refusals_are_not_empty(project, server, shared, code):
    def crawl(route):
        server.routes["/*"] = route
        return project.crawl(stand_in=server.url, fresh=True)

    project.write(code)
    empty = crawl(portal([], 0))
    assert (empty.completeness, empty.records) == ("verified", 0)
    whole = crawl(portal(ROWS, 7))
    assert whole.completeness == "verified"
    assert [json.loads(row["data"]) for row in project.stored(whole)] == ROWS
    assert crawl(portal(ROWS[:6], 7)).status == "incomplete"
    assert crawl({"success": False, "error": {"message": "No"}}).status == "failed"
    assert crawl("<h1>Maintenance</h1>").status == "failed"
    assert crawl((shared / "sources/pro_pd/request_rejected_status200.html").read_text()).blocked


def test_an_estimate_neither_ends_nor_verifies_a_crawl(project, server):
    project.write(CKAN)
    server.routes["/*"] = portal(ROWS, 3, estimated=True)
    outcome = project.crawl(stand_in=server.url)
    assert (outcome.completeness, outcome.records) == ("assumed", 7)


def test_resources_are_chosen_from_a_real_package(shared):
    text = (shared / "sources/pro_qc/seao_package.json").read_text()
    found = ckan.resources(Data("package", text), "HEBDO_*")
    assert found and all(each["name"].startswith("hebdo_") for each in found)
    with pytest.raises(PortalError, match="the package has"):
        ckan.resources(Data("package", text), formats=["xlsx"], name="hebdo_*")
