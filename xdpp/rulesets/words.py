"""Splits a line of `iptables-save` or `ipset save` as their restoring commands do."""

import re
from typing import NamedTuple

_WORD = re.compile(r'(?:"(?:\\.|[^"\\])*"|\S)+')
_QUOTED = re.compile(r'"((?:\\.|[^"\\])*)"')
# Their value is any text, and is saved without quotes if it is one word.
_FREE_TEXT = ("--comment", "--log-prefix", "--nflog-prefix", "--string", "--name")
# Their value is a name, which may start with `#` or `-`.
_NAMING = (
    *("-A", "-N", "-i", "-o", "-j", "-g"),
    *("--match-set", "--add-set", "--del-set", "--hashlimit-name"),
)
_STRING = r'"(?:\\.|[^"\\\n])*'  # up to its closing quote
OPEN_COMMENT = rf'^[^"\n]*(?:{_STRING}"[^"\n]*)*(?<=\s--comment\s){_STRING}'
_COMMENT_OF_LINES = re.compile(OPEN_COMMENT + r'\n(?:\\.|[^"\\]){0,256}"(?!\S).*', re.MULTILINE)


class Option(NamedTuple):
    name: str
    values: tuple[str, ...] = ()
    is_negated: bool = False

    @property
    def value(self) -> str:
        return " ".join(self.values)

    def __str__(self) -> str:
        return " ".join(("!",) * self.is_negated + (self.name, *self.values))


def with_whole_comments(text: str) -> str:
    """A comment is saved with its line breaks. They move below its rule, to keep line numbers."""
    return _COMMENT_OF_LINES.sub(lambda e: e[0].replace("\n", " ") + "\n" * e[0].count("\n"), text)


def split_words(line: str) -> list[str]:
    """Quotes stay on."""
    return _WORD.findall(line) if '"' in line else line.split()


def unquoted(word: str) -> str:
    return _QUOTED.sub(lambda found: re.sub(r"\\(.)", r"\1", found[1]), word)


def split_options(line: str) -> tuple[list[Option], str]:
    """The options, and the comment after them. What comes before the first is left out."""
    found: list[Option] = []
    words, is_negated = split_words(line), False
    for number, word in enumerate(words):
        waiting = found[-1].name if found and not found[-1].values else ""
        is_text = waiting in _FREE_TEXT or (waiting in _NAMING and word not in ("!", "#"))
        if word.startswith("#") and not is_text:
            return found, " ".join(words[number:]).lstrip("# ")
        if word == "!" and not is_text:
            is_negated = True
            continue
        if word.startswith("-") and not is_text:
            name, *values = word.split("=", 1)
            found.append(Option(name, tuple(map(unquoted, values)), is_negated))
        elif found:  # before iptables 1.4.3, `!` came between an option and its value
            name, earlier, was_negated = found[-1]
            found[-1] = Option(name, (*earlier, unquoted(word)), was_negated or is_negated)
        is_negated = False
    return found, ""
