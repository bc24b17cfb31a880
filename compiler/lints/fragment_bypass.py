"""W0816: a first fragment gets through where the same packet, whole, would not.

    rule pieces: pass if fragment
    default drop

opens every port, since a sender can split any datagram. The two packets that are compared differ in
nothing else: they have one length and one payload, and meet the dynamic sets in one state.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from xdpp.common.diagnostics import Code, Diagnostic, Label
from xdpp.compiler.lints.common import warning
from xdpp.compiler.symbolic.bdd import Packets
from xdpp.compiler.symbolic.policy import SymbolicPolicy
from xdpp.compiler.symbolic.reachability import Reachability, reaches
from xdpp.compiler.symbolic.witness import Witness, typical_search
from xdpp.lists.origins import Origins
from xdpp.model.conditions import FALSE, TRUE, WORDS, Condition, In, map_children
from xdpp.model.fields import FRAGMENT
from xdpp.model.packet import Fragment
from xdpp.model.policy import BUILT_IN, Rule, Verdict


def check(symbolic: SymbolicPolicy, _: Origins) -> Iterator[Diagnostic]:
    """One for each rule at which the two packets part ways."""
    conditions = [_as_if_whole(rule.condition) for rule in symbolic.rules]
    parting = [
        index
        for index, rule in enumerate(symbolic.rules)
        if rule.action.verdict and conditions[index] is not rule.condition
    ]
    if parting:
        yield from filter(None, map(_Comparison(symbolic, conditions).bypass_at, parting))


def _as_if_whole(condition: Condition) -> Condition:
    """Holds for a first fragment if the condition would hold for it whole."""
    if isinstance(condition, In) and condition.field is FRAGMENT:
        holds = Fragment.WHOLE in condition.values
        if holds != (Fragment.FIRST in condition.values):
            return TRUE if holds else FALSE
    return map_children(condition, _as_if_whole)


class _Comparison:
    """A meter may be over or not. So a port is open, limited or closed, and a bypass is a step
    towards open. Fragments that have a limit of their own, in place of another, are none."""

    def __init__(self, symbolic: SymbolicPolicy, as_if_whole: list[Condition]) -> None:
        self._symbolic, self._rules, space = symbolic, symbolic.rules, symbolic.space
        twins = [replace(r, condition=c) for r, c in zip(self._rules, as_if_whole, strict=True)]
        self._first = space.of(WORDS["fragment first"]) & space.real
        self._piece, self._whole = symbolic.reach, Reachability.of(space, twins)
        # On these, a meter always goes against the outcome that is asked for.
        self._unlucky_piece = self._piece.stopping_at([_drops(rule) for rule in self._rules])
        self._lucky_whole = self._whole.stopping_at([_admits(rule) for rule in self._rules])

    def bypass_at(self, index: int) -> Diagnostic | None:
        admits = _admits(self._rules[index])
        taken, missed = (self._piece, self._whole) if admits else (self._whole, self._piece)
        packets = self._first & taken.matches[index] & ~missed.matches[index]
        if not reaches(packets, taken.above(index)):
            return None
        is_opposite = _drops if admits else _admits
        # `default` first, since its witness is a packet that no rule names.
        below = missed.until_stopped(packets, index + 1, taken.sieve.boxes[index])
        for later in chain([len(self._rules) - 1], below):
            if is_opposite(self._rules[later]):
                admitter, dropper = (index, later) if admits else (later, index)
                if witness := self._example(packets & missed.matches[later], admitter, dropper):
                    return _warning(self._rules[index], self._rules[later], witness)
        return None

    def _example(self, packets: Packets, admitter: int, dropper: int) -> Witness | None:
        piece, whole = self._piece.above(admitter), self._whole.above(dropper)
        if self._rules[dropper].always_decides and (
            point := typical_search(packets, piece, self._lucky_whole.above(dropper))
        ):
            witness = self._symbolic.witness_for(admitter, point, self._piece)  # a closed port
        elif self._rules[admitter].always_decides and (
            point := typical_search(packets, self._unlucky_piece.above(admitter), whole)
        ):
            witness = self._symbolic.witness_for(dropper, point, self._whole)  # a limit
        else:
            return None
        uncut = witness.packet.having("fragment", Fragment.WHOLE)
        options = uncut.options + witness.packet.headers - uncut.headers
        twin = replace(witness, packet=uncut.having("options", options))
        witness.confirm(self._symbolic.outcome(witness).verdict is not Verdict.DROP)
        twin.confirm(self._symbolic.outcome(twin).verdict is Verdict.DROP)
        return witness


def _drops(rule: Rule) -> bool:
    return rule.action.verdict is Verdict.DROP


def _admits(rule: Rule) -> bool:
    return rule.action.verdict in (Verdict.PASS, Verdict.FORWARD)


def _warning(rule: Rule, other: Rule, witness: Witness) -> Diagnostic:
    if _admits(rule):
        message = f"rule `{rule.name}` lets in first fragments of packets that are dropped whole"
        hint = "test `fragment later`: a first fragment has ports, so the other rules can judge it"
        label = "this drops the whole packet"
    else:
        message = f"rule `{rule.name}` drops whole packets, but their first fragments get in"
        hint = "make it cover first fragments too, which have ports"
        label = "this lets the fragment in"
    labels = [Label(other.span, label)] * (other.span != BUILT_IN)
    return warning(Code.FRAGMENT_BYPASS, message, rule.span, hint, witness, labels)
