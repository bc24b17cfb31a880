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
    r"|exceeded|throttled|rate.?limit|quota|try again|unavailable|invalid.*key|\byour?\b"
)
_ERROR_MEMBER = re.compile(  # as KEY=VALUE
    r"(?is)(err(ors?)?|fault|exception)_?(code|message|msg)?=(?!(false|none|ok|\d?\d?)$).*"
    r"|retry[-_]?after=.*|(success|ok)=false|(status|http)?_?(code|status)=([45]\d\d|error|fail.*)"
)
_MESSAGE_KEY = re.compile(r"(?i)message|msg|detail|title|status")
_MARKUP = re.compile(r"(?i)\s*<(?!Require|Limit|Files|Directory|Location|If|VirtualHost)[!?a-z]")
_SINKHOLES = {"0.0.0.0", "127.0.0.1", "::", "::1"}
_HOST_NAME = re.compile(r"localhost|[\w.-]+\.[A-Za-z][\w-]+")
_AN_ERROR = "this is a server's error, and has no entry"


def no_entry(place: Place, message: str = "the list has text, but no entry") -> Refusal:
    hint = "check the download: a server may send an error instead of a list of addresses"
    return Refusal(Code.EMPTY_LIST, message, hint, place)


def refuse_markup(content: Sequence[Line]) -> None:
    for line in content[:4]:
        if _MARKUP.match(line[1]):
            raise no_entry(Place(*line), "this is a web page or other markup, and has no entry")


def refuse_error_body(node: Node, error_key: str = "") -> None:
    """`error_key` is that of the error whose details these are."""
    parts = [member for member in node.members if isinstance(member, Node)]
    has_list = any(part.is_array or part.leaves() != part.members for part in parts)
    for leaf in node.leaves():  # a list may have a title that sounds like an error
        is_message = node.holds_address and not has_list and _MESSAGE_KEY.fullmatch(leaf.key)
        member = f"{error_key or leaf.key}={leaf.text}"
        if _ERROR_MEMBER.fullmatch(member) or (is_message and ERROR_WORDS.search(leaf.text)):
            raise no_entry(leaf.place, _AN_ERROR)
    for part in parts:
        key = error_key or (part.key if _ERROR_MEMBER.fullmatch(f"{part.key}=details") else "")
        if key or not part.holds_address or (node.is_array and len(node.members) == 1):
            refuse_error_body(part, key)


def refuse_wrong_table(head: Head, column: int, is_picked: bool) -> None:
    """A server's error message often names the client that it turns away."""
    row, is_spaced = head.rows[0], head.dialect.delimiter == SPACES
    if len({each.item(column) for each in head.rows}) == 1 and bare_address(row.item(column)):
        for each in head.titles + head.rows * (is_spaced and column > 0 and not is_picked):
            if ERROR_WORDS.search(" ".join(each.cells)):
                raise no_entry(Place(each.line, each.text), _AN_ERROR)
    sunk = [each for each in head.rows if each.item(column) in _SINKHOLES and not is_picked]
    if 2 * sum(bool(_HOST_NAME.fullmatch(r.cell(column + 1)[:253])) for r in sunk) > len(head.rows):
        message = "this is a hosts file: it lists names, and host names are never resolved"
        raise Refusal(Code.EMPTY_LIST, message, "use a list of addresses", sunk[0].place(column))
    is_headed = head.has_header and (not is_spaced or role_of(head.name(column)))
    is_prose = column > 0 or (is_spaced and sum(map(str.isalpha, row.cells[1:5])) > 2)
    if len(head.rows) == 1 and is_prose and not (is_headed or is_picked):
        message = "the only address is in the middle of other text, as in an error message"
        hint = f"check the download; if this is an entry, add `field {column + 1}`"
        raise Refusal(Code.EMPTY_LIST, message, hint, row.place(column))
