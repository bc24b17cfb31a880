"""Follows one packet through a policy."""

from collections.abc import Iterator

from xdpp.commands.interpreting import Sets, covering, interpreter_with
from xdpp.commands.results import Explanation, TraceStep
from xdpp.common.diagnostics import PolicyError
from xdpp.common.errors import XdppError, kernel_errors
from xdpp.compiler.front.packets import check_packet
from xdpp.compiler.front.parser import parse_packet
from xdpp.compiler.front.source import Source
from xdpp.model.conditions import In, InDynamic, walk
from xdpp.model.packet import Packet
from xdpp.model.policy import BUILT_IN, Policy, Rule
from xdpp.model.prefix import Prefix
from xdpp.model.printer import format_packet, format_rule
from xdpp.model.ranges import Ranges
from xdpp.model.units import SECOND
from xdpp.reference.interpreter import Step
from xdpp.runtime.lifecycle import live
from xdpp.runtime.linux.interfaces import find_interfaces


def read_packet(text: str) -> Packet:
    try:
        return check_packet(parse_packet(Source("<packet>", text)))
    except PolicyError as failure:
        found = failure.diagnostics[0]
        excerpt = str(found).splitlines()[2:-1]
        raise XdppError("\n".join([f"bad packet: {found.message}", *excerpt]), found.hint) from None


def explain(policy: Policy, text: str, sets: Sets | None = None) -> Explanation:
    packet, sets = read_packet(text), sets or {}
    trace: list[tuple[Rule, Step]] = []
    outcome = interpreter_with(policy, sets, packet).run(packet, trace)
    steps = tuple(
        TraceStep(
            rule=rule.name,
            text=format_rule(rule),
            place=None if rule.span == BUILT_IN else f"{rule.span.path}:{rule.span.line}",
            result=step.value,
            because=tuple(
                dict.fromkeys(_entries(rule, packet, sets) if step is Step.FIRED else ())
            ),
        )
        for rule, step in trace
    )
    return Explanation(format_packet(packet), outcome.verdict.value, outcome.rule, steps)


def _entries(rule: Rule, packet: Packet, sets: Sets) -> Iterator[str]:
    for test in walk(rule.condition):
        if isinstance(test, InDynamic):
            entries = sets.get(test.set_name, [])
            for prefix, left, by_operator in covering(entries, packet, test.address):
                author = "`xdpp set`" if by_operator else "the policy"
                ending = "for good" if left is None else f"for {-(-left // SECOND)}s more"
                place = f"{prefix} of {test.set_name}"
                yield f"{test.address} is in {place}, added by {author}, {ending}"
        if isinstance(test, In) and test.field.is_address and test.set_name:
            address = test.field.read(packet)
            if address is not None and address in test.values:
                around = (Prefix.around(packet.family, address, n) for n in range(129))
                widest = next(e for e in around if Ranges.span(*e.range[1:]) <= test.values)
                yield f"{test.field.name} is in {widest} of {test.set_name}"


def live_state(name: str, policy: Policy | None) -> tuple[Policy, Sets]:
    """The policy, by default the interface's own, and what its sets hold there."""
    interfaces = find_interfaces(name)
    with kernel_errors(f"read what is live on {name}"):
        policy = policy or live.running_build(interfaces[0]).policy
        return policy, live.set_entries(interfaces, policy.dynamic_sets)


def reached_meters(policy: Policy, result: Explanation) -> list[str]:
    metered = {rule.name for rule in policy.rules if rule.meter}
    reached = (step.rule for step in result.trace if step.result in (Step.NOT_OVER, Step.FIRED))
    return [rule for rule in reached if rule in metered]
