"""`xdpp top`, in a pipe and under a real terminal."""

import fcntl
import json
import os
import re
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache
from io import BytesIO, TextIOWrapper
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from rich.cells import cell_len
from rich.console import Console

from tests.support.network import HOST4, HOST6, wait_until
from xdpp import api
from xdpp.commands.apply import build_at
from xdpp.commands.top.sampling import RuleRate, Sample, Sampler
from xdpp.commands.top.view import View
from xdpp.runtime.datapaths.results import RuleStatus, SetStatus, Status
from xdpp.runtime.lifecycle.events import Events
from xdpp.runtime.linux.interfaces import find_interfaces

pytestmark = pytest.mark.kernel
BOTH_MODES = pytest.mark.parametrize("mode", ["native", "iptables"])

POLICY = """
dynamic set jail size 100
rule scans: ban jail for 10m if syn over 3 ports in 1m per src
rule each:  drop if udp and dport == 53 over 20/h burst 20 per src track 1000 log
rule wide:  drop if udp and dport == 54 over 4/h burst 4 per src/24/96, dport, dst
rule bulk:  drop if udp and dport == 55 over 100byte/s burst 100byte per sport
rule web:   syncookie if tcp and dport == 80
rule quiet: drop if tcp or udp
"""
PLAIN = "rule plain: drop if udp"
TOP = (sys.executable, "-m", "xdpp", "top", "--dev", "eth0", "--interval", "200ms")
ENTERS, LEAVES, SHOWS_CURSOR = "\x1b[?1049h", "\x1b[?1049l", "\x1b[?25h"


@cache
def build_of(text):
    with TemporaryDirectory() as folder:
        Path(folder, "edge.xdpp").write_text(text)
        return build_at(Path(folder, "edge.xdpp"), "auto")


def apply(net, text, mode, **options):
    build_of(text).write(net.folder / "build")
    with net.host.namespace.entered():
        api.apply(net.folder / "build", "eth0", mode=mode, **options)


def udp(source, port):
    return (
        f"udp [{source}]:4000 > [{HOST6}]:{port}"
        if ":" in source
        else f"udp {source}:4000 > {HOST4}:{port}"
    )


def drawn(sample, width=100, height=40, encoding="utf-8"):
    file = TextIOWrapper(BytesIO(), encoding)
    Console(file=file, width=width, height=height).print(View(sample))
    file.seek(0)
    return file.read()


