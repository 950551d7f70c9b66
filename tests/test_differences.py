"""Differences between texts, and days in words."""

import random
from datetime import date, timedelta

from ijf_crawl.day_ranges import days_in_words
from ijf_crawl.differences import before_and_after, for_reading, marked


def changes(pieces):
    return [piece for piece in pieces if not piece.is_same]


def test_the_pieces_give_back_both_texts():
    chance = random.Random(1)
    for _ in range(300):
        old = chance.choices(["a", "b", "é", "1,5", " ", " ", "\n", "."], k=chance.randrange(120))
        new = list(old)
        for _ in range(chance.randrange(6)):
            at = chance.randrange(len(new) + 1)
            new[at : at + chance.randrange(9)] = chance.choices("ab x", k=chance.randrange(9))
        pieces = marked("".join(old), "".join(new))
        assert ["".join(piece[side] for piece in pieces) for side in (0, 1)] == ["".join(old), "".join(new)]
        assert bool(changes(pieces)) == ("".join(old) != "".join(new))


def test_every_edit_of_a_long_value_is_found_alone():
    old = [f"w{number}" for number in range(30_000)]
    new = [word.upper() if number % 10 == 0 else word for number, word in enumerate(old)]
    assert changes(marked(" ".join(old), " ".join(new))) == [(word, word.upper()) for word in old[::10]]
    same = "x " * 30_000
    assert changes(marked(f"a {same}b", f"c {same}d")) == [("a", "c"), ("b", "d")]
    [(cut, _)] = changes(for_reading("-".join(old), "other"))
    assert cut.endswith("more characters removed)")


def test_numbers_stay_whole_and_spacing_shows():
    assert changes(marked("Paid $1,250.00 to A", "Paid $1,250.50 to A")) == [("1,250.00", "1,250.50")]
    assert before_and_after("a b", "a\nb") == [("a␣b", "a↵b")]
    assert before_and_after(None, "new") == [("", "new")]


def test_days_in_words():
    def days(first, count):
        return [date.fromisoformat(first) + timedelta(step) for step in range(count)]

    some = days("2024-03-09", 1) + days("2023-12-31", 2) + days("2024-02-28", 3) + days("2024-03-04", 3) * 2
    latest = "4 to 6 March 2024 and 9 March 2024"
    assert days_in_words(some) == f"31 December 2023 to 1 January 2024, 28 February to 1 March 2024, {latest}"
    assert days_in_words(some, most_ranges=2) == f"5 earlier days, {latest}"
    assert days_in_words([]) == "no days"
