"""Reads the addresses in JSON or JSON Lines, each in the light of the objects around it."""

import re
from collections.abc import Iterator
from io import BytesIO
from itertools import chain, islice
from typing import NamedTuple

from xdpp.common.diagnostics import Code
from xdpp.lists import items
from xdpp.lists.filters import combine, holds
from xdpp.lists.findings import Entry, Finding, Refusal, Unreadable, ambiguous, quoted
from xdpp.lists.json_tree import Leaf, Node, parse
from xdpp.lists.json_values import read_values, refuse_pair
from xdpp.lists.names import unknown_name
from xdpp.lists.request import Key, ListRequest
from xdpp.lists.traits import APART, SENSES, SETS, Agreement, Trait, sense_of
from xdpp.lists.wrong_files import refuse_error_body

_MOST_KEYS = 1000
_ROUTER = re.compile(r"(?i)gateway|gw|router|via|dns|first|last|start|end|min|max")
_JSON_LINES = re.compile(rb"(?:\s*+(?:#|//).*+)*\s*+[\[{].*[\]}][ \t]*\n\s*[^\s\]},]")


class _Context(NamedTuple):
    is_picked: bool  # by `field`
    verdicts: list[bool]  # of each filter
    traits: dict[object, Trait]
    hosts: list[Leaf]  # the single addresses that the record is about
    is_array: bool = False


class JsonList:
    def __init__(self, data: bytes, request: ListRequest) -> None:
        self._data, self._request, self._agreement = data, request, Agreement(request)
        self._tests, self._wanted = request.filters, dict.fromkeys(request.keys)
        self._keys: dict[str, None] = {}
        self._fruitful: dict[str, None] = {}  # the keys that gave an entry
        self._suspects: dict[str, Finding] = {}
        self._is_numeric = not items.mentions_address(data[: 1 << 16].decode(errors="replace"))
        if any(isinstance(key, int) for key in self._wanted):
            message = "the list is JSON, which has keys instead of numbered columns"
            raise Refusal(Code.BAD_LIST_CLAUSE, message, 'name a key in quotes, as in "prefixes"')

    @property
    def shape(self) -> str:
        keys = [key[:60] for key in self._fruitful if key]
        return "JSON" + f", under {', '.join(keys[:4])}" * bool(keys) + ", ..." * (len(keys) > 4)

    def findings(self) -> Iterator[Finding]:
        trees = self._trees()
        opening = list(islice(trees, 2))
        if len(opening) == 1 and isinstance(opening[0], Node):  # a log may be full of errors
            refuse_error_body(opening[0], self._request.field is not None)
        outside = _Context(self._request.field is None, [False] * len(self._tests), {}, [])
        for tree in chain(opening, trees):
            yield from self._walk(tree, outside) if isinstance(tree, Node) else [tree]
        for key in self._wanted:
            raise unknown_name("key", str(key), list(self._keys))
        yield from (found for key, found in self._suspects.items() if key in self._fruitful)

    def _trees(self) -> Iterator[Node | Unreadable]:
        if not (self._request.lenient and _JSON_LINES.match(self._data)):
            yield from parse(self._data, self._is_free)
            return
        for number, line in enumerate(BytesIO(self._data), 1):
            try:
                yield from list(parse(line.rstrip(), self._is_free, number))
            except Unreadable as fault:
                yield fault

    def _is_free(self, member: Leaf | Node) -> bool:
        return all(isinstance(member, Node) and _values(member, test.key) for test in self._tests)

    def _walk(self, node: Node, outer: _Context) -> Iterator[Finding]:
        is_picked, verdicts = outer.is_picked or node.key == self._request.field, [*outer.verdicts]
        try:
            for index, test in enumerate(() if node.is_array else self._tests):
                if values := _values(node, test.key):  # the nearest object that has it decides
                    each = (holds(test, value.place, not value.is_string) for value in values)
                    verdicts[index] = combine(test, each)
        except Unreadable as fault:
            yield fault
            return
        hosts = outer.hosts or list(islice(_hosts(node), 16 if is_picked else 0))
        traits = _under(node.key, outer.traits) | {(t.topic, t.key): t for t in _traits(node)}
        context = _Context(is_picked, verdicts, traits, hosts, node.is_array)
        is_row = self._is_numeric and outer.is_array and node.leaves() == node.members
        if all(verdicts):
            for value, found in read_values(node, self._request.field, is_picked, is_row):
                yield from self._judge(value, found, context)
        for member in node.members:
            self._wanted.pop(member.key, None)
            if len(self._keys) < _MOST_KEYS:
                self._keys[member.key] = None
            if isinstance(member, Node):
                if node.is_array and member.is_array and is_picked and all(verdicts):
                    refuse_pair(member)
                yield from self._walk(member, context)

    def _judge(self, value: Leaf, found: Finding, context: _Context) -> Iterator[Finding]:
        key, is_named = value.key, value.key == self._request.field
        if isinstance(found, Entry):
            traits = _under(key, context.traits).values()
            self._agreement.check(traits, found.place, found.range.family)
            _refuse_neighbour(value, found, context.hosts)
            self._fruitful[key if len(self._fruitful) < _MOST_KEYS else ""] = None
            yield found
        elif is_named or key in self._fruitful or items.try_item(value.text):
            yield found
        elif len(self._suspects) < _MOST_KEYS:
            # A version or a date may resemble an address; it is a fault only among addresses.
            self._suspects.setdefault(key, found)


