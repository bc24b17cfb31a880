"""The names that a policy declares. Sets, `let`s and rules each have their own."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from xdpp.common import limits
from xdpp.common.diagnostics import Code, Label, PolicyError, Reporter, error
from xdpp.common.wording import did_you_mean
from xdpp.compiler.front import syntax
from xdpp.compiler.front.syntax import Word
from xdpp.compiler.front.tree import too_deep
from xdpp.model.policy import DEFAULT, MALFORMED, NON_IP

_Declaration = TypeVar(
    "_Declaration", syntax.StaticSet | syntax.DynamicSet, syntax.Let, syntax.Rule
)
_Value = TypeVar("_Value")

# No word is ever added to these: a policy's own `let` wins over a newer one.
_OLD_WORDS = "not payload ipv4 ipv6 tcp udp icmp icmp6 fragment syn established"
_OLD_FIELDS = "src dst proto ttl dscp length sport dport"
RESERVED = {
    "rule": {DEFAULT, MALFORMED, NON_IP},
    "set": {"file"},
    "let": {*_OLD_WORDS.split(), *_OLD_FIELDS.split()},
}


def is_reserved(kind: str, name: str) -> bool:
    return (name if kind == "rule" else name.lower()) in RESERVED[kind]


class Scope:
    def __init__(self, statements: list[syntax.Statement], reporter: Reporter) -> None:
        self.sets: dict[str, syntax.StaticSet | syntax.DynamicSet] = {}
        self.lets: dict[str, syntax.Let] = {}
        self.rules: dict[str, syntax.Rule] = {}
        self._broken = {each.name.text for each in statements if isinstance(each, syntax.Broken)}
        for statement in statements:
            with reporter.recovering():
                match statement:
                    case syntax.StaticSet() | syntax.DynamicSet():
                        _declare(self.sets, statement, "set")
                    case syntax.Let():
                        _declare(self.lets, statement, "let")
                    case syntax.Rule():
                        _declare(self.rules, statement, "rule")

    def is_broken(self, name: Word) -> bool:
        return name.text in self._broken

    def unknown(self, name: Word, kind: str, choices: Iterable[str], advice: str) -> PolicyError:
        if self.is_broken(name):
            return PolicyError()  # its declaration has an error already
        hint = did_you_mean(name.text, choices, advice)
        return error(Code.UNKNOWN_NAME, f"unknown {kind} `{name.text}`", name.span, hint)

    def dynamic_set(self, name: Word) -> syntax.DynamicSet:
        declaration = self.sets.get(name.text)
        if isinstance(declaration, syntax.DynamicSet):
            return declaration
        if declaration is None:
            raise self.unknown(name, "set", self.sets, f"declare it: `dynamic set {name.text}`")
        raise error(
            Code.WRONG_KIND,
            f"`{name.text}` is a static set, and only a dynamic set can change",
            name.span,
            "declare another with `dynamic set NAME`, and name that here",
            Label(declaration.name.span, "declared here"),
        )


class Definitions(Generic[_Value]):
    """Works each name out once, in whatever order they are declared."""

    def __init__(self, evaluate: Callable[[str], _Value]) -> None:
        self.values: dict[str, _Value] = {}
        self._evaluate = evaluate
        self._open: list[str] = []
        self._failed: set[str] = set()

    def get(self, use: Word) -> _Value:
        name = use.text
        if name in self._failed:
            raise PolicyError()  # reported already
        if name in self._open:
            circle = " -> ".join([*self._open[self._open.index(name) :], name])
            message = f"`{name}` is defined in terms of itself"
            raise error(Code.CYCLE, message, use.span, f"break the circle: {circle}")
        if name not in self.values:
            if len(self._open) > limits.DEPTH:
                raise too_deep(use.span)
            self._open.append(name)
            try:
                self.values[name] = self._evaluate(name)
            except PolicyError:
                self._failed.add(name)
                raise
            finally:
                self._open.pop()
        return self.values[name]


def _declare(table: dict[str, _Declaration], declaration: _Declaration, kind: str) -> None:
    name = declaration.name
    if name.text in table:
        first = Label(table[name.text].name.span, "first declared here")
        message = f"the {kind} `{name.text}` is declared twice"
        raise error(Code.DUPLICATE, message, name.span, "rename one of them", first)
    table[name.text] = declaration
    if is_reserved(kind, name.text):
        message = f"a {kind} cannot be named `{name.text}`"
        hint = f"the word has a meaning of its own there; try `my-{name.text}`"
        raise error(Code.RESERVED_NAME, message, name.span, hint)
