"""Runs the program on every path at once. Paths that meet again are merged."""

from typing import NamedTuple, Protocol

from xdpp.compiler.prover import helpers, instructions as ops, pointers, terms as t
from xdpp.compiler.prover.flow import EXIT, GO, ranks, successors
from xdpp.compiler.prover.helpers import Helpers
from xdpp.compiler.prover.memory import STACK_BYTES, Frame, Memory, stack_address
from xdpp.compiler.prover.object_file import (
    CALL,
    OWN_FUNCTION,
    WIDE_LOAD,
    Function,
    Instruction,
    ObjectFile,
)
from xdpp.compiler.prover.options import Round
from xdpp.compiler.prover.pointers import Kind, Region, as_number, pointer
from xdpp.compiler.prover.state import State, merged
from xdpp.compiler.prover.terms import LAYOUT, Term
from xdpp.compiler.prover.undecided import Undecided

_SIZES = (4, 2, 1, 8)
_PLAIN_ACCESS, _ATOMIC = 3, 6
_FETCH, _EXCHANGE, _COMPARE_AND_EXCHANGE = 1, 0xE1, 0xF1
_ATOMIC_OPERATIONS = {0x00: "add", 0x40: "or", 0x50: "and", 0xA0: "xor"}
_DEEPEST_CALL, _MOST_ROUNDS, _MOST_TURNS = 8, 2**23, 2000


class Outcome(NamedTuple):
    action: Term
    decider: Term
    is_unfinished: Term  # a loop needed more rounds than it was given, so the others mean nothing


class Loops(Protocol):
    """How to run a bpf_loop, by the name of its function. Only precision hangs on this."""

    def rounds(self, name: str) -> int:
        """To unroll. With none, it is taken to leave any value in whatever it writes."""

    def result(self, name: str, start: State, context: int, count: int, run: Round) -> State | None:
        """The state after it, if that is known by other means."""


