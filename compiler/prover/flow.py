"""The order in which to run a function's instructions, so that paths merge as early as they can."""

from collections import defaultdict

from xdpp.compiler.prover import instructions as ops
from xdpp.compiler.prover.object_file import CALL, WIDE_LOAD, Function
from xdpp.compiler.prover.undecided import Undecided

GO, EXIT = 0x05, 0x95


def successors(function: Function, place: int) -> list[int]:
    """Of a branch, the next instruction comes first."""
    code, _, _, offset, _, _ = function.code[place]
    found = [place + 1 + (code == WIDE_LOAD)]
    if code & 7 in (ops.JUMP, ops.JUMP_32) and code != CALL:
        found = [] if code == EXIT else [*found * (code != GO), place + 1 + offset]
    if not all(0 <= each < len(function.code) for each in found):
        raise Undecided(f"instruction {place} leads out of `{function.name}`")
    return found


def ranks(function: Function) -> dict[int, int]:
    """An instruction comes after all that lead to it, and a whole loop before what follows it."""
    order, sources = _reverse_postorder(function), defaultdict(list)
    for place in order:
        for following in successors(function, place):
            sources[following].append(place)
    loop_of: dict[int, int] = {}  # Kosaraju's strongly connected components
    for number, head in enumerate(order):
        pending = [head]
        while pending:
            if (place := pending.pop()) not in loop_of:
                loop_of[place] = number
                pending += sources[place]
    return {place: rank for rank, place in enumerate(sorted(order, key=loop_of.__getitem__))}


def _reverse_postorder(function: Function) -> list[int]:
    order, seen, path = [], {0}, [(0, successors(function, 0))]
    while path:
        if not (left := path[-1][1]):
            order.append(path.pop()[0])
        elif (place := left.pop()) not in seen:
            seen.add(place)
            path.append((place, successors(function, place)))
    return order[::-1]
