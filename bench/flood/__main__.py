import os
import tempfile
from pathlib import Path

import click

from bench.flood import blocklist, stream, syn, throughput
from bench.flood.trials import Options

_EXPERIMENTS = {"blocklist": blocklist, "syn": syn, "throughput": throughput, "stream": stream}


@click.command()
@click.option(
    "--only", multiple=True, type=click.Choice(list(_EXPERIMENTS)), help="Run just this experiment."
)
@click.option("--seconds", default=1, type=click.IntRange(1, 30), help="The length of one trial.")
@click.option("--rounds", default=3, type=click.IntRange(1, 9), help="Trials for each median.")
@click.option(
    "--plots", type=click.Path(file_okay=False, path_type=Path), help="Write SVG plots here."
)
def main(only: tuple[str, ...], seconds: int, rounds: int, plots: Path | None) -> None:
    """Measures xdpp and other filters under floods, which never leave their own namespaces."""
    if os.geteuid() != 0:
        raise click.UsageError("the benchmark makes network namespaces, so it needs root")
    if len(os.sched_getaffinity(0)) < 2:
        raise click.UsageError("the sender and the receiver each need a core")
    for name in only or _EXPERIMENTS:
        experiment = _EXPERIMENTS[name]
        print(f"\n{experiment.__doc__}", flush=True)
        with tempfile.TemporaryDirectory(prefix="xdpp-flood-") as folder:
            experiment.run(Options(seconds, rounds, plots, Path(folder)))


main()
