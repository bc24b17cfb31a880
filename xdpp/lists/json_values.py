"""Works out which entries the values of one JSON object or array make."""

import re
from collections.abc import Iterator
from itertools import permutations

from xdpp.lists import items
from xdpp.lists.findings import Entry, Finding, Unreadable, ambiguous, quoted
from xdpp.lists.json_tree import Leaf, Node
from xdpp.lists.names import SENDER, Role, counts_addresses, role_of, typed_value
from xdpp.lists.request import Key
from xdpp.model.prefix import AddressError

_Found = tuple[Leaf, Finding]
_KIND_KEY = re.compile(r"(?i)(?:(?:ioc|indicator|value)_?)?(?:type|kind)|scope")
_VALUE_KEY = re.compile(r"(?i)(?:ioc_?)?value|indicator|ioc|pattern")
_STIX_VALUE = re.compile(r"(?:ipv[46]-addr:|_ref\.)value\s*(?:=|ISSUBSET)\s*'([^']*)'")
_NO_ENTRY = re.compile(r"(?i)(?:your|my|caller|requester)[-_ ]?(?:ip|addr)\w*|comment")
_NAMES_ADDRESS = re.compile("(?i)ip|addr")  # as a time has a start and an end too


def read_values(node: Node, field: Key | None, is_picked: bool, is_row: bool) -> Iterator[_Found]:
    """`is_row` if it is a row of a list with no written address, where integers may be some."""
    values = _spelled_out(node, field, is_row)
    if is_picked and node.holds_address and any((v.key, v.text) == ("op", "!=") for v in values):
        raise ambiguous("`!=` makes an exception here", "export the set alone", values[0].place)
    held = [value for value in values if value.holds_address or value.key == field]
    extents = {} if node.is_array or not held else _extents(values, held)
    held = _distinct(held, extents, None if is_picked else field) if extents else held
    for value in held:
        if value.key == field or (is_picked and not _NO_ENTRY.fullmatch(value.key)):
            # A length goes with `ip`, and not with a `gateway` beside it.
            own = extents if len(held) == 1 or role_of(value.key) else {}
            try:
                yield value, Entry(*_item(value, own), value.place)
            except AddressError as fault:
                yield value, Unreadable(fault, fault.hint, value.place)


def refuse_pair(row: Node) -> None:
    """A row of two values may be two entries, or one network."""
    if len(pair := row.leaves()) == 2 and items.bare_address(first := pair[0].text):
        span = items.try_item(f"{first}-{pair[1].text}")
        is_range = span and (items.is_aligned(span) or "range" in row.key.lower())
        if items.is_network(first, pair[1].text) or is_range:
            message = "these two values can be one network, or stand each for itself"
            hint = "write it as one prefix, or as an object with `start` and `end`"
            raise ambiguous(message, hint, pair[0].place)


def _spelled_out(node: Node, field: Key | None, is_row: bool) -> list[Leaf]:
    """The values that may matter, with each address written in the usual way."""
    values = [value for value in node.leaves() if value.text]
    for index, value in enumerate(values if is_row or field else ()):
        if (is_row or value.key == field) and (text := items.integer_range(value.text)):
            values[index] = value.as_address(text)
    if node.is_array:
        is_range = node.key == "range" and len(values) == 2 and items.bare_address(values[0].text)
        return [values[0].as_address(f"{values[0].text}-{values[1].text}")] if is_range else values
    if node.key == "prefix":  # there, `len` can be nothing else
        values = [v._replace(key="prefix_length") if v.key == "len" else v for v in values]
    ends = [v for role in (Role.START, Role.END) for v in values if role_of(v.key) is role]
    numbers = [v for v in ends if (is_row or _NAMES_ADDRESS.search(v.key)) and v.text.isdigit()]
    if len(numbers) == 2 and (text := items.integer_range(numbers[0].text, numbers[1].text)):
        return list(map(Leaf.as_address, numbers, text.split("-")))
    stated = next((value for value in values if _VALUE_KEY.fullmatch(value.key)), None)
    kinds = [value.text for value in values if _KIND_KEY.fullmatch(value.key)] if stated else []
    if not stated or not kinds or field in {value.key for value in values} - {stated.key}:
        return values
    if texts := _STIX_VALUE.findall(stated.text):
        return [stated.as_address(text) for text in texts if items.resembles_item(text)]
    others = [value for value in values if value is not stated]
    for text in filter(None, (typed_value(kind, stated.text) for kind in kinds)):
        # Any other address is a reporter or the like.
        return [stated.as_address(text), *(v for v in others if not v.holds_address or not v.key)]
    return others


def _extents(values: list[Leaf], held: list[Leaf]) -> dict[Role, str]:
    extents = {}
    for key, text, *_ in values:
        role = role_of(key)
        is_end = role in (Role.START, Role.END) and items.bare_address(text)
        is_length = role is Role.LENGTH and items.LENGTH.fullmatch(text)
        if role and (is_end or is_length or (counts_addresses(key) and text.isdigit())):
            extents[role] = text
    for one, other in permutations(held) if len(held) == 2 and not extents else ():
        if other.text.startswith("255.") and items.is_mask_of(one.text, other.text):
            extents[Role.LENGTH] = other.text  # whatever its key is called
    return extents


def _distinct(held: list[Leaf], extents: dict[Role, str], field: Key | None) -> list[Leaf]:
    """Without the masks and the other ends, which are part of another value's entry."""
    held = [value for value in held if value.text != extents.get(Role.LENGTH)]
    ends = [value for value in held if role_of(value.key) in (Role.START, Role.END)]
    if Role.START not in extents or Role.END not in extents or len(ends) != 2:
        return held
    span = items.try_item(f"{extents[Role.START]}-{extents[Role.END]}")
    is_evident = span and (items.is_aligned(span) or span.first >> 8 == span.last >> 8)
    if is_evident or not any(SENDER.search(end.key) for end in ends):
        spare = ends[0] if ends[1].key == field else ends[1]
        return [value for value in held if value is not spare]
    if field is None:
        message = f"{quoted(ends[0].key)} and {quoted(ends[1].key)} can be a range or a connection"
        hint = "pick one with `field`; if they are a range, name them `start` and `end`"
        raise ambiguous(message, hint, ends[0].place)
    del extents[Role.END]
    return held


def _item(value: Leaf, extents: dict[Role, str]) -> items.Item:
    role, size = role_of(value.key), extents.get(Role.SIZE, "")
    if role in (Role.START, Role.END) and Role.START in extents and Role.END in extents:
        return items.with_end(extents[Role.START], extents[Role.END])
    if Role.LENGTH in extents:
        return items.with_length(value.text, extents[Role.LENGTH])
    if role is Role.START and Role.COUNT in extents:
        return items.with_count(value.text, extents[Role.COUNT])
    if size and items.is_network(value.text, size):
        message = f"{quoted(size)} beside this address can be a prefix length or a size"
        raise AddressError(message, "name its key `prefix_length` or `count`")
    return items.parse_item(value.text)
