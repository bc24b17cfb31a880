"""What the commands take, from process start to exit, in a namespace of their own."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.geography import write_countries
from bench.packets import TEN_RULES
from bench.report import heading, row, verdict
from bench.rule_lists import spread, text_of
from bench.timing import run_xdpp, timed_row
from bench.traffic import clustered_list
from xdpp.model.prefix import Family
from xdpp.runtime.linux.system import NetworkNamespace


def run() -> None:
    heading("Command", "Seconds", "Peak MB", "Target")
    with private_host() as folder:
        _time_commands(folder)


@contextmanager
def private_host() -> Iterator[Path]:
    """A folder to work in, and a namespace with the interface `bench0`."""
    with tempfile.TemporaryDirectory(prefix="xdpp-bench-") as name, NetworkNamespace().entered():
        folder = Path(name)
        pins = folder / "pins"
        pins.mkdir()
        subprocess.run(["ip", "link", "add", "bench0", "type", "veth"], check=True)
        subprocess.run(["mount", "-t", "bpf", "bpf", pins], check=True)
        os.environ |= {"XDPP_PIN_DIR": str(pins), "XDPP_STATE_DIR": str(folder / "state")}
        try:
            yield folder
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
    (folder / "other.xdpp").write_text(TEN_RULES.replace("dport == 22", "dport == 23"))
    (folder / "rules.xdpp").write_text(text_of(spread(Family.IPV4)(10_000)))

    timed = partial(timed_row, folder)
    timed("`compile` ten rules", ["compile small.xdpp -o small"] * 5, 1)
    write_countries(folder / "country.mmdb")
    (folder / "country.xdpp").write_text(
        'set nz = file "country.mmdb" where "iso_code" == "NZ"\nrule nz: drop if src in nz'
    )
    timed(
        "`check` one country of a MaxMind database of 1,048,576 networks", "check country.xdpp", 30
    )
    timed("`apply` a million prefixes, from the policy", "apply million.xdpp --dev bench0", 10, 500)
    run_xdpp(folder, "compile million.xdpp -o million")
    summary = json.loads((folder / "million/manifest.json").read_text())["summary"]
    tables = summary["memory"]["tables"] / 10**6
    row("Their tables in the kernel", "", f"{tables:.1f}", verdict("16 MB", tables <= 16))
    run_xdpp(folder, "detach --dev bench0")
    timed("`apply` 10,000 rules, from the policy", "apply rules.xdpp --dev bench0", 30)
    run_xdpp(folder, "detach --dev bench0")
    run_xdpp(folder, "compile other.xdpp -o other")
    timed("`apply` a small build", ["apply other --dev bench0"] * 5, 0.5)
    in_turn = [f"apply {name} --dev bench0" for name in ["small", "other"] * 2 + ["small"]]
    timed("`apply` another, with the diff between them", in_turn, 0.5)
    timed("`status`", ["status --dev bench0"] * 5, 0.25)
    timed("`set add`", [f"set add feed 198.18.0.{n} --dev bench0" for n in range(5)], 0.25)
    timed("`set replace` with 100,000 entries", "set replace feed --from feed.txt --dev bench0", 3)
