"""Warns of rules that work as written, but seldom as meant."""

from collections.abc import Iterator

from xdpp.common.diagnostics import Code, Diagnostic, Label
from xdpp.compiler.lints.common import warning
from xdpp.compiler.lints.required_traffic import is_about_source
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.compiler.symbolic.preferences import addresses
from xdpp.compiler.symbolic.witness import Witness
from xdpp.lists.origins import Origins
from xdpp.model.conditions import Condition, Established, In, InDynamic, Not, children
from xdpp.model.packet import Packet, icmp_protocol
from xdpp.model.policy import BUILT_IN, Balance, Decide, Remember, Rule, Verdict
from xdpp.model.prefix import Family

_TOO_BIG = {Family.IPV4: (3, 4), Family.IPV6: (2, 0)}  # type and code
_LOCAL = {
    network: addresses("src", network)
    for network in (
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16"),
        *("fc00::/7", "fe80::/10"),
    )
}
QUESTIONS = tuple(_LOCAL.values())


def hazards(symbolic: SymbolicPolicy, origins: Origins) -> Iterator[Diagnostic]:
    tested = {
        test.set_name
        for rule in symbolic.rules
        for test, _ in _signed_tests(rule.condition)
        if isinstance(test, InDynamic)
    }
    for index, rule in enumerate(symbolic.rules):
        found = [_local_addresses(symbolic, index, origins), _passes_the_excess(symbolic, index)]
        if isinstance(rule.action, Remember):
            name = rule.action.set_name
            judge = _forged_ban if name in tested else _never_tested
            found.append(judge(symbolic, index, name))
        if isinstance(rule.action, Balance):
            found.append(_stranded_errors(symbolic, index))
        yield from filter(None, found)


def _local_addresses(symbolic: SymbolicPolicy, index: int, origins: Origins) -> Diagnostic | None:
    rule, space = symbolic.rules[index], symbolic.space
    if rule.action.verdict is not Verdict.DROP:
        return None
    for test, is_plain in _signed_tests(rule.condition):
        if not (is_plain and isinstance(test, In) and origins.by_set.get(test.set_name or "")):
            continue
        for network, local in _LOCAL.items() if is_about_source(test) else ():
            witness = symbolic.decided_by(index, space.of(test) & space.of(local))
            if witness and (entries := list(origins.entries(test, witness.packet))):
                return warning(
                    Code.PRIVATE_IN_LIST,
                    f"the list behind `{test.set_name}` covers private or link-local addresses "
                    f"in {network}, and rule `{rule.name}` drops them",
                    rule.span,
                    f"take them out of the set: `except {{ {network} }}`",
                    witness,
                    entries,
                )
    return None


def _passes_the_excess(symbolic: SymbolicPolicy, index: int) -> Diagnostic | None:
    rule = symbolic.rules[index]
    if not (rule.action == Decide(Verdict.PASS) and rule.meter and rule.fires_when_over):
        return None
    message = f"rule `{rule.name}` passes only the packets that are over its limit"
    hint = "to pass traffic up to the limit, write `under`"
    witness = symbolic.decided_by(index, symbolic.space.real)
    return warning(Code.PASS_OVER, message, rule.span, hint, witness) if witness else None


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
    if witness.outcome(symbolic.policy).verdict is Verdict.FORWARD:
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


def _never_tested(symbolic: SymbolicPolicy, index: int, name: str) -> Diagnostic:
    rule = symbolic.rules[index]
    return warning(
        Code.NEVER_TESTED,
        f"rule `{rule.name}` fills the set `{name}`, which no rule tests",
        rule.span,
        f"add a rule such as `{rule.action.verdict} if src in {name}`",
        symbolic.decided_by(index, symbolic.space.real),
        [Label(symbolic.policy.dynamic_sets[name].span, "declared here")],
    )


def _forged_ban(symbolic: SymbolicPolicy, index: int, name: str) -> Diagnostic | None:
    ban, banned = symbolic.rules[index], (InDynamic("src", name), True)
    enforcers = [
        number
        for number, rule in enumerate(symbolic.rules)
        if rule.action.verdict is Verdict.DROP and banned in _signed_tests(rule.condition)
    ]
    if ban.action.verdict is not Verdict.DROP or not enforcers:
        return None
    earlier = symbolic.rules[: max(index, enforcers[0])]
    passing = [rule for rule in earlier if rule.action.verdict is Verdict.PASS]
    if any(_singles_out(rule, is_plain=True) for rule in passing if rule.span != BUILT_IN):
        return None
    if any(_singles_out(symbolic.rules[n], is_plain=False) for n in (index, *enforcers)):
        return None
    witness = symbolic.decided_by(index, ~symbolic.space.of(Established()))
    if witness is None:
        return None
    return warning(
        Code.FORGEABLE_BAN,
        f"forged packets can make rule `{ban.name}` ban any address, and the policy spares nobody",
        ban.span,
        "first pass the sources that you depend on, or add `and not established` to the drop",
        witness,
        [Label(symbolic.rules[enforcers[0]].span, "this then drops the real owner's packets")],
    )


def _singles_out(rule: Rule, is_plain: bool) -> bool:
    """Whether the rule asks who is sending, plainly or under `not`."""
    return any(
        sign == is_plain and (isinstance(test, Established) or is_about_source(test))
        for test, sign in _signed_tests(rule.condition)
    )


def _signed_tests(condition: Condition, is_plain: bool = True) -> Iterator[tuple[Condition, bool]]:
    """Each test, and whether it stands under an even number of `not`s."""
    if not children(condition):
        yield condition, is_plain
    for child in children(condition):
        yield from _signed_tests(child, is_plain != isinstance(condition, Not))
