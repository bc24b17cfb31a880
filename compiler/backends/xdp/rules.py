"""Translates rules to C, and groups them into functions that clang and the verifier can take."""

import zlib
from bisect import bisect
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from xdpp.compiler.backends.xdp.classifier import Covered, plain_classifiers
from xdpp.compiler.backends.xdp.code import TRUE, Expression, both
from xdpp.compiler.backends.xdp.conditions import Translator
from xdpp.compiler.backends.xdp.effects import Effects, weight_of
from xdpp.compiler.backends.xdp.lists import list_tests
from xdpp.compiler.backends.xdp.set_groups import set_groups
from xdpp.compiler.backends.xdp.stretches import stretches
from xdpp.compiler.backends.xdp.terms import cover
from xdpp.compiler.backends.xdp.unit import NamedClassifier, Unit
from xdpp.compiler.backends.xdp.walks import walks
from xdpp.model import policy as model
from xdpp.model.conditions import In, walk
from xdpp.model.prefix import Family
from xdpp.model.printer import format_rule
from xdpp.model.program import Program

_MOST_INLINED_NODES = 100
_USUAL_CHUNK_WEIGHT, _HEAVIEST_CHUNK = 256, 4096
_MOST_CHUNKS = 64  # for each family; the kernel allows 256 functions in all


class RuleCode(NamedTuple):
    rule: model.Rule
    comment: str
    test: Expression | None
    statements: tuple[str, ...]

    @property
    def weight(self) -> int:
        return (self.test.weight if self.test else 0) + weight_of(self.rule, self.statements)


class Call(NamedTuple):
    """A function that may decide: a chunk of rules, or the walk through a table's."""

    name: str
    rules: list[RuleCode]


class Filter(NamedTuple):
    """One family's rules, in order."""

    family: Family
    steps: list[RuleCode | Call]
    classifiers: list[NamedClassifier]

    @property
    def chunks(self) -> list[Call]:
        return [step for step in self.steps if isinstance(step, Call) and step.rules]

    @property
    def in_tables(self) -> list[model.Rule]:
        return [rule for named in self.classifiers for rule in named.classifier.rules]

    @property
    def in_code(self) -> list[model.Rule]:
        tabled = {rule.name for rule in self.in_tables}
        return [code.rule for code in self.all_rules if code.rule.name not in tabled]

    @property
    def all_rules(self) -> list[RuleCode]:
        return [c for s in self.steps for c in (s.rules if isinstance(s, Call) else [s])]


def translate_filter(program: Program, family: Family, unit: Unit, *, may_walk: bool) -> Filter:
    numbers = {name: number for number, name in enumerate(program.policy.counter_names)}
    *rules, last = program.rules[family]
    lists = list_tests(rules)
    unit.list_tests |= lists
    covered = [Covered(rule, cover(rule.condition, lists)) for rule in rules]
    chosen = stretches(covered, lists) if may_walk else []
    residuals = {each.rule.name: each.cover.residual for stretch in chosen for each in stretch}
    others = [each for each in covered if each.rule.name not in residuals]
    tables = [unit.add_classifier(each, family) for each in plain_classifiers(others, numbers)]
    rules = [*_outside(tables, rules), last]
    for group in set_groups(
        (c for r in rules for c in residuals.get(r.name, [r.condition])), lists
    ):
        unit.add_set_group(group)
    walked = list(walks(chosen, numbers, family, unit))
    in_code = _outside(walked, rules)

    nodes = sum(1 + 4 * bool(rule.meter) + _nodes(rule, lists) for rule in in_code)
    is_inlined = nodes <= _MOST_INLINED_NODES
    written = {rule.name: rule for rule in program.policy.rules}
    codes = [_translate(rule, written[rule.name], family, unit, is_inlined) for rule in in_code]
    codes += (code for named in tables for code in _lookups(named, rules, numbers, unit))
    placed: list[tuple[int, RuleCode | Call]] = [(numbers[code.rule.name], code) for code in codes]
    placed += ((numbers[each.classifier.rules[0].name], Call(each.name, [])) for each in walked)
    steps = [step for _, step in sorted(placed, key=lambda each: each[0])]
    if not is_inlined:
        steps = [*_chunked(steps[:-1], family, unit), steps[-1]]
    return Filter(family, steps, tables + walked)


def _nodes(rule: model.Rule, lists: frozenset[In]) -> int:
    return sum(1 + 4 * (isinstance(each, In) and each in lists) for each in walk(rule.condition))


def _outside(tables: list[NamedClassifier], rules: list[model.Rule]) -> list[model.Rule]:
    held = {rule.name for named in tables for rule in named.classifier.rules}
    return [rule for rule in rules if rule.name not in held]


def _lookups(
    named: NamedClassifier, in_code: list[model.Rule], numbers: dict[str, int], unit: Unit
) -> Iterator[RuleCode]:
    """The code that stands for a table's rules: one lookup, and a test for each unbroken run."""
    if named.classifier.kind == "count":  # they are counted once the decision is known
        return
    rules, breaks = named.classifier.rules, [numbers[rule.name] for rule in in_code]
    comment = f"The first of {len(rules):,} rules that matches, from a table"
    yield RuleCode(rules[0], comment, None, (f"p->first_match = {named.name}(ctx, p);",))
    for _, (first, *rest) in groupby(rules, key=lambda rule: bisect(breaks, numbers[rule.name])):
        last = rest[-1] if rest else first
        test = Expression(f"p->first_match <= PASS({unit.rule_constant(last.name)})")
        comment = f"rules {first.name} to {last.name}" if rest else f"rule {first.name}"
        yield RuleCode(first, comment, test, ("return p->first_match;",))


def _translate(
    rule: model.Rule, written: model.Rule, family: Family, unit: Unit, is_inlined: bool
) -> RuleCode:
    effects = Effects(unit, family, rule)
    condition = Translator(unit, family, rule, is_inlined=is_inlined).translate(rule.condition)
    test = both([condition, effects.meter()])
    return RuleCode(
        rule, format_rule(written), None if test == TRUE else test, effects.statements()
    )


def _chunked(steps: list[RuleCode | Call], family: Family, unit: Unit) -> list[Call]:
    """Cuts where a rule's name says to, so that an edit moves no boundary but the nearest.

    A walk is in no chunk, since it needs the stack for its own calls.
    """
    total = sum(step.weight for step in steps if isinstance(step, RuleCode))
    usual = max(_USUAL_CHUNK_WEIGHT, 1 << (total // _MOST_CHUNKS).bit_length())
    heaviest = min(2 * usual, _HEAVIEST_CHUNK)
    calls: list[Call] = []
    weight = 0
    for step in steps:
        if isinstance(step, Call):
            calls.append(step)
            continue
        is_boundary = zlib.crc32(step.rule.name.encode()) % usual < 2 * step.weight
        is_full = weight + step.weight > heaviest or (is_boundary and weight >= usual // 2)
        if not (calls and calls[-1].rules) or (
            is_full and step.rule is not calls[-1].rules[-1].rule
        ):
            calls.append(Call(f"{family.keyword}_from_{unit.rule_names.of(step.rule.name)}", []))
            weight = 0
        calls[-1].rules.append(step)
        weight += step.weight
    return calls
