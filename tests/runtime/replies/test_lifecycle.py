"""The watchers come, change and go with their policy, and the exchanges stay."""

import json
import os
import shutil
import socket
from itertools import product

import pytest

import xdpp
from tests.support.doctoring import build_of, examined, problems
from tests.support.gateway import FAR, HOST, Gateway, datagram
from tests.support.network import drain, wait_until
from xdpp.runtime.lifecycle import changes
from xdpp.runtime.linux.bpf.library import ffi, libbpf

pytestmark = pytest.mark.kernel

POLICY = "rule replies: pass if reply\ndefault drop"
OTHER = f"rule other: drop if dport == 1\n{POLICY}"
CLOSED = "default drop"


def apply(net, text, names="eth0", **options):
    folder = net.folder / build_of(text).id
    build_of(text).write(folder)
    with net.host.namespace.entered():
        return xdpp.apply(folder, names, **options)


def change(net, command, *arguments, **options):
    with net.host.namespace.entered():
        return command(*arguments, **options)


def watchers(net, name="eth0"):
    """How many there are, of either kind."""
    shown = (
        net.host.run("tc", "filter", "show", "dev", name, side) for side in ("ingress", "egress")
    )
    total, count = sum(each.stdout.count(" id ") for each in shown), ffi.new("u32 *")
    with net.host.namespace.entered():
        for hook in (46, 47):
            count[0] = 0
            libbpf().bpf_prog_query(
                socket.if_nametoindex(name), hook, 0, ffi.new("u32 *"), ffi.NULL, count
            )
            total += count[0]
    return total


class Exchange:
    """One request, and as many answers as the test likes."""

    def __init__(self, gateway, who="host", version=4):
        inside, self._net = gateway.insiders[who], gateway.net
        self._near = inside.machine.socket(inside.address[version], socket.SOCK_DGRAM)
        self._far = gateway.far.socket(FAR[version], socket.SOCK_DGRAM)
        self._near.sendto(b"?", self._far.getsockname())
        self._seen = self._far.recvfrom(1)[1]

    def is_answered(self):
        dropped, got = self._net.packets("default"), []
        self._far.sendto(b"!", self._seen)
        wait_until(
            lambda: got.extend(drain(self._near)) or got or self._net.packets("default") > dropped
        )
        return bool(got)


@pytest.mark.slow
def test_exchanges_survive_every_kind_of_apply(net, hooks):
    gateway = Gateway(net, has_nat=False)  # so that conntrack cannot make up for a loss
    apply(net, POLICY)
    exchanges = [Exchange(gateway, "routed", version) for version in (4, 6)]
    steps = [(OTHER, {}), (f"track replies 50\n{POLICY}", {}), (POLICY, {"mode": "generic"})]
    for text, options in steps:
        apply(net, text, **options)
        exchanges.append(Exchange(gateway))
        assert all(each.is_answered() for each in exchanges)
        assert (watchers(net), net.status().exchanges.held) == (2, len(exchanges))
    change(net, xdpp.detach, "eth0")
    assert (watchers(net), "clsact" in net.host.run("tc", "qdisc").stdout) == (0, False)
    assert list((net.folder / "bpffs/xdpp").iterdir()) == []


@pytest.mark.parametrize("trial", [OTHER, f"track replies 50\n{POLICY}", "default pass"])
def test_what_begins_during_a_trial_is_known_once_it_lapses(net, hooks, trial):
    gateway = Gateway(net, has_nat=False)
    apply(net, POLICY)
    before = Exchange(gateway)
    apply(net, trial, confirm_within=1)
    during = Exchange(gateway)
    assert before.is_answered()
    wait_until(lambda: net.status().build == build_of(POLICY).id)
    assert [each.is_answered() for each in (before, during, Exchange(gateway))] == [True] * 3
    change(net, changes.restore, [])
    assert (watchers(net), during.is_answered()) == (2, True)


def test_a_first_trial_is_confirmed_or_leaves_nothing(net, hooks):
    gateway = Gateway(net, has_nat=False)
    apply(net, CLOSED)
    apply(net, POLICY, confirm_within=60)
    change(net, changes.end_trials, [], keep=False)
    assert watchers(net) == 0
    apply(net, POLICY, confirm_within=60)
    exchange = Exchange(gateway)
    apply(net, OTHER, confirm_within=60)
    change(net, xdpp.confirm)
    assert (watchers(net), exchange.is_answered()) == (2, True)
    net.host.xdpp("rollback")
    assert (watchers(net), net.status().exchanges) == (0, None)
    net.host.xdpp("rollback")
    assert (watchers(net), Exchange(gateway).is_answered()) == (2, True)


