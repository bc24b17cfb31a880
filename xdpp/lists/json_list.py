"""Reads the addresses in JSON or JSON Lines."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

from xdpp.common.diagnostics import Code
from xdpp.lists import items
from xdpp.lists.filters import describe_filters
from xdpp.lists.findings import Entry, Finding, Place, Refusal, Unreadable, quoted
from xdpp.lists.json_filters import SILENT, TRUE, Verdicts
from xdpp.lists.json_lines import broken_lines, is_json_lines, without_broken_lines
from xdpp.lists.json_tokens import JsonTokens, Token
from xdpp.lists.names import Role, counts_addresses, may_be_sender, role_of, unknown_name
from xdpp.lists.request import ListRequest
from xdpp.model.prefix import AddressError

_MOST_KEYS = 1000
_MOST_HELD = 16


class _Held(NamedTuple):
    key: str
    place: Place
    is_picked: bool


@dataclass(slots=True)
class _Container:
    key: str  # the latest, or for an array the one that it stands under
    is_array: bool
    is_picked: bool  # by `field`
    verdicts: tuple[int, ...]
    # An object's addresses wait for its end, since a later member may say how far they reach.
    held: list[_Held] = field(default_factory=list)
    extents: dict[Role, str] = field(default_factory=dict)
    opening: list[Place] = field(default_factory=list)  # an array's first three values

    @property
    def is_kept(self) -> bool:
        return all(verdict == TRUE for verdict in self.verdicts)


class JsonList:
    def __init__(self, read_text: Callable[[], Iterator[bytes]], request: ListRequest) -> None:
        self._read_text, self._request = read_text, request
        keys = [test.key for test in request.filters]
        self._wanted = dict.fromkeys(keys if request.field is None else [request.field, *keys])
        self._keys: dict[str, None] = {}
        self._fruitful: dict[str, None] = {}  # the keys that gave an entry
        self._suspects: dict[str, Unreadable] = {}
        if any(isinstance(key, int) for key in self._wanted):
            message = "the list is JSON, which has keys instead of numbered columns"
            raise Refusal(Code.BAD_LIST_CLAUSE, message, 'name a key in quotes, as in "prefixes"')

    def describe(self) -> str:
        keys = [key[:60] for key in self._fruitful if key]
        shown = ", ".join(keys[:4]) + (", ..." if len(keys) > 4 else "")
        parts = ["JSON", shown and f"under {shown}", describe_filters(self._request.filters)]
        return ", ".join(filter(None, parts))

    def findings(self) -> Iterator[Finding]:
        read_text = self._read_text
        if self._request.lenient and is_json_lines(read_text()):
            yield from broken_lines(read_text())
            read_text = self._read_sound_lines
        verdicts = Verdicts(self._request.filters)
        if self._request.filters:
            yield from verdicts.judge(JsonTokens(read_text()))
        yield from self._walk(JsonTokens(read_text()), verdicts)
        for key in self._wanted:
            raise unknown_name("key", str(key), list(self._keys))
        yield from (found for key, found in self._suspects.items() if key in self._fruitful)

    def _read_sound_lines(self) -> Iterator[bytes]:
        return without_broken_lines(self._read_text())

    def _walk(self, tokens: JsonTokens, verdicts: Verdicts) -> Iterator[Finding]:
        picked = self._request.field
        stack = [_Container("", True, picked is None, (SILENT,) * len(self._request.filters))]
        opened = 0
        named: Place | None = None  # a key that is an address, and shares its value's verdict
        for token, text in tokens:
            top = stack[-1]
            if token is Token.KEY:
                top.key = text
                if top.is_picked and items.resembles_item(text):
                    top.key, named = "", tokens.place(text)
                else:
                    self._note(text)
                continue
            is_picked = top.is_picked or top.key == picked
            if token is Token.OBJECT or token is Token.ARRAY:
                judged = verdicts.of(opened, top.verdicts)
                stack.append(_Container(top.key, token is Token.ARRAY, is_picked, judged))
                opened += 1
            elif token is Token.END:
                if len(stack) > 2 and stack[-2].is_array and top.is_picked:
                    _refuse_pair(top.opening)
                yield from self._release(stack.pop())
            elif top.is_kept and text and not (token is Token.LITERAL and text == "null"):
                if top.is_array and len(top.opening) < 3:
                    top.opening.append(tokens.place(text))
                if not top.is_array and (role := _extent_role(top.key, text)):
                    top.extents[role] = text
                if top.key == picked or (token is Token.STRING and items.resembles_item(text)):
                    top.held.append(_Held(top.key, tokens.place(text), is_picked))
                    if top.is_array or len(top.held) > _MOST_HELD:
                        yield from self._release(top)
            if named and stack[-1].is_kept:
                yield from self._read("", named, {})
            named = None

    def _note(self, key: str) -> None:
        self._wanted.pop(key, None)
        if len(self._keys) < _MOST_KEYS:
            self._keys[key] = None

    def _release(self, container: _Container) -> Iterator[Finding]:
        held, extents = container.held, container.extents
        for one, other in permutations(held, 2) if len(held) == 2 and not extents else ():
            if other.place.part.startswith("255.") and items.is_mask_of(
                one.place.part, other.place.part
            ):
                extents[Role.LENGTH] = other.place.part  # whatever its key is called
        if extents:
            held = self._distinct(held, extents)
        for key, place, is_picked in held:
            if is_picked:  # a length goes with `ip`, and not with a `gateway` beside it
                is_extended = len(held) == 1 or role_of(key) is not None
                yield from self._read(key, place, extents if is_extended else {})
        container.held.clear()

    def _distinct(self, held: list[_Held], extents: dict[Role, str]) -> list[_Held]:
        """Without the masks and the other ends, which are part of another member's entry."""
        held = [member for member in held if member.place.part != extents.get(Role.LENGTH)]
        ends = [member for member in held if role_of(member.key) in (Role.START, Role.END)]
        if Role.START not in extents or Role.END not in extents or len(ends) != 2:
            return held
        span = items.try_item(f"{extents[Role.START]}-{extents[Role.END]}")
        is_evident = span and (items.is_aligned(span) or span.first >> 8 == span.last >> 8)
        if is_evident or not any(may_be_sender(end.key) for end in ends):
            spare = ends[1] if ends[0].is_picked else ends[0]
            return [member for member in held if member is not spare]
        if all(end.is_picked for end in ends):
            raise Refusal(
                Code.AMBIGUOUS_LIST,
                f"{quoted(ends[0].key)} and {quoted(ends[1].key)} can be a range or a connection",
                "pick one with `field`; if they are a range, name them `start` and `end`",
                ends[0].place,
            )
        del extents[Role.END]
        return held

    def _read(self, key: str, place: Place, extents: dict[Role, str]) -> Iterator[Finding]:
        try:
            entry = Entry(*_item(key, place.part, extents), place)
        except AddressError as fault:
            # A version or a date may resemble an address; it is a fault only among addresses.
            found = Unreadable(str(fault), fault.hint, place)
            if key == self._request.field or key in self._fruitful or extents:
                yield found
            elif len(self._suspects) < _MOST_KEYS:
                self._suspects.setdefault(key, found)
        else:
            if len(self._fruitful) < _MOST_KEYS:
                self._fruitful[key] = None
            yield entry


