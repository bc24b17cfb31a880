"""What `apply` shows and checks before it changes anything, and `explain --dev`."""

import json
import sys

import pytest

import xdpp
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6, wait_until
from tests.support.operating import NEW, OLD, SETS
from xdpp.artifact.build import MANIFEST, Build, seal

pytestmark = pytest.mark.kernel

OVER_IPV4 = f"{CLIENTS4[1]} 50000 {HOST4} 22"
OVER_IPV6 = f"{CLIENTS6[1]} 50000 {HOST6} 2222"


def test_apply_shows_the_diff_against_what_is_live(host, mode):
    host.apply(OLD, mode=mode)
    said = host.xdpp("apply", host.build(NEW), "--dev", "eth0").stdout
    assert said.index("Newly dropped") < said.index(CLIENTS4[1]) < said.index("is on")
    again = host.xdpp("apply", host.build(NEW), "--dev", "eth0", "--format", "json").stdout
    assert [each["equivalent"] for each in json.loads(again)["diff"]] == [True]


def test_a_dry_run_asks_the_kernel_and_changes_nothing(host, mode):
    host.apply(OLD, mode=mode)
    before = host.leftovers(), host.net.status().applied_at
    said = host.xdpp("apply", host.build(NEW), "--dev", "eth0", "--dry-run").stdout
    assert "Newly passed" in said
    assert f"in {'xdp' if mode == 'native' else mode}; nothing was changed" in said
    assert (host.blocked(), (host.leftovers(), host.net.status().applied_at)) == ({0}, before)


def test_a_dry_run_meets_the_verifier(host, tmp_path):
    build = Build.read(host.build(OLD))
    files = {name: content for name, content in build.files.items() if name != MANIFEST}
    name, leave = build.manifest.program.object, bytes([0x95, *bytes(7)])
    files[name] = files[name].replace(leave, bytes([0xBF, *bytes(7)]))
    seal(build.manifest, files).write(tmp_path / "broken")
    result = host.xdpp("apply", tmp_path / "broken", "--dev", "eth0", "--dry-run", check=False)
    assert (result.returncode, "verifier refused" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("connection", "policy", "lost"),
    [
        (OVER_IPV4, NEW, "this SSH connection"),
        (OVER_IPV6, NEW, "this SSH connection"),
        (f"::ffff:{CLIENTS4[1]} 50000 ::ffff:{HOST4} 22", NEW, "this SSH connection"),
        (OVER_IPV4, "rule old: pass if established\ndefault drop", "a new SSH connection"),
        (OVER_IPV4, "rule mine: pass if sport == 50000\ndefault drop", "a new SSH connection"),
        (OVER_IPV4, "rule big: drop if length > 1400", "a new SSH connection"),
        (OVER_IPV4, "rule near: drop if ttl > 60", "this SSH connection"),
        (OVER_IPV6, "rule link: drop if icmp6", "neighbour discovery"),
        (OVER_IPV6, "rule ssh: pass if tcp and dport == 22\ndefault drop", "this SSH connection"),
        (OVER_IPV4, "rule ssh: pass if tcp and dport == 22\ndefault drop", None),
        (OVER_IPV4, "rule slow: drop if syn over 1/m burst 1 per src", None),
        (OVER_IPV4, OLD, None),
        (f"{CLIENTS4[1]} 50000 192.0.2.99 22", NEW, None),  # another namespace's
        ("127.0.0.1 50000 127.0.0.1 22", "rule all: drop if tcp", None),
        ("nonsense", NEW, None),
    ],
)
def test_a_policy_that_cuts_off_ssh_is_refused(host, monkeypatch, connection, policy, lost):
    monkeypatch.setenv("SSH_CONNECTION", connection)
    if lost:
        with pytest.raises(xdpp.XdppError, match=lost):
            host.apply(policy)
    else:
        host.apply(policy)
    assert (host.net.status() is None) == bool(lost)


def test_force_and_confirm_override_the_refusal_which_sudo_does_not_hide(host, mode, monkeypatch):
    host.apply(OLD, mode=mode)
    monkeypatch.setenv("SSH_CONNECTION", OVER_IPV4)

    def as_under_sudo(*more):
        command = sys.executable, "-m", "xdpp", "apply", host.build(NEW), "--dev", "eth0", *more
        script = 'env -u SSH_CONNECTION "$@"; exit $?'
        return host.net.host.run("sh", "-c", script, "sh", *command, check=False)

    refusal = as_under_sudo()
    assert (refusal.returncode, host.blocked()) == (2, {0})
    assert "=> drop by block" in refusal.stderr
    for flags in (["--confirm", "1h"], ["--force"]):
        assert "warning: this policy drops this SSH" in as_under_sudo(*flags).stderr
        assert host.blocked() == {1}


def test_the_refusal_knows_the_live_sets_and_the_devices_on_top(host, mode, monkeypatch):
    host.net.host.ip(
        "link add eth1 type veth",
        "link add top link eth1 type macvlan",
        "address add 192.0.2.1/24 dev top",
    )
    host.apply("dynamic set bans\nrule seen: count if src in bans", "eth1", mode=mode)
    host.xdpp("set", "add", "bans", "192.0.2.0/28", "--dev", "eth1")
    monkeypatch.setenv("SSH_CONNECTION", "192.0.2.2 50000 192.0.2.1 22")
    with pytest.raises(xdpp.XdppError, match="drop by banned"):
        host.apply(SETS, "eth1")
    host.apply("default drop", "eth0")


def test_explain_says_why_a_customer_is_blocked(host, mode):
    limit = "rule limit: drop if udp over 5/s per src"
    host.apply(f"{SETS}\nrule trap: ban bans for 1h if dport == 23\n{limit}", mode=mode)
    host.net.inject(f"udp {CLIENTS4[0]}:9 > {HOST4}:23")
    wait_until(lambda: host.net.entries("bans"))
    host.net.set("add", "bans", "2001:db8:10::/48")

    def explain(packet, *more):
        return host.xdpp("explain", "--dev", "eth0", packet, *more)

    banned = explain(f"tcp {CLIENTS4[0]}:9 > {HOST4}:443 syn").stdout
    assert f"src is in {CLIENTS4[0]}/32 of bans, added by the policy, for 3" in banned
    listed = json.loads(explain(f"icmp6 {CLIENTS6[0]} > {HOST6}", "--format", "json").stdout)
    assert (listed["verdict"], listed["rule"]) == ("drop", "banned")
    free = explain(f"udp {CLIENTS4[1]}:9 > {HOST4}:53")
    assert free.stdout.endswith("=> pass by default\n")
    assert "limit may differ" in free.stderr
