"""Where a policy's sets come from, and which of them nothing uses."""

from collections.abc import Iterator, Sequence
from functools import cache

from xdpp.common.diagnostics import Code, Reporter, Span
from xdpp.compiler.front import syntax
from xdpp.compiler.front.syntax import Word
from xdpp.lists.request import AddressList


def lists_by_set(
    statements: Sequence[syntax.Statement], lists: Sequence[AddressList]
) -> dict[str, tuple[AddressList, ...]]:
    """The lists that add to each static set. One that follows `except` adds nothing."""
    values = {s.name.text: s.value for s in statements if isinstance(s, syntax.StaticSet)}
    by_clause = {each.request.span: each for each in lists}

    @cache
    def clauses(name: str) -> tuple[Span, ...]:
        found: list[Span] = []
        for term in set_terms(values[name], with_excepted=False):
            found += clauses(term.text) if isinstance(term, Word) else [term.span]
        return tuple(dict.fromkeys(found))

    return {name: tuple(by_clause[span] for span in clauses(name)) for name in values}


def warn_of_unused_sets(
    path: str, statements: Sequence[syntax.Statement], reporter: Reporter
) -> None:
    """An included file may serve other policies too, so its sets are left alone."""
    used = {word.text for statement in statements for word in _uses(statement)}
    for each in statements:
        if not isinstance(each, syntax.StaticSet | syntax.DynamicSet):
            continue
        if each.name.text not in used and each.name.span.path == path:
            hint = f"remove it; if it is meant, add `# xdpp: allow {Code.UNUSED_SET.slug}`"
            message = f"the set `{each.name.text}` is never used"
            reporter.warn(Code.UNUSED_SET, message, each.name.span, hint)


def _uses(statement: syntax.Statement) -> Iterator[Word]:
    if isinstance(statement, syntax.StaticSet):
        terms = set_terms(statement.value, with_excepted=True)
        yield from (term for term in terms if isinstance(term, Word))
    if isinstance(statement, syntax.Rule) and isinstance(statement.action.target, Word):
        yield statement.action.target
    if isinstance(statement, syntax.Rule | syntax.Let | syntax.NoTrack | syntax.Assertion):
        yield from _tested(statement.condition)


def _tested(condition: syntax.Condition | None) -> Iterator[Word]:
    match condition:
        case syntax.Membership(_, Word() as members):
            yield members
        case syntax.Negation(term) | syntax.Group(term):
            yield from _tested(term)
        case syntax.Junction(_, terms):
            for term in terms:
                yield from _tested(term)


def set_terms(value: syntax.SetExpression, with_excepted: bool) -> Iterator[Word | syntax.ListFile]:
    if isinstance(value, syntax.Combination):
        yield from set_terms(value.first, with_excepted)
        for operator, term in value.rest:
            if with_excepted or operator.text == "+":
                yield from set_terms(term, with_excepted)
    elif not isinstance(value, syntax.Literal):
        yield value
