import pytest

from ijf_crawl.errors import UsageError
from ijf_crawl.words import Query, caution, matches, passages

CASES = [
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
    ("NOT near( OR", "not near or far", True),
    ("$2,400,000", "2400000.00", True),
    ("2400000", "It cost $2,400,000.", True),
    ("400", "2,400,000", False),
    ("2024", "5,2024", True),
    ("москва", "МОСКВА", True),
]


@pytest.mark.parametrize(("query", "text", "expected"), CASES)
def test_matching(query, text, expected):
    assert matches(query, text) is expected


def test_a_phrase_stays_within_one_text():
    assert matches("canada life", "Canada", "Life")
    assert not matches('"canada life"', "Canada", "Life")


def test_of_json_only_the_values_are_text():
    row, page = '{"indigenous":"","note":"one\\ntwo","n":[1,null]}', '{\n "who": "Bell"\n}'
    assert (passages(row), passages(page)) == (["one\ntwo", "1"], ["Bell"])
    assert passages(f'{row}\n[Draft]\n{{"cut}}') == ["one\ntwo", "1", "\n[Draft]\n", '{"cut}']


def test_operators_of_other_search_engines_get_a_caution():
    assert all(map(caution, ["bell OR rogers", "bell -canada", "a AND b"]))
    assert not any(map(caution, ['"RESEARCH AND DEVELOPMENT"', "val d'or", "OR", "loss -5", "a - b"]))


def test_spans_are_of_the_text_as_written():
    text = "Straße Sœurs, Cafe\u0301 Campbell du Nord, du Sud, $1,500"
    spans = Query.parse('soeur* café bell "du nord" 1500').spans(text)
    assert [text[start:end] for start, end in spans] == ["Sœurs", "Cafe\u0301", "du", "Nord", "1,500"]


@pytest.mark.parametrize("typed", ["", " ", "*", '""', "');", "\udc80\0", "a " * 101])
def test_a_query_without_words_or_with_too_many_is_refused(typed):
    with pytest.raises(UsageError, match="word"):
        Query.parse(typed)
