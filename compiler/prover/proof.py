"""The proof: run the program on each kind of frame, and seek an outcome that is not allowed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from xdpp.compiler.prover import claim, terms as t
from xdpp.compiler.prover.arrivals import AnyFrame, OneFrame
from xdpp.compiler.prover.executor import Executor, Outcome
from xdpp.compiler.prover.frames import IpPacket, Link
from xdpp.compiler.prover.memberships import Memberships
from xdpp.compiler.prover.object_file import ObjectFile
from xdpp.compiler.prover.options import Round, after_search
from xdpp.compiler.prover.search_tables import passes_in
from xdpp.compiler.prover.searches import Searches
from xdpp.compiler.prover.solver import Model, Solver
from xdpp.compiler.prover.state import State
from xdpp.compiler.prover.tables import Tables
from xdpp.compiler.prover.terms import Term
from xdpp.compiler.prover.undecided import Undecided
from xdpp.model import conditions as c
from xdpp.model.fields import TCP_MSS
from xdpp.model.policy import MALFORMED, NON_IP, Policy
from xdpp.model.prefix import FAMILIES
from xdpp.reference.frames import MalformedFrame, decode
from xdpp.reference.interpreter import Interpreter

Progress = Callable[[str], None]  # is told of each part as it begins

_FIRST_ROUNDS, _MOST_ROUNDS = 1, 64  # of a walk, after the one that is outside its loop
_MOST_REFINEMENTS = 400
_RULES_A_QUERY = 64
_SEARCH = "step_for_"
_SHORTEST_FRAME, _USUAL_FRAME = 14, 1514


@dataclass(frozen=True)
class Difference:
    frame: bytes
    first_size: int  # of its first buffer
    action: int
    rule: str | None  # None if the program counted for no rule


@dataclass(frozen=True)
class _Case:
    name: str
    link: Link
    packet: IpPacket | None
    premise: Term
    deciders: Callable[[], list[Term]]  # for each counter, whether it may be the one


@dataclass(frozen=True)
class _Loops:
    frame: AnyFrame
    packet: IpPacket | None
    reads_mss: bool
    searches: Searches
    walk_rounds: int

    def rounds(self, name: str) -> int:
        return self.walk_rounds * name.startswith("loop_of_walk")

    def result(self, name: str, start: State, context: int, count: int, run: Round) -> State | None:
        if self.packet and name == "try_option" and self.reads_mss:
            return after_search(self.frame, self.packet, start, context, count, run)
        if self.packet and name.startswith(_SEARCH):
            loop = start, context, count, run
            return self.searches.after(name.removeprefix(_SEARCH), self.frame, self.packet, *loop)
        return None


class Prover:
    def __init__(
        self, policy: Policy, object_file: bytes, tables: bytes, begin: Progress = lambda _: None
    ) -> None:
        self._policy, self._tables, self._begin = policy, tables, begin
        self._program = ObjectFile(object_file)
        self._searches = Searches(passes_in(tables, self._program.tables))
        self._actions: list[tuple[int, ...]] = [(claim.DROP,), (claim.PASS,)]
        self._actions += (claim.actions_of(rule.action) for rule in policy.rules)
        deciding = (rule for rule in policy.rules if rule.action.verdict)
        self._tests = {
            test for rule in deciding for test in c.walk(rule.condition) if not c.children(test)
        }
        self._reads_mss = any(isinstance(e, c.In) and e.field is TCP_MSS for e in self._tests)

    def difference(self) -> Difference | None:
        """None means proved. Raises Undecided."""
        doubts = []
        for case in self._cases():
            try:
                if found := self._difference_in(case):
                    return found
            except Undecided as doubt:
                doubts.append(doubt)
        if doubts:
            raise doubts[0]
        return None

    def run(self, frame: bytes, first_size: int | None = None) -> tuple[int, str | None]:
        """The action and the deciding rule, by the model, of a program that was just loaded."""
        arrival = OneFrame(frame, first_size)
        action, decider, _ = Executor(self._program, self._tables, arrival, None).run()
        names = self._policy.counter_names
        number = t.value_of(decider, {})
        return t.value_of(action, {}), names[number] if number < len(names) else None

    def allowed(self, frame: bytes) -> dict[str, tuple[int, ...]]:
        """The rules that may decide the frame, and their actions, by the reference interpreter."""
        try:
            packet = decode(frame)
        except MalformedFrame:
            return {MALFORMED: (claim.DROP,)}
        if packet is None:
            return {NON_IP: (claim.PASS,)}
        reference = Interpreter(self._policy)

        def judge(test: c.Test) -> claim.Bounds:
            return (t.constant(reference.holds(test, packet), 1),) * 2

        possible = zip(
            self._policy.rules, claim.possible_deciders(self._policy, judge), strict=True
        )
        return {rule.name: claim.actions_of(rule.action) for rule, may in possible if may is t.TRUE}

    def _cases(self) -> Iterator[_Case]:
        """Together they hold every frame."""
        no_rule = [t.FALSE] * len(self._policy.rules)
        for family in FAMILIES:
            link, name = Link(), f"IPv{family}"
            packet = IpPacket(link, family)
            premise = t.all_of(link.carries(family), packet.is_well_formed)
            yield _Case(name, link, packet, premise, partial(self._deciders, packet))
            packet = IpPacket(link, family)
            premise = t.all_of(link.carries(family), t.negation(packet.is_well_formed))
            yield _Case(
                f"malformed {name}", link, packet, premise, lambda: [t.TRUE, t.FALSE, *no_rule]
            )
        premise = t.negation(t.any_of(*map(link.carries, FAMILIES)))
        yield _Case(
            "other",
            link,
            None,
            premise,
            lambda: [t.negation(link.is_whole), link.is_whole, *no_rule],
        )

    def _deciders(self, packet: IpPacket) -> list[Term]:
        judge = partial(claim.judged, packet)
        return [t.FALSE, t.FALSE, *claim.possible_deciders(self._policy, judge)]

    def _difference_in(self, case: _Case) -> Difference | None:
        possible, rounds = case.deciders(), _FIRST_ROUNDS
        frame = AnyFrame(case.link, case.packet, case.premise)
        while rounds <= _MOST_ROUNDS:
            self._begin(f"the code for {case.name} frames")
            loops = _Loops(frame, case.packet, self._reads_mss, self._searches, rounds)
            outcome = Executor(self._program, self._tables, frame, loops).run()
            faults = [outcome.is_unfinished, *self._faults(outcome, possible)]
            frame.facts += claim.consequences(case.packet, self._tests) if case.packet else ()
            keys = case.packet.keys if case.packet else []
            search = _Queries(frame, keys, faults, lambda e: self._begin(f"{e} for {case.name}"))
            for number, fault in enumerate(search.faults):
                self._begin(f"{case.name} frames, part {number + 1} of {len(faults)}")
                if number == 0 and search.solver.model(fault):
                    break
                if number and (found := self._confirmed(search, fault)):
                    return found
            else:
                return None
            rounds *= 2
        raise Undecided(f"a packet can meet over {_MOST_ROUNDS} rules with effects in one table")

    def _faults(self, outcome: Outcome, possible: list[Term]) -> Iterator[Term]:
        wrong = [t.negation(t.below(outcome.decider, len(possible)))]
        for number, (may, actions) in enumerate(zip(possible, self._actions, strict=True)):
            is_right = t.all_of(may, t.any_of(*(t.equal(outcome.action, each) for each in actions)))
            wrong.append(t.all_of(t.equal(outcome.decider, number), t.negation(is_right)))
        for start in range(0, len(wrong), _RULES_A_QUERY):
            yield t.any_of(*wrong[start : start + _RULES_A_QUERY])

    def _confirmed(self, search: "_Queries", fault: Term) -> Difference | None:
        """A frame on which a concrete run goes wrong; None if the fault cannot happen."""
        for frame, first_size, is_exact in search.frames(fault):
            for size in (len(frame), first_size):
                action, rule = self.run(frame, size)
                if action not in self.allowed(frame).get(rule or "", ()):
                    return Difference(frame, size, action, rule)
            if is_exact and self._searches.have_failed:
                raise Undecided("the search of `payload contains` may not find just its texts")
            if is_exact:
                names = " or ".join(f"`{name}`" for name in self.allowed(frame))
                raise Undecided(
                    f"in some state of its maps, the program may go wrong on a frame for {names}; "
                    "with empty maps it does not"
                )
        return None


class _Queries:
    """The solver, with the tables and sets of some faults worked out for it."""

    def __init__(
        self, frame: AnyFrame, keys: list[Term], faults: list[Term], begin: Progress
    ) -> None:
        faults, of_keys = Tables(keys, begin).removed_from(faults)
        self._frame, self._sets = frame, Memberships([*faults, *of_keys], keys)
        self.solver, self.faults = Solver(), self._sets.roots[: len(faults)]
        for fact in (*frame.facts, *self._sets.roots[len(faults) :], *self._sets.facts):
            self.solver.assume(fact)

    def frames(self, fault: Term) -> Iterator[tuple[bytes, int, bool]]:
        """Each with its first buffer's size, and whether it is just what the solver found."""
        for _ in range(_MOST_REFINEMENTS):
            if not (model := self._plainest(fault)):
                return
            broken = self._sets.mend(model)
            content, first_size, overlaps = self._frame.content(model)
            yield content, first_size, not (broken or overlaps)
            for fact in broken + overlaps:
                self.solver.assume(fact)
        raise Undecided("the program reads the frame or a table in a way that was not followed")

    def _plainest(self, fault: Term) -> Model | None:
        frame, model, granted = self._frame, self.solver.model(fault), [fault]
        wishes = (
            t.negation(t.below(frame.size, _SHORTEST_FRAME)),
            t.equal(frame.first_size, frame.size),
            *(t.at_most(frame.size, most) for most in (2**16, _USUAL_FRAME, 128)),
            *(t.negation(tag.is_there) for tag in frame.headers[1:2]),
        )
        for wish in wishes if model else ():
            if better := self.solver.model(*granted, wish):
                model, granted = better, [*granted, wish]
        return model
