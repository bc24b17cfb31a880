"""Refuses files that hold an address, but are no list of them."""

import re
from collections.abc import Sequence

from xdpp.common.diagnostics import Code
from xdpp.lists.dialects import SPACES
from xdpp.lists.findings import Place, Refusal
from xdpp.lists.head import Head
from xdpp.lists.items import bare_address
from xdpp.lists.json_tree import Node
from xdpp.lists.lines import Line
from xdpp.lists.names import role_of

ERROR_WORDS = re.compile(
    r"(?i)\berror\b|access denied|forbidden|unauthori[sz]ed|not (?:allowed|authori[sz]ed)|too many"
    r"|exceeded|throttled|rate.?limit|quota|try again|unavailable|invalid.*key|\byou(?:r|\b)"
)
# A key and its value. A message counts only in a flat object, as a list may have a title.
_ERROR_MEMBER = re.compile(
    r"(?is)(?:errors?|err|fault|exception)(?:_?(?:code|message|msg|description))?=(?!(?:false|none|ok|[0-9]{0,2})$).*"
    r"|retry[-_]?after=.*|(?:success|ok)=false|(?:status|http)?_?(?:code|status)=(?:[45][0-9][0-9]|error|fail\w*)"
)
_MESSAGE_KEY = re.compile(r"(?i)message|msg|detail|title|status")
_MARKUP = re.compile(r"(?i)\s*<(?!Require|Limit|Files|Directory|Location|If|VirtualHost)[!?a-z]")
_SINKHOLES = {"0.0.0.0", "127.0.0.1", "::", "::1"}
_HOST_NAME = re.compile(r"localhost|[\w.-]+\.[A-Za-z][\w-]+")
_CHECK = "check the download: a server may send an error instead of the list"


def refuse_markup(content: Sequence[Line]) -> None:
    for line in content[:4]:
        if _MARKUP.match(line[1]):
            message = "this is a web page or other markup, and has no entry"
            raise Refusal(Code.EMPTY_LIST, message, _CHECK, Place(*line))


def refuse_error_body(node: Node, error_key: str = "") -> None:
    """`error_key` is that of the error whose details these are."""
    is_flat = len(node.leaves()) == len(node.members)
    for member in node.members:
        key = error_key or member.key
        if isinstance(member, Node):
            if _ERROR_MEMBER.fullmatch(f"{key}=details"):
                refuse_error_body(member, key)
        elif _ERROR_MEMBER.fullmatch(f"{key}={member.text}") or (
            is_flat and _MESSAGE_KEY.fullmatch(key) and ERROR_WORDS.search(member.text)
        ):
            raise _server_error(member.place)


def refuse_wrong_table(head: Head, column: int, is_picked: bool) -> None:
    """A server's error message often names the client that it turns away."""
    row, is_spaced = head.rows[0], head.dialect.delimiter == SPACES
    if len({each.item(column) for each in head.rows}) == 1 and bare_address(row.item(column)):
        for each in head.titles + head.rows * (is_spaced and column > 0 and not is_picked):
            if ERROR_WORDS.search(" ".join(each.cells)):
                raise _server_error(Place(each.line, each.text))
    if is_picked:
        return
    sunk = [
        r
        for r in head.rows
        if r.item(column) in _SINKHOLES and _HOST_NAME.fullmatch(r.cell(column + 1)[:253])
    ]
    if 2 * len(sunk) > len(head.rows):
        message = "this is a hosts file: it lists names, and host names are never resolved"
        hint = "use the feed's list of addresses instead"
        raise Refusal(Code.EMPTY_LIST, message, hint, sunk[0].place(column + 1))
    is_headed = head.has_header and (not is_spaced or role_of(head.name(column)))
    is_prose = column > 0 or (is_spaced and sum(map(str.isalpha, row.cells[1:5])) > 2)
    if len(head.rows) == 1 and is_prose and not is_headed:
        message = "the only address is in the middle of other text, as in an error message"
        hint = f"check the download; if this is an entry, add `field {column + 1}`"
        raise Refusal(Code.EMPTY_LIST, message, hint, row.place(column))


def _server_error(place: Place) -> Refusal:
    return Refusal(Code.EMPTY_LIST, "this is a server's error, and has no entry", _CHECK, place)
