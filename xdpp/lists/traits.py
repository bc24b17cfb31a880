"""Refuses a list whose entries are not all alike: some allowed and some denied, or of two sets."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from xdpp.lists.filters import written
from xdpp.lists.findings import Entry, ambiguous, quoted
from xdpp.lists.names import WORDS
from xdpp.lists.request import Key, ListRequest

SENSES, SETS = "two senses", "several sets"
SENSE_WORDS = {
    "allow": "allow(?:ed)?|permit(?:ted)?|accept|pass|ok|unban|deleted|(?:white|allow)list(?:ed)?",
    "deny": "deny|denied|drop|reject|block(?:ed)?|ban(?:ned)?|(?:black|block|deny)list(?:ed)?",
}
_SENSE = re.compile("(?i)" + "|".join(f"(?P<{s}>{words})" for s, words in SENSE_WORDS.items()))


class Trait(NamedTuple):
    topic: str  # what the list has if two entries differ in it
    meaning: str
    word: str  # as the list has it
    key: Key | None  # for `where`; None if the word is itself a key, for `field`

    @property
    def clause(self) -> str:
        word = written(self.word[:60])
        return f"`field {word}`" if self.key is None else f"`where {written(self.key)} == {word}`"


class Agreement:
    def __init__(self, request: ListRequest) -> None:
        self._request = request
        self.first: dict[object, Trait] = {}

    def check(self, traits: Iterable[Trait], entry: Entry) -> Entry:
        for trait in traits:
            # One set for each family is how most tools keep a single list.
            scope = trait.topic, trait.key, trait.topic == SETS and entry.range.family
            first = self.first.setdefault(scope, trait)
            if first.meaning == trait.meaning or (self._request.filters and trait.topic != SENSES):
                continue
            one, other = (quoted(t.word) if t.word else "nothing" for t in (first, trait))
            clauses = " or ".join(t.clause for t in (first, trait) if t.word and t.key != "")
            message = f"the list has {trait.topic}: some entries say {one}, and others {other}"
            hint = f"keep one kind, with {clauses}" if clauses else "export one kind alone"
            raise ambiguous(message, hint, entry.place)
        return entry


def sense_of(word: str) -> str:
    """`allow`, `deny` or nothing."""
    return match.lastgroup or "" if (match := _SENSE.fullmatch(word)) else ""


@lru_cache(maxsize=1024)
def sense_of_key(key: str) -> str:
    """After another word, as in `cidr_block`, a block is a network."""
    words = re.sub(" [Bb]lock$", "", " ".join(WORDS.findall(key[:100]))).split()
    return next(filter(None, map(sense_of, ["".join(words), *words])), "")