def test_a_move_to_iptables_is_refused_or_takes_the_watchers_off(net, hooks):
    apply(net, POLICY)
    with pytest.raises(xdpp.XdppError, match="replies: the raw table comes before conntrack"):
        apply(net, POLICY, mode="iptables")
    assert list(problems(net, POLICY, "iptables")) == ["fallback"]
    apply(net, CLOSED, mode="iptables")
    assert watchers(net) == 0


def test_restore_brings_them_back_after_a_reboot(gateway):
    net = gateway.net
    apply(net, POLICY)
    exchange = Exchange(gateway, "nated")
    shutil.rmtree(os.environ["XDPP_PIN_DIR"])
    wait_until(lambda: watchers(net) == 0 and "xdp" not in net.host.run("ip", "link").stdout)
    net.host.xdpp("restore")
    assert (watchers(net), exchange.is_answered()) == (2, True)


def test_the_first_apply_takes_what_is_open_from_conntrack(gateway):
    net = gateway.net
    exchanges = [Exchange(gateway, *each) for each in product(gateway.insiders, (4, 6))]
    connections = [
        connect(gateway.insiders[who], gateway, n) for who, n in product(gateway.insiders, (4, 6))
    ]
    server = net.host.socket(HOST[4], socket.SOCK_DGRAM, 53)
    outsider = gateway.far.socket(FAR[4], socket.SOCK_DGRAM)
    outsider.sendto(b"?", (HOST[4], 53))
    server.sendto(*server.recvfrom(1))
    apply(net, POLICY)
    assert all(each.is_answered() for each in exchanges)
    for near, far in connections:
        far.send(b"!")
        assert near.recv(1) == b"!"
    server.sendto(b"more", outsider.getsockname())
    assert net.status().exchanges.held == len(exchanges) + len(connections)


def connect(inside, gateway, version):
    listener = gateway.far.socket(FAR[version], socket.SOCK_STREAM)
    listener.listen()
    near = inside.machine.socket(inside.address[version], socket.SOCK_STREAM)
    near.connect(listener.getsockname())
    return near, gateway.net.enter_context(listener.accept()[0])


def test_without_conntrack_the_hosts_own_connections_go_on_and_apply_warns_of_the_rest(net):
    gateway = Gateway(net, has_nat=False)
    near, far = connect(gateway.insiders["host"], gateway, 6)
    listener = net.host.socket(HOST[4], socket.SOCK_STREAM)
    listener.listen()
    gateway.far.socket(FAR[4], socket.SOCK_STREAM).connect(listener.getsockname())
    with pytest.warns(xdpp.XdppWarning, match="which connections are open now for 192.0.2.0/27"):
        apply(net, POLICY)
    far.send(b"!")
    assert (near.recv(1), net.status().exchanges.held) == (b"!", 1)
    assert problems(net, OTHER) == {}


def test_a_flood_that_is_answered_during_the_first_apply_becomes_no_reply(net):
    gateway = Gateway(net, has_nat=False)
    gateway.serve_udp(53)
    build_of(POLICY)
    gateway.flood([datagram(("198.18.0.1", 9), (HOST[4], 53))], 5 * 10**6)
    wait_until(lambda: net.host.run("nstat", "-asz", "UdpOutDatagrams").stdout.split()[2] != "0")
    apply(net, POLICY)
    wait_until(lambda: net.packets("default") > 1000)
    assert (net.packets("replies"), net.status().exchanges.held) == (0, 0)


def test_interfaces_applied_together_share_their_exchanges_until_one_leaves(net, hooks):
    gateway = Gateway(net, has_nat=False)
    net.host.ip("link add eth1 up type veth peer name end", "link set end up")
    apply(net, POLICY, ["eth0", "eth1"])

    def is_answered_on_eth0(port):
        net.host.packet_socket("eth1").send(datagram((HOST[4], port), ("198.18.0.1", 53)))
        before = net.packets("replies"), net.packets("default")
        net.inject(datagram(("198.18.0.1", 53), (HOST[4], port)))
        wait_until(lambda: (net.packets("replies"), net.packets("default")) != before)
        return net.packets("replies") > before[0]

    assert is_answered_on_eth0(5000)
    exchange = Exchange(gateway)
    apply(net, OTHER, "eth0")
    assert (exchange.is_answered(), is_answered_on_eth0(5001)) == (True, False)
    assert (watchers(net), watchers(net, "eth1")) == (2, 2)
    change(net, xdpp.detach, "eth1")
    assert (watchers(net), watchers(net, "eth1")) == (2, 0)


