"""Writes rules, conditions and packets in the policy language."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from typing import assert_never

from xdpp.model import conditions as c, fields, names, policy as model
from xdpp.model.fields import Field
from xdpp.model.packet import PAYLOAD_REACH, USUAL_REACH, Packet
from xdpp.model.prefix import AddressRange, Family
from xdpp.model.ranges import Ranges
from xdpp.model.units import DURATIONS, PERIODS, SIZES, format_quantity

_SHOWN_ITEMS = 8
_WORD_OF = {condition: word for word, condition in c.WORDS.items()}
_WORD_OF[c.OTHER_PORT] = "sport != dport"
_WORDY_FIELDS = (fields.PROTO, fields.FRAGMENT, fields.TCP_FLAGS)
_OR, _AND, _TEST = range(3)  # how tightly a piece of text binds


def format_rule(rule: model.Rule, limit: int | None = _SHOWN_ITEMS) -> str:
    """A literal shows at most `limit` items."""
    parts = ["default" if rule.name == model.DEFAULT else f"rule {rule.name}:"]
    parts.append(format_action(rule.action))
    if rule.condition != c.TRUE:
        parts += ["if", format_condition(rule.condition, limit)]
    if rule.meter:
        parts += ["over" if rule.fires_when_over else "under", format_meter(rule.meter)]
    return " ".join(parts + ["log"] * rule.log)


def format_assertion(assertion: model.Assertion) -> str:
    condition = f" if {format_condition(assertion.condition)}" * (assertion.condition != c.TRUE)
    return f'assert "{assertion.text}": {assertion.verdict}{condition}'


def format_expectation(line: model.Expect) -> str:
    times, rule = f" times {line.times}" * (line.times > 1), f" by {line.rule}" * bool(line.rule)
    return f"{format_packet(line.packet)}{times} => {line.verdict}{rule}"


def format_dynamic_set(declared: model.DynamicSet) -> str:
    return f"dynamic set {declared.name} size {declared.size}"


def format_action(action: model.Action) -> str:
    match action:
        case model.Decide(verdict):
            return verdict.value
        case model.Count():
            return "count"
        case model.Remember(verdict, set_name, duration):
            word = "ban" if verdict is model.Verdict.DROP else "admit"
            return f"{word} {set_name} for {format_duration(duration)}"
        case model.SynCookie(sample, hold):
            if sample == 0:
                return "syncookie always"
            return f"syncookie sample {format_duration(sample)} hold {format_duration(hold)}"
        case model.SynProxy(mss, wscale):
            return f"synproxy mss {mss} wscale {wscale}"
        case model.Steer(cpus, spread, queue):
            spans = Ranges.from_spans([(cpu, cpu) for cpu in cpus]).spans()
            items = ", ".join(str(low) if low == high else f"{low}-{high}" for low, high in spans)
            return f"steer cpus {{ {items} }} by {spread}" + f" queue {queue}" * bool(queue)
        case model.Redirect(interface):
            return f'redirect "{interface}"'
        case model.Balance(set_name, _, tunnel):
            return f"balance {set_name}" + (f" via {format_tunnel(tunnel)}" if tunnel else "")
    assert_never(action)


def format_tunnel(tunnel: model.Tunnel) -> str:
    if tunnel.kind == model.VXLAN:
        return f"vxlan {tunnel.id}" + f" port {tunnel.port}" * (tunnel.port != model.VXLAN_PORT)
    first, count = tunnel.first_source, tunnel.source_count
    if count & count - 1 or first % (count or 1):
        return f"ipip from {Family.IPV4.format(first)}-{Family.IPV4.format(first + count - 1)}"
    return "ipip" + f" from {Family.IPV4.format(first)}/{33 - count.bit_length()}" * bool(count)


def format_meter(meter: model.Meter) -> str:
    if isinstance(meter, model.ScanMeter):
        text = f"{meter.threshold} ports in {format_duration(meter.window)}"
    else:
        period = format_quantity(meter.period, PERIODS).removeprefix("1")
        if meter.counts_bytes:
            bits_first = dict(sorted(SIZES.items(), key=lambda unit: "byte" in unit[0]))
            amount, burst = format_quantity(meter.amount, bits_first), meter.burst
            text = f"{amount}/{period} burst {format_quantity(burst, SIZES)}"
        else:
            text = f"{meter.amount}/{period} burst {meter.burst}"
    if meter.keys:
        text += " per " + ", ".join(map(_format_key, meter.keys))
    return text if meter.track == model.DEFAULT_TRACK else f"{text} track {meter.track}"


def format_duration(duration: int) -> str:
    return format_quantity(duration, DURATIONS) if duration else "0s"


def format_condition(condition: c.Condition, limit: int | None = _SHOWN_ITEMS) -> str:
    return _format(condition, limit)[0]


def format_range(item: AddressRange) -> str:
    """As an address or a prefix, where it is one."""
    if item.first == item.last:
        return item.family.format(item.first)
    prefix = next(item.prefixes())
    if prefix.range == item:
        return str(prefix)
    return f"{item.family.format(item.first)}-{item.family.format(item.last)}"


def format_packet(packet: Packet) -> str:
    """As a test block or `xdpp explain` reads it."""
    parts = [
        names.name_of(packet.proto, names.PROTOCOLS),
        _format_endpoint(packet.family, packet.src, packet.sport),
        ">",
        _format_endpoint(packet.family, packet.dst, packet.dport),
    ]
    if packet.tcp_flags is not None:
        parts.append(names.flag_names(packet.tcp_flags))
    if packet.tcp_mss is not None:
        parts.append(f"mss {packet.tcp_mss}")
    if packet.icmp_type is not None:
        types = names.ICMP_TYPES if packet.family is Family.IPV4 else names.ICMP6_TYPES
        parts.append(f"type {names.name_of(packet.icmp_type, types)}")
    parts += [f"code {packet.icmp_code}"] * bool(packet.icmp_code)
    for word, field in fields.DETAIL_FIELDS.items():
        parts += [f"{word} {field.read(packet)}"] * (field.read(packet) not in (None, field.usual))
    parts += [f"vlan {packet.vlan}"] * (packet.vlan is not None)
    parts += [f"options {packet.options}"] * bool(packet.options)
    parts += _format_body(packet)
    parts += [f"fragment {packet.fragment.name.lower()}"] * bool(packet.fragment)
    return " ".join(parts + ["established"] * packet.established + ["reply"] * packet.reply)


def format_data(data: bytes) -> str:
    if all(32 <= byte < 127 and byte not in b'"\\' for byte in data):
        return f'"{data.decode()}"'
    return f'hex "{data.hex(" ")}"'


def _format_body(packet: Packet) -> list[str]:
    room = packet.payload_length
    written = packet.payload.rstrip(b"\0")
    parts = [f"payload {format_data(written)}"] * bool(written)
    parts += [f"length {packet.length}"] * (room > len(written))
    if packet.dport is not None and len(packet.payload) < min(room, PAYLOAD_REACH):
        parts.append(f"cut {len(packet.payload)}")
    return parts


def _format_endpoint(family: Family, address: int, port: int | None) -> str:
    text = family.format(address)
    if port is None:
        return text
    return f"{text}:{port}" if family is Family.IPV4 else f"[{text}]:{port}"


def _format_key(key: model.Key) -> str:
    if key == model.Key(key.field):
        return key.field
    return f"{key.field}/{key.ipv4_length}/{key.ipv6_length}"


def _format(condition: c.Condition, limit: int | None) -> tuple[str, int]:
    if isinstance(condition, c.In):
        if condition.field not in _WORDY_FIELDS and not condition.outside_of:
            text = _format_values(condition.field, condition.values, condition.set_name, limit)
            return f"{condition.field.name} {text}", _TEST
    elif isinstance(condition, c.And) and len(condition.terms) > 2:  # longer than any word
        return _join([_format(term, limit) for term in condition.terms], _AND)
    if word := _WORD_OF.get(condition):
        return word, _TEST
    match condition:
        case c.And() | c.Or() if condition in (c.TRUE, c.FALSE):
            return ("ipv4 or ipv6", _OR) if condition == c.TRUE else ("ipv4 and ipv6", _AND)
        case c.And(terms):
            return _join((_format(term, limit) for term in terms), _AND)
        case c.Or(terms):
            return _join((_format(term, limit) for term in terms), _OR)
        case c.Not(c.SameAddress()):
            return "src != dst", _TEST
        case c.Not(term):
            return f"not {_bind(_format(term, limit), _TEST)}", _TEST
        case c.Shared(term):
            return f"shared({_format(term, limit)[0]})", _TEST
        case c.In(fields.TCP_FLAGS, values) if values:
            return _join((_format_flags(*pattern) for pattern in c.flag_patterns(values)), _OR)
        case c.In(fields.FRAGMENT, values) if values == fields.FRAGMENT.domain or not values:
            return _format(c.TRUE if values else c.FALSE, limit)
        case c.In(fields.FRAGMENT, values):  # the other sets are each the opposite of a word
            return _format(c.Not(c.In(fields.FRAGMENT, fields.FRAGMENT.domain - values)), limit)
        case c.In(field, outside_of=str(set_name)):
            return f"{field.name} not in {set_name}", _TEST
        case c.In(field, values, set_name):
            return f"{field.name} {_format_values(field, values, set_name, limit)}", _TEST
        case c.Payload(offset, value, mask):
            masked = f' mask hex "{mask.hex(" ")}"' * any(byte != 0xFF for byte in mask)
            data = f'hex "{value.hex(" ")}"' if masked else format_data(value)
            return f"payload at {offset} == {data}{masked}", _TEST
        case c.Contains(data, nocase, within):
            extras = " nocase" * nocase + f" within {within}" * (within != USUAL_REACH)
            return f"payload contains {format_data(data)}{extras}", _TEST
        case c.SameAddress():
            return "src == dst", _TEST
        case c.SamePort():
            return "sport == dport", _TEST
        case c.InDynamic(address, set_name):
            return f"{address} in {set_name}", _TEST
        case c.IsFamily() | c.Established() | c.Reply():
            raise AssertionError(f"{condition} is missing from WORDS")
    assert_never(condition)


def _join(pieces: Iterable[tuple[str, int]], level: int) -> tuple[str, int]:
    # A named address set is one test for each family, and both read the same.
    distinct = list(dict.fromkeys(pieces))
    if len(distinct) == 1:
        return distinct[0]
    word = " and " if level == _AND else " or "
    return word.join([_bind(piece, level) for piece in distinct]), level


def _bind(piece: tuple[str, int], level: int) -> str:
    return piece[0] if piece[1] >= level else f"({piece[0]})"


def _format_flags(mask: int, wanted: int) -> tuple[str, int]:
    if mask == names.CLASSIC_FLAGS:
        return f"tcp.flags == {names.flag_names(wanted)}", _TEST
    present = f"tcp.flags has {names.flag_names(wanted)}"
    if not wanted:
        present = "(tcp.flags == none or tcp.flags != none)"
    clear = [name for name, bit in names.TCP_FLAGS.items() if mask & ~wanted & bit]
    tests = [present, *(f"not tcp.flags has {name}" for name in clear)]
    return _join(((test, _TEST) for test in tests), _AND)


def _format_values(field: Field, values: Ranges, set_name: str | None, limit: int | None) -> str:
    if set_name:
        return f"in {set_name}"
    if values.span_count == 1:
        return _format_one_span(field, values.first, values.last)
    is_negated = not field.is_address and values.span_count > 1
    is_negated = is_negated and (values.first, values.last) == (0, field.maximum)
    shown = field.domain - values if is_negated else values
    items = [_format_span(field, *span) for span in islice(shown.spans(), limit)]
    if shown.size == 1:
        return f"{'!=' if is_negated else '=='} {items[0]}"
    if len(items) < shown.span_count:
        items.append(f"and {shown.span_count - len(items):,} more")
    operand = items[0] if len(items) == 1 else f"{{ {', '.join(items)} }}"
    return f"{'not in' if is_negated else 'in'} {operand}"


@lru_cache(maxsize=2**16)  # a build prints each rule several times
def _format_one_span(field: Field, first: int, last: int) -> str:
    if first == last:
        return f"== {_format_span(field, first, last)}"
    if not field.is_address and (first == 0) != (last == field.maximum):
        return f"<= {last}" if first == 0 else f">= {first}"
    return f"in {_format_span(field, first, last)}"


def _format_span(field: Field, first: int, last: int) -> str:
    if field.is_address and field.family:
        return format_range(AddressRange(field.family, first, last))
    return names.name_of(first, field.value_names) if first == last else f"{first}-{last}"
