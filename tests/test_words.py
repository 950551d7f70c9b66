import pytest

from ijf_crawl.errors import UsageError
from ijf_crawl.words import Query, matches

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
    ("москва", "МОСКВА", True),
]


@pytest.mark.parametrize(("query", "text", "expected"), CASES)
def test_matching(query, text, expected):
    assert matches(query, text) is expected


def test_a_phrase_stays_within_one_text():
    assert matches("canada life", "Canada", "Life")
    assert not matches('"canada life"', "Canada", "Life")


def test_spans_are_of_the_text_as_written():
    text = "Straße Sœurs, Cafe\u0301 Campbell du Nord, du Sud"
    spans = Query.parse('soeur* café bell "du nord"').spans(text)
    assert [text[start:end] for start, end in spans] == ["Sœurs", "Cafe\u0301", "du", "Nord"]


@pytest.mark.parametrize("typed", ["", " ", "*", '""', "');", "\udc80\0", "a " * 101])
def test_a_query_without_words_or_with_too_many_is_refused(typed):
    with pytest.raises(UsageError, match="word"):
        Query.parse(typed)
