"""Classic BPF for `-m bpf`, which reads what no other match can find.

A program has at most 64 instructions and no loop, so there is one for each place where a header
may be: after the IPv4 header, or after 0 to 8 IPv6 extension headers. It does not match if it
reads past the end of the packet. It also does the work of `-m u32`, which some kernels lack.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from xdpp.compiler.backends.iptables.formulas import Formula, Line, both, either, line
from xdpp.model.conditions import Payload
from xdpp.model.fields import Bits
from xdpp.model.prefix import Family
from xdpp.model.ranges import Ranges
from xdpp.reference.frames import EXTENSION_HEADERS, FRAGMENT_HEADER

_LOAD = {4: 0x40, 2: 0x48, 1: 0x50}  # A = so many bytes at X + k
_BYTE, _IPV4_HEADER_TO_X = 0x30, 0xB1
_LOAD_FIXED = {1: _BYTE, 2: 0x28, 4: 0x20}  # A = so many bytes at k
_STORE_A, _STORE_X, _RECALL_X, _A_TO_X = 0x02, 0x03, 0x61, 0x07
_ADD_X, _AND, _LEFT, _RIGHT = 0x0C, 0x54, 0x64, 0x74
_EQUAL, _ABOVE, _AT_LEAST, _ANY_BIT, _RETURN = 0x15, 0x25, 0x35, 0x45, 0x06
_NUMBER, _X_TO_A, _LESS_X, _EQUALS_X = 0x00, 0x87, 0x1C, 0x1D
_YES, _NO = -2, -1  # as jump targets: the last two instructions
_LONGEST = 64

OFFSET_BITS, FRAGMENT_BITS = 0xFFF8, 0xFFF9  # in an IPv6 fragment header


class _Op(NamedTuple):
    code: int
    k: int = 0
    if_true: int = 0
    if_false: int = 0


@dataclass(frozen=True)
class Place:
    """The header that follows the IP header and `depth` extension headers."""

    family: Family
    depth: int = 0

    @property
    def _start(self) -> int:
        """After the walk, the header is at X plus this."""
        return 0 if self.family is Family.IPV4 else 40 + 8 * self.depth

    def has_type(self, types: Ranges) -> Formula:
        return _is_among(self._walk_to_type(), types)

    def has_bits(self, bits: Bits, values: Ranges) -> Formula:
        return _is_among([*self._walk(), self._load(*bits[:2]), *_masking(bits.mask)], values)

    def has_room(self, size: int) -> Line:
        return _program([*self._walk(), self._load(size - 1)])

    def is_whole_tcp(self) -> Line:
        *read_length, add, move = self._skip_tcp()
        is_long_enough = _Op(_AT_LEAST, 20, 0, _NO)
        return _program([*self._walk(), *read_length, is_long_enough, add, move, self._load(-1)])

    def is_fragment(self, bits: int) -> Line:
        tests = [_Op(_EQUAL, FRAGMENT_HEADER, 0, _NO), self._load(2, 2)]
        return _program([*self._walk_to_type(), *tests, _Op(_ANY_BIT, bits, _YES, _NO)])

    def leads_on(self) -> Line:
        """It is an extension header, and not that of a later fragment."""
        plain = [_Op(_EQUAL, each, _YES) for each in EXTENSION_HEADERS if each != FRAGMENT_HEADER]
        tests = [_Op(_EQUAL, FRAGMENT_HEADER, 0, _NO), self._load(2, 2)]
        return _program([*self._walk_to_type(), *plain, *tests, _Op(_ANY_BIT, OFFSET_BITS, _NO)])

    def has_payload(self, test: Payload, is_tcp: bool) -> Formula:
        walk = self._walk() + (self._skip_tcp() if is_tcp else [])
        programs = [list(walk)]
        for compare in self._compares(test, 0 if is_tcp else 8):
            if len(programs[-1]) + len(compare) + 2 > _LONGEST:
                programs.append(list(walk))
            programs[-1] += compare
        return both(*map(_program, programs))

    def has_payload_length(self, lengths: Ranges, is_tcp: bool) -> Formula:
        is_ipv4 = self.family is Family.IPV4
        read = [_Op(_LOAD_FIXED[2], 2 if is_ipv4 else 4)]
        if is_tcp and self.depth == 0:  # zero marks an offloaded segment
            read += [_Op(_EQUAL, 0, 0, 1), _Op(_NUMBER, 65535)]
        fixed = (0 if is_ipv4 else self._start - 40) + (0 if is_tcp else 8)
        sums = Ranges.from_spans((first + fixed, last + fixed) for first, last in lengths.spans())
        return _is_among([*self._walk(), *self._skip_tcp() * is_tcp, *read, _Op(_LESS_X)], sums)

    def has_payload_at(self, offset: int, is_tcp: bool) -> Formula:
        """It counts from the IP header."""
        skipped = Ranges.of(offset - self._start - (0 if is_tcp else 8))
        return _is_among([*self._walk(), *self._skip_tcp() * is_tcp, _Op(_X_TO_A)], skipped)

    def has_same_port(self) -> Line:
        compare = [self._load(2, 2), _Op(_RECALL_X), _Op(_EQUALS_X, 0, 0, _NO)]
        return _program([*self._walk(), self._load(0, 2), _Op(_STORE_A), *compare])

    def _compares(self, test: Payload, skipped: int) -> Iterator[list[_Op]]:
        done = 0
        while done < len(test.value):
            size = next(size for size in _LOAD if done + size <= len(test.value))
            value, mask = (int.from_bytes(b[done : done + size]) for b in (test.value, test.mask))
            masking = [_Op(_AND, mask)] * (mask != 256**size - 1)
            load = self._load(skipped + test.offset + done, size)
            yield [load, *masking, _Op(_EQUAL, value, 0, _NO)]
            done += size

    def _load(self, offset: int, size: int = 1) -> _Op:
        return _Op(_LOAD[size], self._start + offset)

    def _skip_tcp(self) -> list[_Op]:
        return [self._load(12), _Op(_AND, 0xF0), _Op(_RIGHT, 2), _Op(_ADD_X), _Op(_A_TO_X)]

    def _walk(self) -> list[_Op]:
        if self.family is Family.IPV4:
            return [_Op(_IPV4_HEADER_TO_X)]
        if self.depth == 0:
            return []  # X starts at zero
        before = Place(self.family, self.depth - 1)
        return [*before._walk_to_type(), *before._measure(), _Op(_A_TO_X)]

    def _walk_to_type(self) -> list[_Op]:
        """The same, and leaves the header's protocol number in A."""
        if self.family is Family.IPV4:
            return [_Op(_BYTE, 9)]
        if self.depth == 0:
            return [_Op(_BYTE, 6)]
        if self.depth == 1:  # one instruction shorter, which the longest program needs
            skip = [_Op(_EQUAL, FRAGMENT_HEADER, 3), _Op(_BYTE, 41), _Op(_LEFT, 3), _Op(_A_TO_X)]
            return [_Op(_BYTE, 6), *skip, _Op(_STORE_X), _Op(_BYTE, 40)]
        before = Place(self.family, self.depth - 1)
        step = [*before._measure(), _Op(_STORE_A), before._load(0), _Op(_RECALL_X)]
        return before._walk_to_type() + step

    def _measure(self) -> list[_Op]:
        """A = X + what this header has beyond 8 bytes. A fragment header skips one more op."""
        return [_Op(_EQUAL, FRAGMENT_HEADER, 4), self._load(1), _Op(_LEFT, 3), _Op(_ADD_X)]


