"""What the kernel's helpers may do. Most return any number, and change nothing that matters."""

from xdpp.compiler.prover import haystack, pointers, terms as t
from xdpp.compiler.prover.memory import COUNTERS, Memory, targets
from xdpp.compiler.prover.object_file import MapShape
from xdpp.compiler.prover.pointers import NULL, Kind, Region, pointer
from xdpp.compiler.prover.state import State
from xdpp.compiler.prover.terms import LAYOUT, Term
from xdpp.compiler.prover.undecided import Undecided

LOOP = 181
REPLACED = ("outside", "backends")  # arrays for which the loader puts in a map of another shape

_NAMES = {
    1: "map_lookup_elem",
    2: "map_update_elem",
    3: "map_delete_elem",
    5: "ktime_get_ns",
    7: "get_prandom_u32",
    8: "get_smp_processor_id",
    44: "xdp_adjust_head",
    51: "redirect_map",
    65: "xdp_adjust_tail",
    69: "fib_lookup",
    85: "sk_lookup_udp",
    86: "sk_release",
    99: "skc_lookup_tcp",
    100: "tcp_check_syncookie",
    110: "tcp_gen_syncookie",
    118: "jiffies64",
    131: "ringbuf_reserve",
    132: "ringbuf_submit",
    137: "skc_to_tcp_sock",
    160: "ktime_get_coarse_ns",
    188: "xdp_get_buff_len",
    189: "xdp_load_bytes",
    190: "xdp_store_bytes",
    204: "tcp_raw_gen_syncookie_ipv4",
    205: "tcp_raw_gen_syncookie_ipv6",
    206: "tcp_raw_check_syncookie_ipv4",
    207: "tcp_raw_check_syncookie_ipv6",
}
_KERNEL_FUNCTIONS = ("bpf_xdp_ct_lookup", "bpf_ct_release")
_ARRAY, _ARRAY_PER_CPU = 2, 6
_FOLLOWED = COUNTERS, haystack.REGION.name  # the maps in which no write may go unseen
_ACTIONS, _REDIRECT, _FURTHEST_COPY, _LONGEST_EXACT_COPY = 4, 4, 0xFFFF, 64


def helper_named(which: int | str) -> str:
    """By its number; or by its name, if it is a function of the kernel's."""
    if isinstance(which, str) and which in _KERNEL_FUNCTIONS:
        return which.removeprefix("bpf_")
    if isinstance(which, int) and which in _NAMES:
        return _NAMES[which]
    raise Undecided(f"the helper {which} is not modelled")


class Helpers:
    def __init__(self, memory: Memory, maps: dict[str, MapShape]) -> None:
        self._memory, self._maps = memory, maps

    def call(self, name: str, state: State, args: list[Term]) -> Term:
        memory = self._memory
        match name:
            case "map_lookup_elem":
                return self._look_up(state, args[0], args[1])
            case "map_update_elem" | "map_delete_elem":
                _refuse_followed(state, args[0])
            case "xdp_get_buff_len" if not state.is_rewritten:
                return memory.frame.size
            case "xdp_load_bytes":
                return self._copy(state, *args[1:4])
            case "xdp_adjust_head" | "xdp_adjust_tail" | "xdp_store_bytes":
                state.is_rewritten = True
            case "redirect_map":
                flags = pointers.as_number(args[2])
                action = t.choice(memory.unknown(name, 1), t.constant(_REDIRECT), flags)
                # A flag that the map does not know aborts the frame.
                return t.choice(t.below(flags, _ACTIONS), action, memory.unknown(name, 64))
            case "fib_lookup":
                memory.scramble(state, args[1], _low_half(args[2]))
            case "xdp_ct_lookup":
                memory.scramble(state, args[3], _low_half(args[4]))
                return self._lent(name)
            case "sk_lookup_udp" | "skc_lookup_tcp" | "skc_to_tcp_sock" | "ringbuf_reserve":
                return self._lent(name)
        return memory.unknown(name, 64)

    def _lent(self, name: str) -> Term:
        place = pointer(Region(Kind.STATE, name, object()))
        return t.choice(self._memory.unknown(name, 1), place, NULL)

    def _look_up(self, state: State, table: Term, key: Term) -> Term:
        name = table.detail.name if table.op == "pointer" else "a map"
        is_own = table.op == "pointer" and table.detail.kind is Kind.MAP and name not in REPLACED
        kinds = (_ARRAY_PER_CPU,) if name in _FOLLOWED else (_ARRAY, _ARRAY_PER_CPU)
        if not (is_own and self._maps[name].kind in kinds):
            _refuse_followed(state, table)
            return self._lent(name)
        index = pointers.as_number(self._memory.load(state, key, 4))
        value = pointer(Region(Kind.STATE, name, index))
        return t.choice(t.below(index, self._maps[name].entries), value, NULL)

    def _copy(self, state: State, offset: Term, target: Term, size: Term) -> Term:
        memory, offset, size = self._memory, _low_half(offset), _low_half(size)
        is_short = size.is_constant and (size.detail <= _LONGEST_EXACT_COPY or memory.is_new)
        is_kept = target.op != "pointer" or target.detail.kind is Kind.STACK or memory.is_new
        is_haystack = not memory.is_new and target is pointer(haystack.REGION)
        fills_haystack = is_haystack and memory.frame.proves(
            t.at_most(size, haystack.BYTES), state.guard
        )
        if state.is_rewritten or not (fills_haystack or (is_short and is_kept)):
            memory.scramble(state, target, size)
            return memory.unknown("xdp_load_bytes", 64)
        # Or a chain of headers would be added up twice, which is hard to prove alike.
        state.rename(offset, offset := memory.frame.known_as(offset, state.guard))
        limits = (t.at_most(each, _FURTHEST_COPY) for each in (offset, size))
        fits = t.all_of(*limits, t.at_most(t.add(offset, size), memory.frame.size))
        fits = memory.frame.settled(fits, state.guard)
        if fills_haystack:
            haystack.write(state, haystack.COPIED_FROM, t.bits(offset, 0, 32))
            haystack.write(state, haystack.COPIED, t.bits(t.choice(fits, size, NULL), 0, 32))
        elif size.detail:
            data = t.constant(0, 8 * size.detail)
            if fits is not t.FALSE:
                data = memory.frame.read(offset, size.detail, (*state.guard, fits))
            for n in range(size.detail):
                byte = t.choice(
                    fits, t.bits(data, 8 * n, 8), memory.unknown("a failed copy", 8, LAYOUT)
                )
                memory.store(state, pointers.moved(target, t.constant(n)), byte)
        error = t.joined([memory.unknown("an error", 12, LAYOUT), t.constant(-1, 52)])
        return t.choice(fits, NULL, error)


def _refuse_followed(state: State, table: Term) -> None:
    for _, each in targets(table, state.guard):
        if each.detail.name in _FOLLOWED:
            raise Undecided(f"this use of the map `{each.detail.name}` is not modelled")


def _low_half(value: Term) -> Term:
    return t.widened(t.bits(pointers.as_number(value), 0, 32), 64)
