"""How nginx's visitors fare as a flood grows."""

import math
from collections.abc import Mapping
from functools import partial

from bench.flood.sender import FLAT_OUT, Sender
from bench.flood.services import PATIENCE, visit
from bench.flood.trials import Figures, Options, Subject, medians, under_flood
from bench.plots import line_plot
from bench.report import heading, row

_FLOODS = (0, 100_000, 300_000, FLAT_OUT)


def as_the_flood_grows(
    experiment: str,
    subjects: Mapping[str, Subject],
    sender: Sender,
    visitors: int,
    options: Options,
) -> None:
    """Prints a table, and plots it. `visitors` arrive each second."""

    def visits(subject: Subject) -> Figures:
        results = visit(subject.bed, visitors, options.seconds)
        # A failure ranks as the slowest of all, or losing requests would improve the latency.
        times = sorted(math.inf if took is None else took * 1000 for took in results)
        answered = sum(map(math.isfinite, times)) / options.seconds
        median, tail = times[len(times) // 2], times[len(times) * 99 // 100]
        return {"answered": answered, "median": median, "tail": tail}

    def trial(rate: int, subject: Subject) -> Figures:
        return under_flood(subject, sender, rate, options.seconds, partial(visits, subject))

    steps = [medians(subjects, options.rounds, partial(trial, rate)) for rate in _FLOODS]
    answered = f"Answered a second, of {visitors:,}"
    heading("Filter", "Flood, frames a second", answered, "Median, ms", "99th percentile, ms")
    for subject in subjects:
        for found in (step[subject] for step in steps):
            latencies = (_latency(found[key]) for key in ("median", "tail"))
            row(subject, f"{found['flood']:,.0f}", f"{found['answered']:,.0f}", *latencies)
    if options.plots:
        for key, label in (("answered", answered), ("median", "Median latency, ms")):
            series = {
                name: sorted((step[name]["flood"] / 1000, step[name][key]) for step in steps)
                for name in subjects
            }
            path = options.plots / f"flood-{experiment}-{key}.svg"
            title, x_label = (
                "Requests to nginx under a flood",
                "Flood, thousands of frames a second",
            )
            line_plot(path, title, x_label, label, series)


def _latency(milliseconds: float) -> str:
    return f"{milliseconds:.2f}" if math.isfinite(milliseconds) else f"over {PATIENCE * 1000:.0f}"
