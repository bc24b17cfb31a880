"""The tests that many of some packets meet, and what each would cost an attacker to dodge."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from xdpp.commands.suggest.table import ABSENT, WIDTH, Column, Mask, Table, commonest, count, share
from xdpp.model import conditions as c, fields
from xdpp.model.addresses import AddressSet
from xdpp.model.fields import Field
from xdpp.model.names import CLASSIC_FLAGS
from xdpp.model.packet import USUAL_REACH, Fragment
from xdpp.model.prefix import AddressRange
from xdpp.model.ranges import Ranges

# The lower, the more an attack depends on it. A reflector cannot answer from another port,
# while a TTL is one option of a tool.
_FRAILTY = {
    fields.PROTO: 0.5,
    fields.FRAGMENT: 1,
    fields.SPORT: 1,
    fields.TCP_FLAGS: 1,
    fields.ICMP_TYPE: 1,
    fields.ICMP6_TYPE: 1,
    fields.DPORT: 2,
    fields.ICMP_CODE: 2,
    fields.TCP_MSS: 3,
    fields.TCP_WINDOW: 3.5,
    fields.PAYLOAD_LENGTH: 4,
    fields.LENGTH: 4.5,
    fields.DSCP: 8,
    fields.TTL: 8,
}
_SIZES = (fields.PAYLOAD_LENGTH, fields.LENGTH)
_ORDERED = (fields.TTL, fields.TCP_WINDOW)
_PORTS = (fields.SPORT, fields.DPORT)
_LISTED = (fields.PROTO, fields.TCP_FLAGS, fields.SPORT, fields.DPORT)
NO_MSS = c.Not(c.In(fields.TCP_MSS, fields.TCP_MSS.domain))
_WORDS = (c.SameAddress(), c.SamePort(), c.WORDS["fragment"])

AMPLIFIED = 250  # bytes; a reflector that answers with fewer is of little use
_COMMON, _NEARLY_ALL = 0.15, 0.99
_MOST_VALUES, _LONGEST_TEXT, _GRAM = 6, 20, 5
_PAYLOADS_READ = 150
_LEGIBLE = re.compile(rb"[ !#-\[\]-~]{8,}")  # what prints as a string


def shared(table: Table, packets: Mask, reach: int = USUAL_REACH) -> list[c.Condition]:
    """Values and texts that are common among the packets, in `reach` bytes of payload."""
    tests = [test for field in _FRAILTY for test in common_values(table, field, packets)]
    tests += [NO_MSS] * (share(table.where(c.WORDS["syn"]), packets) > 0.9)
    rows = _spread(packets, 1000)
    tests += _runs(table.octets[rows, : min(reach, WIDTH)])
    step = -(-len(rows) // _PAYLOADS_READ)
    tests += _texts([table.payloads[row][:reach] for row in rows[::step]])
    tests += [*filter(None, map(_legible, tests))]
    least = _COMMON * count(packets)
    return [each for each in (*_WORDS, *tests) if count(table.where(each) & packets) >= least]


def telling(table: Table, attack: Mask, ordinary: Mask, *, loose: bool) -> list[c.Condition]:
    """Tests that might tell the two apart. The `loose` ones would tell any two crowds apart."""
    reach = _reach(table, ordinary)
    tests = shared(table, attack, reach)
    for field in (*_SIZES, *_ORDERED * loose):
        tests += _bounds(field, table[field][attack])
    tests += [c.In(field, Ranges.span(1024, field.maximum)) for field in _PORTS]
    if count(ordinary):
        for field in _LISTED:
            tests += exceptions(table, field, attack, ordinary)
        starts = table.octets[_spread(ordinary, 1000), : min(_reach(table, attack), 8)]
        tests += map(c.Not, _runs(starts))
        tests += _spared(table, attack, ordinary) if loose else []
    return tests


def frailty(test: c.Condition) -> float:
    if is_large(test):
        return 2.5
    if isinstance(test, c.In) and not (field := test.field).is_address:
        is_exact = test.values.size == 1 or field in (fields.TCP_FLAGS, fields.FRAGMENT)
        is_wide_port = field in _PORTS and test.values.size > _MOST_VALUES
        return _FRAILTY[field] + (not is_exact) * test.values.span_count / 2 + 2 * is_wide_port
    if isinstance(test, c.Payload | c.Contains):
        text = test.value if isinstance(test, c.Payload) else test.text
        # A short text, or one of zeros, turns up in other packets too.
        vagueness = 3 / (1 + len(set(text) - {0}))
        search = 0.1 * isinstance(test, c.Contains)
        return 2.3 + vagueness + search + 0.2 * (not _LEGIBLE.fullmatch(text))
    if isinstance(test, c.Not):
        return _frailty_of_negation(test.term)
    return 0.25 if isinstance(test, c.SameAddress) else 3


def _frailty_of_negation(term: c.Condition) -> float:
    if isinstance(term, c.Payload):
        return frailty(term) + 4
    field = term.field if isinstance(term, c.In) else None
    if field in (fields.SRC4, fields.SRC6) or isinstance(term, c.Or):  # the host's own servers
        return 2.6
    return 6 if field is fields.TCP_FLAGS else 3


def is_large(test: c.Condition) -> bool:
    """Whether it tests only for a size that a flood of bytes cannot do without."""
    if not isinstance(test, c.In) or test.field not in _SIZES:
        return False
    return test.values.first > AMPLIFIED and test.values.last == test.field.maximum


def sources_of(table: Table, packets: Mask) -> c.Condition:
    sources = {AddressRange(p.family, p.src, p.src) for _, p, _ in table.pick(packets)}
    return c.address_in("src", AddressSet.of(sources))


def _column(table: Table, field: Field) -> Column:
    """ECN takes the two high flags."""
    column = table[field]
    return np.where(column < 0, ABSENT, column & 63) if field is fields.TCP_FLAGS else column


def _one_of(field: Field, values: list[int]) -> c.In:
    if field is fields.TCP_FLAGS:
        values = [flags for flags in range(256) if flags & CLASSIC_FLAGS in values]
    return c.In(field, Ranges.of(*values))


def common_values(table: Table, field: Field, packets: Mask) -> Iterator[c.Condition]:
    total, nothing = count(packets), Fragment.WHOLE if field is fields.FRAGMENT else ABSENT
    heavy = [e for e in commonest(_column(table, field)[packets]) if e[0] != nothing]
    heavy = [(value, size) for value, size in heavy[:_MOST_VALUES] if size >= total / 50]
    yield from (_one_of(field, [value]) for value, size in heavy if size >= _COMMON * total)
    if len(heavy) > 1 and sum(size for _, size in heavy) >= 0.9 * total:
        yield _one_of(field, [value for value, _ in heavy])


def _bounds(field: Field, values: Column) -> Iterator[c.Condition]:
    if len(values := values[values != ABSENT]):
        for tail in (0.0005, 0.02):
            low, high = map(int, np.quantile(values, (tail, 1 - tail), method="nearest"))
            spans = {(low, field.maximum), (0, high), (low, high)} - {(0, field.maximum)}
            yield from (c.In(field, Ranges.span(*span)) for span in sorted(spans))


def exceptions(table: Table, field: Field, attack: Mask, ordinary: Mask) -> list[c.Condition]:
    """`not in` the few values that ordinary packets have, for an attack that picks at random."""
    column, proto = _column(table, field), table[fields.PROTO]
    if field is not fields.PROTO:
        ordinary = ordinary & np.isin(proto, proto[attack])
    usual = [
        value
        for value, size in commonest(column[ordinary])[: 2 * _MOST_VALUES]
        if value != ABSENT
        and size >= max(2, count(ordinary) / 500)
        and count(attack & (column == value)) <= count(attack) / 40
    ]
    if field in _PORTS:  # a client's own port means nothing tomorrow
        clients = {port: set(table.source[ordinary & (column == port)]) for port in usual}
        usual = [port for port in usual if port < 1024 or len(clients[port]) > 2]
    if not usual:
        return []
    listed = _one_of(field, usual)
    is_flags = field is fields.TCP_FLAGS
    return [c.Not(listed) if is_flags else c.In(field, field.domain - listed.values)]


def _spared(table: Table, attack: Mask, ordinary: Mask) -> list[c.Condition]:
    """The few servers, such as its resolvers, that a host hears from in the attack's way."""
    sports = table[fields.SPORT][ordinary]
    sources = commonest(table.source[ordinary])
    is_few = len(sources) <= 4 and count(ordinary) >= 3 * len(sources)
    return [c.Not(sources_of(table, ordinary))] if is_few and sports.max() < 1024 else []


