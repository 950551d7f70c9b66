"""Every edit that a reader would see is an event, and no other difference is."""

import itertools
import shutil

import pytest
from support.agreement import check_equals_a_rebuild
from support.documents import pdf
from support.ledger import Ledger, story
from support.registry import FIELDS, Registry
from support.room import serving
from support.server import Reply
from support.table import Table
from test_succession import GIFTS

from ijf_crawl.changes.values import is_same
from ijf_crawl.text import content

AS_NUMBERS = FIELDS.replace('page.findtext(".//b")', 'float(page.findtext(".//b") or 0) or None')


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *[("80.00", 80), ("1,200.50", "$1200.5"), ("0042", "42"), ("5 330 000,00 $", 5330000), ("-0.0", "0")],
        *[("O’Brien", "O'Brien"), ("â€œLoonâ€\x9d", "“Loon”"), ("SociÃ©tÃ©", "Société"), ("DistrictÂ", "District")],
        *[("a  b\n", "a\xa0b"), ("non\x02exclusive", "nonexclusive"), (None, ""), ([], None), (["a", 1], ["1.0", "a"])],
        *[("2024-03-05", "2024-03-05T00:00:00"), ("2024-03-05T12:00:00Z", "2024-03-05 07:00-05:00")],
        *[("15%", 0.15), ("-12,5 %", "-0.125")],
        ({"a": None, "b": "1.0"}, {"b": 1}),
    ],
)
def test_two_spellings_of_one_value(one, other):
    assert is_same(one, other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *[
            ("80", "800"),
            ("1,200", "1.200"),
            ("-5", "5"),
            ("0", None),
            (False, None),
            ("Loon", "LOON"),
            ("Côté", "Cote"),
        ],
        *[("9" * 40, "9" * 39 + "8"), (["a", "a"], ["a"]), ({"a": 1, "b": 2}, {"a": 2, "b": 1}), (".", "0")],
        ("2024-03-05T12:00:00Z", "2024-03-05T12:00:00-05:00"),
    ],
)
def test_two_values(one, other):
    assert not is_same(one, other)


@pytest.fixture
def gifts(project):
    table = Table(project, [gift | {"id": f"G{number}"} for number, gift in enumerate(GIFTS)])
    table.publish()
    return table


def test_a_file_that_is_saved_again_has_only_its_true_edit(project, gifts):
    for row, amount in zip(gifts.rows, ["250", "80", "1200.5", "6", "410"], strict=True):
        row |= {"amount": amount, "donor": row["donor"].replace("'", "’").replace(" ", "  ")}
    gifts.publish()
    assert gifts.story() == ["Dara  Singh amount: 5.00 -> 6"]
    assert project.sql("SELECT (SELECT count(*) FROM page_changes), (SELECT count(*) FROM versions)") == [(0, 6)]


def test_a_column_that_every_row_gains_loses_or_renames_hides_no_edit(project, gifts):
    for number, row in enumerate(gifts.rows):
        del row["city"]
        row |= {"sum": row.pop("amount"), "ward": "" if number % 2 else f"Ward {number}"}
    gifts.rows[1]["sum"] = "99"
    gifts.publish()
    assert gifts.story() == ["Ben O'Brien amount: 80.00 -> None, sum: None -> 99"]
    assert project.sql("FROM page_changes") == []


def test_a_value_that_every_row_gains_or_changes_is_an_edit_of_each(gifts):
    gifts.rows = [row | {"ends": "2022-01-31", "city": "Hull"} for row in gifts.rows]
    gifts.publish()
    assert len(gifts.story()) == 5 and all("ends: None" in each and "-> Hull" in each for each in gifts.story())


