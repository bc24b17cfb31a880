"""Loads and stores, in each kind of region."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Protocol

from xdpp.compiler.prover import haystack, pointers, terms as t
from xdpp.compiler.prover.pointers import Kind, Region, pointer
from xdpp.compiler.prover.state import Guard, State
from xdpp.compiler.prover.terms import STATE, Term
from xdpp.compiler.prover.undecided import Undecided

COUNTERS = "counters"
STACK_BYTES = 512
FRAME = Region(Kind.FRAME)

_IS_REPLAY = range(16, 20)  # in `config` of host.h
_RECENT = 6  # of a guard's truths, which may bound an index


class Frame(Protocol):
    """The frame that arrived."""

    size: Term
    first_size: Term  # of its first buffer

    def read(self, offset: Term, size: int, guard: Guard) -> Term:
        """Bytes that it is known to have."""

    def known_as(self, offset: Term, guard: Guard) -> Term:
        """The same number; as the reference works it out, if it is a place in some header."""

    def settled(self, truth: Term, guard: Guard) -> Term:
        """As a constant, if the guard plainly decides it."""

    def proves(self, truth: Term, guard: Guard) -> bool: ...

    def read_copy(self, offset: Term, size: int, guard: Guard) -> Term | None:
        """Bytes of the haystack, if they are being followed."""


class Memory:
    """With `is_new`, maps start as zeros and keep what is written, and so a run is concrete."""

    def __init__(self, frame: Frame, *, is_new: bool) -> None:
        self.frame, self.is_new = frame, is_new
        self._kept: dict[tuple[Region, int], Term] = defaultdict(lambda: t.constant(0, 8))

    def unknown(self, name: str, width: int, inputs: int = STATE) -> Term:
        return t.constant(0, width) if self.is_new else t.variable(name, width, inputs)

    def load(self, state: State, address: Term, size: int, known: Guard = ()) -> Term:
        if address.op == "choice" and pointers.is_pointer(address):
            test, *sides = address.args
            if (answer := self.frame.settled(test, state.guard + known)).is_constant:
                truth = test if answer.detail else t.negation(test)
                return self.load(state, sides[not answer.detail], size, (*known, truth))
            truths = test, t.negation(test)
            both = (
                self.load(state, a, size, (*known, b)) for a, b in zip(sides, truths, strict=True)
            )
            return pointers.choice(test, *both)
        if address.op != "pointer":  # on a path that the verifier knows cannot be taken
            return self.unknown("a load through no pointer", 8 * size)
        region, offset = address.detail, address.args[0]
        match region.kind:
            case Kind.STACK if offset.is_constant:
                answers = {_test_of(each): _test_of(each) is each for each in known}
                return state.read(_on_stack(region, offset.detail, size), size, answers)
            case Kind.FRAME if not state.is_rewritten:
                return self.frame.read(offset, size, state.guard + known)
            case Kind.TABLE:
                return t.loaded(region.which, _bounded(offset, state.guard), 8 * size)
            case Kind.CONTEXT if offset.is_constant and size == 4 and offset.detail in (0, 4):
                end = self.unknown("the frame", 64) if state.is_rewritten else self.frame.first_size
                return pointer(FRAME, end if offset.detail else pointers.NULL)
            case Kind.CONFIG if offset.is_constant:
                places = range(offset.detail, offset.detail + size)
                parts = (
                    t.constant(0, 8) if n in _IS_REPLAY else self.unknown("config", 8)
                    for n in places
                )
                return t.joined(list(parts))
            case Kind.STATE if self.is_new:
                return t.joined([self._kept[region, offset.detail + n] for n in range(size)])
            case Kind.STATE if region == haystack.REGION and haystack.is_member(offset):
                return haystack.read(state, offset.detail, size)
            case Kind.STATE if region == haystack.REGION:
                found = self.frame.read_copy(offset, size, state.guard + known)
                return found or self.unknown(region.name, 8 * size)
            case Kind.STACK | Kind.FRAME | Kind.CONTEXT | Kind.STATE:
                return self.unknown(region.name or f"the {region.kind.name.lower()}", 8 * size)
        raise Undecided(f"a load from a {region.kind.name.lower()} is not modelled")

    def store(self, state: State, address: Term, value: Term) -> None:
        size = value.width // 8
        for truth, target in targets(address, state.guard):
            region, offset = target.detail, target.args[0]
            if region.kind is Kind.STACK and offset.is_constant:
                at = _on_stack(region, offset.detail, size)
                old = value if truth is t.TRUE else state.read(at, size)
                state.write(at, pointers.choice(truth, value, old))
            elif region.kind is Kind.STACK:
                self.scramble(state, target, t.constant(size))
            elif region.kind is Kind.FRAME:
                state.is_rewritten = True
            elif self._is_haystack(region):
                if truth is t.TRUE and region == haystack.REGION and haystack.is_member(offset):
                    haystack.write(state, offset.detail, value)
                else:
                    haystack.forget(state)
            elif region.kind is not Kind.STATE or (
                region.name == COUNTERS and not offset.is_constant
            ):
                raise Undecided(f"a store to a {region.kind.name.lower()} is not modelled")
            else:
                if region.name == COUNTERS and offset.detail == 0:
                    state.decider = t.choice(truth, region.which, state.decider)
                for n in range(size * self.is_new):
                    self._kept[region, offset.detail + n] = t.bits(value, 8 * n, 8)

    def scramble(self, state: State, address: Term, size: Term) -> None:
        """Something writes up to so many bytes there."""
        for _, target in targets(address, state.guard):
            region, offset = target.detail, target.args[0]
            if self._is_haystack(region):
                haystack.forget(state)
            elif region.kind is not Kind.STACK:
                self.store(state, target, self.unknown("a helper", 8))
            else:
                start, spread = _least_and_spread(offset)
                for at in range(start, min(start + spread + size.most, 0)):
                    state.write(_on_stack(region, at % 2**64, 1), self.unknown("a helper", 8))

    def _is_haystack(self, region: Region) -> bool:
        return region[:2] == haystack.REGION[:2] and not self.is_new


def stack_address(value: Term) -> int | None:
    is_plain = (
        value.op == "pointer" and value.detail.kind is Kind.STACK and value.args[0].is_constant
    )
    return _on_stack(value.detail, value.args[0].detail, 1) if is_plain else None


def targets(address: Term, guard: Guard, truth: Term = t.TRUE) -> Iterator[tuple[Term, Term]]:
    """Each pointer that it may be, and when."""
    if address.op == "pointer":
        yield truth, address
    elif pointers.is_pointer(address):
        test, yes, no = address.args
        for side, holds in ((yes, test), (no, t.negation(test))):
            if t.negation(holds) not in guard:  # as a null pointer is, once it has been checked
                yield from targets(side, guard, t.all_of(truth, holds))
    elif not address.is_constant:  # which is a null pointer, on a path that is never taken
        raise Undecided("a write may go through a pointer that was not followed")


def _test_of(truth: Term) -> Term:
    return truth.args[0] if truth.op == "xor" and truth.args[1] is t.TRUE else truth


def _on_stack(region: Region, offset: int, size: int) -> int:
    """Each call has its own addresses."""
    if not size <= 2**64 - offset <= STACK_BYTES:
        raise Undecided("the program reaches outside its stack")
    assert isinstance(region.which, int)
    return (region.which + 1) * STACK_BYTES + offset - 2**64


def _least_and_spread(offset: Term) -> tuple[int, int]:
    """Of an offset in the stack."""
    if offset.is_constant:
        return offset.detail - 2**64, 0
    if offset.op == "add" and offset.args[1].is_constant and offset.args[0].most < STACK_BYTES:
        return offset.args[1].detail - 2**64, offset.args[0].most
    return -STACK_BYTES, STACK_BYTES


def _bounded(offset: Term, guard: Guard) -> Term:
    """The same, wherever the guard holds. But it stays within its array elsewhere too."""
    near = set(t.inside([offset], (), lambda each: each.op in ("add", "mul", "join", "bits")))
    for truth in guard[-_RECENT:]:
        test = _test_of(truth)
        if test.op == "below":
            index, limit = test.args if test is truth else test.args[::-1]
            if limit.is_constant and (index := t.narrowed(index)[0]) in near:
                clamped = t.choice(truth, index, t.constant(0, index.width))
                offset = t.substituted(offset, {index: clamped})
    return offset
