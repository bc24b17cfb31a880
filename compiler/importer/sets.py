"""`-m set` and `-j SET`. Lasting entries make a static set, and the others a dynamic one."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from xdpp.common.diagnostics import Span
from xdpp.common.wording import plural
from xdpp.compiler.importer import headers
from xdpp.compiler.importer.rates import address_key
from xdpp.compiler.importer.steps import Write
from xdpp.compiler.importer.terms import Difference, Listed, both, either, negated, unseen, within
from xdpp.model import conditions as c, fields
from xdpp.model.conditions import FALSE, TRUE, Condition
from xdpp.model.packet import icmp_protocol
from xdpp.model.prefix import AddressRange, Family
from xdpp.model.printer import format_range
from xdpp.model.ranges import Ranges
from xdpp.model.units import LONGEST_DURATION, SECOND
from xdpp.rulesets.ipsets import Entry, IpSet
from xdpp.rulesets.saved import Clause, Ruleset, bad_ruleset

_ADDRESSES = ("ip", "net")
_PORTS = {"src": fields.SPORT, "dst": fields.DPORT}


class IpSets:
    def __init__(self, sets: dict[str, IpSet] | None, ruleset: Ruleset, family: Family) -> None:
        """`sets` is None if no dump was given."""
        self._sets, self._family = sets, family
        targets = [rule.target for rule in ruleset.rules() if rule.target.name == "SET"]
        self._added, self._deleted = (
            self._with_parts({each.value(option).partition(" ")[0] for each in targets})
            for option in ("--add-set", "--del-set")
        )
        self._renewals = [each for each in targets if each.find("--exist")]
        self._members = cache(self._members_of)

    def test(self, clause: Clause, span: Span) -> Condition:
        option = clause.find("--match-set", "--set")
        if not option or len(option.values) != 2:
            raise ValueError("it takes a set's name, and `src` or `dst`")
        name, sides = option.values[0], tuple(option.values[1].split(","))
        if not set(sides) <= _PORTS.keys():
            raise ValueError("each side is `src` or `dst`")
        return negated(self._membership(name, sides, span), option.is_negated)

    def write(self, target: Clause) -> Write | None:
        option = target.find("--add-set")
        if not option or not option.values or not (found := self._get(option.values[0])):
            return None
        duration = _duration(target, found)
        length = headers.number(found.options.get("netmask", "128"), 128)
        key = address_key("src", self._family, min(length, self._family.bits))
        is_plain = option.values[1:] == ("src",) and found.dimensions[0] in _ADDRESSES
        # A hash:net adds as long a prefix as its entries have.
        is_plain &= "net" not in found.dimensions or not any("/" in e.text for e in found.entries)
        is_plain &= not any(map(_is_exception, found.entries))
        is_plain &= found.kind != "bitmap:ip"  # which takes only the addresses of its range
        # A renewal may shorten an entry's time, which no ban does.
        renewals = (e for e in self._renewals if e.value("--add-set") == option.value)
        is_plain &= all(_duration(each, found) >= duration for each in renewals)
        renews = bool(target.find("--exist")) or duration == LONGEST_DURATION
        return Write(f"ipset {option.values[0]}", duration, key if is_plain else None, renews)

    def _with_parts(self, names: set[str]) -> set[str]:
        lists = (each for each in map(self._get, names) if each and each.kind == "list:set")
        return names | {entry.text for each in lists for entry in each.entries}

    def _get(self, name: str) -> IpSet | None:
        return (self._sets or {}).get(name)

    def _membership(self, name: str, sides: tuple[str, ...], span: Span) -> Condition:
        if not (found := self._get(name)):
            cause = f"the members of the set `{name}` are not known"
            hint = "give what `ipset save` prints, with `--ipset`"
            return unseen(Difference(span, cause, hint))
        if name in self._deleted:
            return unseen(Difference(span, f"rules take entries out of the set `{name}`"))
        if found.kind == "list:set":
            return self._union(found, sides, span)
        if len(sides) < len(found.dimensions) or not self._is_ours(found):
            return FALSE
        lasting, timed = self._members(name, sides, False), self._members(name, sides, True)
        is_dynamic = name in self._added or "timeout" in found.options
        is_simple = found.dimensions in (["ip"], ["net"])
        if lasting is None or timed is None or (is_dynamic and not is_simple):
            return unseen(Difference(span, f"xdpp has no set like this {found.kind}, `{name}`"))
        known = either(lasting, c.InDynamic(sides[0], f"ipset {name}") if is_dynamic else FALSE)
        if timed == FALSE:
            return known
        count = plural(sum(map(_is_timed, found.entries)), "entry", "entries")
        cause = f"a policy cannot hold the {count} with a timeout in `{name}`"
        hint = "after `apply`, add them to the dynamic set with `xdpp set add`"
        return unseen(Difference(span, cause, hint), known, either(known, timed))

    def _union(self, found: IpSet, sides: tuple[str, ...], span: Span) -> Condition:
        parts = [self._get(each.text) for each in found.entries]
        if "timeout" in found.options or any(each and each.kind == "list:set" for each in parts):
            return unseen(Difference(span, "this list of sets changes, or holds another"))
        return either(*(self._membership(each.text, sides, span) for each in found.entries))

    def _is_ours(self, found: IpSet) -> bool:
        is_ipv6 = found.options.get("family") == "inet6"
        return found.dimensions[0] not in _ADDRESSES or is_ipv6 == (self._family is Family.IPV6)

    def _members_of(self, name: str, sides: tuple[str, ...], is_timed: bool) -> Condition | None:
        """None if xdpp cannot test them."""
        found = self._get(name)
        assert found
        entries = _for_a_time(found) if is_timed else _for_good(found)
        first, *others = found.dimensions
        if not {first, *others} <= {*_ADDRESSES, "port"} or "bitmask" in found.options:
            return None
        if others and any(map(_is_exception, entries)):
            return None
        groups: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            groups[entry.text.partition(",")[2]].append(entry)
        tests = []
        for rest, group in groups.items():
            try:
                parts = zip(others, sides[1:], rest.split(",") * bool(rest), strict=False)
                further = [self._part(*each) for each in parts]
                if len(further) < len(others):
                    raise ValueError(f"an entry of a {found.kind} has {len(others) + 1} parts")
                if first == "port":
                    ports = headers.port_ranges(",".join(each.text for each in group), "-")
                    return within(_PORTS[sides[0]], ports)
            except ValueError as failure:
                raise bad_ruleset(group[0].span, str(failure), "save the sets again") from None
            if None in further:
                return None
            label = f"ipset {name} {rest}".strip() + " timed" * is_timed
            tests.append(both(self._listed(label, sides[0], found, group), *filter(None, further)))
        return either(*tests)

    def _part(self, dimension: str, side: str, text: str) -> Condition | None:
        if dimension in _ADDRESSES:
            item = headers.address_range(text, self._family)
            field = fields.ADDRESS_FIELDS[side][self._family]
            return item and c.In(field, Ranges.span(item.first, item.last))
        written, _, value = text.rpartition(":")
        protocol = headers.protocol_number(written or "tcp")
        test: Condition = TRUE
        if protocol in fields.DPORT.protocols:
            test = c.In(_PORTS[side], headers.port_ranges(value, "-"))
        elif protocol == icmp_protocol(self._family) or value != "0":
            return None
        return both(c.In(fields.PROTO, Ranges.of(protocol)), test)

    def _listed(self, label: str, side: str, found: IpSet, entries: list[Entry]) -> Condition:
        items = [(self._item(found, each), each) for each in entries]
        values = _longest_match((item, _is_exception(each)) for item, each in items)
        written = tuple((format_range(i), each.options.get("comment", "")) for i, each in items)
        if any(map(_is_exception, entries)):
            spans = (AddressRange(self._family, *each) for each in values.spans())
            written = tuple((format_range(each), "") for each in spans)
        field = fields.ADDRESS_FIELDS[side][self._family]
        return Listed(field, values, label, items=written) if values else FALSE

    def _item(self, found: IpSet, entry: Entry) -> AddressRange:
        text = entry.text.partition(",")[0]
        if "netmask" in found.options and "/" not in text and "-" not in text:
            text += f"/{found.options['netmask']}"
        try:
            if item := headers.address_range(text, self._family):
                return item
            raise ValueError("its mask has holes")
        except ValueError as failure:
            message = f"cannot read `{text}`: {failure}"
            raise bad_ruleset(entry.span, message, "save the sets again") from None


def _duration(target: Clause, found: IpSet) -> int:
    seconds = headers.number(target.value("--timeout", found.options.get("timeout", "0")))
    return min(seconds * SECOND or LONGEST_DURATION, LONGEST_DURATION)


def _is_timed(entry: Entry) -> bool:
    return entry.options.get("timeout", "0") != "0"


def _is_exception(entry: Entry) -> bool:
    return "nomatch" in entry.options


def _for_good(found: IpSet) -> list[Entry]:
    """The entries that say which addresses are members, whichever timeouts have run out."""
    return [each for each in found.entries if not _is_timed(each) or _is_exception(each)]


def _for_a_time(found: IpSet) -> list[Entry]:
    """Those that may make others members: until a timeout, or once an exception lapses."""
    timed = [each for each in found.entries if _is_timed(each)]
    if any(map(_is_exception, timed)):
        return [each for each in found.entries if not (_is_timed(each) and _is_exception(each))]
    return timed


def _longest_match(items: Iterable[tuple[AddressRange, bool]]) -> Ranges:
    """Of the entries that hold an address, the smallest says whether it is a member."""
    layers: dict[tuple[int, bool], list[tuple[int, int]]] = defaultdict(list)
    for item, is_exception in items:
        layers[(item.last - item.first).bit_length(), is_exception].append((item.first, item.last))
    members = Ranges.of()
    for (_, is_exception), spans in sorted(layers.items(), reverse=True):
        layer = Ranges.from_spans(spans)
        members = members - layer if is_exception else members | layer
    return members
