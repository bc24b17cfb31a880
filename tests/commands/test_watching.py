"""`xdpp metrics` and `xdpp run`."""

import signal
import subprocess
import sys
import urllib.error
import urllib.request

import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from tests.support.network import CLIENTS4, HOST4, wait_until
from tests.support.tools import tool
from xdpp import api
from xdpp.cli import cli

pytestmark = [pytest.mark.kernel, pytest.mark.parametrize("mode", ["native", "iptables"])]

POLICY = """
set feed = file "feed.txt"
rule feed: drop if src in feed
assert "the second client gets in": pass if src == 198.51.100.2
"""


def samples(text):
    families = text_string_to_metric_families(text)
    return {
        (each.name, each.labels.get("rule")): each for family in families for each in family.samples
    }


def fetch(net, url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with net.host.namespace.entered():
        try:
            response = direct.open(url, timeout=10)
        except urllib.error.HTTPError as refusal:
            response = refusal
        with response:
            return response.status, response.read().decode()


def start(net, *arguments):
    command = [sys.executable, "-m", "xdpp", *arguments, "--dev", "eth0", "--listen", "0"]
    process = net.host.start(*command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    return process, process.stderr.readline().split()[-1]


def test_metrics_once_and_served(net, policy_file, mode):
    name = 'odd "name"\\'
    policy = policy_file("dynamic set bans\nrule one: drop if src == 198.51.100.1", f"{name}.xdpp")
    net.host.xdpp("apply", policy, "--dev", "eth0", "--mode", mode)
    assert not net.passes(CLIENTS4[0])
    found = samples(net.host.xdpp("metrics", "--dev", "eth0").stdout)
    assert found["xdpp_rule_packets_total", "one"].value == 1
    assert found["xdpp_policy_info", None].labels["policy"] == name
    assert found["xdpp_set_capacity", None].value == 65536

    server, url = start(net, "metrics")
    assert url.startswith("http://127.0.0.1:")
    assert samples(fetch(net, url)[1])["xdpp_rule_bytes_total", "one"].value == 28
    net.host.xdpp("detach", "--dev", "eth0")
    assert samples(fetch(net, url)[1])["xdpp_up", None].value == 0
    assert fetch(net, url.replace("metrics", "healthz")) == (503, "no policy on eth0\n")
    server.terminate()
    assert server.wait(10) == 0


def test_promtool_accepts_the_metrics_of_tables_bans_and_a_pending_confirmation(net, mode):
    def checked_samples():
        with net.host.namespace.entered():
            text = CliRunner().invoke(cli, ["metrics", "--dev", "eth0"]).stdout
        lint = net.host.run(tool("promtool"), "check", "metrics", input=text)
        assert lint.stdout + lint.stderr == ""
        families = text_string_to_metric_families(text)
        every = (each for family in families for each in family.samples)
        return {each.name: each.value for each in every if each.labels.get("family") != "ipv6"}

    policy = """
        dynamic set jail
        rule each: ban jail for 1h if udp over 2/h per src track 500
        rule web: syncookie if tcp
        rule rest: drop if udp
    """
    net.apply(policy, mode=mode, confirm_within=600)
    net.inject(*(f"udp 198.18.0.{last}:4000 > {HOST4}:9" for last in (2, 1, 1, 1)))
    wait_until(lambda: net.packets("each") == 1)
    found = checked_samples()
    assert [found[f"xdpp_meter_{each}"] for each in ("keys", "capacity")] == [2, 500]
    assert (found["xdpp_meter_keys_at_limit"], found["xdpp_set_bans"]) == (1, 1)
    assert found["xdpp_confirm_pending"] == 1
    assert 0 < found["xdpp_confirm_remaining_seconds"] <= 600

    with net.host.namespace.entered():
        api.confirm("eth0")
    found = checked_samples()
    assert (found["xdpp_confirm_pending"], "xdpp_confirm_remaining_seconds" in found) == (0, False)


def test_run_follows_a_symlink_swap_keeps_the_last_good_policy_and_leaves_it_on(
    net, tmp_path, mode
):
    def publish(version, feed):
        """As Kubernetes updates a ConfigMap."""
        (tmp_path / version).mkdir()
        (tmp_path / version / "feed.txt").write_text(feed)
        (tmp_path / "next").symlink_to(version)
        (tmp_path / "next").rename(tmp_path / "data")

    publish("v1", CLIENTS4[0])
    (tmp_path / "feed.txt").symlink_to("data/feed.txt")
    (tmp_path / "edge.xdpp").write_text(POLICY)
    process, url = start(net, "run", tmp_path / "edge.xdpp", "--mode", mode)
    assert any("edge is on" in line for line in process.stdout)
    assert [net.passes(each) for each in CLIENTS4[:3]] == [False, True, True]

    publish("v2", CLIENTS4[2])
    assert any("edge is on" in line for line in process.stdout)
    publish("v3", CLIENTS4[1])
    wait_until(lambda: samples(fetch(net, url)[1])["xdpp_reload_successful", None].value == 0, 30)
    assert fetch(net, url.replace("metrics", "healthz")) == (200, "ok, on an earlier policy\n")
    assert [net.passes(each) for each in CLIENTS4[:3]] == [True, True, False]

    publish("v4", CLIENTS4[0])
    assert any("edge is on" in line for line in process.stdout)
    net.host.xdpp("detach", "--dev", "eth0")
    process.send_signal(signal.SIGHUP)
    assert any("edge is on" in line for line in process.stdout)
    process.terminate()
    assert (process.wait(10), net.passes(CLIENTS4[0])) == (0, False)
    assert "the second client gets in" in process.stderr.read()


def test_run_gives_up_when_there_is_no_good_policy_to_keep(net, policy_file, mode):
    result = net.host.xdpp("run", policy_file("rule"), "--dev", "eth0", "--mode", mode, check=False)
    assert (result.returncode, net.status()) == (1, None)
