"""Floods from a real tool, between namespaces."""

import json
import signal
import subprocess

import pytest

from bench.suggest.trials import calm, dropped
from tests.support.network import CLIENTS4, HOST4, wait_until
from xdpp.captures import read_capture

pytestmark = pytest.mark.kernel


def hping(options, count):
    """From one of the client's own addresses."""
    pace = ["-q", "-i", "u200", "-c", str(count), "-a", CLIENTS4[0]]
    return ["timeout", "10", "hping3", *pace, *options.split(), HOST4]


def captured(net, path, options, *direction):
    command = ["tcpdump", "-i", "eth0", "-Z", "root", "--immediate-mode", "-s", "300", *direction]
    tcpdump = net.host.start(*command, "-w", path, "ip", stderr=subprocess.PIPE)
    tcpdump.stderr.readline()
    net.client.run(*hping(options, 1500), check=False)
    tcpdump.send_signal(signal.SIGINT)
    tcpdump.wait(10)
    with path.open("rb") as stream:
        return list(read_capture(stream, print))


@pytest.mark.parametrize(
    "options",
    ["-S -p 443"]
    + [
        pytest.param(each, marks=pytest.mark.slow)
        for each in ("-A -p 443", "-FPU -p 80", "--udp -p 53 -d 120", "--icmp -d 900")
    ],
)
def test_a_capture_of_hping3_in_both_directions(net, tmp_path, suggest, baseline, options):
    flood = captured(net, tmp_path / "both.pcap", options)
    fresh = captured(net, tmp_path / "fresh.pcap", options, "-Q", "in")
    usual = (each._replace(time=flood[n % len(flood)].time) for n, each in enumerate(calm(1500, 3)))
    mixed = [*flood, *usual]
    for more in ([], ["--baseline", baseline]):
        texts = suggest(mixed, *more)["texts"]
        assert len(texts) == 1
        assert CLIENTS4[0] not in texts[0]
        assert dropped(texts, fresh) >= 0.95
        assert dropped(texts, calm(2000, 4)) <= 0.005


def test_a_live_flood_is_stopped_by_the_rule_and_then_left_out(net):
    def suggested():
        words = "suggest --dev eth0 --for 1s --format json"
        return json.loads(net.host.xdpp(*words.split()).stdout)

    web = "rule web: pass if tcp and dport == 443\n"
    net.apply(web)
    flood = net.client.start("hping3", *hping("-S -p 443", 100_000)[3:], stderr=subprocess.DEVNULL)
    wait_until(lambda: net.packets("web"))
    before = net.status().build
    [rule] = suggested()["rules"]
    assert (rule["before"], net.status().build) == ("web", before)

    net.apply(f"{rule['text']}\n{web}")
    report = suggested()
    assert flood.poll() is None
    assert report["rules"] == []
    assert report["already_dropped"] > 0.95
