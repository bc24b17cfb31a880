"""Splits another tool's script or configuration into statements, whatever its language."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from xdpp.lists.findings import Place, Unreadable
from xdpp.lists.items import join_masks, resembles_item, spaced_item
from xdpp.lists.lines import Line, is_comment_or_blank
from xdpp.lists.text import check_depth

# How the statements that hold entries begin.
COMMAND = re.compile(
    r"(?i)(\d+ )?(allow|permit|accept|pass|deny|drop|reject|block|require|order|acl|access-list"
    r"|satisfy|object-group|network-object|for \w+ in|do|then|\w+-NetFirewallRule"
    r"|add|set|create|flush|destroy|swap|del|no|route|ip(v6)? (-[46] )?(route|rule|\w+-list)|sudo"
    r"|ip6?tables\S*|ipset|nft|ufw|pfctl|firewall-cmd|netsh|(all|sshd) ?:|-[AI]?|[/$][a-z]\S*)( |$)"
)
_STRING = r""" (?<!\\)"(?:[^"\\]|\\.)*" | (?<!\w)'[^']*' """
_NOTE = rf"""\#.* | //.* | /\*.*?\*/ | (?:(?<=remark)|(?<=description))\s.* | (?<=\d)\{{\d+,\d+\}}
    | -*(?:comment|label|\w*name)[=\s]+(?:{_STRING}) | (?<=\s)\([a-z]+(?![\w:])[^()]*\)
    | (?:(?<=Header:)|(?<=bitmap:ip))\s+range\s\S+"""
_WORD = r"""(?>(?:\[(?:\.|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*)\] | (?<=:)// | /(?!/)
    | [^][(){},;=!+&|\s"'\\\#/])+)"""
_LABEL = r"[a-fA-F]*[g-zG-Z][\w.-]*+:(?!/)|[0-9./]{7,}+(?=:(?![0-9]))"  # `ALL:192.0.2.7:deny`
_MARK = r"[][(){},;!]|&&|\|\|"
_TOKENS = [  # by whether the line has `from`, after which `to` joins no range
    re.compile(
        rf"(?x) (?i:{_NOTE}) | ({_STRING}) | (/\*.* | {_LABEL} | {item} | -! | {_WORD} | {_MARK})"
    )
    for item in (spaced_item(_WORD), spaced_item(_WORD, "mask|netmask"))
]
_IS_CODE = re.compile(r"[{=,]|^.[0-9a-fA-F]*[.:]")  # of a string, as a shell quotes a whole rule
_HEADING = re.compile(r"(?!Members)[\w-]+:|Name: \S+")
BLOCK = "{}"  # the word that stands for a block in its statement


class Statement(NamedTuple):
    lead: tuple[str, ...]  # the words ahead of its block, or its heading
    words: list[str]
    lines: list[Line]  # of each word
    parent: "Statement | None" = None

    def place(self, index: int) -> Place:
        return Place(*self.lines[index], self.words[index])


def parse(lines: Iterable[Line]) -> Iterator[Statement]:
    """A block's statements wait for the words after it, which a set's `elements` never have."""
    current, depth, is_commented = Statement((), [], []), 0, False
    held: list[Statement] = []
    for line in lines:
        text = f"/* {line[1]}" if is_commented else line[1]
        if is_comment_or_blank(text) and not (depth and resembles_item(text)):  # `! ADDRESS;`
            continue
        tokens = join_masks(list(_tokens(text)))
        if is_commented := bool(tokens) and tokens[-1].startswith("/*"):
            tokens.pop()
        if not depth and _HEADING.fullmatch(text.strip()):
            current, tokens = Statement(tuple(tokens), [], []), []
        for index, token in enumerate(tokens if text.rstrip().endswith("\\") else [*tokens, ";"]):
            if token in ("{", "[", "("):
                lead, depth = (*current.lead, *current.words[-32:])[-32:], depth + 1
                current.words.append(BLOCK)
                current.lines.append(line)
                current = Statement(lead, [], [], current)
                check_depth(depth, Place(*line))
            elif token in ("}", "]", ")") and current.parent:
                held.append(current)
                current, depth = current.parent, depth - 1
            elif token in (";", "&&", "||") or (token == "," and depth):
                held.append(current)
                if not depth or "elements" in current.lead:
                    yield from held
                    held.clear()
                # In a list, what follows `;` is a comment, unless it is one more statement.
                rest = tokens[index + 1 : index + 4]
                goes_on = depth or tokens[-1:] == [";"] or rest[:1] == current.words[:1]
                current = Statement(current.lead, [], [], current.parent)
                if not (goes_on or COMMAND.match(" ".join(rest))):
                    break
            elif token != ",":
                current.words.append(token)
                current.lines.append(line)
    yield from [*held, current]
    if depth or is_commented:
        message = "the list is cut off: a block or a comment does not end"
        raise Unreadable(message, "fetch it again", Place(*line))


def _tokens(text: str) -> Iterator[str]:
    text = re.sub(r'"(/[0-9]+) *;', r'\1";', text)  # Varnish has the length outside the quotes
    for string, token in _TOKENS[" from " in text].findall(text):
        if _IS_CODE.search(string):
            yield from _tokens(string[1:-1])
        elif word := token or string[1:-1]:
            yield word
