"""A record has the same versions in SQL, in the room and in its evidence file."""

import pytest
from support.agreement import versions_everywhere
from support.documents import pdf
from support.ledger import Ledger
from support.server import Reply

AS_PUBLISHED = {"status": "open", "amount": 100}


@pytest.fixture
def ledger(server, project):
    ledger = Ledger(server, project)
    ledger.install(max_gone_share=1.0)
    return ledger


def crawl_without_page(project, ledger, rid="R1"):
    page = ledger.pages.pop(rid)
    project.crawl()
    ledger.pages[rid] = page


@pytest.mark.parametrize("lacking", [0, 1, 2], ids=["at first", "for a while", "at last"])
def test_a_page_that_is_gone_in_one_crawl_makes_no_version(project, ledger, lacking):
    for number in range(3):
        crawl_without_page(project, ledger) if number == lacking else project.crawl()
    assert versions_everywhere(project, ["R1"]) == {"R1": [AS_PUBLISHED]}


def test_a_page_that_comes_back_edited_makes_one(project, ledger):
    project.crawl()
    crawl_without_page(project, ledger)
    ledger.pages["R1"] = {"amount": 200}
    project.crawl()
    assert versions_everywhere(project, ["R1"]) == {"R1": [AS_PUBLISHED, AS_PUBLISHED | {"amount": 200}]}


def test_an_edit_that_is_undone_makes_two_and_a_return_to_the_listing_none(project, ledger):
    for amount in (100, 200, 200, 100):
        ledger.pages["R1"] = {"amount": amount}
        taken = {"R2": ledger.rows.pop("R2")} if amount == 200 else {}
        project.crawl()
        ledger.rows |= taken
    assert versions_everywhere(project, ["R1", "R2"]) == {
        "R1": [AS_PUBLISHED, AS_PUBLISHED | {"amount": 200}, AS_PUBLISHED],
        "R2": [AS_PUBLISHED],
    }


def test_a_rewritten_pdf_makes_a_version_and_one_that_is_only_saved_again_does_not(project, server, ledger):
    ledger.rows["R1"]["links"].append(["contract", "/contract.pdf"])
    for made, amount in enumerate(["$250,000", "$250,000", "$950,000"]):
        body = pdf(f"The price is {amount}.", made=str(made))
        server.routes["/contract.pdf"] = Reply(body, headers={"Content-Type": "application/pdf"})
        project.crawl(no_text=False)
    assert versions_everywhere(project, ["R1"]) == {"R1": [AS_PUBLISHED] * 2}
    texts = project.sql("SELECT text FROM versions WHERE rid = 'R1' ORDER BY version")
    assert ["$950,000" in text for (text,) in texts] == [False, True]
