"""Walks JSON or JSON Lines of any size in constant memory, and keeps count of lines."""

import json
import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from xdpp.common import limits
from xdpp.common.diagnostics import Code
from xdpp.lists.findings import Place, Refusal
from xdpp.lists.lines import LONGEST_LINE

_TOKEN = re.compile(
    rb"""(?>(?:[ \t,\x1a\x1e]++|\xef\xbb\xbf)*)(?:
        "((?>(?:[^"\\\n]++|\\.)*))"(\s*+:)?
      | (-?Infinity|[-+.0-9][-+.0-9eE]*+|true|false|null|NaN)
      | ([][{}\n])
      | ((?:\#|//)[^\n]*+)
      | (.|\Z)
    )""",
    re.VERBOSE,
)
_STRING, _KEY, _LITERAL, _MARK, _COMMENT, _OTHER = range(1, 7)
_CLOSERS = {b"{": b"}", b"[": b"]"}
_CONTEXT = 200


class Token(Enum):
    OBJECT = auto()
    ARRAY = auto()
    END = auto()
    KEY = auto()
    STRING = auto()
    LITERAL = auto()


class JsonTokens:
    """Commas are taken for white space, which forgives the usual hand edits and misreads none."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = chunks
        self._line = 1
        self._match: re.Match[bytes] | None = None

    def place(self, part: str = "") -> Place:
        """Of the latest token. Of a long line, it shows only what is near."""
        assert self._match
        data, end = self._match.string, self._match.end()
        low = max(0, end - _CONTEXT)
        start = max(low, data.rfind(b"\n", low, max(0, end - 1)) + 1)
        text = data[start : end + _CONTEXT].partition(b"\n")[0].decode(errors="replace")
        return Place(self._line, text, part)

    def __iter__(self) -> Iterator[tuple[Token, str]]:
        closers: list[bytes] = []
        wants_key = False
        for match in self._matches():
            self._match, kind = match, match.lastindex
            mark = match[_MARK]
            if mark == b"\n":
                self._line += 1
            elif kind == _COMMENT or match[_OTHER] == b"":
                continue
            elif kind == _KEY and wants_key:
                yield Token.KEY, self._text(match[_STRING])
                self._line += match[_KEY].count(b"\n")
                wants_key = False
            elif closers and mark == closers[-1] and wants_key == (mark == b"}"):
                closers.pop()
                wants_key = closers[-1:] == [b"}"]
                yield Token.END, ""
            elif mark in _CLOSERS and not wants_key:
                closers.append(_CLOSERS[mark])
                self._check_depth(len(closers))
                wants_key = mark == b"{"
                yield Token.OBJECT if wants_key else Token.ARRAY, ""
            elif kind in (_STRING, _LITERAL) and closers and not wants_key:
                wants_key = closers[-1] == b"}"
                yield Token.STRING if kind == _STRING else Token.LITERAL, self._text(match[kind])
            else:
                raise self._broken("is not valid here")
        if closers:
            raise self._broken("is cut off")

    def _matches(self) -> Iterator[re.Match[bytes]]:
        """A token near the end of a chunk may go on in the next, so it waits for that."""
        data = b""
        for chunk in self._chunks:
            data += chunk
            safe_end = len(data.rstrip()) - len("-Infinity")
            for match in _TOKEN.finditer(data):
                is_open = match[_OTHER] == b'"' and data.find(b"\n", match.end()) < 0
                if is_open or match.end() > safe_end:
                    data = data[match.start() :]
                    break
                yield match
            if len(data) > 16 * LONGEST_LINE:
                message = "a JSON value is longer than the limit of 16 MB"
                raise Refusal(Code.LIMIT, message, "keep only the addresses")
        yield from _TOKEN.finditer(data)

    def _text(self, raw: bytes) -> str:
        text = raw.decode(errors="replace")
        if "\\" not in text:
            return text
        try:
            return str(json.loads(f'"{text}"', strict=False))
        except ValueError:
            raise self._broken("has a string with a wrong escape") from None

    def _check_depth(self, depth: int) -> None:
        if depth > limits.DEPTH:
            message = f"the JSON is nested deeper than the limit of {limits.DEPTH}"
            raise Refusal(Code.LIMIT, message, "keep only the addresses", self.place())

    def _broken(self, fault: str) -> Refusal:
        hint = "fetch the list again, or find the fault with `python3 -m json.tool`"
        return Refusal(Code.BAD_LIST_ENTRY, f"the JSON {fault}", hint, self.place())
