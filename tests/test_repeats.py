"""An amount that two sources state is counted once, and alike in SQL and on every timeline."""

import json
from collections import Counter
from decimal import Decimal

from test_organizations import CRAWLER, bring, timeline  # noqa: F401

CITY, PROVINCE = "City of Loon", "Province of Heron"
IN_A, IN_B, IN_PD = "probably also in pro/a", "probably also in pro/b", "probably also in pro/pd"
#: For each supplier: the source, buyer and amount of each award, and why it is not summed. All are of one day.
AWARDS = {
    "Twice": [("a", CITY, 100, None), ("b", CITY.upper(), 100, IN_A)],
    "Thrice": [("a", CITY, 100, None), ("b", CITY, 100, IN_A), ("fd", PROVINCE, 100, None)],
    "Everywhere": [("a", CITY, 100, IN_PD), ("b", CITY, 100, IN_PD), ("pd", CITY, 100, None)],
    "Buyers": [("a", CITY, 25_000, None), ("b", PROVINCE, 25_000, None)],
    "Amounts": [("a", CITY, 100, None), ("b", CITY, 101, None)],
    "Unsaid": [("a", None, 100, IN_B), ("b", CITY, 100, None)],
    "Placeholder": [("a", CITY, 100, None), ("b", "N/A", 100, IN_A)],
    "Nobody": [("a", None, 100, None), ("b", None, 100, IN_A)],
    "Bridge": [("a", CITY, 100, None), ("b", PROVINCE, 100, None), ("b", None, 100, IN_A)],
    "Alone": [("a", CITY, 100, None), ("a", CITY, 100, None)],
    "Fewer": [("a", CITY, 100, None), ("a", CITY, 100, None), ("b", CITY, 100, IN_A)],
    "More": [("a", CITY, 100, None), ("b", CITY, 100, IN_A), ("b", CITY, 100, None)],
    "Amended": [("pd", "Defence", 150, None), ("fd", "Procurement", 100, "also in pro/pd")],
    "Chain": [
        ("pd", CITY, 150, None),
        ("fd", CITY, 100, "also in pro/pd"),
        ("a", CITY, 100, "probably also in pro/fd"),
    ],
    "Notices": [("pd", "Defence", 100, None), ("fd", CITY, 900, None), ("fd", CITY, 100, "also in pro/pd")],
    "Largest": [("pd", CITY, 150, None), ("fd", CITY, 5, None), ("fd", CITY, 100, "also in pro/pd")],
}


def award(rid, supplier, buyer=CITY, amount=100):
    return {"id": rid, "kind": "award", "supplier": supplier, "buyer": buyer, "amount": amount}


def test_awards_in_several_sources(project, bring):  # noqa: F811
    awards = [
        (s, award(f"{name} {number}", f"{name} Ltd.", buyer, amount), reason)
        for name, stated in AWARDS.items()
        for number, (s, buyer, amount, reason) in enumerate(stated)
    ]
    awards += [
        ("a", award("typed 0", "Tamarack Construction Ltd."), None),
        ("b", award("typed 1", "TAMARACK CONSTUCTION"), IN_A),
        ("b", award("other day", "Twice Ltd.") | {"day": "2024-03-05"}, None),
        ("a", award("cancelled 0", "Cancelled Ltd.") | {"status": "cancelled"}, "cancelled"),
        ("b", award("cancelled 1", "Cancelled Ltd."), None),
        ("b", award("removed 1", "Removed Ltd."), None),
    ]
    for source in ("a", "b", "fd"):
        bring(f"pro/{source}", *(row for s, row, _ in awards if s == source))
    project.write(CRAWLER.replace("daily=False", "snapshot=True"), "pro/pd")
    disclosed = [row for s, row, _ in awards if s == "pd"]
    for rows in ([*disclosed, award("removed 0", "Removed Ltd.")], disclosed, disclosed):
        (project.folder / "pd").write_text(json.dumps(rows))
        assert project.crawl(source="pro/pd", file=project.folder / "pd").is_complete

    found = project.sql("SELECT rid, not_summed, amount_to_sum, shared_by, buyer FROM contracts")
    assert {rid: tuple(rest) for rid, *rest, _ in found} == {"removed 0": ("removed", None, None)} | {
        row["id"]: (reason, None, None) if reason else (None, row["amount"], 1) for _, row, reason in awards
    }
    assert project.sql("SELECT sum(amount_to_sum) FROM contracts WHERE s = 'b' AND supplier = 'More Ltd.'") == [(100,)]
    for name, is_on_it in (
        ("Buyers", lambda rid, _: rid.startswith("Buyers")),
        ("Twice", lambda rid, _: rid.startswith(("Twice", "other day"))),
        (CITY, lambda _, buyer: buyer in (CITY, CITY.upper())),
    ):
        assert Counter((each.rid, each.not_summed, each.amount_to_sum) for each in timeline(name)[0]) == Counter(
            (rid, reason, amount) for rid, reason, amount, _, buyer in found if is_on_it(rid, buyer)
        )


def test_a_decision_on_the_buyers_renews_the_suppliers_total(project, bring, pipe):  # noqa: F811
    def totals():
        shown = json.loads(pipe("org", "show", "Heron Civil", "--format", "json").out)
        ((summed,),) = project.sql("SELECT sum(amount_to_sum) FROM contracts")
        return summed, sum(Decimal(row["amount_to_sum"] or 0) for row in shown)

    bring("pro/a", award("1", "Heron Civil", "Parks Office"))
    bring("pro/b", award("1", "Heron Civil", "Bureau des parcs"))
    assert totals() == (200, 200)
    pipe("org", "same", "Parks Office", "Bureau des parcs")
    assert totals() == (100, 100)


def test_other_kinds_follow_the_same_rule(project, bring):  # noqa: F811
    def in_both(db, *pairs):
        for s, rows in zip("ab", zip(*pairs, strict=True), strict=True):
            bring(f"{db}/{s}", *({"id": str(number), "amount": 5} | row for number, row in enumerate(rows)))

    grant, payment = {"recipient": "Heron Civil Ltd.", "funder": CITY}, {"kind": "payment", "buyer": CITY}
    in_both("gra", (grant, grant), (grant, grant | {"funder": PROVINCE}))
    paid = payment | {"supplier": "Heron Civil Ltd."}
    in_both("pro", (paid, paid), (paid, paid | {"kind": "award"}))
    trip = {"organization": CITY, "person": "Ann Lee"}
    in_both("exp", (trip, trip), (trip, trip | {"person": "Xiu Chen"}))
    gift = {"donor": "Ann Lee", "recipient": "Loon Party"}
    in_both("don", (gift, gift), (gift, gift | {"donor": "Xiu Chen"}), (gift, gift | {"donor": None}))
    for relation, db in (("grants", "gra"), ("payments", "pro"), ("expenses", "exp"), ("donations", "don")):
        left_out = project.sql(f"SELECT s, rid, not_summed FROM {relation} WHERE amount_to_sum IS NULL")
        assert left_out == [("b", "0", f"probably also in {db}/a")]
    assert [(each.source, each.total) for each in timeline("Loon Party")[1]] == [("don/a", 15), ("don/b", 10)]