def _values(node: Node, key: Key) -> list[Leaf]:
    """Its own under the key, or else those of its details: the parts that hold no address."""
    own = [member for member in node.members if member.key == key]
    details = (m for m in node.members if isinstance(m, Node) and not m.holds_address)
    found = [member for member in own if isinstance(member, Leaf)]
    found += [value for m in own if isinstance(m, Node) and m.is_array for value in m.leaves()]
    return found or [value for detail in details for value in _values(detail, key)]


def _traits(node: Node) -> Iterator[Trait]:
    for member in node.members:
        if isinstance(member, Node):  # nftables ends a rule or an element with `{"drop": null}`
            word = member.members[0].key if member.members and node.key in ("expr", "elem") else ""
            if sense_of(word):
                yield Trait(SENSES, sense_of(word), word, "")
        elif not node.is_array and (sense := sense_of(member.text, member.key)):
            yield Trait(SENSES, sense, member.text, member.key)
        elif node.key == "set" and member.key == "name":
            yield Trait(SETS, member.text, member.text, member.key)


def _under(key: str, traits: dict[object, Trait]) -> dict[object, Trait]:
    """Beside a key such as `allowed`, the other keys hold the opposite."""
    sense = "allow" if APART.search(key[:100]) else "deny"
    decides = sense == "allow" or sense_of(key) == "deny" or (key and (SENSES, None) not in traits)
    return traits | {(SENSES, None): Trait(SENSES, sense, key, None)} if decides else traits


def _hosts(node: Node) -> Iterator[Leaf]:
    is_list = node.is_array and (len(node.members) > 1 or node.leaves())
    for member in () if is_list else node.members:
        if isinstance(member, Node):
            yield from _hosts(member)
        elif member.holds_address and "/" not in member.text and not _ROUTER.search(member.key):
            yield member


def _refuse_neighbour(value: Leaf, entry: Entry, hosts: list[Leaf]) -> None:
    """A report on one address often names the network that it is in."""
    family, first, last = entry.range
    for host in hosts if first < last else ():
        found = host.key != value.key and items.bare_address(host.text.removeprefix("::ffff:"))
        if found and found.family is family and first < found.first < last:
            message = f"{quoted(value.key)} is the network of the address in {quoted(host.key)}"
            raise ambiguous(message, f'pick one, as with `field "{host.key[:60]}"`', entry.place)
