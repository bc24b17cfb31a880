"""A fair sample of bounded size, from any number of frames."""

import heapq
import math
import random
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

from xdpp.captures.frame import CapturedFrame
from xdpp.commands.replay import lacks_headers
from xdpp.model.packet import USUAL_REACH, Packet
from xdpp.model.policy import RateMeter, Rule
from xdpp.model.units import SECOND
from xdpp.reference.frames import MalformedFrame, decode

SAMPLE_SIZE = 40_000
_HEADERS = 256  # bytes
_SMALLEST_BURST = 3  # with less, chance alone puts a thinned source over its limit


class Arrival(NamedTuple):
    time: int
    packet: Packet
    rule: str = ""  # of the policy, that lets it through


@dataclass(frozen=True)
class Traffic:
    arrivals: list[Arrival]  # in order of time
    stride: float = 1  # how many packets each stands for
    frames: int = 0  # read, whether sampled or not
    truncated: int = 0  # of the sample: cut inside the headers

    @property
    def peak_rate(self) -> float:
        """Packets a second in the busiest quarter, since a flood may be brief in a long capture."""
        times, part = [each.time for each in self.arrivals], len(self.arrivals) // 4
        spans = (last - first for first, last in zip(times, times[part:], strict=False))
        return part * self.stride * SECOND / max(min(spans, default=0), 1)

    def keeping(self, kept: Iterable[bool]) -> "Traffic":
        pairs = zip(self.arrivals, kept, strict=True)
        return replace(self, arrivals=[each for each, is_kept in pairs if is_kept])


class Seen(NamedTuple):
    frame: CapturedFrame
    weight: float = 1  # how many packets it stands for
    rule: str = ""  # that decided it, if that is known


def draw(frames: Iterable[Seen], reach: int = USUAL_REACH) -> Traffic:
    """Priority sampling, which leaves every packet the same chance. `reach` is payload to keep."""
    chance = random.Random(0).random
    kept: list[tuple[float, CapturedFrame, str]] = []
    stride, count = 1.0, 0
    for frame, weight, rule in frames:
        count += 1
        stride = max(stride, weight)
        if (priority := weight / (1 - chance())) >= stride:
            heapq.heappush(
                kept, (priority, frame._replace(data=frame.data[: reach + _HEADERS]), rule)
            )
            if len(kept) > SAMPLE_SIZE:
                stride = max(stride, heapq.heappop(kept)[0])
    arrivals, truncated = [], 0
    for frame, rule in sorted(each[1:] for each in kept if each[0] >= stride):
        try:
            if packet := decode(frame.data):
                arrivals.append(Arrival(frame.time, packet, rule))
        except MalformedFrame:  # which every policy drops
            truncated += lacks_headers(frame)
    return Traffic(arrivals, stride, count, truncated)


def thinned(rule: Rule, stride: float) -> Rule:
    """The rule that does to one packet in `stride` what this one does to them all."""
    meter = rule.meter
    if not isinstance(meter, RateMeter) or stride == 1:
        return rule
    least = min(meter.burst, _SMALLEST_BURST * (1500 if meter.counts_bytes else 1))
    burst = max(math.ceil(meter.burst / stride), least)
    return replace(rule, meter=replace(meter, period=round(meter.period * stride), burst=burst))
