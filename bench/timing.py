"""Times a command from process start to exit."""

import subprocess
import sys
import time
from pathlib import Path

from bench.report import row, verdict


def measured_run(
    folder: Path, words: list[str]
) -> tuple[subprocess.CompletedProcess[str], float, float]:
    """With its seconds, and the peak resident MB of xdpp or of a process under it."""
    # A child's peak starts at its parent's size, so GNU time stands in between.
    measured = ["/usr/bin/time", "-f", "%M", sys.executable, "-m", "xdpp", *words]
    start = time.monotonic()
    result = subprocess.run(measured, cwd=folder, capture_output=True, text=True)
    return result, time.monotonic() - start, int(result.stderr.split()[-1]) * 1024 / 10**6


def run_xdpp(folder: Path, command: str, status: int = 0) -> tuple[float, float]:
    """Seconds, and peak MB."""
    result, took, peak = measured_run(folder, command.split())
    # Running out of budget is quick, but it is no answer.
    if result.returncode != status or not result.stdout or "W0813" in result.stdout:
        raise SystemExit(f"xdpp {command} gave no full answer:\n{result.stderr[-2000:]}")
    return took, peak


def timed_row(
    folder: Path,
    title: str,
    commands: str | list[str],
    seconds: float,
    megabytes: int = 0,
    *,
    status: int = 0,
) -> None:
    """Of several commands, the one with the median time."""
    commands = [commands] if isinstance(commands, str) else commands
    runs = sorted(run_xdpp(folder, f"{each} --format json", status) for each in commands)
    took, peak = runs[len(runs) // 2]
    target = f"{seconds:g} s" + f", {megabytes} MB" * bool(megabytes)
    is_met = took <= seconds and peak <= (megabytes or peak)
    row(title, f"{took:.2f}", f"{peak:.0f}", verdict(target, is_met))
