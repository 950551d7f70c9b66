import pytest

from ijf_crawl.errors import UsageError
from ijf_crawl.text.content import visible
from ijf_crawl.words import Query, matches, passages, without_formatting, words
from ijf_crawl.words.lexicon import Lexicon
from ijf_crawl.words.query import without_operators

#: Each finds the others, typed with quotes or without.
ALIKE = [
    ["TMK", "T.M.K.", "T. M. K.", "T M K", "T-M-K", "t.m.k"],
    ["OBrien", "O'Brien", "O’Brien", "O Brien", "O`BRIEN"],
    ["McDonalds", "McDonald's", "Mc Donald’s"],
    ["L'Oréal", "LOreal"],
    ["Walmart", "Wal-Mart", "Wal Mart", "WAL–MART"],
    ["Vanderberg", "Van der Berg", "van der Berg"],
    ["JPMorgan Chase", "J.P. Morgan Chase", "JP Morgan Chase"],
    ["St. John's", "St Johns", "St-John’s"],
    ["Birch and Sons", "Birch & Sons", "Birch&Sons", "Birch + Sons", "BIRCH ET SONS"],
    ["AT&T", "AT & T", "A.T.&T."],
    ["O'Brien-Smith and Sons T.M.K.", "OBrien Smith & Sons TMK"],
    ["5330000", "5 330 000 $", "5\u00a0330\u202f000", "$5,330,000", "5.330.000", "5'330'000"],
    ["$5,330,000.00", "5 330 000,00 $", "5330000.0", "5330000"],
    ["1200.50", "1,200.5", "1 200,50 $"],
    ["6135551234", "613-555-1234", "(613) 555-1234", "613.555.1234", "613 555 1234"],
    ["K1A0B1", "K1A 0B1", "K1A-0B1"],
    ["123456789RT0001", "123456789 RT 0001", "123 456 789 RT0001"],
    ["RFP20240017", "RFP-2024-0017", "RFP 2024/0017", "RFP_2024-0017"],
    ["sous-traitant", "soustraitant", "sous-\ntraitant", "sous- traitant"],
    ["construction", "CONSTRUC-\nTION", "construc\u2010\r\n  tion", "con-\nstruc-\ntion"],
]
#: The first does not find the second.
UNLIKE = [
    ("therapist", "The Rapist, the rapist"),
    ("notable", "NOT ABLE"),
    ('"not able"', "notable"),
    ("carpet", "a car pet"),
    ("davis", "Il est d'avis. D’avis"),
    ("shell", "She'll"),
    ("paula", "Paul A. Smith"),
    ("bellcanada", "Bell, Canada. Bell. Canada"),
    ("BC", "R.B.C. and C B C"),
    ("U.S.", "Call us"),
    ("I.T.", "It is"),
    ("TMK", "T.M.K.S."),
    ("330000", "5 330 000"),
    ("5330", "5 330 000"),
    ("1000000", "1 000 000 000"),
    ("1250", "12.50 or 12,50 or 12 50 or 1.250"),
    ("12.50", "1250"),
    ("1500000", "15000.00"),
    ("2024", "pages 20-24"),
    ("3.10", "section 3.1"),
    ('"birch and sons"', "birch, sons"),
    ('"the ET group"', "the group"),
    ("the ET Group", "the group"),
    ("tam*", "T A Moore"),
]
CASES = [
    *((query, text, True) for each in ALIKE for typed in each for query in (typed, f'"{typed}"') for text in each),
    *((query, text, False) for query, text in UNLIKE),
    ("construction", "construc\u00ad\ntion", True),
    ('"tamarack construction inc"', "Tama-\nrack CONSTRUC-\nTION Inc.", True),
    ("construct* obri* tmk*", "O'Brien CONSTRUC-\nTION, T.M.K.", True),
    ("delasalle", "It is one of the many schools that were named for de la Salle", True),
    ("tamarack", "T amarack", True),
    ("U.S.", "US Steel", True),
    ("ATT brien", "AT&T and O'Brien", True),
    ('"330 main"', "Suite 5 330 Main Street", True),
    ("5330000 120000", "2024 5 330 000 120 000", True),
    ("330000", "12 330\u00a0000", True),
    ("bell OR telus", "Telus", True),
    ("bell | telus", "Rogers", False),
    ("bell or telus", "Telus", False),
    ("bell OR telus lobbying", "Bell", False),
    ("(bell canada) OR (telus mobility)", "Canada Bell", True),
    ("(bell canada) OR (telus mobility)", "Bell Mobility", False),
    ('"canada life" OR 501(c)(3)', "a 501(c)(3)", True),
    ("bell NOT canada", "Bell Canada", False),
    ("bell AND NOT canada", "Bell Aliant", True),
    ("NOT TMK bell", "Bell T.M.K.", False),
    ("bell -canada", "Bell Aliant", True),
    ('bell -"canada life"', "Bell Canada", True),
    ('bell -"canada life"', "Bell, Canada Life", False),
    ("bell -(canada OR aliant)", "Bell Aliant", False),
    ("(bell NOT canada) OR life", "Bell Canada Life", True),
    ("(bell OR telus", "Telus", True),
    ("portland OR", "Portland", False),
    ('"NOT" for profit', "not-for-profit", True),
    ("loss -5 a - b", "a loss of -5 b", True),
    ("bell", "BELL Canada", True),
    ("bell", "Campbell Soup", False),
    ("bell", "Bellechasse", False),
    ("bell", "Bell™ and Bell¹", True),
    ("bell*", "Bellechasse", True),
    ("bell*", "Campbell", False),
    ("erabliere", "L’Érablière", True),
    ("l'érablière", "LʼE\u0301ra\u00adblie\u0300re", True),
    ("soeurs", "SŒURS", True),
    ("cœur", "Coeur", True),
    ("office", "Ofﬁce", True),
    ("life canada", "Canada Life", True),
    ("life canada", "Canada", False),
    ('"canada life"', "Canada\n Life", True),
    ("« canada life »", "Life in Canada", False),
    ('"can* life"', "Canada Life", True),
    ("“canada li”*", "Canada Life", True),
    ("AT&T", "at&t Inc.", True),
    ("AT&T", "T at home", False),
    ('12" pipe', "pipe, 12 inches", True),
    ("not near( OR", "not near or far", True),
    ("$2,400,000", "2400000.00", True),
    ("2400000", "It cost $2,400,000.", True),
    ("400", "2,400,000", False),
    ("2024", "5,2024", True),
    ("москва", "МОСКВА", True),
]