def _refuse_pair(row: list[Place]) -> None:
    """A row of two values may be two entries, or one network."""
    if len(row) != 2 or not items.bare_address(row[0].part):
        return
    first, second = (place.part for place in row)
    span = items.try_item(f"{first}-{second}") if items.bare_address(second) else None
    if _is_network(first, second) or (
        span and items.is_aligned(span) and span.last - span.first > 2
    ):
        raise Refusal(
            Code.AMBIGUOUS_LIST,
            "these two values can be one network, or stand each for itself",
            "write it as one prefix, or as an object with `start` and `end`",
            row[0],
        )


def _extent_role(key: str, value: str) -> Role | None:
    role = role_of(key)
    if role in (Role.START, Role.END):
        return role if items.bare_address(value) else None
    if role is Role.LENGTH:
        return role if value.lstrip("/").isdigit() or items.is_mask_of("0.0.0.0", value) else None
    if role is Role.SIZE or (role is Role.COUNT and counts_addresses(key)):
        return role if value.isdigit() else None
    return None


def _item(key: str, written: str, extents: dict[Role, str]) -> items.Item:
    role = role_of(key) if extents else None
    if role in (Role.START, Role.END) and Role.START in extents and Role.END in extents:
        return items.with_end(extents[Role.START], extents[Role.END])
    if Role.LENGTH in extents:
        return items.with_length(written, extents[Role.LENGTH])
    if role is Role.START and Role.COUNT in extents:
        return items.with_count(written, extents[Role.COUNT])
    if (
        Role.SIZE in extents
        and items.bare_address(written)
        and _is_network(written, extents[Role.SIZE])
    ):
        raise AddressError(
            f"{quoted(extents[Role.SIZE])} beside this address can be a prefix length or a size",
            "name its key `prefix_length` or `count`",
        )
    return items.parse_item(written)


def _is_network(address: str, length: str) -> bool:
    try:
        item, had_host_bits = items.with_length(address, length)
    except AddressError:
        return False
    return item.first < item.last and not had_host_bits
