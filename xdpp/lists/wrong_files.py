"""Refuses files that have a column of addresses, but are no list of them."""

import re

from xdpp.common.diagnostics import Code
from xdpp.lists.dialects import SPACES
from xdpp.lists.findings import Refusal, quoted
from xdpp.lists.head import Head
from xdpp.lists.names import role_of
from xdpp.lists.request import ListRequest

_SINKHOLES = {"0.0.0.0", "127.0.0.1", "::", "::1"}
_HOST_NAME = re.compile(r"localhost|[\w.-]+\.[A-Za-z][\w-]+")
_ALLOWING = {"allow", "permit", "accept", "pass"}
_DENYING = {"deny", "drop", "reject", "block"}


def refuse_wrong_files(head: Head, column: int, request: ListRequest) -> None:
    if request.field is None and head.rows:
        _refuse_hosts_file(head, column)
        _refuse_sentence(head, column)
        if not request.filters and not head.has_header:
            _refuse_mixed_rules(head)


def _refuse_hosts_file(head: Head, column: int) -> None:
    sunk = [
        row
        for row in head.rows
        if row.item(column) in _SINKHOLES and _HOST_NAME.fullmatch(row.cell(column + 1)[:253])
    ]
    if 2 * len(sunk) > len(head.rows):
        raise Refusal(
            Code.EMPTY_LIST,
            "this is a hosts file: it lists names, and host names are never resolved",
            "use the feed's list of addresses instead",
            sunk[0].place(column + 1),
        )


def _refuse_sentence(head: Head, column: int) -> None:
    """A server's error message often names the client that it turns away."""
    is_spaced = head.dialect.delimiter == SPACES
    is_headed = head.has_header and (not is_spaced or role_of(head.name(column)))
    row = head.rows[0]
    is_prose = column > 0 or (is_spaced and sum(map(str.isalpha, row.cells[1:5])) > 2)
    if len(head.rows) == 1 and is_prose and not is_headed:
        raise Refusal(
            Code.EMPTY_LIST,
            "the only address is in the middle of other text, as in an error message",
            f"check the download; if this is an entry, add `field {column + 1}`",
            row.place(column),
        )


def _refuse_mixed_rules(head: Head) -> None:
    allowing: dict[int, str] = {}
    denying: dict[int, str] = {}
    for row in head.rows:
        for column, word in enumerate(row.cells):
            if word.lower() in _ALLOWING | _DENYING:
                (allowing if word.lower() in _ALLOWING else denying)[column] = word
                if column in allowing and column in denying:
                    raise Refusal(
                        Code.AMBIGUOUS_LIST,
                        f"some lines say {quoted(allowing[column])}, "
                        f"and others {quoted(denying[column])}",
                        f'keep one kind, as with `where {column + 1} == "{denying[column]}"`',
                        row.place(column),
                    )
