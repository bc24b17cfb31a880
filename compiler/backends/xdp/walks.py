"""Builds the classifiers of rules with effects. A packet walks through its candidates, in order."""

from collections.abc import Iterator

from xdpp.compiler.backends.xdp import classifier
from xdpp.compiler.backends.xdp.classifier import Covered
from xdpp.compiler.backends.xdp.code import TRUE, Expression, literal
from xdpp.compiler.backends.xdp.conditions import Translator
from xdpp.compiler.backends.xdp.effects import Effects, weight_of
from xdpp.compiler.backends.xdp.shapes import Holes, Part, Parts, records
from xdpp.compiler.backends.xdp.unit import NamedClassifier, Unit
from xdpp.model.conditions import all_of
from xdpp.model.policy import Count, Decide
from xdpp.model.prefix import Family

_HEAVIEST_SHAPES = 3000  # of one table, whose shapes share a function
_MOST_HOLES = 24  # a residual with more numbers is a shape of its own


def walks(
    stretches: list[list[Covered]], numbers: dict[str, int], family: Family, unit: Unit
) -> Iterator[NamedClassifier]:
    runs = [run for stretch in stretches for run in classifier.runs(stretch)]
    cut = [piece for run in runs for piece in _cut(run, family, unit)]
    longest = sorted(cut, key=len, reverse=True)[: 2 * classifier.MOST_TABLES]
    for piece in longest:
        run = [each for each, _ in piece]
        numbered = [(numbers[each.rule.name], parts) for each, parts in piece]
        shapes, results, size = records(numbered, [len(each.cover.terms) for each in run])
        yield unit.add_classifier(classifier.build("walk", run, results), family, shapes, size)


def _cut(run: list[Covered], family: Family, unit: Unit) -> list[list[tuple[Covered, Parts]]]:
    pieces: list[list[tuple[Covered, Parts]]] = [[]]
    known: set[tuple[str, ...]] = set()
    weight = 0
    for each in run:
        if weight > _HEAVIEST_SHAPES:
            pieces.append([])
            known, weight = set(), 0
        parts = _parts(each, family, unit)
        weight += sum(part.weight for part in parts.values() if part.lines not in known)
        known.update(part.lines for part in parts.values())
        pieces[-1].append((each, parts))
    return [piece for piece in pieces if len(piece) >= classifier.LEAST_RULES]


def _parts(each: Covered, family: Family, unit: Unit) -> Parts:
    rule, residual = each.rule, all_of(each.cover.residual)
    holes = Holes()
    test = Translator(unit, family, rule, holes).translate(residual)
    if len(holes.values) > _MOST_HOLES:
        test, holes = Translator(unit, family, rule, literal).translate(residual), Holes()
    parts = {"residual": _required(test, holes)}
    parts["meter"] = _required(Effects(unit, family, rule, holes := Holes()).meter(), holes)
    statements = Effects(unit, family, rule, holes := Holes()).statements()
    is_ending = not isinstance(rule.action, Decide | Count)
    return parts | {
        "action": Part(statements, holes.values, weight_of(rule, statements), is_ending)
    }


def _required(test: Expression, holes: Holes) -> Part:
    if test == TRUE:
        return Part((), holes.values, 0)
    *lines, last = (f"    {line}" for line in test.negated().lines())
    first, *rest = *lines, f"{last})"
    return Part((f"if ({first.lstrip()}", *rest, "\treturn UNDECIDED;"), holes.values, test.weight)
