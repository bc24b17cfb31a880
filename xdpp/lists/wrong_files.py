"""Refuses files that hold an address, but are no list of them."""

import re
from collections.abc import Sequence

from xdpp.common.diagnostics import Code
from xdpp.lists.dialects import SPACES
from xdpp.lists.findings import Place, Refusal
from xdpp.lists.head import Head
from xdpp.lists.items import bare_address
from xdpp.lists.json_tree import Leaf, Node
from xdpp.lists.lines import Line
from xdpp.lists.names import role_of

ERROR_WORDS = re.compile(
    r"(?i)\berror\b|access denied|forbidden|(?:un|not )authori[sz]ed|not allowed|invalid.*key|quota"
    r"|too many|exceeded|throttl|rate.?limit|limit reached|try again|unavailable|\byou(r ip)?\b"
)
_ERROR_MEMBER = re.compile(  # as .KEY.KEY=VALUE
    r"(?is)(\.meta|\.response)?\.((err(ors?)?|fault|exception)_?(code|message|msg)?([.\[][^=]*)?"
    r"=(?!(false|none|ok|\d?\d?)$)|retry[-_]?after=(?!0$)|(success|ok)=false"
    r"|(status|http)?_?(code|status|result)=([45]\d\d$|error$|fail))"
)
_REPLY = re.compile(r"(?i)(message|msg|detail|err\w*|_status)=(?!ok|success|false|0?$)|=denied$")
_MESSAGE_KEY = re.compile(r"(?i)message|msg|detail|title|status")
_MARKUP = re.compile(r"(?i)\s*<(?!Require|Limit|Files|Directory|Location|If|VirtualHost)[!?a-z]")
_SINKHOLES = {"0.0.0.0", "127.0.0.1", "::", "::1"}
_HOST_NAME = re.compile(r"localhost|[\w.-]+\.[A-Za-z][\w-]+")
_AN_ERROR = "this is a server's error, and has no entry"
_LIKE_AN_ERROR = "this reads as a server's error; if its address is an entry, name it with `field`"


def no_entry(place: Place, message: str = "the list has text, but no entry") -> Refusal:
    hint = "check the download: a server may send an error instead of a list of addresses"
    return Refusal(Code.EMPTY_LIST, message, hint, place)


def refuse_markup(content: Sequence[Line]) -> None:
    for line in content[:4]:
        if _MARKUP.match(line[1]):
            raise no_entry(Place(*line), "this is a web page or other markup, and has no entry")


def refuse_error_body(tree: Node, is_picked: bool) -> None:
    """A reply with a message and an address, but no list, is about the one who asked for it."""
    leaves = _paths(tree.members[0] if tree.is_array and len(tree.members) == 1 else tree)
    held = {leaf.text: path for path, leaf in leaves if leaf.holds_address}
    is_list = len(held) not in (1, 2) or any(re.search(r"\[|\.$", path) for path in held.values())
    for path, leaf in leaves:
        member, is_worded = f"{path}={leaf.text}", not is_list and ERROR_WORDS.search(leaf.text)
        marked = (_ERROR_MEMBER.match if is_list else _ERROR_MEMBER.search)(member)
        is_error = marked or (is_worded and _MESSAGE_KEY.fullmatch(leaf.key))
        is_reply = not (is_list or is_picked or tree.is_array) and all(map(bare_address, held))
        if is_error or (is_reply and (is_worded or _REPLY.search(member))):
            raise no_entry(leaf.place, _AN_ERROR if is_error else _LIKE_AN_ERROR)


def _paths(value: Leaf | Node, path: str = "") -> list[tuple[str, Leaf]]:
    if isinstance(value, Leaf):
        return [(path, value)]
    steps = ((member, "[]" if value.is_array else f".{member.key}") for member in value.members)
    return [each for member, step in steps for each in _paths(member, path + step)]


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
    has_words = row.cell(1) in ("is", "has", "was") or sum(map(str.isalpha, row.cells[1:5])) > 2
    is_prose = column > 0 or (is_spaced and has_words)
    if len(head.rows) == 1 and is_prose and not (is_headed or is_picked):
        message = "the only address is in the middle of other text, as in an error message"
        hint = f"check the download; if this is an entry, add `field {column + 1}`"
        raise Refusal(Code.EMPTY_LIST, message, hint, row.place(column))
