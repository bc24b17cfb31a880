"""What the grammar allows next, found by walking the generated parser's automaton."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from antlr4.atn.ATNState import RuleStopState
from antlr4.atn.Transition import RuleTransition

from xdpp.common import limits
from xdpp.compiler.front.tokens import Token
from xdpp.grammar.generated.XdppParser import XdppParser

_ATN = XdppParser.atn
_DEEPEST = 4 * limits.DEPTH  # a pair of parentheses takes three rules
_MOST_SKIPPED = 8  # lines

# A state of the automaton, after the states that it will return to.
_Stack = tuple[int, ...]
_Stacks = frozenset[_Stack]


class Expected(NamedTuple):
    type: int  # of a token
    rules: tuple[str, ...]  # of the grammar, from the outermost
    opens_statement: bool


def expected_after(tokens: list[Token], line: int) -> set[Expected]:
    """The tokens start with a statement, and the cursor is on `line`."""
    start = _closure([(_ATN.ruleToStartState[XdppParser.RULE_policy].stateNumber,)])
    reached = [start]
    for number, group in groupby(tokens, key=lambda token: token.line):
        types = [token.type for token in group]
        # If a line does not fit, those above it may be unfinished, or it is wrong itself.
        tries = (_advance(each, types) for each in (*reached[: -_MOST_SKIPPED - 1 : -1], start))
        if stacks := next(filter(None, tries), None):
            reached.append(stacks)
        elif number == line:
            return set()
    return {
        Expected(token_type, tuple(map(_rule_of, stack)), stack in start)
        for stack in reached[-1]
        for transition in _ATN.states[stack[-1]].transitions
        for token_type in transition.label
    }


def _advance(stacks: _Stacks, types: list[int]) -> _Stacks:
    for token_type in types:
        stacks = _step(stacks, token_type)
    return stacks


@lru_cache(maxsize=1024)
def _step(stacks: _Stacks, token_type: int) -> _Stacks:
    return _closure(
        (*stack[:-1], transition.target.stateNumber)
        for stack in stacks
        for transition in _ATN.states[stack[-1]].transitions
        if token_type in transition.label
    )


def _closure(stacks: Iterable[_Stack]) -> _Stacks:
    """Where they lead without a token, and need one to go on."""
    seen, waiting = set(pending := list(stacks)), set()
    while pending:
        stack = pending.pop()
        if not _ATN.states[stack[-1]].epsilonOnlyTransitions and _ATN.states[stack[-1]].transitions:
            waiting.add(stack)
        elif len(stack) < _DEEPEST:
            pending += (new := set(_moves(stack)) - seen)
            seen |= new
    return frozenset(waiting)


def _moves(stack: _Stack) -> Iterator[_Stack]:
    outer, state = stack[:-1], _ATN.states[stack[-1]]
    if isinstance(state, RuleStopState):
        yield from filter(None, [outer])
        return
    for each in state.transitions:
        returns = (each.followState.stateNumber,) if isinstance(each, RuleTransition) else ()
        yield *outer, *returns, each.target.stateNumber


def _rule_of(state: int) -> str:
    return str(XdppParser.ruleNames[_ATN.states[state].ruleIndex])
