"""Writes captures of generated traffic, and tries rules on fresh packets."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from random import Random

from bench.suggest.attacks import Attack, endless
from bench.suggest.ordinary import Frames, Ordinary
from xdpp.captures import CapturedFrame, PcapWriter
from xdpp.commands.policy import read
from xdpp.model.policy import Verdict
from xdpp.model.units import SECOND
from xdpp.reference.interpreter import Interpreter

CALM_RATE = 5000  # packets a second
_START = 1_700_000_000 * SECOND


def paced(frames: Frames, rate: float, count: int, start: int = _START) -> Iterator[CapturedFrame]:
    for number, frame in enumerate(islice(frames, count)):
        yield CapturedFrame(start + int(number * SECOND / rate), frame, len(frame))


def calm(count: int, seed: int) -> Iterator[CapturedFrame]:
    return paced(Ordinary(Random(seed)).frames(), CALM_RATE, count)


def attacked(
    attack: Attack, share: float, count: int, seed: int, lead: int = 0
) -> Iterator[CapturedFrame]:
    """`lead` calm packets come first."""
    rng = Random(seed)
    ordinary, flood = Ordinary(rng).frames(), endless(attack, rng)
    yield from paced(ordinary, CALM_RATE, lead, _START - lead * SECOND // CALM_RATE)
    mixed = (next(flood if rng.random() < share else ordinary) for _ in range(count))
    yield from paced(mixed, CALM_RATE / (1 - share), count)


def write(path: Path, frames: Iterable[CapturedFrame]) -> Path:
    with path.open("wb") as stream:
        writer = PcapWriter(stream)
        for frame in frames:
            writer.write(frame)
    return path


def dropped(rules: Iterable[str], frames: Iterable[CapturedFrame]) -> float:
    """The share that these rules drop, as pasted into an empty policy."""
    with tempfile.NamedTemporaryFile("w", suffix=".xdpp") as policy:
        policy.write("\n".join([*rules, "default pass"]))
        policy.flush()
        interpreter = Interpreter(read(policy.name).policy)
    drops = []
    for frame in frames:
        interpreter.now = frame.time
        drops.append(interpreter.run_frame(frame.data).verdict is Verdict.DROP)
    return sum(drops) / len(drops)


def tried(rules: list[str], attack: Attack, share: float, count: int) -> tuple[float, float]:
    """The shares of a fresh attack, and of fresh ordinary traffic, that the rules drop."""
    fresh = paced(endless(attack, Random(1001)), CALM_RATE * share / (1 - share), count)
    return dropped(rules, fresh), dropped(rules, calm(count, 1002))
