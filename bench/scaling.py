"""How compiling grows with the size of a list, and with the number of rules."""

import tempfile
from pathlib import Path

import numpy as np

from bench.report import heading, row, verdict
from bench.rule_lists import overlapping, spread, text_of
from bench.timing import run_xdpp
from xdpp.model.prefix import Family


def run() -> None:
    heading("`compile`", "Seconds", "Peak MB", "Target")
    random = np.random.default_rng(1)
    with tempfile.TemporaryDirectory(prefix="xdpp-bench-") as name:
        folder = Path(name)

        def timed(title: str, policy: str, target: tuple[float, int] | None = None) -> None:
            (folder / "policy.xdpp").write_text(policy)
            seconds, peak = run_xdpp(folder, "compile policy.xdpp -o build")
            goal = ""
            if target:
                is_met = seconds <= target[0] and peak <= target[1]
                goal = verdict(f"{target[0]:g} s, {target[1]:,} MB", is_met)
            row(title, f"{seconds:.1f}", f"{peak:.0f}", goal)

        for count in (10**5, 10**6, 10**7):
            np.savetxt(folder / "list.txt", random.integers(0, 224, (count, 4)), "%d.%d.%d.%d")
            policy = 'set all = file "list.txt"\nrule all: drop if src in all'
            timed(f"{count:,} addresses", policy, (17.5, 1000) if count == 10**7 else None)
        for count in (100, 1000, 10_000, 20_000):
            timed(f"{count:,} rules", text_of(spread(Family.IPV4)(count)))
        timed("10,000 overlapping rules of five fields", text_of(overlapping(10_000)))