class Executor:
    def __init__(
        self,
        program: ObjectFile,
        tables: bytes,
        frame: Frame,
        loops: Loops | None,
    ) -> None:
        """Without `loops`, the frame must be concrete, and the run is on new maps."""
        self._program, self._tables = program, tables
        self._memory = Memory(frame, is_new=loops is None)
        self._helpers = Helpers(self._memory, program.maps)
        self._plan = loops
        self._unfinished, self._loops = t.FALSE, 0
        self._ranks: dict[int, dict[int, int]] = {}

    def run(self) -> Outcome:
        start = State((), [None] * 11, {})
        end, result = self._call(self._program.entry, start, [pointer(Region(Kind.CONTEXT))], 0)
        return Outcome(t.bits(as_number(result), 0, 32), end.decider, self._unfinished)

    def _call(
        self, function: Function, caller: State, args: list[Term], depth: int
    ) -> tuple[State, Term]:
        if depth >= _DEEPEST_CALL:
            raise Undecided(f"the calls to `{function.name}` nest too deeply")
        state = caller.forked()
        top = pointer(Region(Kind.STACK, which=depth))
        state.registers = [None, *args, *[None] * (9 - len(args)), top]
        if id(function) not in self._ranks:
            self._ranks[id(function)] = ranks(function)
        rank, arrivals, ends, turns = self._ranks[id(function)], {0: [state]}, [], 0
        while arrivals:
            state = merged(arrivals.pop(place := min(arrivals, key=rank.__getitem__)))
            try:
                for following, each in self._step(function, place, state, depth):
                    arrivals.setdefault(following, []).append(each)
                    if (turns := turns + (rank[following] <= rank[place])) > _MOST_TURNS:
                        raise Undecided("a loop has no plain end")
            except Undecided as failure:
                failure.place = failure.place or f"`{function.name}`, instruction {place}"
                raise
            ends += [state] * (function.code[place].code == EXIT)
        end = merged(ends)
        result = self._register(end, 0)
        end.registers = [None] * 6 + caller.registers[6:]
        end.stack = {at: cell for at, cell in end.stack.items() if at < depth * STACK_BYTES}
        end.guard = caller.guard  # each path has returned
        return end, result

    def _register(self, state: State, number: int) -> Term:
        if number >= len(state.registers):
            raise Undecided(f"there is no register {number}")
        return state.registers[number] or self._memory.unknown("an unset register", 64, LAYOUT)

    def _step(
        self, function: Function, place: int, state: State, depth: int
    ) -> list[tuple[int, State]]:
        instruction = function.code[place]
        code, target, source, _, value, _ = instruction
        kind, following = code & 7, successors(function, place)
        if place in function.patched and self._plan:
            self._patched(instruction, state)
        elif code == CALL:
            state = self._invoke(instruction, state, depth)
        elif code == WIDE_LOAD:
            self._set(state, target, self._wide(instruction, function.code[place + 1].value))
        elif kind <= ops.STORE_REGISTER:
            self._access(instruction, state)
        elif code not in (GO, EXIT):
            uses_register = code & ops.USES_REGISTER and not (
                kind == ops.MATH_32 and code >> 4 == ops.SWAP
            )
            b = self._register(state, source) if uses_register else t.constant(value)
            is_move = kind in (ops.MATH, ops.MATH_32) and code >> 4 == ops.MOVE
            a = pointers.NULL if is_move else self._register(state, target)
            if kind in (ops.JUMP, ops.JUMP_32):
                return self._branch(ops.is_taken(instruction, a, b), state, following)
            self._set(state, target, ops.computed(instruction, a, b))
        return [(each, state) for each in following]

    def _patched(self, instruction: Instruction, state: State) -> None:
        """Its number or offset differs from kernel to kernel."""
        code, target, *_ = instruction
        value = self._memory.unknown("a field of the kernel's", 64)
        if code & 7 in (ops.MATH, ops.MATH_32) and not code & ops.USES_REGISTER:
            value = ops.computed(instruction, self._register(state, target), value)
        elif code & 7 != ops.LOAD:
            raise Undecided("libbpf patches an instruction in a way that is not modelled")
        self._set(state, target, value)

    def _set(self, state: State, number: int, value: Term) -> None:
        if number >= 10:
            raise Undecided(f"register {number} cannot be set")
        state.registers[number] = value

    def _branch(self, is_taken: Term, state: State, places: list[int]) -> list[tuple[int, State]]:
        if not self._loops:
            is_taken = self._memory.frame.settled(is_taken, state.guard)
        if is_taken.is_constant:
            return [(places[is_taken.detail], state)]
        return [
            (places[0], state.forked(t.negation(is_taken))),
            (places[1], state.forked(is_taken)),
        ]

    def _wide(self, instruction: Instruction, high: int) -> Term:
        if not (reference := instruction.reference):
            if instruction.source:
                raise ops.unknown(instruction)
            return t.constant(high << 32 | instruction.value & t.ones(32))
        section, offset, program = reference.section, t.constant(reference.offset), self._program
        if section == ".maps":
            return pointer(Region(Kind.MAP, program.map_names[reference.offset]))
        if section == ".rodata.config":
            return pointer(Region(Kind.CONFIG), offset)
        if section == ".bss" or section in program.constants:
            content = program.constants.get(section, self._tables)
            return pointer(Region(Kind.TABLE, section, content), offset)
        if section.startswith((".data.", ".bss.")):
            return pointer(Region(Kind.STATE, section), offset)
        if section == ".text":
            return pointer(Region(Kind.FUNCTION, which=reference))
        raise Undecided(f"the symbol `{reference.symbol or section}` is not modelled")

    def _access(self, instruction: Instruction, state: State) -> None:
        code, target, source, offset, value, _ = instruction
        kind, size, mode = code & 7, _SIZES[code >> 3 & 3], code >> 5
        base = self._register(state, source if kind == ops.LOAD else target)
        address = pointers.moved(base, t.constant(offset))
        if kind == ops.LOAD and mode == _PLAIN_ACCESS:
            self._set(state, target, t.widened(self._memory.load(state, address, size), 64))
            return
        stored = self._register(state, source) if kind == ops.STORE_REGISTER else t.constant(value)
        stored = stored if size == 8 else t.bits(as_number(stored), 0, 8 * size)
        if kind == ops.STORE_REGISTER and mode == _ATOMIC and size >= 4:
            stored = self._atomic(
                instruction, state, self._memory.load(state, address, size), stored
            )
        elif kind == ops.LOAD_WIDE or mode != _PLAIN_ACCESS:
            raise ops.unknown(instruction)
        self._memory.store(state, address, stored)

    def _atomic(self, instruction: Instruction, state: State, old: Term, given: Term) -> Term:
        old, given, operation = as_number(old), as_number(given), instruction.value
        if operation == _COMPARE_AND_EXCHANGE:
            expected = t.bits(as_number(self._register(state, 0)), 0, old.width)
            self._set(state, 0, t.widened(old, 64))
            return t.choice(t.equal(old, expected), given, old)
        if operation & _FETCH:
            self._set(state, instruction.source, t.widened(old, 64))
        if name := _ATOMIC_OPERATIONS.get(operation & ~_FETCH):
            return t.binary(name, old, given)
        if operation != _EXCHANGE:
            raise ops.unknown(instruction)
        return given

    def _invoke(self, instruction: Instruction, state: State, depth: int) -> State:
        args, reference = [self._register(state, n) for n in range(1, 6)], instruction.reference
        if reference and reference.section:
            state, result = self._call(self._program.function_at(reference), state, args, depth + 1)
        elif instruction.source not in (0, OWN_FUNCTION):
            raise ops.unknown(instruction)
        elif not reference and instruction.value == helpers.LOOP:
            state, result = self._loop(state, args, depth + 1)
        else:
            name = helpers.helper_named(reference.symbol if reference else instruction.value)
            result = self._helpers.call(name, state, args)
        state.registers[:6] = [result, *[None] * 5]
        return state

    def _loop(self, state: State, args: list[Term], depth: int) -> tuple[State, Term]:
        count, step, context, flags, _ = args
        if (
            step.op != "pointer"
            or step.detail.kind is not Kind.FUNCTION
            or flags is not pointers.NULL
        ):
            raise Undecided("this form of bpf_loop is not modelled")
        function, count = (
            self._program.function_at(step.detail.which),
            t.bits(as_number(count), 0, 32),
        )
        self._loops += 1
        steps = count.most * (count.most <= _MOST_ROUNDS) * count.is_constant  # it refuses more
        plan, name, address = self._plan, function.name, stack_address(context)

        def run(before: State) -> tuple[State, Term]:
            return self._call(function, before, [self._memory.unknown(name, 64), context], depth)

        if plan and address and (known := plan.result(name, state, address, steps, run)):
            state = known
        elif count.is_constant and (rounds := plan.rounds(name) if plan else _MOST_ROUNDS):
            state = self._unrolled(function, state, context, depth, steps, rounds)
        else:
            state = self._summarized(f"the loop of {name}", state, run)
        self._loops -= 1
        return state, self._memory.unknown("bpf_loop", 64)

    def _unrolled(
        self, function: Function, start: State, context: Term, depth: int, count: int, rounds: int
    ) -> State:
        state, ends = start, []
        for number in range(min(count, rounds)):
            state, result = self._call(function, state, [t.constant(number), context], depth)
            goes_on = t.equal(as_number(result), 0)
            if goes_on is t.FALSE:
                break
            ends += [state.forked(t.negation(goes_on))] * (goes_on is not t.TRUE)
            state = state.forked(goes_on)
        else:
            if rounds < count:
                self._unfinished = t.any_of(self._unfinished, t.all_of(*state.guard))
        end = merged([*ends, state])
        end.guard = start.guard
        return end

    def _summarized(self, name: str, start: State, run: Round) -> State:
        """Forgets more and more, until a round changes nothing that is still known."""
        state, forgotten = start.forked(), set[int]()
        while True:
            end, _ = run(state)
            cells = end.stack.items() ^ state.stack.items()
            places = {at + n for at, cell in cells for n in range(cell.width // 8)} - forgotten
            changed = {at for at in places if end.read(at, 1) is not state.read(at, 1)}
            counts = end.decider is not state.decider and state.decider is start.decider
            if not (changed or counts or end.is_rewritten > state.is_rewritten):
                return state
            for at in changed:
                state.write(at, self._memory.unknown(name, 8))
            forgotten |= changed
            state.decider = self._memory.unknown(name, 32) if counts else state.decider
            state.is_rewritten = end.is_rewritten