def in_ip_header(bits: Bits, values: Ranges) -> Formula:
    return _is_among([_Op(_LOAD_FIXED[bits.size], bits.offset), *_masking(bits.mask)], values)


def has_same_address(family: Family) -> Line:
    first, size = (12, 4) if family is Family.IPV4 else (8, 16)
    body = []
    for at in range(first, first + size, 4):
        source, destination = _Op(_LOAD_FIXED[4], at), _Op(_LOAD_FIXED[4], at + size)
        body += [source, _Op(_A_TO_X), destination, _Op(_EQUALS_X, 0, 0, _NO)]
    return _program(body)


def _masking(mask: int | None) -> list[_Op]:
    shift = (mask & -mask).bit_length() - 1 if mask else 0
    return [_Op(_AND, mask), *[_Op(_RIGHT, shift)] * bool(shift)] if mask else []


def _is_among(read: list[_Op], values: Ranges) -> Formula:
    tests = [
        [_Op(_EQUAL, first, _YES)]
        if first == last
        else [_Op(_AT_LEAST, first, 0, 1), _Op(_ABOVE, last, 0, _YES)]
        for first, last in values.spans()
    ]
    most = (_LONGEST - len(read) - 2) // 2
    if not most:  # there is room for only one end of a range
        ends = ((_Op(_AT_LEAST, a, 0, _NO), _Op(_ABOVE, b, _NO)) for a, b in values.spans())
        return either(both(*(_program([*read, end]) for end in pair)) for pair in ends)
    return either(
        _program([*read, *(op for test in tests[n : n + most] for op in test)], False)
        for n in range(0, len(tests), most)
    )


def _program(body: list[_Op], matches_at_end: bool = True) -> Line:
    ops = [*body, _Op(_RETURN, matches_at_end), _Op(_RETURN, not matches_at_end)]
    assert len(ops) <= _LONGEST
    ends = {_YES: len(body) + (not matches_at_end), _NO: len(body) + matches_at_end}
    for index, op in enumerate(body):
        if op.if_true < 0 or op.if_false < 0:
            jumps = (ends[target] - index - 1 if target < 0 else target for target in op[2:])
            ops[index] = _Op(op.code, op.k, *jumps)
    return line("bpf", f'--bytecode "{len(ops)},{",".join(map(_text, ops))}"', can_negate=False)


@cache
def _text(op: _Op) -> str:
    return f"{op.code} {op.if_true} {op.if_false} {op.k & 0xFFFFFFFF:d}"
