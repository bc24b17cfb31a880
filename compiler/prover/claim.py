"""What the reference allows: which rule may decide a packet, and with which XDP action."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import assert_never

from xdpp.compiler.prover import terms as t
from xdpp.compiler.prover.frames import IpPacket
from xdpp.compiler.prover.terms import Term
from xdpp.compiler.symbolic.searches import implies
from xdpp.model import conditions as c, fields, policy as model
from xdpp.model.policy import Policy, Verdict

DROP, PASS, TX, REDIRECT = 1, 2, 3, 4
ACTION_NAMES = {0: "aborted", DROP: "drop", PASS: "pass", TX: "answer", REDIRECT: "forward"}

_MOST_TIED = 6

# For a test whose answer no frame shows: whether it may hold, and whether it must.
Bounds = tuple[Term, Term]
Judge = Callable[[c.Test], Bounds]
_NEEDS: dict[c.Test, c.Condition] = {c.Established(): c.WITH_PORTS, c.Reply(): c.CAN_REPLY}
_OPEN: Bounds = t.TRUE, t.FALSE


def actions_of(action: model.Action) -> tuple[int, ...]:
    match action:
        case model.Decide(verdict) | model.Remember(verdict):
            return (DROP if verdict is Verdict.DROP else PASS,)
        case model.Count():
            return ()
        case model.SynCookie():
            return PASS, TX
        case model.SynProxy():
            return PASS, TX, DROP
        case model.Steer():
            return PASS, REDIRECT
        case model.Redirect():
            return REDIRECT, DROP
        case model.Balance():
            return REDIRECT, DROP, TX, PASS  # an ICMP error; a frame for the relay
    assert_never(action)


def state_tests(policy: Policy) -> list[c.Test]:
    """Those that several rules share. Each has one answer for a packet, in all of them."""
    kinds = c.InDynamic, c.Established, c.Reply
    rules = (rule for rule in policy.rules if rule.action.verdict)
    uses = Counter(e for rule in rules for e in c.walk(rule.condition) if isinstance(e, kinds))
    return [test for test, times in uses.most_common(_MOST_TIED) if times > 1]


def possible_deciders(policy: Policy, judge: Judge) -> list[Term]:
    """For each rule, whether it decides the packet in some state. `judge` reads the packet."""
    tied, possible = state_tests(policy), [t.FALSE] * len(policy.rules)
    for answers in product((t.FALSE, t.TRUE), repeat=len(tied)):
        given, is_reached = dict(zip(tied, answers, strict=True)), t.TRUE
        for number, rule in enumerate(policy.rules):
            if rule.action.verdict:
                keyed = (
                    c.And((rule.condition, c.WITH_PORTS)) if rule.needs_ports else rule.condition
                )
                may, must = _bounds(keyed, judge, given)
                possible[number] = t.any_of(possible[number], t.all_of(is_reached, may))
                is_reached = t.all_of(is_reached, t.TRUE if rule.meter else t.negation(must))
    return possible


def _bounds(condition: c.Condition, judge: Judge, given: dict[c.Test, Term]) -> Bounds:
    match condition:
        case c.And(terms) | c.Or(terms):
            parts = [_bounds(each, judge, given) for each in terms]
            join = t.all_of if isinstance(condition, c.And) else t.any_of
            return join(*(may for may, _ in parts)), join(*(must for _, must in parts))
        case c.Not(term):
            may, must = _bounds(term, judge, given)
            return t.negation(must), t.negation(may)
        case c.Shared(term):
            return _bounds(term, judge, given)
        case c.InDynamic() | c.Established() | c.Reply():
            can = _bounds(_NEEDS.get(condition, c.TRUE), judge, given)[0]
            may, must = (given[condition],) * 2 if condition in given else _OPEN
            return t.all_of(can, may), t.all_of(can, must)
        case c.In() | c.IsFamily() | c.Payload() | c.Contains() | c.SameAddress() | c.SamePort():
            return judge(condition)
    assert_never(condition)


def judged(packet: IpPacket, test: c.Test) -> Bounds:
    truth = t.all_of(*_truths(packet, test))
    return truth, truth


def consequences(packet: IpPacket, tests: Iterable[c.Condition]) -> Iterator[Term]:
    """Where one test of the payload settles a search. The optimizer may have used that."""
    searches = list(packet.texts)
    known: list[c.Payload | c.Contains] = [each for each in tests if isinstance(each, c.Payload)]
    for test in known + searches:
        for search in searches:
            if test != search and implies(test, search):
                yield t.implies(judged(packet, test)[0], packet.contains(search))


def _truths(packet: IpPacket, test: c.Test) -> Iterator[Term]:
    match test:
        case c.In(field, values):
            is_there, value = packet.read(field)
            yield from (is_there, t.member(value, values))
        case c.IsFamily(family):
            yield t.constant(family is packet.family, 1)
        case c.Payload(offset, wanted, mask):
            yield packet.has_payload(test.end)
            for byte, number, bits in zip(packet.payload.data[offset:], wanted, mask, strict=False):
                yield t.equal(t.binary("and", byte, bits), number)
        case c.SameAddress():
            yield t.equal(*packet.keys)
        case c.SamePort():
            (is_there, sport), (_, dport) = map(packet.read, (fields.SPORT, fields.DPORT))
            yield from (is_there, t.equal(sport, dport))
        case c.Contains():
            yield packet.contains(test)
        case c.InDynamic() | c.Established() | c.Reply():
            raise AssertionError("no term of the frame says")
        case _:
            assert_never(test)
