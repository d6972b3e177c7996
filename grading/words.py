"""The words that tie a text to its question."""

import re
from functools import lru_cache

_WORD = re.compile(r"[^\W\d_][^\W_]*")
_STOP_LIST = """
    a about above after all also am an and any are as at be been before being below between both but by
    can could did do does each for from had has have he her here his how i if in into is it its may me
    might more most much many my no nor not of on only or other our out over please s same she should so
    some such t than that the their them then there these they this those to under up was we were what when
    where whether which while who whom why will with would you your"""
STOP_WORDS = frozenset(_STOP_LIST.split())


def content_words(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text.lower())) - STOP_WORDS


question_words = lru_cache(maxsize=1024)(content_words)


def overlap(question: str, text: str) -> float:
    """The share of the question's content words that occur in the text."""
    asked = question_words(question)
    return len(asked.intersection(_WORD.findall(text.lower()))) / len(asked) if asked else 0.0
