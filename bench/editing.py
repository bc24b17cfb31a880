"""How soon `xdpp lsp` answers an edit to a policy of 200 rules with a list of 100,000 entries."""

import os
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from bench.analysis import random_rules
from bench.lsp_client import Client, serving
from bench.report import heading, row, verdict
from bench.traffic import clustered_list
from xdpp.model.prefix import Family

_EDITS, _TARGET = 20, 0.5
_HEAD = """set admins = { 192.0.2.0/28, 2001:db8:a::/48 }
set blocked = file "feed.txt" except admins
dynamic set offenders
rule admins: pass if src in admins
rule blocklist: drop if src in blocked and dport != 443
rule slowed: drop if src in blocked and tcp over 100/s per src
rule banned: drop if src in offenders
rule scanners: ban offenders for 10m if syn over 20 ports in 10s per src
assert "admins can always log in": pass if src in admins and tcp and dport == 22
test "an admin logs in" { tcp 192.0.2.1:4000 > 203.0.113.1:22 syn => pass by admins }
"""
_POLICY = _HEAD + "".join(random_rules(194))
_LAST_LINE = _POLICY.count("\n")


def run() -> None:
    heading("In the editor", "Median, s", "Slowest, s", "CPU, s", "Target")
    for family in Family:
        with tempfile.TemporaryDirectory(prefix="xdpp-bench-") as name, serving() as client:
            entries = "".join(f"{prefix}\n" for prefix in clustered_list(family, 100_000))
            Path(name, "feed.txt").write_text(entries)
            _time_edits(client, Path(name, "policy.xdpp").as_uri(), f"IPv{family} list")


def _time_edits(client: Client, uri: str, title: str) -> None:
    def edit(number: int, condition: str, code: str) -> None:
        """Adds the 200th rule, and waits for the diagnostic that it earns."""
        client.write(uri, f"{_POLICY}rule last{number}: drop if {condition}")
        client.diagnostics(
            uri,
            lambda found: any(
                (each["code"], each["range"]["start"]["line"]) == (code, _LAST_LINE)
                for each in found
            ),
        )

    def warn(number: int) -> None:
        edit(number, f"src in admins and dport == {number}", "W0801")

    def ask(number: int, method: str, line: int, column: int, wanted: str) -> None:
        client.write(uri, f"{_POLICY}rule last{number}: drop if src in ")
        if wanted not in str(answer := client.ask(method, uri, line, column)):
            raise SystemExit(f"{method} gave no full answer: {answer}")

    def timed(case: str, step: Callable[[int], None], times: int = _EDITS) -> None:
        seconds, cpu_before = [], _cpu_seconds(client)
        for number in range(times):
            start = time.monotonic()
            step(number)
            seconds.append(time.monotonic() - start)
        time.sleep(0.1)  # a child's time counts once it has ended
        cpu = (_cpu_seconds(client) - cpu_before) / times
        target = verdict(f"{_TARGET} s", max(seconds) <= _TARGET) if times > 1 else ""
        row(f"{title}: {case}", *(f"{e:.2f}" for e in (median(seconds), max(seconds), cpu)), target)

    timed("opening, to the warnings", warn, times=1)
    timed("an edit, to its syntax error", lambda n: edit(n, "src in", "E0103"))
    timed("an edit, to its unknown name", lambda n: edit(n, "src in nobody", "E0201"))
    before = _megabytes(client)
    timed("an edit, to its warning", warn)
    timed("an edit, to completion", lambda n: ask(n, "completion", _LAST_LINE, 99, "blocked"))
    timed("an edit, to a set's size", lambda n: ask(n, "hover", 1, 5, "100,000 entries"))
    timed("an edit, to a rule's fidelity", lambda n: ask(n, "hover", 5, 6, "approximate"))
    growth = f"{before:.0f} MB, and {_megabytes(client):.0f} MB after {4 * _EDITS} more edits"
    row(f"{title}: the server holds {growth}", "", "", "", "")


def _cpu_seconds(client: Client) -> float:
    """Of the server and of its children that have ended."""
    fields = Path(f"/proc/{client.process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _megabytes(client: Client) -> float:
    status = Path(f"/proc/{client.process.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) * 1024 / 10**6
