"""Follows jumps, gotos and returns, and gives one list of steps that means the same.

    -A INPUT -p tcp -j web
    -A web -s 192.0.2.0/24 -j RETURN
    -A web -j DROP

becomes

    drop if tcp and not src in 192.0.2.0/24
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import takewhile
from typing import Any

from xdpp.common import limits
from xdpp.common.diagnostics import Code, error
from xdpp.compiler.importer import nat
from xdpp.compiler.importer.bounds import Bounds
from xdpp.compiler.importer.matches import Matches
from xdpp.compiler.importer.route import Stage
from xdpp.compiler.importer.runs import Run, join_runs
from xdpp.compiler.importer.states import ICMP_ERROR, UNFOLLOWED, States, answered
from xdpp.compiler.importer.steps import Step
from xdpp.compiler.importer.targets import act
from xdpp.compiler.importer.terms import (
    Difference,
    Over,
    are_apart,
    both,
    either,
    negated,
    unseen_in,
)
from xdpp.model.conditions import FALSE, TRUE, WORDS, Condition, InDynamic, conjuncts
from xdpp.model.policy import Verdict
from xdpp.model.prefix import Family
from xdpp.rulesets.saved import Clause, Ruleset, SavedRule, bad_ruleset

_MOST_VISITS = 10 * limits.RULES


@dataclass
class Flat:
    steps: list[Step] = field(default_factory=list)
    visited: dict[SavedRule, None] = field(default_factory=dict)
    exits: set[SavedRule] = field(default_factory=set)  # that send packets on to the next table
    partial_sets: set[str] = field(default_factory=set)  # filled from off the route too
    before_routing: int = 0  # how many of the steps
    answered: Condition = FALSE


@dataclass(frozen=True)
class _Call:
    """How packets got into a chain."""

    chains: tuple[str, ...]
    tests: Condition  # of the jumps
    guards: Condition  # against the returns above them
    then: Verdict | None  # on return, if no rule follows
    comments: tuple[str, ...] = ()


def flatten(ruleset: Ruleset, family: Family, route: list[Stage], matches: Matches) -> Flat:
    walk = _Walk(family, matches)
    for stage in route:
        walk.cross(stage, is_last=stage is route[-1])
        if not stage.is_routed:
            walk.flat.before_routing = len(walk.flat.steps)
    flat = walk.flat
    if not flat.steps or flat.steps[-1].condition != TRUE or not flat.steps[-1].verdict:
        flat.steps.append(Step(TRUE, Verdict.PASS))
    place = _first_that_nat_affects(flat, route)
    flat.steps[place:place] = _passes_for_nat(ruleset, flat, matches.states)
    for rule in (each for each in ruleset.rules() if each not in flat.visited):
        for clause in (*rule.matches, rule.target):
            with _reading(rule, clause):
                flat.partial_sets |= {each.set_name for each in [matches.write(clause)] if each}
    # A socket tells of a TCP flow only if it is this host's own, at the address that arrived.
    has_no_socket = matches.nat.translated if route and route[0].is_local else TRUE
    flat.answered = answered(Bounds().maybe(has_no_socket))
    return flat


class _Walk:
    def __init__(self, family: Family, matches: Matches) -> None:
        self.flat = Flat()
        self._family, self._matches = family, matches
        self._counts: Counter[str] = Counter()

    def cross(self, stage: Stage, *, is_last: bool) -> None:
        self._stage, self._is_last, self._staying = stage, is_last, list[Condition]()
        self._runs = cache(lambda name: join_runs(stage.chains[name].rules, self._family))
        chain = stage.chains[stage.chain]
        then = Verdict.DROP if chain.policy == "DROP" else Verdict.PASS if is_last else None
        self._enter(_Call((stage.chain,), TRUE, TRUE, then), SavedRule(chain.span, stage.chain, ()))

    def _enter(self, call: _Call, caller: SavedRule) -> None:
        for run in self._runs(call.chains[-1]):
            self._count("rules on the way", 1, _MOST_VISITS, run[0])
            if (leaving := self._follow(call, run)) == TRUE:
                return
            if leaving != FALSE:
                call = replace(call, guards=both(call.guards, negated(leaving)))
        if call.then:
            self._add(self._step(call, TRUE, caller), verdict=call.then)

    def _follow(self, call: _Call, run: Run) -> Condition:
        """Gives what leaves the chain here with no verdict."""
        rule, target, stage = run[0], run[0].target.name, self._stage
        if target.startswith("xdpp."):
            return FALSE
        self.flat.visited[rule] = None
        if (test := self._test(call, run)) == FALSE:
            return FALSE
        step = self._step(call, test, rule)
        if target in stage.chains:
            then = call.then if rule.is_goto else None
            comments = (*call.comments, *rule.comments)
            chains = self._deeper(call, rule)
            self._enter(_Call(chains, both(call.tests, test), call.guards, then, comments), rule)
            return test if rule.is_goto and not then else FALSE
        if target == "RETURN":
            if not call.then:
                return test
            self._add(step, verdict=call.then)
        elif target == "ACCEPT" and not self._is_last:
            self.flat.exits.add(rule)
            self._staying.append(negated(both(call.tests, test, call.guards)))
        elif target in nat.TARGETS and stage.table == "nat":
            self._translate(step, both(call.tests, test, call.guards))
        elif acting := act(step, rule, stage, self._matches):
            self._add(acting)
        return FALSE

    def _translate(self, step: Step, own: Condition) -> None:
        rule = step.source
        assert rule
        if nat.stays_local(rule.target) == self._stage.is_local:
            incoming = self._matches.states.began_outside(rule.span)
            self._matches.nat.add(both(step.condition, incoming), rule.target)
            self._staying.append(negated(own))
        else:
            cause = f"`{rule.target.name}` may take packets away from this chain"
            why = Difference(rule.span, cause)
            self._add(step, verdict=Verdict.PASS, differences=(why,), is_optional=True)

    def _test(self, call: _Call, run: Run) -> Condition:
        """Matches have their effects in turn, whatever the later ones say."""
        rule, test = run

        def so_far() -> Step:
            return self._step(call, self._as_arrived(test, rule), rule)

        for clause in (*rule.matches, rule.target):
            if test == FALSE:
                break
            with _reading(rule, clause):
                if clause is not rule.target:
                    part = self._matches.test(rule, clause, self._stage)
                    for over in (each for each in unseen_in(part) if isinstance(each, Over)):
                        self._add(so_far(), charges=over)
                    test = both(test, part)
                if write := self._matches.write(clause):
                    step, member = so_far(), InDynamic("src", write.set_name)
                    absent = TRUE if write.renews else negated(member)
                    self._add(step, write=write, condition=both(step.condition, absent))
        return self._as_arrived(test, rule)

    def _as_arrived(self, test: Condition, rule: SavedRule) -> Condition:
        return self._matches.nat.as_arrived(test, rule.span) if self._stage.is_routed else test

    def _step(self, call: _Call, test: Condition, rule: SavedRule) -> Step:
        own = both(call.tests, test)
        guards = (*conjuncts(call.guards), *self._staying)
        condition = both(own, *(each for each in guards if not are_apart(own, negated(each))))
        comments = tuple(dict.fromkeys((*call.comments, *rule.comments)))
        return Step(condition, None, rule, "", comments, is_reassembled=self._stage.is_reassembled)

    def _add(self, step: Step, **changes: Any) -> None:
        if step.condition != FALSE:
            assert step.source
            self._count("rules", "charges" not in changes, limits.RULES // 2, step.source)
            self._count(
                "tests", len(conjuncts(step.condition)), limits.TESTS_IN_POLICY, step.source
            )
            self.flat.steps.append(replace(step, **changes))

    def _deeper(self, call: _Call, rule: SavedRule) -> tuple[str, ...]:
        chains = (*call.chains, rule.target.name)
        if rule.target.name in call.chains:
            message = f"the chains form a loop: {' -> '.join(chains)}"
            raise bad_ruleset(rule.span, message, "take one of the jumps out")
        self._count("chains deep", len(chains) - self._counts["chains deep"], limits.DEPTH, rule)
        return chains

    def _count(self, what: str, more: int, most: int, rule: SavedRule) -> None:
        self._counts[what] += more
        if self._counts[what] > most:
            message = f"with every jump followed, this ruleset is over the limit of {most:,} {what}"
            raise error(Code.LIMIT, message, rule.span, "import one part of it, with `--chain`")


def _first_that_nat_affects(flat: Flat, route: list[Stage]) -> int:
    """If all that NAT translates is still forwarded, rules about the source alone hold for it."""
    targets = (each.target for each in flat.visited if each.target.name in nat.TARGETS)
    if not route or route[0].is_local or any(map(nat.stays_local, targets)):
        return flat.before_routing
    routed = flat.steps[flat.before_routing : -1]
    return flat.before_routing + len(list(takewhile(lambda e: nat.spares(e.condition), routed)))


def _passes_for_nat(ruleset: Ruleset, flat: Flat, states: States) -> Iterator[Step]:
    """NAT also translates what belongs or relates to a flow, which meets none of its rules."""
    outgoing = next((each for each in ruleset.rules() if nat.may_change_source(each)), None)
    incoming = next((each for each in flat.visited if each.target.name in nat.TARGETS), None)
    if rule := outgoing:
        cause = f"the replies to what `{rule.target.name}` sends arrive addressed to this host"
        yield _optional_pass("replies", either(WORDS["reply"], UNFOLLOWED), rule, cause)
    if rule := incoming:
        cause = f"`{rule.target.name}` also translates the ICMP errors about its flows"
        yield _optional_pass("nat-errors", ICMP_ERROR, rule, cause)
    if states.has_helpers and (rule := outgoing or incoming):
        cause = f"`{rule.target.name}` also translates the flows that a conntrack helper expects"
        yield _optional_pass("expected", either(WORDS["tcp"], WORDS["udp"]), rule, cause)


def _optional_pass(name: str, condition: Condition, rule: SavedRule, cause: str) -> Step:
    step = Step(condition, Verdict.PASS, rule, name, differences=(Difference(rule.span, cause),))
    return replace(step, is_optional=True, is_reassembled=True)


@contextmanager
def _reading(rule: SavedRule, clause: Clause) -> Iterator[None]:
    try:
        yield
    except ValueError as failure:
        hint = "load the rules, and give what `iptables-save` prints: it has only numbers"
        raise bad_ruleset(rule.span, f"cannot read `{clause}`: {failure}", hint) from None
