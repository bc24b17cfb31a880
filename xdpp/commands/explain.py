"""Follows one packet through a policy."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

from xdpp.commands.results import Explanation, TraceStep
from xdpp.common.diagnostics import PolicyError
from xdpp.common.errors import XdppError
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
from xdpp.reference.interpreter import Interpreter, Step
from xdpp.reference.state import SetFull
from xdpp.runtime.datapaths.results import SetEntry

Sets = Mapping[str, list[SetEntry]]  # what the dynamic sets hold


def read_packet(text: str) -> Packet:
    try:
        return check_packet(parse_packet(Source("<packet>", text)))
    except PolicyError as failure:
        found = failure.diagnostics[0]
        excerpt = str(found).splitlines()[2:-1]
        raise XdppError("\n".join([f"bad packet: {found.message}", *excerpt]), found.hint) from None


def interpreter_with(policy: Policy, sets: Sets, packet: Packet) -> Interpreter:
    """One whose dynamic sets hold those of the entries that bear on the packet's addresses."""
    interpreter = Interpreter(policy)
    for name, members in interpreter.sets.items():
        for end in ("src", "dst"):
            for entry in _covering(sets.get(name, []), packet, end):
                with suppress(SetFull):
                    members.add(entry.prefix, None, 0, by_operator=True)
    return interpreter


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
            because=tuple(dict.fromkeys(_entries(rule, packet, sets)))
            if step is Step.FIRED
            else (),
        )
        for rule, step in trace
    )
    return Explanation(format_packet(packet), outcome.verdict.value, outcome.rule, steps)


def _covering(entries: list[SetEntry], packet: Packet, end: str) -> Iterator[SetEntry]:
    address = getattr(packet, end)
    for entry in entries:
        family, _, length = entry.prefix
        if family is packet.family and Prefix.around(family, address, length) == entry.prefix:
            yield entry


def _entries(rule: Rule, packet: Packet, sets: Sets) -> Iterator[str]:
    for test in walk(rule.condition):
        if isinstance(test, InDynamic):
            for prefix, left, by_operator in _covering(
                sets.get(test.set_name, []), packet, test.address
            ):
                author = "`xdpp set`" if by_operator else "the policy"
                ending = "for good" if left is None else f"for {-(-left // SECOND)}s more"
                place = f"{prefix} of {test.set_name}"
                yield f"{test.address} is in {place}, added by {author}, {ending}"
        if isinstance(test, In) and test.field.is_address and test.set_name:
            address = test.field.read(packet)
            if address is not None and address in test.values:
                around = (Prefix.around(packet.family, address, n) for n in range(129))
                widest = next(
                    each for each in around if Ranges.span(*each.range[1:]) <= test.values
                )
                yield f"{test.field.name} is in {widest} of {test.set_name}"