def test_matching():
    assert [case for case in CASES if matches(*case[:2]) is not case[2]] == []


def test_a_phrase_stays_within_one_text():
    assert matches("canada life", "Canada", "Life")
    assert not matches('"canada life"', "Canada", "Life")


def test_of_json_only_the_values_are_text():
    row, page = '{"indigenous":"","note":"one\\ntwo","n":[1,null]}', '{\n "who": "Bell"\n}'
    assert (passages(row), passages(page)) == (["one\ntwo", "1"], ["Bell"])
    assert passages(f'{row}\n[Draft]\n{{"cut}}') == ["one\ntwo", "1", "\n[Draft]\n", '{"cut}']


@pytest.mark.parametrize("typed", ["bell OR rogers", "NOT FOR PROFIT", "(bell | telus) -canada", 'bell -"a b" -(c OR)'])
def test_a_query_from_before_operators_needs_each_word(typed):
    query, held = Query.parse(without_operators(typed)), words(typed)
    assert query.matches(" ".join(held))
    assert not any(query.matches(" ".join(each for each in held if each != word)) for word in held)


def test_names_are_found_as_phrases_are():
    names = [each for each in ALIKE if each[0][0].isupper()]
    lexicon = Lexicon((name, name) for each in names for name in each)
    for each in names:
        for text in each:
            assert {*each} <= {*lexicon.found_in(f"Paid to: {text}, in full")}, text
    lexicon = Lexicon((name, name) for name in ("Pro Vision", "C.A.R.E.", "BC", "E*Trade", "Bell", "Bell Canada", "&"))
    assert [*lexicon.found_in("a provision for care at R.B.C.")] == []
    found = lexicon.found_in("ProVision, CARE, ETRADE, Bell Canada")
    assert [*found] == ["Pro Vision", "C.A.R.E.", "E*Trade", "Bell Canada", "Bell"]


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("<b>T</b>amarack Tama<wbr>rack <span>Tam</span><span lang=en>arack</span>", "Tamarack Tamarack Tamarack"),
        ("<FONT size=5>T</FONT>AMARACK <mark class=hit>Tam</mark>arack", "TAMARACK Tamarack"),
        ("Soci<i>&eacute;</i>t&eacute; <b>O</b>'Brien <b>5</b>,330,000", "Société O'Brien 5,330,000"),
        ("<b>Client</b>Acme <b>Total</b>500 <span>12</span><span>34</span>", "Client Acme Total 500 12 34"),
        ('Policy<span class="sr-only">this link opens a tab</span>', "Policy this link opens a tab"),
        ("<span class=label>Status</span><span class=value>open</span>", "Status open"),
    ],
)
def test_formatting_within_a_word_does_not_part_it(markup, shown):
    assert visible(f"<p>{markup}</p>").split() == without_formatting(markup).split() == shown.split()


def test_other_tags_part_words_and_code_stays_hidden():
    page = "<p>a<br>b<td>c</td>Bell<sup>1</sup> <a id=x>edit</a><a>undo</a> Tam<!-- -->arack<script>x<b>y</script>"
    assert visible(page).split() == ["a", "b", "c", "Bell", "1", "edit", "undo", "Tamarack"]


@pytest.mark.parametrize("typed", ["NOT bell", "-bell -telus", "bell OR NOT telus", "(" * 9 + "a OR b", "a OR b ( )"])
def test_operators_that_leave_nothing_to_look_for_are_refused(typed):
    with pytest.raises(UsageError, match=r"NOT|brackets"):
        Query.parse(typed)


def test_spans_are_of_the_text_as_written():
    text = "Straße Sœurs, Cafe\u0301 Campbell du Nord, du Sud, $1,500"
    spans = Query.parse('soeur* café bell "du nord" 1500').spans(text)
    assert [text[start:end] for start, end in spans] == ["Sœurs", "Cafe\u0301", "du", "Nord", "1,500"]


@pytest.mark.parametrize("typed", ["", " ", "*", '""', "');", "\udc80\0", "a " * 101])
def test_a_query_without_words_or_with_too_many_is_refused(typed):
    with pytest.raises(UsageError, match="word"):
        Query.parse(typed)
