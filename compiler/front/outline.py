"""What a file's tokens say of it. That needs no list, and holds for a file with errors too."""

from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from xdpp.common.diagnostics import PolicyError, Reporter
from xdpp.common.text import decode
from xdpp.compiler.front.parser import parse_policy, tokens_and_comments
from xdpp.compiler.front.source import Source
from xdpp.compiler.front.tree import TreeReader
from xdpp.compiler.front.values import path_of

_ACTING = {"rule", "default", "notrack", "assert", "test"}


class Outline(NamedTuple):
    """The paths are as written."""

    includes: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()
    acts: bool = False  # or else it surely only declares names
    words: tuple[str, ...] = ()  # without the comments


def outline_of(data: bytes) -> Outline:
    source = Source("", "".join(decode(data, errors="replace")))
    tokens, reader = tokens_and_comments(source)[0], TreeReader(source)
    paths: dict[str, list[str]] = {"include": [], "file": []}
    for keyword, string in pairwise(tokens):
        if keyword.text.lower() in paths and string.text.startswith('"'):
            with suppress(PolicyError):
                paths[keyword.text.lower()].append(path_of(reader.word(string)))
    words = tuple(token.text for token in tokens)
    acts = not _ACTING.isdisjoint(map(str.lower, words)) or _has_errors(source)
    return Outline(tuple(paths["include"]), tuple(paths["file"]), acts, words)


def _has_errors(source: Source) -> bool:
    reporter = Reporter()
    with reporter.recovering():
        parse_policy(source, reporter)
    return reporter.failed
