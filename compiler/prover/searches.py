"""Proves by induction that a pass of `payload contains` finds just the texts that are there.

The solver shows, on the bytecode and the tables, what each of the three kinds of step does:

- Reading a block marks each gram at which a candidate's text may lie, and moves on by a block.
- Taking the lowest marked gram starts a chain that holds each such candidate.
- A compare goes on to its candidate's next word if this one agrees, and else to the next candidate.
  After the last word it notes the text as found.

So a text is noted only where all its words agree. And wherever it lies, one of its candidates meets
a gram, which is marked, taken and compared before the steps run out.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from xdpp.compiler.prover import haystack as hay, terms as t
from xdpp.compiler.prover.arrivals import AnyFrame
from xdpp.compiler.prover.frames import Header, IpPacket, some_bytes, spelling
from xdpp.compiler.prover.options import Round
from xdpp.compiler.prover.pointers import as_number, pointer
from xdpp.compiler.prover.search_tables import Pass
from xdpp.compiler.prover.solver import Solver
from xdpp.compiler.prover.sparse_tables import without_loads
from xdpp.compiler.prover.state import State
from xdpp.compiler.prover.terms import STATE, Term

_BLOCK_GRAMS, _GRAM_BYTES, _PLACE_BITS = 16, 4, 11
_CURSOR = hay.BLOCK, hay.MARKED, hay.GRAM, hay.COMPARE, hay.FINDS
_ZERO = t.constant(0)


class Searches:
    def __init__(self, passes: dict[str, Pass | None]) -> None:
        self._passes, self._steps_right = passes, dict[str, bool]()
        self._words = max(((len(e.texts) + 63) // 64 for e in passes.values() if e), default=0)
        self.have_failed = False

    def after(
        self,
        name: str,
        frame: AnyFrame,
        packet: IpPacket,
        start: State,
        context: int,
        count: int,
        run: Round,
    ) -> State | None:
        """None if the loop is not that pass. `context` is the address of its state on the stack."""
        if (search := self._passes.get(name)) and _starts_right(frame, packet, start, search):
            first = hay.FOUND + 8 * self._words * list(self._passes).index(name)
            words = range(first, first + 8 * self._words, 8)
            if name not in self._steps_right:
                self._steps_right[name] = _Steps(frame, search, words, context, run).are_right()
            is_given = start.read(context, 8) is pointer(hay.REGION)
            if is_given and self._steps_right[name] and count >= _most_steps(search):
                return _finished(start, words, [packet.contains(each) for each in search.texts])
        self.have_failed = True
        return None


def _starts_right(frame: AnyFrame, packet: IpPacket, start: State, search: Pass) -> bool:
    whole = t.binary("sub", packet.end, packet.payload.offset)
    size = t.choice(t.below(whole, search.reach), whole, t.constant(search.reach))
    wanted = {hay.COPIED_FROM: packet.payload.offset, hay.COPIED: size, hay.SIZE: size}
    wanted |= {each: _ZERO for each in _CURSOR if each != hay.GRAM}
    truths = (t.equal(hay.number(start, member), value) for member, value in wanted.items())
    return frame.proves(t.all_of(packet.has_payload(0), *truths), start.guard)


def _most_steps(search: Pass) -> int:
    longest = max(sum(len(search.words(e)) for e in search.chain(n)) for n in search.candidates)
    grams = search.reach // search.stride + 1
    return grams // _BLOCK_GRAMS + 2 + grams * (1 + longest)


def _finished(start: State, words: range, answers: list[Term]) -> State:
    """With no finds, `found` is left as some earlier packet had it."""
    done = start.forked()
    for member in _CURSOR:
        hay.write(done, member, t.variable("a search", 32, STATE))
    is_any = t.any_of(*answers)
    finds = t.variable("a search", 32, STATE)
    finds = t.choice(t.equal(finds, 0), t.constant(1, 32), finds)
    hay.write(done, hay.FINDS, t.choice(is_any, finds, t.constant(0, 32)))
    for number, word in enumerate(words):
        bits = [t.variable("a search", 1, STATE) for _ in range(64)]
        for n, answer in enumerate(answers[64 * number :][:64]):
            bits[n] = t.choice(is_any, answer, bits[n])
        hay.write(done, word, t.joined(bits))
    return done


@dataclass(frozen=True)
class _Step:
    before: State
    after: State
    goes_on: Term
    window: list[Term]  # the bytes of the haystack where it works

    def old(self, member: int) -> Term:
        return hay.number(self.before, member)

    def new(self, member: int) -> Term:
        return hay.number(self.after, member)

    def keeps(self, *members: int) -> Term:
        return t.all_of(*(t.equal(self.old(each), self.new(each)) for each in members))

    def reads(self, start: int, wanted: list[tuple[int, int]]) -> Term:
        pairs = zip(self.window[start:], wanted, strict=False)
        return t.all_of(*(t.equal(t.binary("and", e, mask), value) for e, (value, mask) in pairs))


class _Steps:
    def __init__(self, frame: AnyFrame, search: Pass, words: range, context: int, run: Round):
        self._frame, self._search, self._words = frame, search, words
        self._context, self._run = context, run
        self._span = _BLOCK_GRAMS * search.stride
        self._size, self._block, self._gram = (_number(_PLACE_BITS) for _ in range(3))
        self._finds = _number(16)

    def are_right(self) -> bool:
        search = self._search
        compares = (self._compare(n, word) for n in search.candidates for word in search.words(n))
        fits = search.reach + self._span <= self._block.most
        return fits and self._read_block() and self._take_gram() and all(compares)

    def _read_block(self) -> bool:
        step = self._step(0, _ZERO, self._block, self._span + _GRAM_BYTES)
        marked, following = step.new(hay.MARKED), t.add(self._block, self._span)
        is_left = t.any_of(t.negation(t.equal(marked, 0)), t.below(following, self._size))
        moves_on = t.all_of(
            t.equal(step.new(hay.BLOCK), following),
            t.below(marked, 2**_BLOCK_GRAMS),
            t.implies(is_left, step.goes_on),
            step.keeps(hay.COMPARE),
        )
        marks = (
            t.implies(step.reads(n * self._search.stride, gram), t.bits(marked, n, 1))
            for _, gram in self._grams()
            for n in range(_BLOCK_GRAMS)
        )
        return self._holds_before_the_end(step, self._block, [moves_on, *marks])

    def _take_gram(self) -> bool:
        search, marked, lowest = self._search, _number(_BLOCK_GRAMS), _ZERO
        for n in reversed(range(_BLOCK_GRAMS)):
            lowest = t.choice(t.bits(marked, n, 1), t.constant(n * search.stride), lowest)
        gram = t.add(t.binary("sub", self._block, self._span), lowest)
        premises = t.negation(t.equal(marked, 0)), t.negation(t.below(self._block, self._span))
        step = self._step(0, marked, gram, _GRAM_BYTES, *premises)
        chains = {first: set(search.chain(first)) for first in (0, *search.candidates)}
        starts = {first: t.equal(step.new(hay.COMPARE), first) for first in chains}
        takes = t.all_of(
            step.goes_on,
            step.keeps(hay.BLOCK),
            t.equal(step.new(hay.GRAM), gram),
            t.equal(step.new(hay.MARKED), t.binary("and", marked, t.add(marked, -1))),
            t.any_of(*starts.values()),
        )
        reaches = (
            t.implies(
                step.reads(0, wanted), t.any_of(*(starts[e] for e in chains if n in chains[e]))
            )
            for n, wanted in self._grams()
        )
        return self._holds_before_the_end(step, gram, [takes, *reaches])

    def _compare(self, first: int, word: int) -> bool:
        number, back, following = self._search.candidates[first]
        test, start = self._search.texts[number], t.binary("sub", self._gram, back)
        step = self._step(first + word, _number(_BLOCK_GRAMS), t.add(start, 8 * word), 8)
        end = t.add(start, len(test.text))
        agrees = t.all_of(
            t.negation(t.below(self._gram, back)),
            *(t.at_most(end, limit) for limit in (self._size, test.within)),
            step.reads(0, spelling(test)[8 * word :]),
        )
        is_last = t.constant(word == self._search.words(first)[-1], 1)
        compare = t.choice(
            t.all_of(agrees, t.negation(is_last)),
            t.constant(first + word + 1),
            t.constant(following),
        )
        truths = [
            step.keeps(hay.BLOCK, hay.MARKED, hay.GRAM),
            t.equal(step.new(hay.COMPARE), compare),
            t.any_of(step.goes_on, t.equal(step.new(hay.FINDS), len(self._search.texts))),
        ]
        return self._holds(step, [t.all_of(*truths)], {number: t.all_of(agrees, is_last)})

    def _grams(self) -> Iterator[tuple[int, list[tuple[int, int]]]]:
        for first, (number, back, _) in self._search.candidates.items():
            yield first, spelling(self._search.texts[number])[back : back + _GRAM_BYTES]

    def _step(self, compare: int, marked: Term, at: Term, size: int, *premises: Term) -> _Step:
        """From any state with these, as far as the steps before can have brought it."""
        bounds = (
            t.at_most(self._size, self._search.reach),
            t.below(self._block, t.add(self._size, self._span)),
            t.at_most(self._finds, len(self._search.texts)),
        )
        before = State((*bounds, *premises), [None] * 11, {self._context: pointer(hay.REGION)})
        values = self._size, self._block, marked, self._gram, t.constant(compare), self._finds
        for member, value in zip((hay.SIZE, *_CURSOR), values, strict=True):
            hay.write(before, member, t.bits(value, 0, 32))
        for word in (hay.COPIED_FROM, *self._words):  # a write to the copy shows in the first
            hay.write(before, word, _number(64))
        window = Header(at, some_bytes(size, STATE), t.TRUE)
        with self._frame.only_header(window, is_in_copy=True):
            after, result = self._run(before)
        return _Step(before, after, t.equal(as_number(result), 0), window.data)

    def _holds_before_the_end(self, step: _Step, at: Term, truths: list[Term]) -> bool:
        """Past the end, it must stop."""
        is_inside = t.below(at, self._size)
        stops = t.any_of(is_inside, t.negation(step.goes_on))
        return self._holds(step, [stops, *(t.implies(is_inside, each) for each in truths)], {})

    def _holds(self, step: _Step, truths: list[Term], finds: dict[int, Term]) -> bool:
        """And the step notes just those finds, and changes nothing outside the search."""
        before, after, total, notes = step.before, step.after, self._finds, []
        for number in range(len(self._search.texts)):
            had, found = self._has(before, number), finds.get(number, t.FALSE)
            notes.append(t.equal(self._has(after, number), t.any_of(had, found)))
            total = t.add(total, t.widened(t.all_of(found, t.negation(had)), 64))
        own = {*range(hay.BLOCK, hay.FOUND), *range(self._words.start, self._words.stop)}
        does_more = after.is_rewritten or after.decider is not before.decider
        if does_more or hay.changes(before, after) - own:
            return False
        solver, truths = Solver(), [t.all_of(t.equal(step.new(hay.FINDS), total), *notes), *truths]
        for premise in before.guard:
            solver.assume(premise)
        return not any(solver.model(t.negation(each)) for each in without_loads(truths))

    def _has(self, state: State, number: int) -> Term:
        word = hay.number(state, self._words[number // 64], 8)
        has_finds = t.negation(t.equal(hay.number(state, hay.FINDS), 0))
        return t.all_of(has_finds, t.bits(word, number % 64, 1))


def _number(width: int) -> Term:
    return t.widened(t.variable("a search", width, STATE), 64)
