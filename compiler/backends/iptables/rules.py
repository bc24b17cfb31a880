"""Writes the rules of one family as chains.

A plain rule is one line. Any other has a chain, which returns at the first thing that does not
hold. Passing is a return to PREROUTING, where ACCEPT would skip other people's rules.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import assert_never

from xdpp.artifact import netfilter_names as names
from xdpp.compiler.backends.iptables import fidelity, headers, meters
from xdpp.compiler.backends.iptables.chains import (
    CLEAR,
    IS_SET,
    SET,
    Chains,
    comment,
    split_gate,
    words,
)
from xdpp.compiler.backends.iptables.conditions import Matcher
from xdpp.compiler.backends.iptables.formulas import (
    ALWAYS,
    NEVER,
    Formula,
    Line,
    alternatives,
    negate,
)
from xdpp.compiler.backends.iptables.sets import Sets
from xdpp.compiler.backends.iptables.synproxy import UNTRACK_SYN
from xdpp.model import fields, policy as model
from xdpp.model.conditions import WITH_PORTS, And, Condition, In, conjuncts, map_children
from xdpp.model.identity import rule_id
from xdpp.model.policy import Remember, Rule, Verdict
from xdpp.model.prefix import Family
from xdpp.model.printer import format_rule
from xdpp.model.program import Rules

_TARGETS = {Verdict.DROP: "-j DROP", Verdict.PASS: "-j RETURN", None: ""}
_DEEPEST = 10  # of the 15 jumps in a row, the rest lead to the rule's own chain
_SAMPLES, _ADDITIONS, _SAMPLE_BYTES = 100, 1000, 434  # as in XDP mode
_LONGEST_REMARK, _UNSAFE = 400, re.compile("[^ -~]")
_ENDS = {fields.SRC4: fields.DST4, fields.SRC6: fields.DST6, fields.SPORT: fields.DPORT}
_OTHER_END = _ENDS | {other: one for one, other in _ENDS.items()}


class RuleWriter:
    def __init__(self, family: Family, sets: Sets) -> None:
        self.chains = Chains(sets.names)
        self.obstacles: dict[str, list[str]] = {}  # by the name of each unable rule
        self._family, self._sets = family, sets
        self._matchers = [Matcher(family, is_bare, sets) for is_bare in (False, True)]

    def write_filter(self, rules: Rules, after: Sequence[str]) -> str:
        """The packets that pass go through the lines `after`."""
        remarks = [f"# {remark(format_rule(rule))}" for rule in rules]
        obstacles = [list(fidelity.obstacles(rule, self._family)) for rule in rules]
        lists = (
            self.chains.define(
                word, self._list(zip(rules, remarks, obstacles, strict=True), matcher)
            )
            for word, matcher in zip(("rules", "bare-rules"), self._matchers, strict=True)
        )
        start = self.chains.define("headers", headers.prologue(self._family, *lists))
        return self.chains.define_entry(names.FILTER, start, after)

    def write_notrack(self, entry: str, conditions: dict[str, Condition]) -> str:
        lists = []
        for matcher in self._matchers:
            lines = []
            for name, condition in conditions.items():
                seen = _mirrored(condition) if entry == names.NOTRACK_OUT else condition
                if (formula := matcher.formula(seen)) is not NEVER:
                    lines += self._guarded(name, formula, [f"{comment(name)} -j CT --notrack"])
            lists.append(self.chains.holding("notrack", lines))
        bare = self.chains.holding("bare", [CLEAR, f"-g {lists[1]}"])
        sorting = self.chains.evaluate(headers.is_bare(self._family))
        start = self.chains.holding("sort", [*sorting, f"{IS_SET} -g {bare}", f"-g {lists[0]}"])
        return self.chains.define_entry(entry, start)

    def _list(self, rules: Iterable[tuple[Rule, str, list[str]]], matcher: Matcher) -> list[str]:
        lines = []
        for rule, text, reasons in rules:
            if reasons:
                lines += [text, *self._refused(rule.name, reasons)]
                continue
            if (formula := matcher.formula(_with_keys(rule))) is not NEVER:
                lines += [text, *self._rule(rule, formula)]
            if formula == ALWAYS and rule.always_decides and rule.name not in self.obstacles:
                break
        return lines

    def _rule(self, rule: Rule, formula: Formula) -> list[str]:
        verdict, counted = rule.action.verdict, comment(names.label(rule.name))
        steps = [*self._meter(rule), *self._effects(rule)]
        options = alternatives(formula) if verdict else (formula,)  # `count` must count once
        if not steps and all(isinstance(each, Line) for each in options):
            return [words(each, counted, _TARGETS[verdict]) for each in options]
        if verdict is not Verdict.PASS:
            return self._guarded(rule.name, formula, [*steps, words(counted, _TARGETS[verdict])])
        marking = self._guarded(rule.name, formula, [*steps, f"{counted} {SET}"])
        return [*marking, f"{IS_SET} -j RETURN"]

    def _guarded(self, name: str, formula: Formula, steps: list[str]) -> list[str]:
        gate, rest = split_gate(formula)
        lines = [*self.chains.require(rest), *steps]
        if self.chains.depth(lines) > _DEEPEST:
            return self._refused(name, [fidelity.TOO_DEEP])
        chain = self.chains.holding(name.replace(" ", "-"), lines)
        return [words(gate, comment(f"try {names.label(name)}"), f"-j {chain}")]

    def _refused(self, name: str, reasons: list[str]) -> list[str]:
        self.obstacles[name] = reasons
        jump = f"{comment(f'try {names.label(name)}')} -j {self._sets.names.fixed(names.MISSING)}"
        return [f"# The next line makes this file fail to load: {reasons[0]}.", jump]

    def _meter(self, rule: Rule) -> list[str]:
        if rule.meter is None:
            return []
        lines, is_over = meters.charge(rule, self._family, self._sets, self.chains)
        return lines + self.chains.require(is_over if rule.fires_when_over else negate(is_over))

    def _effects(self, rule: Rule) -> list[str]:
        sample = [_event(rule, _SAMPLES, "packet")] if rule.log else []
        match rule.action:
            case Remember():
                return self._addition(rule, rule.action)
            case model.SynProxy():
                return [*sample, UNTRACK_SYN]
            case model.Decide() | model.Count() | model.SynCookie():
                return sample
            case model.Steer() | model.Redirect() | model.Balance():
                return sample  # fidelity.py says what is missing
        assert_never(rule.action)

    def _addition(self, rule: Rule, action: Remember) -> list[str]:
        members = f"{self._sets.added_by(action, self._family)} src"
        return [
            *[f"-m set --match-set {members} {_event(rule, _SAMPLES, 'packet')}"] * rule.log,
            f"-m set ! --match-set {members} {_event(rule, _ADDITIONS, 'added')}",
            f"-j SET --add-set {members} --exist",
        ]


def remark(text: str) -> str:
    """Text that cannot escape from a `#` line."""
    safe = _UNSAFE.sub("?", text[:_LONGEST_REMARK])
    return safe + " ..." * (len(text) > _LONGEST_REMARK)


def _event(rule: Rule, rate: int, kind: str) -> str:
    return words(
        f"-m limit --limit {rate}/sec --limit-burst {rate}",
        comment(f"log {names.label(rule.name)}"),
        f"-j NFLOG --nflog-group {names.LOG_GROUP} --nflog-size {_SAMPLE_BYTES}",
        f"--nflog-prefix {kind}:{rule_id(rule.name):016x}",
    )


def _with_keys(rule: Rule) -> Condition:
    """A packet that lacks a field of the meter skips the rule."""
    return And((*conjuncts(rule.condition), WITH_PORTS)) if rule.needs_ports else rule.condition


def _mirrored(condition: Condition) -> Condition:
    """What the replies meet."""
    if isinstance(condition, In):
        return replace(condition, field=_OTHER_END.get(condition.field, condition.field))
    return map_children(condition, _mirrored)
