"""A test's expectation is kept if some new test expects as much of that packet, in the same state.

The state is told by the earlier steps that bear on the packet: those that charge one of its meters,
or may put one of its addresses in a dynamic set, and the waits after them.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, assert_never

from xdpp.compiler.symbolic.witness import Witness
from xdpp.model.conditions import InDynamic, truth
from xdpp.model.difference import Edit, Loss, LostExpectation, Quote
from xdpp.model.packet import Packet
from xdpp.model.policy import BUILT_IN, Add, Expect, Policy, PolicyTest, Remember, Rule, Wait
from xdpp.model.prefix import Prefix
from xdpp.model.printer import format_expectation
from xdpp.reference.state import meter_key

_Step = Expect | Add | Wait


class _Claim(NamedTuple):
    line: Expect  # as written
    step: Expect  # as compared
    history: tuple[_Step, ...]

    @property
    def subject(self) -> Hashable:
        return self.step.packet, self.history, self.step.verdict

    def implies(self, other: "_Claim") -> bool:
        mine, theirs = self.step, other.step
        return mine.times >= theirs.times and theirs.rule in (None, mine.rule)


class _Effects(NamedTuple):
    buckets: frozenset[Hashable] = frozenset()
    entries: tuple[Prefix, ...] = ()


def lost_expectations(old: Policy, new: Policy, old_label: str) -> Iterator[Loss]:
    reader = _Reader(old, new)
    kept = set(map(reader.steps, new.tests))
    if not (doubtful := [test for test in old.tests if reader.steps(test) not in kept]):
        return
    new_tests = [(test, reader.claims(test)) for test in new.tests]
    by_subject = defaultdict(list)
    for claim in (each for _, claims in new_tests for each in claims):
        by_subject[claim.subject].append(claim)
    titles, unedited = {test.title for test in old.tests}, set(map(reader.steps, old.tests))
    edited = [each for each in new_tests if reader.steps(each[0]) not in unedited]
    for test in doubtful:
        claims = reader.claims(test)
        lost = [c for c in claims if not any(each.implies(c) for each in by_subject[c.subject])]
        if not lost:
            continue
        packets = {each.step.packet for each in claims}
        heirs = [each for each in edited if each[0].title == test.title] or [
            (other, theirs)
            for other, theirs in edited
            if other.title not in titles and any(each.step.packet in packets for each in theirs)
        ]
        heir, theirs = heirs[0] if heirs else (None, [])
        lines = tuple(_paired(lost, claims, theirs, old_label))
        edit = Edit.CHANGED if any(each.new for each in lines) else Edit.WEAKENED
        ends = _title(test, old_label), _title(heir) if heir else None
        yield Loss("test", test.title, edit if heir else Edit.REMOVED, *ends, lines)


def _paired(
    lost: list[_Claim], mine: list[_Claim], theirs: list[_Claim], old_label: str
) -> Iterator[LostExpectation]:
    """Each with the line that has taken its place."""
    known, fresh = {(each.step, each.history) for each in mine}, defaultdict(list)
    for each in theirs:
        if (each.step, each.history) not in known:
            fresh[each.step.packet].append(Quote.at(format_expectation(each.line), each.line.span))
    for each in lost:
        was, now = each.line, fresh[each.step.packet]
        quote = Quote.at(format_expectation(was), was.span, old_label)
        yield LostExpectation(quote, now.pop(0) if now else None)


def _title(test: PolicyTest, label: str = "") -> Quote:
    return Quote.at(f'test "{test.title}"', test.span, label)


class _Reader:
    """Reads the tests of both versions by the old one's meters and bans."""

    def __init__(self, old: Policy, new: Policy) -> None:
        self._rules = {each.name for each in old.rules} & {each.name for each in new.rules}
        self._sets = old.dynamic_sets.keys() & new.dynamic_sets.keys()
        self._stateful = [e for e in old.rules if e.meter or isinstance(e.action, Remember)]

    def steps(self, test: PolicyTest) -> tuple[_Step, ...]:
        return tuple(map(self._plain, test.steps))

    def claims(self, test: PolicyTest) -> list[_Claim]:
        found = []
        earlier: list[tuple[_Step, _Effects]] = []
        for line in _joined(test.steps):
            step, effects = self._plain(line), self._effects(line)
            if isinstance(line, Expect) and isinstance(step, Expect):
                found.append(_Claim(line, step, _history(step.packet, effects, earlier)))
                step = replace(step, rule=None)  # which has no bearing on later lines
            if any(effects) or isinstance(step, Wait):
                earlier.append((step, effects))
        return found

    def _plain(self, step: _Step) -> _Step:
        """With no place. The names that only one version has read alike, as after a rename."""
        match step:
            case Expect(rule=rule):
                is_shared = rule is None or rule in self._rules
                return replace(step, rule=rule if is_shared else "", span=BUILT_IN)
            case Add(set_name=name):
                return replace(step, set_name=name if name in self._sets else "", span=BUILT_IN)
            case Wait():
                return step
        assert_never(step)

    def _effects(self, step: _Step) -> _Effects:
        if not isinstance(step, Expect):
            return _Effects(entries=step.prefixes if isinstance(step, Add) else ())
        packet = step.packet
        rules = [rule for rule in self._stateful if _may_match(rule, packet)]
        keys = ((rule.name, meter_key(rule.meter, packet)) for rule in rules if rule.meter)
        bans = (rule.action.key for rule in rules if isinstance(rule.action, Remember))
        return _Effects(
            frozenset(each for each in keys if each[1] is not None),
            tuple(Prefix.around(packet.family, packet.src, e.length(packet.family)) for e in bans),
        )


def _may_match(rule: Rule, packet: Packet) -> bool:
    meets = Witness(packet).meets
    return bool(truth(rule.condition, lambda e: 2 if isinstance(e, InDynamic) else meets(e)))


def _history(
    packet: Packet, own: _Effects, earlier: list[tuple[_Step, _Effects]]
) -> tuple[_Step, ...]:
    def holds(entry: Prefix) -> bool:
        ends = (packet.src, packet.dst) if entry.family is packet.family else ()
        return any(Prefix.around(entry.family, each, entry.length) == entry for each in ends)

    steps: list[_Step] = []
    for step, (buckets, entries) in earlier:
        if buckets & own.buckets or any(map(holds, entries)) or (steps and isinstance(step, Wait)):
            steps.append(step)
    return _joined(steps)


def _joined(steps: Iterable[_Step]) -> tuple[_Step, ...]:
    """Two waits in a row are one, and so are two lines that say the same."""
    joined: list[_Step] = []
    for step in steps:
        match joined[-1:], step:
            case [Wait(duration)], Wait():
                joined[-1] = Wait(duration + step.duration)
            case [Expect() as last], Expect() if _says(last) == _says(step):
                joined[-1] = replace(last, times=last.times + step.times)
            case _:
                joined.append(step)
    return tuple(joined)


def _says(line: Expect) -> Hashable:
    return line.packet, line.verdict, line.rule
