"""The words in a section that may stand for something, each with what its place allows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from xdpp.compiler.front import syntax
from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.usage import set_terms
from xdpp.grammar.generated.XdppLexer import XdppLexer
from xdpp.lsp.sections import Kind, Section
from xdpp.model.policy import DEFAULT

_SET, _LET, _RULE = (Kind.SET,), (Kind.LET,), (Kind.RULE,)
_AFTER = {
    **dict.fromkeys(("in", "ban", "admit", "balance", "from", "add", "+", "except"), _SET),
    **dict.fromkeys(("if", "and", "or", "not"), _LET),
    "by": _RULE,
}


class Mention(NamedTuple):
    word: Word
    kinds: tuple[Kind, ...] = ()  # a declared name of these wins over any meaning of the word
    value_of: str | None = None  # the field that gives it that meaning
    is_path: bool = False


def mentions_in(section: Section) -> list[Mention]:
    """In the order of the text."""
    statements, is_whole = section.parsed
    found = [mention for each in statements for mention in _in_statement(each)]
    if declaration := section.declaration:
        found.append(Mention(declaration.name, (declaration.kind,)))
    payloads = (each for each in section.tokens if each.type == XdppLexer.PAYLOAD)
    found = [*(Mention(section.reader.word(each)) for each in payloads), *found]
    if not is_whole:
        found = [*_guessed(section), *found]
    by_place = {(e.word.span.line, e.word.span.column): e for e in found}  # the last wins
    return [by_place[place] for place in sorted(by_place)]


def _in_statement(statement: syntax.Statement) -> Iterator[Mention]:
    match statement:
        case syntax.Include(path):
            yield Mention(path, is_path=True)
        case syntax.StaticSet(_, value):
            for term in set_terms(value, with_excepted=True):
                if isinstance(term, Word):
                    yield Mention(term, _SET)
                else:
                    yield Mention(term.path, is_path=True)
        case syntax.Rule(_, action, condition, meter):
            yield from _in_action(action)
            yield from _in_condition(condition)
            yield from (Mention(key.name) for key in (meter.keys if meter else ()))
        case syntax.Let() | syntax.NoTrack() | syntax.Assertion():
            yield from _in_condition(statement.condition)
        case syntax.Test(_, steps):
            for step in steps:
                if isinstance(step, syntax.Add):
                    yield Mention(step.set_name, _SET)
                elif isinstance(step, syntax.Expect) and step.rule:
                    yield Mention(step.rule, _RULE)
        case syntax.Default():
            yield Mention(Word(DEFAULT, replace(statement.span, width=len(DEFAULT))), _RULE)


def _in_action(action: syntax.Action) -> Iterator[Mention]:
    yield Mention(action.word)
    if isinstance(action.target, Word) and action.target.is_name:
        yield Mention(action.target, _SET)
    tunnel = action.tunnel
    if tunnel and tunnel.option and tunnel.value and tunnel.option.keyword == "from":
        yield Mention(tunnel.value, _SET)


def _in_condition(condition: syntax.Condition | None) -> Iterator[Mention]:
    match condition:
        case Word():
            yield Mention(condition, _LET)
        case syntax.Membership(subject, Word() as members):
            yield from (Mention(subject), Mention(members, _SET, subject.keyword))
        case syntax.Membership(subject, syntax.Literal(values)) | syntax.Comparison(
            subject, _, values
        ):
            yield Mention(subject)
            yield from (Mention(each, (), subject.keyword) for each in values if each.is_name)
        case syntax.Negation(term) | syntax.Group(term):
            yield from _in_condition(term)
        case syntax.Junction(_, terms):
            for term in terms:
                yield from _in_condition(term)


def _guessed(section: Section) -> Iterator[Mention]:
    """For text that does not parse: by the word before."""
    before = ""
    for token in section.tokens:
        word = section.reader.word(token)
        if token.type == XdppLexer.STRING and before in ("include", "file"):
            yield Mention(word, is_path=True)
        elif word.is_name:
            is_set = section.declaration and section.declaration.kind is Kind.SET
            yield Mention(word, _AFTER.get(before, _SET if is_set else _LET + _SET))
        before = word.keyword
