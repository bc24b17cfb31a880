"""Turns statements into a `Policy`, reporting every fault that it finds on the way."""

from xdpp.common import limits
from xdpp.common.diagnostics import Code, Label, Reporter, Span, error
from xdpp.compiler.front import syntax
from xdpp.compiler.front.actions import check_action
from xdpp.compiler.front.conditions import Conditions
from xdpp.compiler.front.meters import check_meter
from xdpp.compiler.front.packets import check_packet
from xdpp.compiler.front.parser import too_many_rules
from xdpp.compiler.front.scope import Scope
from xdpp.compiler.front.sets import Sets
from xdpp.compiler.front.thousands import grouped_numbers, warn_of_grouped
from xdpp.compiler.front.values import addresses_of, duration_of, number_of, text_of
from xdpp.lists.files import ListFiles
from xdpp.lists.request import AddressList
from xdpp.model import fields, policy as model
from xdpp.model.conditions import TRUE, And, Condition, In, Not, Or, is_about_flow, walk
from xdpp.model.ranges import Ranges

_DEFAULT_SET_SIZE, _LARGEST_SET = 65536, 2**22
_MOST_TIMES = 10_000_000

_NEIGHBOUR_DISCOVERY = And(
    (In(fields.ICMP6_TYPE, Ranges.span(133, 136)), In(fields.TTL, Ranges.of(255)))
)
_LINK_LOCAL = Ranges.span(0xFE80 << 112, (0xFEC0 << 112) - 1)
_LISTENER_QUERY = And((In(fields.ICMP6_TYPE, Ranges.of(130)), In(fields.SRC6, _LINK_LOCAL)))
LINK_RULE = model.Rule(
    model.LINK, model.Decide(model.Verdict.PASS), Or((_NEIGHBOUR_DISCOVERY, _LISTENER_QUERY))
)


class Checker:
    def __init__(self, statements: list[syntax.Statement], files: ListFiles, reporter: Reporter):
        self._statements, self._reporter = statements, reporter
        self._scope = Scope(statements, reporter)
        self._sets = Sets(self._scope, files, reporter)
        self._conditions = Conditions(self._scope, self._sets, reporter)

    @property
    def lists(self) -> tuple[AddressList, ...]:
        return tuple(self._sets.lists)

    def check(self, name: str) -> model.Policy:
        """The result is sound only if nothing was reported."""
        sets = self._sets.checked()
        lets = self._conditions.checked_lets()
        rules = [] if model.LINK in self._scope.rules else [LINK_RULE]
        dynamic_sets, notracks, assertions, tests = {}, [], [], []
        default = replies = None
        for each in self._statements:
            with self._reporter.recovering():
                match each:
                    case syntax.Rule():
                        rules.append(self._rule(each))
                    case syntax.Default():
                        default = _default(each, default)
                    case syntax.DynamicSet():
                        dynamic_sets[each.name.text] = _dynamic_set(each)
                    case syntax.NoTrack():
                        notracks.append(self._notrack(each))
                    case syntax.TrackReplies():
                        replies = _track_replies(each, replies)
                    case syntax.Assertion():
                        assertions.append(self._assertion(each))
                    case syntax.Test():
                        tests.append(self._test(each))
        if len(self._scope.rules) > limits.RULES:
            with self._reporter.recovering():
                raise too_many_rules(list(self._scope.rules.values())[limits.RULES].span)
        rules.append(default or model.Rule(model.DEFAULT, model.Decide(model.Verdict.PASS)))
        claims = tuple(assertions), tuple(tests)
        return model.Policy(
            name, tuple(rules), sets, dynamic_sets, tuple(notracks), *claims, replies, lets
        )

    def _condition(self, written: syntax.Condition | None, place: Span) -> Condition:
        return TRUE if written is None else self._conditions.check(written, place)

    def _rule(self, written: syntax.Rule) -> model.Rule:
        condition = self._condition(written.condition, written.span)
        meter = check_meter(written.meter, self._reporter) if written.meter else None
        if isinstance(cpus := written.action.target, syntax.Literal):
            warn_of_grouped(grouped_numbers(cpus.items), 0, self._reporter)  # `1,129` is two CPUs
        action = check_action(written, meter, self._scope, self._sets)
        is_under = written.meter is not None and written.meter.direction.keyword == "under"
        name = written.name.text
        return model.Rule(name, action, condition, meter, not is_under, written.log, written.span)

    def _notrack(self, written: syntax.NoTrack) -> model.NoTrack:
        condition = self._condition(written.condition, written.span)
        if not all(is_about_flow(e) or isinstance(e, And | Or | Not) for e in walk(condition)):
            message = "`notrack` may test only addresses, protocols and ports"
            hint = "it must also recognise the replies, which share nothing else with the packet"
            raise error(Code.BAD_ACTION, message, written.span, hint)
        return model.NoTrack(condition, written.span)

    def _assertion(self, written: syntax.Assertion) -> model.Assertion:
        condition = self._condition(written.condition, written.span)
        verdict = model.Verdict(written.verdict.keyword)
        return model.Assertion(text_of(written.text), verdict, condition, written.span)

    def _test(self, written: syntax.Test) -> model.PolicyTest:
        steps = []
        for step in written.steps:
            with self._reporter.recovering():
                steps.append(self._step(step))
        return model.PolicyTest(text_of(written.title), tuple(steps), written.title.span)

    def _step(
        self, step: syntax.Expect | syntax.Add | syntax.Wait
    ) -> model.Expect | model.Add | model.Wait:
        if isinstance(step, syntax.Wait):
            return model.Wait(duration_of(step.duration, may_be_zero=True))
        if isinstance(step, syntax.Add):
            name = self._scope.dynamic_set(step.set_name).name.text
            prefixes = tuple(addresses_of(step.item, self._reporter).entries())
            duration = duration_of(step.duration) if step.duration else None
            return model.Add(name, prefixes, duration, step.span)
        rule, built_in = step.rule, (model.LINK, model.DEFAULT)
        if rule and rule.text not in self._scope.rules and rule.text not in built_in:
            deciders = [*self._scope.rules, *built_in]
            raise self._scope.unknown(rule, "rule", deciders, "name a rule, or `default`")
        times = number_of(step.times, "`times`", 1, _MOST_TIMES) if step.times else 1
        verdict, decider = model.Verdict(step.verdict.keyword), rule.text if rule else None
        return model.Expect(check_packet(step.packet), times, verdict, decider, step.span)


def _only_one(words: str, place: Span, earlier: model.Rule | model.TrackReplies | None) -> None:
    if earlier:
        first = Label(earlier.span, "the first is here")
        raise error(Code.DUPLICATE, f"there are two `{words}` lines", place, "keep one", first)


def _track_replies(
    written: syntax.TrackReplies, earlier: model.TrackReplies | None
) -> model.TrackReplies:
    _only_one("track replies", written.span, earlier)
    size = number_of(written.size, "`track replies`", 1, _LARGEST_SET)
    return model.TrackReplies(size, written.span)


def _default(written: syntax.Default, earlier: model.Rule | None) -> model.Rule:
    _only_one("default", written.span, earlier)
    action = model.Decide(model.Verdict(written.verdict.keyword))
    return model.Rule(model.DEFAULT, action, log=written.log, span=written.span)


def _dynamic_set(written: syntax.DynamicSet) -> model.DynamicSet:
    size = number_of(written.size, "`size`", 1, _LARGEST_SET) if written.size else _DEFAULT_SET_SIZE
    return model.DynamicSet(written.name.text, size, written.name.span)