class Terminal:
    """`top` as the foreground job of a pseudo-terminal."""

    def __init__(self, net):
        self.keys, self.line = os.openpty()
        for each in (self.keys, self.line):
            net.callback(os.close, each)
        self.resize(40, 100)
        self.settings, self._output = termios.tcgetattr(self.line), b""
        kept = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.line)
        self.process = net.host.start(
            "setsid", "--ctty", *TOP, env=kept | {"TERM": "xterm"}, **streams
        )

    def resize(self, rows, columns):
        fcntl.ioctl(self.keys, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def output(self):
        with suppress(OSError):
            while select.select([self.keys], [], [], 0)[0]:
                self._output += os.read(self.keys, 65536)
        return self._output.decode(errors="replace")

    def screen(self):
        """The last whole frame, as lines."""
        frames = self.output().split("\x1b[1;1H")[1:-1] or [""]
        lines = re.split(r"\x1b\[\d+;1H", frames[-1])
        return [re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", line).rstrip() for line in lines]

    def wait_for(self, pattern):
        wait_until(lambda: re.search(pattern, "\n".join(self.screen())), 30)

    def assert_ends_sane(self):
        wait_until(lambda: self.output() and self.process.poll() is not None, 30)
        ending = self.output().rpartition("\x1b[1;1H")[2]
        assert (self.process.returncode, termios.tcgetattr(self.line)) == (0, self.settings)
        assert (LEAVES in ending, SHOWS_CURSOR in ending, "Traceback" in ending) == (
            True,
            True,
            False,
        )


@BOTH_MODES
def test_rates_offenders_bans_and_fill_leave_the_events_to_log(net, mode):
    apply(net, POLICY, mode)
    with net.host.namespace.entered():
        events, sampler = Events(find_interfaces("eth0")[0]), Sampler("eth0")
        net.inject(*[udp("198.18.0.1", 53)] * 30, *[udp("198.18.0.2", 53)] * 14)
        net.inject(*[udp("2001:db8:a::1", 53)] * 12, *[udp("198.18.7.7", 54)] * 3)
        net.inject(*[udp("2001:db8:b:1:2:3:4:5", 54)] * 4, udp("198.18.0.4", 53))
        net.inject(*(f"tcp 198.18.0.3:4000 > {HOST4}:{port} syn" for port in range(1, 5)))
        wait_until(lambda: net.packets("scans") == 1)
        sample, later = sampler.take(), sampler.take()
        assert [event.rule for event in events.read(5)] == ["each"] * 10 + ["scans"]

    rule, after = (next(r for r in each.rules if r.name == "each") for each in (sample, later))
    assert rule.packets == 10
    assert rule.bits_per_second == pytest.approx(rule.packets_per_second * 28 * 8)
    assert after.history == (rule.packets_per_second, 0)
    assert rule.packets_per_second > 0
    assert [(e.rule, e.key, round(e.used, 2), bool(e.at_limit_for)) for e in later.offenders] == [
        ("each", "198.18.0.1", 1, True),
        ("scans", "198.18.0.3", 1, True),
        ("wide", f"2001:db8:b:1:2:3::/96 dst {HOST6[:-1]}/64 dport 54", 1, True),
        ("wide", f"198.18.7.0/24 dst {HOST4} dport 54", 0.75, False),
        ("each", "198.18.0.2", 0.7, False),
        ("each", "2001:db8:a::/64", 0.6, False),
    ]
    text = drawn(later)
    assert re.search(r"198\.18\.0\.3/32 +jail +(10m00|9m\d\d)s", text)
    assert re.search(r"set jail +1 +100 +1%", text)
    assert re.search(r"meter each ipv4 +3 +1,000 +0%", text)
    assert re.search("rule web +calm" if mode == "native" else "the kernel's own", text)


@BOTH_MODES
def test_a_byte_meter_shows_a_key_until_its_bucket_has_refilled(net, mode):
    apply(net, POLICY, mode)
    with net.host.namespace.entered():
        sampler = Sampler("eth0")

        def is_at_limit():
            net.inject(*[udp("198.18.0.1", 55)] * 5)
            return [(e.key, e.used > 0.6) for e in sampler.take().offenders] == [
                ("sport 4000", True)
            ]

        wait_until(is_at_limit)
        wait_until(lambda: time.sleep(0.3) or not sampler.take().offenders)


def test_a_pipe_gets_plain_text_or_json(net):
    apply(net, PLAIN, "native")
    net.inject(udp("198.18.0.1", 9))
    wait_until(lambda: net.packets("plain") == 1)
    text = net.host.run(*TOP, "--count", "2").stdout
    assert ("\x1b" in text, text.count("edge  native mode")) == (False, 2)
    assert "no rule has a meter" in text

    process = net.host.start(
        *TOP, "--format", "json", stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    rule = next(r for r in json.loads(process.stdout.readline())["rules"] if r["name"] == "plain")
    assert (rule["packets"], rule["packets_per_second"], rule["bits_per_second"]) == (1, 0, 0)
    process.stdout.close()  # as `head` does
    assert process.stderr.read() == b""


def test_with_no_policy_it_exits_1_and_with_no_interface_2(net):
    result = net.host.run(*TOP, "--once", "--format", "json", check=False)
    assert (result.returncode, json.loads(result.stdout)["mode"]) == (1, None)
    result = net.host.xdpp("top", "--dev", "eth9", check=False)
    assert (result.returncode, "there is no interface" in result.stderr) == (2, True)


def test_it_outlives_whatever_happens_to_the_policy_and_the_terminal(net):
    apply(net, PLAIN, "native")
    terminal = Terminal(net)
    terminal.wait_for("native mode")
    assert ENTERS in terminal.output()
    net.inject(*[udp("198.18.0.1", 9)] * 7)
    terminal.wait_for(r"plain +drop .* 7 .*▇")
    apply(net, POLICY, "iptables")
    terminal.wait_for(r"(?s)iptables mode.*meter each")
    apply(net, PLAIN, "iptables", confirm_within=600)
    terminal.wait_for(r"rolls back in (10m00|9m\d\d)s .*xdpp confirm --dev eth0")
    with net.host.namespace.entered():
        api.detach("eth0")
    terminal.wait_for("no xdpp policy")
    apply(net, PLAIN, "generic")
    terminal.wait_for("generic mode")
    terminal.resize(2, 10)
    wait_until(lambda: terminal.screen()[0] == "eth0  edge" and len(terminal.screen()) == 2)
    terminal.resize(24, 80)
    net.host.ip("link delete eth0")
    terminal.wait_for("there is no interface")
    os.write(terminal.keys, b"q")
    terminal.assert_ends_sane()


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM"])
def test_it_gives_the_terminal_back(net, how):
    terminal = Terminal(net)
    terminal.wait_for("no xdpp policy")
    assert termios.tcgetattr(terminal.line) != terminal.settings
    if how == "Ctrl-C":
        os.write(terminal.keys, b"\x03")
    else:
        terminal.process.send_signal(signal.SIGTERM)
    terminal.assert_ends_sane()


def sample_of(names):
    counted = tuple(RuleStatus(name, "drop", n, n, 0, 0, 0) for n, name in enumerate(names))
    status = Status("eth0", "native", "edge", "0", 0, (), counted, (SetStatus("s", 1, 2),), None)
    rates = (RuleRate(r.name, "drop", r.packets, 0, r.packets, 0, (1, r.packets)) for r in counted)
    return Sample("eth0", 0, status, tuple(rates))


def test_ten_thousand_rules_fit_any_size_with_the_busiest_shown():
    sample = sample_of([f"a_rule_with_a_long_name_{n}" for n in range(10_000)])
    for width, height in [(1, 1), (5, 3), (20, 6), (40, 10), (80, 24), (300, 100)]:
        lines = drawn(sample, width, height).splitlines()
        assert (len(lines), max(map(cell_len, lines)) <= width) == (height, True)
    text = drawn(sample, 80, 24)
    assert re.search(r"(?s)rule \(\d+ of 10,000\).*_9999 +drop +10k.*set s +1 +2 +50%", text)


def test_names_stay_text_and_ascii_will_do():
    sample = sample_of(["idle", "busy"])
    sample = replace(sample, status=replace(sample.status, policy="[red]:smile:\x1b[2J"))
    text = drawn(sample, encoding="ascii")
    assert r"[red]:smile:\x1b[2J" in text
    assert re.search(r"busy .* ##\n", text)
