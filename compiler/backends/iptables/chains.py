"""The chains of one family, and how a formula becomes lines of them.

A chain cannot return a value, and nf_tables allows only 15 jumps and gotos in a row. So a formula
leaves its answer in one bit of the packet's mark, which is clear beforehand:

    a or not (b or c)        b -j SET_BIT;  c -j SET_BIT;  -j FLIP_BIT;  a -j SET_BIT

The tallest term of each formula runs in place, so jumps nest only as the logarithm of its size.
"""

from collections.abc import Iterable, Sequence

from xdpp.artifact.netfilter_names import Names
from xdpp.compiler.backends.iptables.formulas import (
    ALWAYS,
    AllOf,
    AnyOf,
    Apart,
    Formula,
    Line,
    NoneOf,
    both,
    negate,
)

_BIT = "0x20000000"
IS_SET, IS_CLEAR = f"-m mark --mark {_BIT}/{_BIT}", f"-m mark --mark 0x0/{_BIT}"
SET, CLEAR = f"-j MARK --set-xmark {_BIT}/{_BIT}", f"-j MARK --set-xmark 0x0/{_BIT}"
_FLIP = f"-j MARK --xor-mark {_BIT}"
_TALLEST_CALLED = 5


class Chains:
    def __init__(self, names: Names) -> None:
        self.names = names
        self.lines: dict[str, tuple[str, ...]] = {}  # one that starts with `#` is a comment
        self._by_content: dict[tuple[str, ...], str] = {}
        self._apart: dict[Apart, str] = {}
        self._depths: dict[str, int] = {}

    def define(self, word: str, lines: Iterable[str]) -> str:
        return self._keep(self.names.fixed(word), tuple(lines))

    def holding(self, hint: str, lines: Iterable[str]) -> str:
        """A chain with these lines. Equal ones are shared."""
        content = tuple(lines)
        if content not in self._by_content:
            name = self.names.numbered(hint, len(self._by_content))
            self._by_content[content] = self._keep(name, content)
        return self._by_content[content]

    def define_entry(self, word: str, start: str, after: Sequence[str] = ()) -> str:
        """Runs `start` with the bit clear, and then gives the packet its own mark back."""
        marked = self.holding("marked", [CLEAR, f"-j {start}", SET, *after])
        return self.define(word, [f"{IS_SET} -g {marked}", f"-j {start}", CLEAR, *after])

    def depth(self, lines: Iterable[str]) -> int:
        """How many jumps in a row these lines can lead to."""
        return max((self._depths.get(each.rpartition(" ")[2], 0) for each in lines), default=0)

    def require(self, formula: Formula) -> list[str]:
        """Lines that return unless the formula holds. The bit is clear either way."""
        if isinstance(formula, AllOf):
            return [each for term in formula.terms for each in self.require(term)]
        if formula == ALWAYS:
            return []
        opposite = negate(formula)
        exits = opposite.terms if isinstance(opposite, AnyOf) else (opposite,)
        if all(isinstance(each, Line) for each in exits):
            return [words(each, "-j RETURN") for each in exits]
        return [*self.evaluate(formula), f"{IS_CLEAR} -j RETURN", CLEAR]

    def evaluate(self, formula: Formula) -> list[str]:
        """Lines that set the bit if the formula holds."""
        match formula:
            case AnyOf(terms):
                return self._evaluate_any(terms)
            case NoneOf(terms):
                return _flipped(self._evaluate_any(terms))
            case AllOf(terms):
                return _flipped(self._evaluate_any(tuple(map(negate, terms))))
        return [self._add_alternative(formula)]

    def _evaluate_any(self, terms: tuple[Formula, ...]) -> list[str]:
        tallest = max(terms, key=lambda term: term.height, default=ALWAYS)
        if tallest.height <= _TALLEST_CALLED and len(terms) != 1:
            return list(map(self._add_alternative, terms))
        others = (self._add_alternative(term) for term in terms if term is not tallest)
        return [*self.evaluate(tallest), *others]

    def _add_alternative(self, formula: Formula) -> str:
        """A line that sets the bit if the formula holds, and otherwise leaves it."""
        gate, rest = split_gate(formula)
        if rest == ALWAYS:
            return words(gate, SET)
        if not isinstance(rest, Apart):
            return words(gate, IS_CLEAR, f"-j {self.holding('test', self.evaluate(rest))}")
        if rest not in self._apart:
            self._apart[rest] = self.holding("test", self.evaluate(rest.terms[0]))
        return words(gate, IS_CLEAR, f"-j {self._apart[rest]}")

    def _keep(self, name: str, lines: tuple[str, ...]) -> str:
        self.lines[name] = lines
        self._depths[name] = 1 + self.depth(lines)
        return name


def split_gate(formula: Formula) -> tuple[Line, Formula]:
    """The part that fits on the line of a jump, and the rest."""
    if isinstance(formula, Line):
        return formula, ALWAYS
    if isinstance(formula, AllOf) and isinstance(formula.terms[0], Line):
        return formula.terms[0], both(*formula.terms[1:])
    return ALWAYS, formula


def words(*parts: object) -> str:
    return " ".join(filter(None, map(str, parts)))


def comment(text: str) -> str:
    return f'-m comment --comment "{text}"'


def _flipped(lines: list[str]) -> list[str]:
    return lines[:-1] if lines[-1:] == [_FLIP] else [*lines, _FLIP]