@pytest.fixture
def clocked(project, server):
    """A registry whose pages have a clock, in no element that is known for a footer."""
    registry, ticks = Registry(server, count=4), itertools.count(10)
    registry.notes = dict.fromkeys(registry.ids, "The work is to be done by spring.")
    server.routes["/record/*"] = lambda hit: registry.detail(hit).replace(
        "</body>", f"<p>{registry.notes[hit.path[8:]]}</p><div>Generated at 9:{next(ticks)}</div></body>"
    )
    project.write(registry.module(FIELDS))
    return registry


@pytest.mark.parametrize("no_text", [True, False])
def test_a_page_that_is_reworded_is_changed_and_a_clock_is_not(project, clocked, no_text):
    project.crawl(no_text=no_text), project.crawl(no_text=no_text)
    assert story(project) == []
    clocked.notes["R2"] = "The work is to be done when convenient."
    project.crawl(no_text=no_text)
    (edit,) = story(project)
    assert edit.startswith("R2 detail text: ") and "by spring" in edit and "when convenient" in edit
    assert project.sql("SELECT (SELECT count(*) FROM page_changes), (SELECT count(*) FROM versions)") == [(0, 5)]
    check_equals_a_rebuild(project)


def test_a_word_that_is_no_longer_parted_at_its_tags_is_no_edit(project, clocked, monkeypatch):
    clocked.notes["R2"] = "For <b>T</b>amarack, <i>T</i>.<i>M</i>.K. and <b>O</b>'Brien: $<b>5</b>,330,000."
    with monkeypatch.context() as released:
        released.setattr(content, "_cut_within_words", lambda markup: [markup])
        project.crawl(no_text=False)
    texts = "SELECT bool_or(contains(visible_text, 'Tamarack')) FROM pages"
    assert project.sql(texts) == [(False,)]
    project.crawl(no_text=False)
    assert project.sql(texts) == [(True,)]
    assert story(project) == []
    assert project.sql("SELECT (SELECT count(*) FROM page_changes), (SELECT count(*) FROM versions)") == [(0, 4)]


def test_a_clock_is_known_in_a_later_crawl_of_one_page(project, clocked):
    clocked.records[0].day = "2024-03-04"
    project.crawl("2024-03-04", "2024-03-05"), project.crawl("2024-03-04", "2024-03-05"), project.crawl("2024-03-04")
    assert story(project) == []


def test_a_few_pages_that_are_all_reworded_and_amounts_that_all_change_are_no_template(project, clocked):
    for notes in (["Pay $100 now."] * 4, ["Pay $200 now."] * 4, ["Ask Al.", "Ask Bo.", "Ask Cy.", "Ask Di."]):
        clocked.notes = dict(zip(clocked.ids, notes, strict=True))
        project.crawl()
    assert len(story(project)) == 8


def test_a_footer_of_a_lone_page_is_only_a_page_change(project, server):
    registry = Registry(server, count=1)
    project.write(registry.module(FIELDS))
    for news in ("Closed on Monday", "Open again"):
        server.routes["/record/*"] = f"<html><body><h1>Loon</h1><footer><nav>Home</nav>{news}</footer></body></html>"
        project.crawl()
    assert (story(project), project.sql("SELECT change FROM page_changes")) == ([], [("edited",)])


def test_a_document_that_is_rewritten_added_or_removed_and_a_date_that_moves(project, server, pipe, chat):
    ledger = Ledger(server, project)

    def attach(rid, name, words):
        server.routes[name] = Reply(pdf(words), headers={"Content-Type": "application/pdf"})
        ledger.rows[rid]["links"][1:] = [["contract", name]]

    attach("R1", "/1.pdf", "The price is $250,000."), attach("R3", "/3.pdf", "Withdrawn later.")
    project.crawl("2024-03-01", "2024-03-09", no_text=False)
    pipe("watch", "add", "price", "--words", "price", "--to", chat.url())
    attach("R1", "/1.pdf", "The price is $950,000."), attach("R2", "/2.pdf", "An annex.")
    del ledger.rows["R3"]["links"][1]
    ledger.rows["R4"]["day"] = "2024-03-07"
    project.crawl("2024-03-01", "2024-03-09", no_text=False)
    assert sorted(story(project)) == [
        "R1 contract text: The price is $250,000. -> The price is $950,000.",
        f"R2 contract page: None -> {server.url}/2.pdf",
        f"R3 contract page: {server.url}/3.pdf -> None",
        "R4 rdate: 2024-03-05 -> 2024-03-07",
    ]
    assert "$950,000" in chat.news()


