"""Reads what `ipset save` prints."""

from dataclasses import dataclass, field
from typing import NamedTuple

from xdpp.common.diagnostics import Span
from xdpp.rulesets.saved import bad_ruleset, foreign, line_spans
from xdpp.rulesets.words import split_words, unquoted

_FLAGS = ("nomatch", "counters", "skbinfo", "forceadd", "-exist", "-!")  # they take no value
_SAVE = "give what `ipset save` prints"


class Entry(NamedTuple):
    span: Span
    text: str
    options: dict[str, str]


@dataclass
class IpSet:
    span: Span
    kind: str  # such as "hash:net,port"
    options: dict[str, str]
    entries: list[Entry] = field(default_factory=list)

    @property
    def dimensions(self) -> list[str]:
        return self.kind.partition(":")[2].split(",")


def read_ipsets(path: str, lines: list[str]) -> dict[str, IpSet]:
    """Raises PolicyError."""
    sets: dict[str, IpSet] = {}
    for span, text in line_spans(path, lines):
        if text == "COMMIT" or text.startswith("#"):
            continue
        match split_words(text):
            case "create", name, kind, *words:
                words = [word for word in words if word != "comment"]  # here it takes no value
                sets.setdefault(name, IpSet(span, kind, _options(words)))
            case "add", name, item, *words if name in sets:
                sets[name].entries.append(Entry(span, item, _options(words)))
            case "add", name, _, *_:
                raise bad_ruleset(span, f"the set `{name}` has no `create` line above", _SAVE)
            case "flush", name if name in sets:
                sets[name].entries.clear()
            case _, *_:
                raise foreign(span, text, "no `create` or `add` line", _SAVE)
    return sets


def _options(words: list[str]) -> dict[str, str]:
    rest = iter(words)
    return {word: "" if word in _FLAGS else unquoted(next(rest, "")) for word in rest}