def _reach(table: Table, packets: Mask) -> int:
    """The payload that a snap length left. No test may pass for safe because bytes are missing."""
    is_cut = packets & (table.visible < table[fields.PAYLOAD_LENGTH])
    is_cut &= table[fields.FRAGMENT] == 0
    return int(np.median(table.visible[is_cut])) if count(is_cut) else USUAL_REACH


def _spread(packets: Mask, most: int) -> Column:
    rows = np.flatnonzero(packets)
    return rows if len(rows) <= most else np.random.default_rng(0).choice(rows, most, False)


def _legible(test: c.Condition) -> c.Condition | None:
    """The same test, of just the part that people can read."""
    if isinstance(test, c.Payload) and (found := _LEGIBLE.search(test.value)):
        return c.Payload(test.offset + found.start(), found[0], b"\xff" * len(found[0]))
    if isinstance(test, c.Contains) and (found := _LEGIBLE.search(test.text)):
        return c.Contains(found[0], test.nocase, test.within)
    return None


def _runs(octets: np.ndarray) -> list[c.Condition]:
    """From each common byte, the run of those that come with it."""
    runs: dict[c.Condition, None] = {}
    reached: dict[int, int] = {}  # by the number of packets, the end of their latest run
    for start in range(octets.shape[1]):
        for value, size in commonest(octets[:, start])[:2]:
            if value == ABSENT or size < _COMMON * len(octets) or reached.get(size, 0) > start:
                continue
            rows, text = octets[octets[:, start] == value], bytearray()
            for column in rows.T[start : start + _LONGEST_TEXT]:
                octet, agreeing = commonest(column)[0]
                if octet == ABSENT or agreeing < _NEARLY_ALL * size:
                    break
                text.append(octet)
            reached[size] = start + len(text)
            runs[c.Payload(start, bytes(text), b"\xff" * len(text))] = None
    return list(runs)[:24]