def test_a_page_that_is_gone_for_good_hides_no_edit_and_its_fields_are_named(project, server):
    ledger = Ledger(server, project)
    ledger.install(max_gone_share=1)
    project.crawl()
    page = ledger.pages.pop("R1")
    project.crawl()
    ledger.rows["R1"]["fields"]["status"] = "revoked"
    project.crawl()
    record = "SELECT fields ->> 'status', fields ->> 'amount', stale_fields FROM records WHERE rid = 'R1'"
    assert (story(project), project.sql(record)) == (["R1 status: open -> revoked"], [("revoked", "100", ["amount"])])
    assert project.sql("SELECT change, label FROM page_changes") == [("gone", "detail")]
    with serving() as room:
        assert "as it last showed them: Amount" in room.get("/records/own/reg/R1").text
    ledger.pages["R1"] = page
    project.crawl()
    assert (len(story(project)), project.sql(record)) == (1, [("revoked", "100", [])])


def test_a_crawler_that_is_fixed_makes_no_edit_and_hides_none(project, clocked):
    project.crawl()
    project.write(clocked.module(AS_NUMBERS.replace("return {", 'return {"initial": page.findtext(".//h1")[0], ')))
    clocked.records[0].amount, clocked.records[1].amount = "", "12.00"
    project.crawl()
    assert sorted(story(project)) == ["R1 amount: 10.5 -> None", "R2 amount: 10.5 -> 12.0"]
    assert project.sql("SELECT count(*) FROM crawls") == [(2,)], "nothing is stored for it"


def test_an_id_that_we_made_is_no_difference_when_other_code_reads_the_edit(project):
    gifts = Table(project, GIFTS)
    gifts.publish()
    gifts.install("def fields(data): return {name: data.data[name] for name in ('donor', 'amount')}")
    gifts.rows[1]["amount"] = "99"
    gifts.publish()
    assert gifts.story() == ["Ben O'Brien amount: 80.00 -> 99"]


def test_a_difference_that_cannot_be_read_again_is_unconfirmed_until_it_can(project, clocked):
    project.crawl()
    detail = clocked.server.routes["/record/*"]
    clocked.server.routes["/record/*"] = lambda hit: detail(hit).replace("<b>", '<b id="sum">')
    only_new_pages = FIELDS.replace('page.findtext(".//b")', 'page.get_element_by_id("sum").text')
    project.write(clocked.module(only_new_pages))
    clocked.records[0].amount = "99.00"
    project.crawl()
    assert (story(project), project.sql("SELECT rid FROM versions WHERE is_unconfirmed")) == ([], [("R1",)])
    with serving() as room:
        assert "that is unconfirmed" in room.get("/records/own/reg/R1").text
    project.write(clocked.module(AS_NUMBERS))
    assert (story(project), project.sql("FROM versions WHERE is_unconfirmed")) == (["R1 amount: 10.5 -> 99.0"], [])
    shutil.rmtree(project.data / "warehouse")
    assert story(project) == ["R1 amount: 10.5 -> 99.0"]


def test_a_file_is_read_again_by_code_that_gives_other_ids_and_values(project, gifts):
    gifts.install(
        "def parse(data, *_): return 'gift/' + data.data['rid'], data.data['day'], []",
        "def fields(data): return {'donor': data.data['donor'].upper(), 'cents': float(data.data['amount']) * 100}",
    )
    assert gifts.publish().proves_absence
    assert (gifts.story(), project.sql("SELECT count(*) FROM records WHERE rid LIKE 'gift/%'")) == ([], [(5,)])