@pytest.mark.parametrize(
    "kind", [["bpf", "bytecode", "1,6 0 0 4294967295,"], ["u32", "match", "u32", "0", "0"]]
)
def test_other_peoples_filters_go_on_and_stay(gateway, hooks, kind):
    def theirs():
        listed = net.host.run("tc", "filter", "show", "dev", "eth0", "egress").stdout
        return [line for line in listed.splitlines() if "pref 5 " in line]

    net = gateway.net
    net.host.run(*["tc", "qdisc", "add", "dev", "eth0", "clsact"])
    net.host.run(
        *["tc", "filter", "add", "dev", "eth0", "egress", "pref", "5"], *kind, "classid", "1:1"
    )
    before = theirs()
    apply(net, POLICY)
    assert Exchange(gateway).is_answered()
    change(net, xdpp.detach, "eth0")
    assert theirs() == before != []


@pytest.mark.parametrize("hooks", ["clsact"], indirect=True)
def test_what_others_do_to_the_qdisc_is_reported_and_restore_mends_it(gateway, hooks):
    net = gateway.net
    net.host.run(*["tc", "qdisc", "add", "dev", "eth0", "ingress"])
    with pytest.raises(xdpp.XdppError, match="an ingress qdisc is in its place"):
        apply(net, POLICY)
    net.host.run(*["tc", "qdisc", "del", "dev", "eth0", "ingress"])
    apply(net, POLICY)
    net.host.run(
        *["tc", "filter", "add", "dev", "eth0", "egress", "pref", "1", "bpf", "bytecode"],
        "1,6 0 0 4294967295,",
    )
    assert "runs first" in net.host.xdpp("doctor", "--dev", "eth0", check=False).stdout
    change(net, changes.restore, [])
    assert Exchange(gateway).is_answered()
    net.host.run(*["tc", "qdisc", "del", "dev", "eth0", "clsact"])
    with pytest.raises(xdpp.XdppError, match="has removed part"):
        net.status()
    change(net, changes.restore, [])
    assert Exchange(gateway).is_answered()


def test_doctor_finds_another_way_out(gateway):
    net = gateway.net
    net.host.ip(
        "link add eth1 up type veth peer name end",
        "link set end up",
        "address add 198.51.100.200/25 dev eth1",
    )
    net.host.ip(
        "route del 198.51.100.0/24",
        "route replace default nexthop via 203.0.113.2 nexthop via 198.51.100.201",
    )
    assert "`--dev eth0 --dev eth1`" in problems(net, POLICY)["reply"].fix
    assert "reply" not in {
        e.check for e in examined(net, POLICY, dev=["eth0", "eth1"]) if e.level != "ok"
    }


def test_status_top_and_metrics_show_the_table(gateway):
    net = gateway.net
    apply(net, f"track replies 1\n{POLICY}")
    sender = net.host.socket(HOST[4], socket.SOCK_DGRAM)
    for port in range(1, 101):
        sender.sendto(b"", ("198.18.0.1", port))
    shown = json.loads(net.host.xdpp("status", "--dev", "eth0", "--format", "json").stdout)
    assert shown["exchanges"] == {"held": 32, "size": 1, "evictions": 68}
    assert "32     1         68" in net.host.xdpp("status", "--dev", "eth0").stdout
    assert "32     1         68" in net.host.xdpp("top", "--dev", "eth0", "--once").stdout
    metrics = net.host.xdpp("metrics", "--dev", "eth0").stdout
    assert 'xdpp_exchanges_evictions_total{interface="eth0"} 68' in metrics


def test_the_ssh_check_knows_that_a_login_is_no_reply(net, monkeypatch):
    monkeypatch.setenv("SSH_CONNECTION", f"{FAR[4]} 50000 {HOST[4]} 22")
    closed = "rule replies: pass if reply\ndefault drop"
    with pytest.raises(xdpp.XdppError, match="this SSH connection"):
        apply(net, closed)
    assert net.status() is None
    apply(net, f"rule ssh: pass if tcp and dport == 22\n{closed}")
    assert net.status().exchanges.held == 0
