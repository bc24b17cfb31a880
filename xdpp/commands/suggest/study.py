"""From sampled traffic to measured rules."""

from dataclasses import dataclass, replace

import numpy as np

from xdpp.commands.suggest.floods import Detector, Flood, calm_part
from xdpp.commands.suggest.kinds import Kinds
from xdpp.commands.suggest.remedies import Evidence, Remedy, remedies
from xdpp.commands.suggest.sampling import Traffic
from xdpp.commands.suggest.scoring import attack_weights, fired
from xdpp.commands.suggest.table import Mask, Table, count, share
from xdpp.model.policy import Verdict
from xdpp.model.units import SECOND

BASELINE, CALM_PART, REST = "baseline", "calm part", "rest"  # what stands for ordinary traffic
_SLOWEST_FLOOD = 20  # packets a second


@dataclass(frozen=True)
class Measured:
    remedy: Remedy
    attack: float  # the share that it stops, or answers with a cookie
    ordinary: float | None  # the share that it drops; None if there is none to try
    deciders: list[str]  # for each packet of the attack that it takes, the policy's rule


@dataclass(frozen=True)
class Findings:
    rules: tuple[Measured, ...] = ()
    attack_share: float = 0  # of the capture
    stopped: float = 0  # by the rules together
    hit: float | None = None
    ordinary: str = REST
    ordinary_tried: int = 0  # packets


def study(traffic: Traffic, baseline: Traffic | None) -> Findings:
    """Rules are derived from a random half of the packets, and measured on the other."""
    if traffic.peak_rate < _SLOWEST_FLOOD:
        return Findings()
    table = Table(traffic.arrivals + (baseline.arrivals if baseline else []))
    capture = np.arange(len(table.packets)) < len(traffic.arrivals)
    studied = np.random.default_rng(0).random(len(capture)) < 0.5
    kinds = Kinds(table, capture, ~capture)

    def detect(calm: Mask) -> list[Flood]:
        return Detector(table, kinds, capture & ~calm, calm, studied).floods()

    calm = ~capture if baseline else calm_part(table, capture)
    floods, source = detect(calm), BASELINE if baseline else CALM_PART
    if not baseline and count(calm):
        # A flood may only have grown, and then the quieter part is no baseline.
        unaided = detect(table.nothing)
        if sum(count(each.packets & calm) for each in unaided) > 0.1 * count(calm) or not floods:
            floods, calm = unaided, table.nothing
    if not floods:
        return Findings(ordinary=BASELINE if baseline else REST)
    flooded = np.any([each.packets for each in floods], axis=0)
    ordinary, source = (calm, source) if count(calm) else (capture & ~flooded, REST)
    usual = baseline or traffic
    evidence = Evidence(
        table,
        kinds,
        ordinary,
        studied,
        is_guessed=source == REST,
        ordinary_pace=_pace(table, calm if count(calm) else capture, usual.stride),
        attack_pace=_pace(table, flooded, traffic.stride),
    )

    weights = attack_weights(kinds, flooded, capture & ~calm, calm)
    attack, users = (weights > 0) & ~studied, ordinary & ~studied
    rules, stopped, hit = [], table.nothing, table.nothing
    for remedy in remedies(evidence, floods):
        stops = fired(remedy.rule, table, attack, 2 * traffic.stride)
        hits = fired(remedy.rule, table, users, 2 * usual.stride)
        hits &= remedy.rule.action.verdict is Verdict.DROP
        deciders = [each.rule for each in table.pick(stops)]
        part = _weight(weights, stops, attack)
        rules.append(Measured(remedy, part, share(hits, users) if count(users) else None, deciders))
        stopped, hit = stopped | stops, hit | hits
    found = Findings(
        # A cookie passes the packet, so it comes after the drops.
        tuple(sorted(rules, key=lambda each: each.remedy.rule.action.verdict is Verdict.PASS)),
        float(weights.sum()) / count(capture),
        _weight(weights, stopped, attack),
        ordinary=source,
        ordinary_tried=count(users),
    )
    return replace(found, hit=share(hit, users)) if count(users) else found


def _weight(weights: np.ndarray, part: Mask, whole: Mask) -> float:
    return float(weights[part].sum() / (weights[whole].sum() or 1))


def _pace(table: Table, packets: Mask, stride: float) -> float:
    arrivals = table.pick(packets)
    return stride * SECOND / (arrivals[-1].time - arrivals[0].time or SECOND)
