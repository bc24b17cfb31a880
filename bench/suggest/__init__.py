"""How well `xdpp suggest` does on generated attacks, and what it takes."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.report import heading, row, verdict
from bench.suggest import attacks, further
from bench.suggest.trials import attacked, calm, tried, write
from bench.timing import run_xdpp, timed_row

_PACKETS, _FRESH = 40_000, 10_000
_SHARES = (0.3, 0.99)
_STOPPED, _HIT = 0.95, 0.005


def run() -> None:
    with tempfile.TemporaryDirectory(prefix="xdpp-bench-") as name:
        folder = Path(name)
        write(folder / "calm.pcap", calm(_PACKETS // 2, 1))
        _costs(folder)
        heading("Attack", "Its share", "Baseline", "Rules", "Stopped", "Ordinary hit", "Target")
        for title, attack in (attacks.ATTACKS | further.ATTACKS).items():
            for share in _SHARES:
                write(folder / "attack.pcap", attacked(attack, share, _PACKETS, 2))
                for options in (["--baseline", "calm.pcap"], []):
                    rules = _suggested(folder, options)
                    stopped, hit = tried(rules, attack, share, _FRESH)
                    goal = verdict(
                        f"{_STOPPED:.0%}, {_HIT:.1%}", stopped >= _STOPPED and hit <= _HIT
                    )
                    case = title, f"{share:.0%}", "yes" if options else "no"
                    row(*case, str(len(rules)), f"{stopped:.1%}", f"{hit:.2%}", goal)


def _suggested(folder: Path, options: list[str]) -> list[str]:
    command = [sys.executable, "-m", "xdpp", "suggest", "attack.pcap", "--format", "json", *options]
    printed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    return [each["text"] for each in json.loads(printed)["rules"]]


def _costs(folder: Path) -> None:
    heading("Command", "Seconds", "Peak MB", "Target")
    write(folder / "usual.pcap", calm(100_000, 1))
    write(folder / "small.pcap", attacked(attacks.two_at_once, 0.8, 100_000, 2))
    write(folder / "large.pcap", attacked(attacks.two_at_once, 0.8, 1_000_000, 2))
    timed_row(folder, "`suggest` on 100,000 packets", "suggest small.pcap", 10)
    timed_row(
        folder, "The same, with as large a baseline", "suggest small.pcap --baseline usual.pcap", 10
    )
    (_, small), (took, large) = (run_xdpp(folder, f"suggest {e}.pcap") for e in ("small", "large"))
    goal = verdict("1.1 times the memory", large <= 1.1 * small)
    row("`suggest` on 1,000,000 packets", f"{took:.2f}", f"{large:.0f}", goal)
