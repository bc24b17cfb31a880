"""Follows one packet through a policy."""

from collections.abc import Iterator

from xdpp.compiler.diagnostics import PolicyError
from xdpp.compiler.front.packets import check_packet
from xdpp.compiler.front.parser import parse_packet
from xdpp.compiler.front.source import Source
from xdpp.compiler.model.conditions import In, walk
from xdpp.compiler.model.packet import Packet
from xdpp.compiler.model.policy import BUILT_IN, Policy, Rule
from xdpp.compiler.model.prefix import Prefix
from xdpp.compiler.model.printer import format_packet, format_rule
from xdpp.compiler.model.ranges import Ranges
from xdpp.compiler.reference.interpreter import Interpreter, Step
from xdpp.errors import XdppError
from xdpp.results import Explanation, TraceStep


def read_packet(text: str) -> Packet:
    try:
        return check_packet(parse_packet(Source("<packet>", text)))
    except PolicyError as failure:
        found = failure.diagnostics[0]
        excerpt = str(found).splitlines()[2:-1]
        raise XdppError("\n".join([f"bad packet: {found.message}", *excerpt]), found.hint) from None


def explain(policy: Policy, text: str) -> Explanation:
    packet = read_packet(text)
    trace: list[tuple[Rule, Step]] = []
    outcome = Interpreter(policy).run(packet, trace)
    steps = tuple(
        TraceStep(
            rule=rule.name,
            text=format_rule(rule),
            place=None if rule.span == BUILT_IN else f"{rule.span.path}:{rule.span.line}",
            result=step.value,
            because=tuple(dict.fromkeys(_entries(rule, packet))) if step is Step.FIRED else (),
        )
        for rule, step in trace
    )
    return Explanation(format_packet(packet), outcome.verdict.value, outcome.rule, steps)


def _entries(rule: Rule, packet: Packet) -> Iterator[str]:
    for test in walk(rule.condition):
        if isinstance(test, In) and test.field.is_address and test.set_name:
            address = test.field.read(packet)
            if address is not None and address in test.values:
                around = (Prefix.around(packet.family, address, n) for n in range(129))
                widest = next(
                    each for each in around if Ranges.span(*each.range[1:]) <= test.values
                )
                yield f"{test.field.name} is in {widest} of {test.set_name}"
