"""W0815: packet-too-big messages for a balanced service reach no backend."""

from collections.abc import Iterator

from xdpp.common.diagnostics import Code, Diagnostic
from xdpp.compiler.lints.common import warning
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.compiler.symbolic.witness import Witness
from xdpp.lists.origins import Origins
from xdpp.model.packet import Packet, icmp_protocol
from xdpp.model.policy import Balance, Verdict
from xdpp.model.prefix import Family

_TOO_BIG = {Family.IPV4: (3, 4), Family.IPV6: (2, 0)}  # type and code


def check(symbolic: SymbolicPolicy, _: Origins) -> Iterator[Diagnostic]:
    for index, rule in enumerate(symbolic.rules):
        if isinstance(rule.action, Balance):
            yield from filter(None, [_stranded_errors(symbolic, index)])


def _stranded_errors(symbolic: SymbolicPolicy, index: int) -> Diagnostic | None:
    """A router tells the service's address that a reply was too big, and the backend must hear."""
    rule, served = symbolic.rules[index], symbolic.decided_by(index, symbolic.space.real)
    if served is None:
        return None
    family, client, service = served.packet.family, served.packet.src, served.packet.dst
    kind, code = _TOO_BIG[family]
    witness = Witness(
        Packet(family, client, service, icmp_protocol(family), 576, icmp_type=kind, icmp_code=code),
        served.memberships,
    )
    if symbolic.outcome(witness).verdict is Verdict.FORWARD:
        return None
    return warning(
        Code.STRANDS_PACKET_TOO_BIG,
        f"rule `{rule.name}` balances a service, but its packet-too-big messages reach no backend, "
        "so large replies can hang",
        rule.span,
        "for the service's address, also balance "
        "`icmp.type == destination-unreachable or icmp6.type == packet-too-big`",
        witness,
    )
