"""Parses JSON or JSON Lines into small trees whose values know their lines.

Commas are taken for white space, which forgives the usual hand edits and misreads none.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from xdpp.lists.findings import Place, Unreadable
from xdpp.lists.items import resembles_item
from xdpp.lists.text import check_depth

_TOKEN = re.compile(
    rb"""(?>(?:[ \t,\x1a\x1e]++|\xef\xbb\xbf|(?:\#|//)[^\n]*+)*)(?:
        "((?>(?:[^"\\\n]++|\\.)*))"(\s*+:)?
      | (-?Infinity|[-+.0-9][-+.0-9eE]*+|true|false|null|NaN)
      | (.|\n|\Z)
    )""",
    re.VERBOSE,
)
_CONTEXT = 200
SLICE = 4096


class Leaf(NamedTuple):
    key: str  # in an array, the array's own
    text: str
    is_string: bool
    holds_address: bool
    line: int
    token: re.Match[bytes]

    @property
    def place(self) -> Place:
        return _place(self.line, self.token, self.text)

    def as_address(self, text: str) -> "Leaf":
        return self._replace(text=text, holds_address=True)


@dataclass(slots=True)
class Node:
    key: str
    is_array: bool
    members: "list[Leaf | Node]" = field(default_factory=list)
    holds_address: bool = False

    def leaves(self) -> list[Leaf]:
        return [member for member in self.members if isinstance(member, Leaf)]

    def add(self, value: "Leaf | Node", name: Leaf | None) -> None:
        if name and name.holds_address:  # `{ADDRESS: {...}}` is one object with the address in it
            details = value.members if isinstance(value, Node) and not value.is_array else [value]
            value = Node("", False, [name, *details], holds_address=True)
        self.members.append(value)
        self.holds_address |= value.holds_address


def parse(data: bytes, is_free: Callable[[Leaf | Node], bool], line: int = 1) -> Iterator[Node]:
    """A tree for each value, and for each slice of a long one whose members are free of context."""
    stack: list[tuple[Node, Leaf | None]] = [(Node("", is_array=True), None)]
    name: Leaf | None = None  # of the value to come
    for token in _TOKEN.finditer(data):
        _, colon, literal, mark = token.groups()
        top = stack[-1][0]
        key, wants_name = name.text if name else top.key, not (top.is_array or name)
        if len(top.members) == SLICE and all(map(is_free, top.members)):
            members, top.members = top.members, []
            for node, _ in reversed(stack[1:]):  # within the keys that lead to it
                members = [tree := Node(node.key, node.is_array, members, holds_address=True)]
            yield tree
        if mark in (b"\n", b""):
            line += len(mark)
        elif colon and wants_name:
            name, line = _leaf("", line, token), line + colon.count(b"\n")
        elif len(stack) > 1 and not name and mark == (b"]" if top.is_array else b"}"):
            _, closed_name = stack.pop()
            if len(stack) == 1:
                yield top
            else:
                stack[-1][0].add(top, closed_name)
        elif wants_name or colon or (mark not in (b"{", b"[") and (mark or len(stack) == 1)):
            raise _broken("is not valid here", line, token)
        elif mark:
            stack.append((Node(key, is_array=mark == b"["), name))
            name = None
            check_depth(len(stack) - 1, Place(line, mark.decode()))
        else:
            top.add(Node(key, True) if literal == b"null" else _leaf(key, line, token), name)
            name = None
    if len(stack) > 1:
        raise _broken("is cut off", line, token)


def _leaf(key: str, line: int, token: re.Match[bytes]) -> Leaf:
    is_string = token[3] is None
    text = token[1 if is_string else 3].decode(errors="replace")
    try:
        text = json.loads(f'"{text}"', strict=False) if "\\" in text else text
    except ValueError:
        raise _broken("has a string with a wrong escape", line, token) from None
    return Leaf(key, text, is_string, is_string and resembles_item(text), line, token)


def _place(line: int, token: re.Match[bytes], part: str = "") -> Place:
    """Of a long line, it shows only what is near."""
    data, end = token.string, token.end()
    low = max(0, end - _CONTEXT)
    start = max(low, data.rfind(b"\n", low, max(0, end - 1)) + 1)
    text = data[start : end + _CONTEXT].partition(b"\n")[0]
    return Place(line, text.decode(errors="replace"), part)


def _broken(fault: str, line: int, token: re.Match[bytes]) -> Unreadable:
    hint = "fetch the list again, or find the fault with `python3 -m json.tool`"
    return Unreadable(f"the JSON {fault}", hint, _place(line, token))
