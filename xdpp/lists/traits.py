"""Refuses a list whose entries are not all alike: some allowed and some denied, or of two sets."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from xdpp.lists.filters import written
from xdpp.lists.findings import Place, ambiguous, quoted
from xdpp.lists.request import Key, ListRequest

SENSES, SETS = "two senses", "several sets"
SENSE_WORDS = {
    "allow": "allow(?:ed|list(?:ed)?)?|whitelist(?:ed)?|permit(?:ted)?|accept|pass|ok|unban|deleted"
    "|trusted|ignore|bypass",
    "deny": "deny|denied|drop|reject|refuse|(?:block|ban|blacklist|blocklist|denylist)(?:n?ed)?",
}
_SENSE = re.compile("|".join(f"(?P<{s}>{w})(?:_?ips?)?" for s, w in SENSE_WORDS.items()), re.I)
# Such a name sets its addresses apart from the rest, whatever the rest is called.
APART = re.compile(
    r"(?i)(?<!dis)allow|permit|white.?list|(?<!un)trusted|except|exclu[ds]|exempt|deleted"
    r"|remove|unban|^(pass|accept|client.?ip)$"
)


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

    def check(self, traits: Iterable[Trait], place: Place, family: int = 0) -> None:
        for trait in traits:
            # One set for each family is how most tools keep a single list.
            scope = trait.topic, trait.key, trait.topic == SETS and family
            first = self.first.setdefault(scope, trait)
            if first.meaning == trait.meaning or (self._request.filters and trait.topic != SENSES):
                continue
            one, other = (quoted(t.word) if t.word else "nothing" for t in (first, trait))
            clauses = " or ".join(t.clause for t in (first, trait) if t.word and t.key != "")
            message = f"the list has {trait.topic}: some entries say {one}, and others {other}"
            hint = f"keep one kind, with {clauses}" if clauses else "export one kind alone"
            raise ambiguous(message, hint, place)


def sense_of(word: str, key: str = "") -> str:
    """`allow`, `deny` or nothing. A key such as `blocked` gives its sense to `true`."""
    if word in ("true", "false") and (sense := sense_of(key)):
        return sense if word == "true" else "allow" if sense == "deny" else "deny"
    return match.lastgroup or "" if (match := _SENSE.fullmatch(word)) else ""
