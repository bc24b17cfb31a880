"""Measures rules with the reference interpreter."""

import math

import numpy as np
from numpy.typing import NDArray

from xdpp.commands.suggest.kinds import Kinds
from xdpp.commands.suggest.sampling import thinned
from xdpp.commands.suggest.table import Mask, Table, count
from xdpp.model.policy import DEFAULT, Decide, Policy, Rule, Verdict
from xdpp.reference.interpreter import Interpreter


def fired(rule: Rule, table: Table, packets: Mask, stride: float) -> Mask:
    """Those of the packets that the rule decides, if each stands for `stride`."""
    rules = (thinned(rule, stride), Rule(DEFAULT, Decide(Verdict.PASS)))
    interpreter, found = Interpreter(Policy("", rules)), table.nothing.copy()
    for row in np.flatnonzero(packets).tolist():
        interpreter.now, packet, _ = table.arrivals[row]
        found[row] = interpreter.run(packet).rule != DEFAULT
    return found


def attack_weights(kinds: Kinds, flooded: Mask, capture: Mask, calm: Mask) -> NDArray[np.float64]:
    """For each packet, the chance that it is the attack's.

    A flood is found by tests much like a rule's, so a rule would score too well on it alone.
    With calm traffic at hand, whatever else swells a flooded kind counts as attack too.
    """
    weights = flooded.astype(float)
    hit = np.unique(kinds.kind[flooded])
    quiet = ~np.isin(kinds.kind, hit)
    if count(quiet & calm) and count(quiet & capture):
        growth = count(quiet & capture) / count(quiet & calm)
        for kind in (kinds.kind == each for each in hit):
            rest, expected = kind & capture & ~flooded, growth * count(kind & calm)
            chance = 3 * math.sqrt(expected) + 0.5 * expected  # the mix of real traffic drifts
            if count(rest) > expected + chance:
                weights[rest] = 1 - expected / count(rest)
    return weights
