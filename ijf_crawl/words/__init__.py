"""What a word is, and what a typed query asks for. The search index and anything that matches without it share this."""

from ijf_crawl.words.folding import Span, fold, words
from ijf_crawl.words.markup import without_formatting
from ijf_crawl.words.query import MOST_WORDS, Query, can_be_query, matches
from ijf_crawl.words.values import passages, values_in

__all__ = [
    "MOST_WORDS",
    "Query",
    "Span",
    "can_be_query",
    "fold",
    "matches",
    "passages",
    "values_in",
    "without_formatting",
    "words",
]
