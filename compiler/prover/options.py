"""Proves by induction that the loop over TCP options finds the MSS as the reference does.

Unrolled, its 40 rounds would take the solver minutes. The places of `struct option_search` are only
a guess here: if they are wrong, the induction fails.
"""

from collections.abc import Callable

from xdpp.compiler.prover import terms as t
from xdpp.compiler.prover.arrivals import AnyFrame
from xdpp.compiler.prover.frames import MOST_OPTIONS, Header, IpPacket, some_bytes
from xdpp.compiler.prover.pointers import as_number
from xdpp.compiler.prover.state import State
from xdpp.compiler.prover.terms import LAYOUT, Term

Round = Callable[[State], tuple[State, Term]]  # one call of a loop's function, and its result

_OFFSET, _END, _FOUND = 8, 12, 24
_END_OF_LIST, _PADDING, _MSS, _MSS_SIZE = 0, 1, 2, 4


def after_search(
    frame: AnyFrame, packet: IpPacket, start: State, context: int, count: int, run: Round
) -> State | None:
    """None if the loop is not that search. `context` is the address of its state on the stack."""

    def member(state: State, offset: int) -> Term:
        return t.widened(as_number(state.read(context + offset, 4)), 64)

    first, end = t.add(packet.transport.offset, 20), packet.payload.offset
    initial = zip((_OFFSET, _END, _FOUND), (first, end, t.constant(0)), strict=True)
    starts_right = t.all_of(packet.is_tcp, *(t.equal(member(start, n), e) for n, e in initial))
    starts_right = t.all_of(starts_right, t.at_most(first, end))
    # Each round moves on by a byte or more.
    if count < MOST_OPTIONS or not frame.proves(starts_right, start.guard):
        return None

    here = t.widened(t.variable("an option", 16, LAYOUT), 64)
    option = Header(here, some_bytes(2, LAYOUT), t.TRUE)
    before = start.forked(packet.is_tcp, t.at_most(here, end))
    for offset, value in ((_OFFSET, here), (_END, end), (_FOUND, t.constant(0))):
        before.write(context + offset, t.bits(value, 0, 32))
    with frame.only_header(option):
        after, result = run(before)

    is_mss, goes_on, following = _step(option, end)
    rest = (set(_bytes(before)) | set(_bytes(after))) - {
        context + offset + n for offset in (_OFFSET, _FOUND) for n in range(4)
    }
    steps_right = t.all_of(
        t.equal(t.equal(as_number(result), 0), goes_on),
        t.equal(member(after, _FOUND), t.choice(is_mss, t.add(here, 2), t.constant(0))),
        t.implies(goes_on, t.equal(member(after, _OFFSET), following)),
        *(t.equal(before.read(at, 1), after.read(at, 1)) for at in rest),
        t.equal(before.decider, after.decider),
    )
    if after.is_rewritten or not frame.proves(steps_right, before.guard):
        return None
    done, mss = start.forked(), packet.mss
    done.write(context + _OFFSET, t.variable("an option", 32, LAYOUT))
    done.write(context + _FOUND, t.bits(t.choice(mss.is_there, mss.offset, t.constant(0)), 0, 32))
    return done


def _step(option: Header, end: Term) -> tuple[Term, Term, Term]:
    """One turn of the reference's `_find_mss`: whether it is done, or goes on, and where."""
    kind, size, here = option.number(0), option.number(1), option.offset
    has_two = t.at_most(t.add(here, 2), end)  # after a last byte of padding there is nothing
    is_padding = t.equal(kind, _PADDING)
    is_whole = t.all_of(t.negation(t.below(size, 2)), t.at_most(t.add(here, size), end))
    is_mss = t.all_of(has_two, is_whole, t.equal(kind, _MSS), t.equal(size, _MSS_SIZE))
    is_over = t.any_of(is_mss, t.equal(kind, _END_OF_LIST))
    goes_on = t.all_of(has_two, t.negation(is_over), t.any_of(is_padding, is_whole))
    return is_mss, goes_on, t.add(here, t.choice(is_padding, t.constant(1), size))


def _bytes(state: State) -> list[int]:
    return [at + n for at, cell in state.stack.items() for n in range(cell.width // 8)]
