"""The machine on some paths through the program, and how paths join again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

from xdpp.compiler.prover import pointers, terms as t
from xdpp.compiler.prover.terms import LAYOUT, Term

Guard = tuple[Term, ...]  # all of these hold on the paths

NO_RULE = t.constant(-1, 32)


@dataclass(slots=True)
class State:
    guard: Guard
    registers: list[Term | None]
    stack: dict[int, Term]  # by the address of its first byte; they do not overlap
    decider: Term = NO_RULE  # whose count of packets was written last
    is_rewritten: bool = False  # the frame may have been

    def forked(self, *truths: Term) -> State:
        guard = self.guard + tuple(each for each in truths if each is not t.TRUE)
        return replace(self, guard=guard, registers=self.registers[:], stack=dict(self.stack))

    def read(self, address: int, size: int, known: Mapping[Term, bool] = {}) -> Term:
        """`known` has the answers to some tests."""
        parts, end = [], address + size
        while address < end:
            start = self._cell_at(address)
            if start is None:
                parts.append(t.variable("a byte that was never written", 8, LAYOUT))
            else:
                cell = self.stack[start]
                while cell.op == "choice" and cell.args[0] in known:
                    cell = cell.args[1 if known[cell.args[0]] else 2]
                parts.append(_bytes_of(cell, address - start, min(end, _end(start, cell)) - start))
            address += parts[-1].width // 8
        return parts[0] if len(parts) == 1 else t.joined(list(map(pointers.as_number, parts)))

    def write(self, address: int, value: Term) -> None:
        end = _end(address, value)
        for start in {self._cell_at(each) for each in range(address, end)}:
            if start is not None:
                cell = self.stack.pop(start)
                if start < address:
                    self.stack[start] = _bytes_of(cell, 0, address - start)
                if _end(start, cell) > end:
                    self.stack[end] = _bytes_of(cell, end - start, cell.width // 8)
        self.stack[address] = value

    def rename(self, old: Term, new: Term) -> None:
        """They are equal on these paths."""
        names = {t.bits(old, 0, n): t.bits(new, 0, n) for n in (32, 64) if old.most <= t.ones(n)}
        self.registers = [each and names.get(each, each) for each in self.registers]
        self.stack = {at: names.get(cell, cell) for at, cell in self.stack.items()}

    def _cell_at(self, address: int) -> int | None:
        start = next((n for n in range(address, address - 8, -1) if n in self.stack), None)
        return start if start is not None and address < _end(start, self.stack[start]) else None


def merged(states: list[State]) -> State:
    """No two of them may share a path. Those that parted last join first."""
    if len(states) == 1:
        return states[0]
    states = sorted(states, key=lambda state: [each.number for each in state.guard])
    shared = [_shared(a.guard, b.guard) for a, b in pairwise(states)]
    waiting: list[tuple[State, int]] = []
    for state, length in zip(states, [*shared, -1], strict=True):
        while waiting and waiting[-1][1] > length:
            state = _both(waiting.pop()[0], state)
        waiting.append((state, length))
    return waiting[0][0]


def _shared(one: Guard, other: Guard) -> int:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a is not b)
    return next(differing, min(len(one), len(other)))


def _both(one: State, other: State) -> State:
    depth = _shared(one.guard, other.guard)
    mine, theirs = one.guard[depth:], other.guard[depth:]
    is_one_fork = mine and theirs and mine[0] is t.negation(theirs[0])
    test = mine[0] if is_one_fork else t.all_of(*mine)
    either = t.any_of(t.all_of(*mine), t.all_of(*theirs))
    registers = [
        a if a is b else pointers.choice(test, a, b) if a and b else None
        for a, b in zip(one.registers, other.registers, strict=True)
    ]
    return State(
        one.guard[:depth] + (either,) * (either is not t.TRUE),
        registers,
        _both_stacks(test, one, other),
        t.choice(test, one.decider, other.decider),
        one.is_rewritten or other.is_rewritten,
    )


def _both_stacks(test: Term, one: State, other: State) -> dict[int, Term]:
    stack = dict(one.stack.items() & other.stack.items())
    differing = one.stack.items() ^ other.stack.items()
    edges = sorted({edge for start, cell in differing for edge in (start, _end(start, cell))})
    covered = {at for start, cell in differing for at in range(start, _end(start, cell))}
    for start, end in pairwise(edges):
        if start in covered:
            stack[start] = pointers.choice(
                test, *(e.read(start, end - start) for e in (one, other))
            )
    return stack


def _end(start: int, cell: Term) -> int:
    return start + cell.width // 8


def _bytes_of(cell: Term, start: int, stop: int) -> Term:
    is_whole = 8 * (stop - start) == cell.width
    return cell if is_whole else t.bits(pointers.as_number(cell), 8 * start, 8 * (stop - start))
