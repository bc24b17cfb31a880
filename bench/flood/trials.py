"""Gives each filter a testbed, lets them take turns, and keeps the books on every frame."""

import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.flood.filters import Counter
from bench.flood.sender import Sender, Sent
from bench.flood.testbed import USUAL_MODERATION, Testbed
from bench.report import heading, row

_COST_RATE = 200_000  # frames a second; low enough for every filter to keep up
_COST_BATCH = 64  # frames; what one poll takes from a NIC under flood
_SETTLING = 0.03  # seconds, for the rings to empty
_MOST_DIFFERENCE = 0.01

Figures = dict[str, float]


@dataclass(frozen=True)
class Options:
    seconds: int
    rounds: int
    plots: Path | None
    folder: Path  # for scratch files


@dataclass
class Subject:
    bed: Testbed
    count: Counter
    offered: int = 0
    refused: int = 0
    counted: int = 0

    @property
    def difference(self) -> int:
        return self.counted - (self.offered - self.refused)

    def record(self, sent: Sent, count_before: int) -> None:
        time.sleep(_SETTLING)
        self.offered += sent.offered
        self.refused += sent.refused
        self.counted += self.count() - count_before


@contextmanager
def subjects_of(
    filters: Mapping[str, Callable[[Testbed], Counter]], start_service: Callable[[Testbed], None]
) -> Iterator[dict[str, Subject]]:
    """Afterwards, prints how the frames sent agree with the frames counted."""
    with ExitStack() as stack:
        subjects = {}
        for name, install in filters.items():
            bed = stack.enter_context(Testbed())
            start_service(bed)
            subjects[name] = Subject(bed, install(bed))
            for machine in (bed.client, bed.host):
                machine.receive_in_a_thread(bed.folder)
        yield subjects
        _reconcile(subjects)


def medians(
    subjects: Mapping[str, Subject], rounds: int, trial: Callable[[Subject], Figures]
) -> dict[str, Figures]:
    """They take turns, so that a slow moment of the machine falls on all alike."""
    turns = [{name: trial(each) for name, each in subjects.items()} for _ in range(rounds)]
    return {
        name: {key: statistics.median(turn[name][key] for turn in turns) for key in turns[0][name]}
        for name in subjects
    }


def under_flood(
    subject: Subject, sender: Sender, rate: int, seconds: float, meanwhile: Callable[[], Figures]
) -> Figures:
    """What `meanwhile` measures, with `flood`, the frames a second that were really offered."""
    before = subject.count()
    with sender.start(subject.bed, rate, seconds) as process:
        figures = meanwhile()
        sent = sender.finish(process)
    subject.record(sent, before)
    return figures | {"flood": sent.offered / seconds}


def receiving_cost(subject: Subject, trial: Callable[[], Figures]) -> Figures:
    """What `trial` measures, with `ns`, the time of the host's NAPI thread for each frame."""
    host, client = subject.bed.host, subject.bed.client
    sent, polled, spent = client.frames_sent(), host.frames_polled(), host.receiving_nanoseconds()
    figures = trial()
    spent, polled = host.receiving_nanoseconds() - spent, host.frames_polled() - polled
    if polled < (client.frames_sent() - sent) * (1 - _MOST_DIFFERENCE):
        raise SystemExit("frames went round the NAPI thread, so its time is not their cost")
    return figures | {"ns": spent / polled}


def flood_costs(subjects: Mapping[str, Subject], sender: Sender, options: Options) -> Figures:
    """The ns for each frame of a flood, with no other traffic."""

    def trial(subject: Subject) -> Figures:
        subject.bed.host.moderate(_COST_BATCH / _COST_RATE)
        flood = partial(under_flood, subject, sender, _COST_RATE, options.seconds, dict)
        figures = receiving_cost(subject, flood)
        subject.bed.host.moderate(USUAL_MODERATION)
        return figures

    return {name: found["ns"] for name, found in medians(subjects, options.rounds, trial).items()}


def _reconcile(subjects: Mapping[str, Subject]) -> None:
    heading("Frames, all rounds", "Offered", "Lost at a full ring", "Counted", "Difference")
    for name, each in subjects.items():
        counts = (each.offered, each.refused, each.counted, each.difference)
        row(name, *(f"{count:,}" for count in counts))
    for name, each in subjects.items():
        if abs(each.difference) > each.offered * _MOST_DIFFERENCE:
            raise SystemExit(
                f"{name} did not count the frames that were sent, so its rows are void"
            )
