"""W0805 to W0809: the policy drops traffic that a host cannot do without."""

from collections.abc import Iterator
from typing import NamedTuple

from xdpp.common.diagnostics import Code, Diagnostic
from xdpp.compiler.lints.common import is_about_source, warning
from xdpp.compiler.symbolic.bdd import Packets
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.compiler.symbolic.preferences import addresses
from xdpp.compiler.symbolic.reachability import reaches
from xdpp.compiler.symbolic.well_formed import between, one_of
from xdpp.lists.origins import Origins
from xdpp.model import fields
from xdpp.model.conditions import FALSE, WORDS, And, Condition, Not, Or, Reply, children, walk
from xdpp.model.names import ACK
from xdpp.model.policy import DEFAULT, Verdict


class Required(NamedTuple):
    code: Code
    what: str
    remedy: str
    kinds: tuple[Condition, ...]  # some of each must pass
    under_default_only: bool = True  # a rule that drops it by name is taken at its word
    enough_for_a_client: Condition = FALSE  # where the policy lets no connection in


def _whole(*terms: Condition) -> Condition:
    return And((*terms, Not(WORDS["fragment"])))


def _ports(source: int, destination: int) -> Condition:
    return And((one_of(fields.SPORT, source), one_of(fields.DPORT, destination)))


_DHCP = Or((And((WORDS["ipv4"], _ports(67, 68))), And((WORDS["ipv6"], _ports(547, 546)))))
_UNASKED = Not(WORDS["reply"])
_OPENING = And((WORDS["syn"], _UNASKED, Not(WORDS["established"])))
_REPLY = Or((one_of(fields.TCP_FLAGS, ACK), WORDS["udp"]))

_REQUIRED = (
    Required(
        Code.DROPS_NEIGHBOUR_DISCOVERY,
        "neighbour discovery, without which IPv6 stops",
        "start with `rule link: pass if icmp6.type in 133-136 and ttl == 255`",
        tuple(
            _whole(one_of(fields.ICMP6_TYPE, kind), one_of(fields.TTL, 255), addresses("src", net))
            for net in ("fe80::/10", "2000::/3")
            for kind in (135, 136)
        ),
        under_default_only=False,
    ),
    Required(
        Code.DROPS_PACKET_TOO_BIG,
        "packet-too-big messages, so large transfers can hang",
        "pass `icmp6.type == packet-too-big or icmp.type == destination-unreachable`",
        (
            _whole(one_of(fields.ICMP6_TYPE, 2), _UNASKED),
            _whole(one_of(fields.ICMP_TYPE, 3), one_of(fields.ICMP_CODE, 4), _UNASKED),
        ),
        enough_for_a_client=_whole(WORDS["reply"], one_of(fields.ICMP6_TYPE, 2)),
    ),
    Required(
        Code.DROPS_DHCP,
        "DHCP replies, so a leased address will lapse",
        "pass `udp and sport == 67 and dport == 68`",
        (_whole(WORDS["udp"], _DHCP, Not(WORDS["established"]), _UNASKED),),
    ),
    Required(
        Code.DROPS_FRAGMENTS,
        "later fragments, which have no ports, so large UDP datagrams are lost",
        "pass `fragment later and udp`",
        (And((WORDS["udp"], WORDS["fragment later"])),),
    ),
    Required(
        Code.DROPS_REPLIES,
        "the replies to this host's own connections",
        "pass `reply`, which also covers unconnected UDP, ping, and hosts behind this one",
        (_whole(WORDS["established"], _REPLY, between(fields.DPORT, 32768, 60999)),),
    ),
)
QUESTIONS = (_OPENING, *(kind for each in _REQUIRED for kind in each.kinds))


def check(symbolic: SymbolicPolicy, _: Origins) -> Iterator[Diagnostic]:
    is_client = symbolic.policy.uses(Reply()) and not _can_pass(symbolic, _OPENING)
    for required in _REQUIRED:
        if is_client and _can_pass(symbolic, required.enough_for_a_client):
            continue
        if not required.under_default_only or symbolic.rules[-1].action.verdict is Verdict.DROP:
            found = (_dropped(symbolic, required, kind) for kind in required.kinds)
            if first := next(filter(None, found), None):
                yield first


def _can_pass(symbolic: SymbolicPolicy, condition: Condition) -> bool:
    packets = symbolic.space.of(condition)
    return any(
        reaches(packets & symbolic.reach.matches[index], symbolic.reach.above(index))
        for index in symbolic.deciders(packets, condition)
        if symbolic.rules[index].action.verdict is not Verdict.DROP
    )


def _dropped(symbolic: SymbolicPolicy, required: Required, kind: Condition) -> Diagnostic | None:
    packets, dropping = symbolic.space.of(kind), []
    for index in symbolic.deciders(packets, kind):
        rule = symbolic.rules[index]
        if rule.action.verdict is not Verdict.DROP:
            served = packets & symbolic.reach.matches[index] & _strangers(symbolic, rule.condition)
            if reaches(served, symbolic.reach.above(index)):
                return None
        elif rule.name == DEFAULT or (rule.always_decides and not required.under_default_only):
            dropping.append(index)
    for index in reversed(dropping):
        if witness := symbolic.decided_by(index, packets):
            rule = symbolic.rules[index]
            subject = "`default drop`" if rule.name == DEFAULT else f"rule `{rule.name}`"
            message = f"{subject} drops {required.what}"
            return warning(required.code, message, rule.span, required.remedy, witness)
    return None


def _strangers(symbolic: SymbolicPolicy, condition: Condition) -> Packets:
    """A rule that trusts some sources with everything does not provide for the others."""
    space = symbolic.space
    tests = [each for each in walk(condition) if not children(each)]
    if all(map(is_about_source, tests)):
        return ~space.bdd.union(map(space.of, tests))
    return space.bdd.everything
