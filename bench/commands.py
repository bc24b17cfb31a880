"""What the commands take, from process start to exit, in a namespace of their own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.packets import TEN_RULES
from bench.report import heading, row, verdict
from bench.traffic import clustered_list
from xdpp.compiler.model.prefix import Family
from xdpp.runtime.system import NetworkNamespace


def run() -> None:
    heading("Command", "Seconds", "Peak MB", "Target")
    with tempfile.TemporaryDirectory(prefix="xdpp-bench-") as name, NetworkNamespace().entered():
        folder = Path(name)
        pins = folder / "pins"
        pins.mkdir()
        subprocess.run(["ip", "link", "add", "bench0", "type", "veth"], check=True)
        subprocess.run(["mount", "-t", "bpf", "bpf", pins], check=True)
        os.environ |= {"XDPP_PIN_DIR": str(pins), "XDPP_STATE_DIR": str(folder / "state")}
        try:
            _time_commands(folder)
        finally:
            subprocess.run(["umount", pins], check=True)


def _time_commands(folder: Path) -> None:
    million = clustered_list(Family.IPV4, 1_000_000)
    (folder / "million.txt").write_text("".join(f"{prefix}\n" for prefix in million))
    (folder / "feed.txt").write_text("".join(f"{prefix}\n" for prefix in million[::10]))
    (folder / "million.xdpp").write_text(
        'set all = file "million.txt"\nrule all: drop if src in all'
    )
    (folder / "small.xdpp").write_text(TEN_RULES + "dynamic set feed size 200000")

    def timed(title: str, command: str, seconds: float, megabytes: int | None = None) -> None:
        took, peak = run_xdpp(folder, command)
        is_met = took <= seconds and peak <= (megabytes or peak)
        target = f"{seconds:g} s" + (f", {megabytes} MB" if megabytes else "")
        row(title, f"{took:.2f}", f"{peak:.0f}", verdict(target, is_met))

    timed("`compile` ten rules", "compile small.xdpp -o small", 1)
    timed("`apply` a million prefixes, from the policy", "apply million.xdpp --dev bench0", 10, 500)
    run_xdpp(folder, "compile million.xdpp -o million")
    summary = json.loads((folder / "million/manifest.json").read_text())["summary"]
    tables = summary["memory"]["tables"] / 10**6
    row("Their tables in the kernel", "", f"{tables:.1f}", verdict("16 MB", tables <= 16))
    timed("`apply` a small build", "apply small --dev bench0", 0.5)
    timed("`status`", "status --dev bench0", 0.25)
    timed("`set add`", "set add feed 198.18.0.1 --dev bench0", 0.25)
    timed("`set replace` with 100,000 entries", "set replace feed --from feed.txt --dev bench0", 3)


def run_xdpp(folder: Path, command: str) -> tuple[float, float]:
    """Seconds, and the peak resident MB of xdpp or of clang under it, with 2 GB at most."""
    # A child's peak starts at its parent's size, so GNU time stands in between.
    capped = ["prlimit", f"--as={2 * 10**9}"]
    measured = [
        *capped,
        "/usr/bin/time",
        "-f",
        "%M",
        sys.executable,
        "-m",
        "xdpp",
        *command.split(),
    ]
    start = time.monotonic()
    result = subprocess.run(measured, cwd=folder, capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"xdpp {command} failed:\n{result.stderr}")
    return time.monotonic() - start, int(result.stderr.split()[-1]) * 1024 / 10**6
