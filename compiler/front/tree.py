"""Turns the generated parser's tree into `syntax`."""

from typing import Any

from xdpp.common import limits
from xdpp.common.diagnostics import Code, PolicyError, Span, error
from xdpp.compiler.front import syntax
from xdpp.compiler.front.source import Source
from xdpp.compiler.front.syntax import Word
from xdpp.grammar.generated.XdppParser import XdppParser as Parser

_FLATTEN = "flatten it; parentheses, `not`, and names that stand for other names all count"


def too_deep(place: Span, hint: str = _FLATTEN) -> PolicyError:
    return error(Code.LIMIT, f"nesting is over the limit of {limits.DEPTH} levels", place, hint)


class TreeReader:
    def __init__(self, source: Source) -> None:
        self.source = source

    def word(self, node: Any) -> Word:
        """A token, or all the text under a node."""
        if hasattr(node, "children"):
            if node.start is not node.stop:
                return Word(node.getText(), self._span(node))
            node = node.start
        token = getattr(node, "symbol", node)
        return Word(token.text, self.source.span(token.line, token.column + 1, len(token.text)))

    def policy(self, node: Any) -> list[syntax.Statement]:
        return [self.statement(each) for each in node.statement()]

    def packet(self, node: Any) -> syntax.Packet:
        source, destination = (
            syntax.Endpoint(self.word(each.address() or each.IPV6()), self._maybe(each.NUMBER()))
            for each in node.endpoint()
        )
        details = tuple(
            self._data(each.data()) if each.data() else self.word(each) for each in node.detail()
        )
        protocol = self.word(node.protocol)
        return syntax.Packet(protocol, source, destination, details, self._span(node))

    def _span(self, node: Any) -> Span:
        first, last = node.start, node.stop
        if first.line != last.line:
            return self.word(first).span.to(self.word(last).span)
        width = last.column + len(last.text) - first.column
        return self.source.span(first.line, first.column + 1, width)

    def _maybe(self, node: Any) -> Word | None:
        return None if node is None else self.word(node)

    def _words(self, nodes: list[Any]) -> tuple[Word, ...]:
        return tuple(map(self.word, nodes))

    def statement(self, node: Any) -> syntax.Statement:
        span = self._span(node)
        match type(node):
            case Parser.NamedRuleContext:
                name, action = self.word(node.name()), self._action(node.action())
                meter = self._meter(node) if node.meter() else None
                return syntax.Rule(name, action, self._guard(node), meter, bool(node.LOG()), span)
            case Parser.StaticSetContext:
                return syntax.StaticSet(self.word(node.name()), self._set(node.setExpression()))
            case Parser.DynamicSetContext:
                return syntax.DynamicSet(self.word(node.name()), self._maybe(node.NUMBER()))
            case Parser.LetContext:
                return syntax.Let(self.word(node.name()), self._condition(node.condition()))
            case Parser.IncludeContext:
                return syntax.Include(self.word(node.STRING()))
            case Parser.DefaultContext:
                return syntax.Default(self.word(node.getChild(1)), bool(node.LOG()), span)
            case Parser.NotrackContext:
                return syntax.NoTrack(self._condition(node.condition()), span)
            case Parser.TrackRepliesContext:
                return syntax.TrackReplies(self.word(node.NUMBER()), span)
            case Parser.AssertionContext:
                text, verdict = self.word(node.STRING()), self.word(node.verdict())
                return syntax.Assertion(text, verdict, self._guard(node), span)
        return syntax.Test(self.word(node.STRING()), tuple(map(self._step, node.step())))

    def _set(self, node: Any) -> syntax.SetExpression:
        first, *rest = map(self._set_term, node.setTerm())
        operators = self._words(node.operators)
        return syntax.Combination(first, tuple(zip(operators, rest, strict=True)))

    def _set_term(self, node: Any) -> syntax.SetExpression:
        if node.literal():
            return self._literal(node.literal())
        if node.listFile():
            return self._list_file(node.listFile())
        return self.word(node.name()) if node.name() else self._set(node.setExpression())

    def _literal(self, node: Any) -> syntax.Literal:
        return syntax.Literal(self._words(node.item()), self._span(node))

    def _list_file(self, node: Any) -> syntax.ListFile:
        options = node.listOption()
        return syntax.ListFile(
            path=self.word(node.STRING()),
            fields=tuple(self.word(each.key) for each in options if each.FIELD()),
            filters=tuple(self._filter(one) for each in options for one in each.listFilter()),
            minimums=tuple(self.word(each.NUMBER()) for each in options if each.MIN()),
            lenient=any(each.LENIENT() for each in options),
            span=self._span(node),
        )

    def _filter(self, node: Any) -> syntax.ListFilter:
        key, operator, *parts = self._words(node.children)
        value = Word("".join(part.text for part in parts), parts[0].span.to(parts[-1].span))
        return syntax.ListFilter(key, operator, value)

    def _guard(self, node: Any) -> syntax.Condition | None:
        return self._condition(node.condition()) if node.condition() else None

    def _condition(self, node: Any) -> syntax.Condition:
        choices = [
            _junction(True, [self._negation(term) for term in choice.negation()])
            for choice in node.conjunction()
        ]
        return _junction(False, choices)

    def _negation(self, node: Any) -> syntax.Condition:
        nots = len(node.NOT())
        if nots > limits.DEPTH:
            raise too_deep(self._span(node), "`not not` cancels out")
        inner = node.condition()
        term = syntax.Group(self._condition(inner)) if inner else self._test(node.comparison())
        return syntax.Negation(term) if nots % 2 else term

    def _test(self, node: Any) -> syntax.Condition:
        if hasattr(node, "CONTAINS"):
            text, within = self._data(node.data()), self._maybe(node.NUMBER())
            return syntax.PayloadSearch(text, bool(node.NOCASE()), within)
        if hasattr(node, "PAYLOAD"):
            value, *mask = map(self._data, node.data())
            offset, operator = self.word(node.NUMBER()), self.word(node.comparator())
            return syntax.PayloadComparison(offset, operator, value, mask[0] if mask else None)
        if hasattr(node, "FRAGMENT"):
            return Word(f"{node.start.text} {node.stop.text}", self._span(node))
        subject = self.word(node.subject)
        match type(node):
            case Parser.ValueTestContext:
                values = self._words([node.item(), *node.operand()[1:]])
                return syntax.Comparison(subject, self.word(node.comparator()), values)
            case Parser.FlagsTestContext:
                flags = self._words(node.flags().name())
                return syntax.Comparison(subject, self.word(node.HAS()), flags)
            case Parser.MemberTestContext:
                members = self.word(node.item()) if node.item() else self._literal(node.literal())
                return syntax.Membership(subject, members, bool(node.NOT()))
        return subject

    def _data(self, node: Any) -> syntax.Data:
        return syntax.Data(self.word(node.STRING()), bool(node.HEX()))

    def _action(self, node: Any) -> syntax.Action:
        word = self.word(node.start)
        match type(node):
            case Parser.RememberActionContext:
                return syntax.Action(word, self.word(node.name()), self.word(node.amount()))
            case Parser.CookieActionContext:
                sample, hold = self._maybe(node.sample), self._maybe(node.hold)
                return syntax.Action(word, always=bool(node.ALWAYS()), sample=sample, hold=hold)
            case Parser.ProxyActionContext:
                mss, wscale = self._maybe(node.mss), self._maybe(node.wscale)
                return syntax.Action(word, mss=mss, wscale=wscale)
            case Parser.SteerActionContext:
                spread, queue = self._maybe(node.name()), self._maybe(node.NUMBER())
                return syntax.Action(
                    word, self._literal(node.literal()), spread=spread, queue=queue
                )
            case Parser.BalanceActionContext if node.kind:
                details = map(self._maybe, (node.NUMBER(), node.option, node.item()))
                tunnel = syntax.Tunnel(self.word(node.kind), *details)
                return syntax.Action(word, self.word(node.name()), tunnel=tunnel)
            case Parser.RedirectActionContext | Parser.BalanceActionContext:
                return syntax.Action(word, self.word(node.getChild(1)))
        return syntax.Action(word)

    def _meter(self, rule: Any) -> syntax.Meter:
        node = rule.meter()
        keys = tuple(
            syntax.MeterKey(self.word(key.name()), self._words(key.NUMBER()))
            for key in node.meterKey()
        )
        return syntax.Meter(
            direction=self.word(rule.OVER() or rule.UNDER()),
            amount=self.word(node.rate),
            period=self._maybe(node.period),
            burst=self._maybe(node.burst),
            window=self._maybe(node.window),
            keys=keys,
            track=self._maybe(node.NUMBER()),
            span=self._span(node),
        )

    def _step(self, node: Any) -> syntax.Expect | syntax.Add | syntax.Wait:
        match type(node):
            case Parser.WaitStepContext:
                return syntax.Wait(self.word(node.amount()))
            case Parser.AddStepContext:
                name, item = self.word(node.name()), self.word(node.item())
                return syntax.Add(name, item, self._maybe(node.amount()), self._span(node))
        return syntax.Expect(
            packet=self.packet(node.packet()),
            times=self._maybe(node.NUMBER()),
            verdict=self.word(node.verdict()),
            rule=self._maybe(node.name()),
            span=self._span(node),
        )


def _junction(is_and: bool, terms: list[syntax.Condition]) -> syntax.Condition:
    return terms[0] if len(terms) == 1 else syntax.Junction(is_and, tuple(terms))
