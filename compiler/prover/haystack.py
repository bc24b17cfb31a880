"""`struct haystack` of search.h, the one value of a map whose content the proof follows.

Its members are kept beside the stack. For its bytes, it is only noted what they are a copy of.
"""

from xdpp.compiler.prover import terms as t
from xdpp.compiler.prover.pointers import Kind, Region, as_number
from xdpp.compiler.prover.state import State
from xdpp.compiler.prover.terms import Term

REGION = Region(Kind.STATE, "haystack", t.constant(0, 32))
BYTES = 1632
SIZE, BLOCK, MARKED, GRAM, COMPARE, FINDS, FOUND = range(BYTES, BYTES + 28, 4)
COPIED_FROM, COPIED = 0, 4

_ADDRESS = -(2**32)  # below every stack


def is_member(offset: Term) -> bool:
    return offset.is_constant and BYTES <= offset.detail < 2**31


def read(state: State, offset: int, size: int = 4) -> Term:
    return state.read(_ADDRESS + offset, size)


def number(state: State, offset: int, size: int = 4) -> Term:
    return t.widened(as_number(read(state, offset, size)), 64)


def write(state: State, offset: int, value: Term) -> None:
    state.write(_ADDRESS + offset, value)


def forget(state: State) -> None:
    state.stack = {at: cell for at, cell in state.stack.items() if at >= 0}


def changes(before: State, after: State) -> set[int]:
    """The offsets of the bytes that may differ. Those of the stack are far past its end."""
    cells = before.stack.items() ^ after.stack.items()
    return {at - _ADDRESS + n for at, cell in cells for n in range(cell.width // 8)}