def _texts(payloads: list[bytes]) -> Iterator[c.Condition]:
    """Texts at any offset, each grown from a common piece for as long as the payloads agree."""
    folded = [each.lower() for each in payloads]
    pieces = Counter(
        piece
        for each in folded
        for piece in dict.fromkeys(each[n : n + _GRAM] for n in range(len(each) - _GRAM + 1))
    )
    found: list[tuple[bytes, int]] = []
    for text, size in pieces.most_common(400):
        if size < max(_COMMON * len(payloads), 5) or len(found) == 8:
            break
        if len(set(text)) < 3 or any(text in each and size >= 0.9 * n for each, n in found):
            continue
        places = [(each, each.index(text)) for each in folded if text in each]
        for back, ahead in ((0, 1), (1, 0)):
            while len(text) < _LONGEST_TEXT:
                longer = Counter(each[at - back : at + len(text) + ahead] for each, at in places)
                best, agreeing = longer.most_common(1)[0]
                if len(best) <= len(text) or agreeing < _NEARLY_ALL * size:
                    break
                text, places = best, [(each, at - back) for each, at in places]
        found.append((text, size))
        starts = (each.find(text) for each in folded)
        pairs = zip(payloads, starts, strict=True)
        spelled = Counter(each[at : at + len(text)] for each, at in pairs if at >= 0)
        spelling, agreeing = spelled.most_common(1)[0]
        nocase = agreeing < _NEARLY_ALL * size
        yield c.Contains(text if nocase else spelling, nocase, USUAL_REACH)
