"""Real nginx and curl, through a balancer."""

import json
import socket
import subprocess
import sys

import pytest

import xdpp
from bench.farm import BACKENDS, CLIENTS, SERVICE, ip
from tests.support.network import drain, endpoint, wait_until

pytestmark = pytest.mark.kernel

ALL = "rule web: balance web if dst in service"
ONE_CLIENT = f"""
rule replies: count if src in service
rule others: drop if dst in service and src not in {{ {CLIENTS[4][0]}, {CLIENTS[6][0]} }}
{ALL}
"""


def kept(farm):
    entries = json.loads(farm.balancer.run("ip", "-json", "neighbour", "show", "nud", "all"))
    return {each["dst"] for each in entries if "managed" in each}


@pytest.mark.parametrize(("mode", "port"), [("native", 80), ("generic", 8080)])
def test_nginx_sees_the_client_and_replies_directly(farm, mode, port):
    for index, backend in enumerate(farm.backends):
        farm.serve(index, port)
        for tool, service in zip(("iptables", "ip6tables"), SERVICE.values(), strict=True):
            if port != 80:
                rule = f"-d {service} -p tcp --dport 80 -j DNAT --to {endpoint(service, port)}"
                backend.run(tool, "-t", "nat", "-A", "PREROUTING", *rule.split())
    farm.apply(ONE_CLIENT, mode=mode)
    for family in (4, 6):
        answers = farm.curl(family, 30)
        assert [answer[1:] for answer in answers] == [[CLIENTS[family][0], str(port)]] * 30
        assert {answer[0] for answer in answers} == {"0", "1"}
        assert farm.curl(family, client=1, seconds=0.2) == []
    logged = "".join((farm.folder / f"nginx{index}/log").read_text() for index in (0, 1))
    assert sorted(logged.split()) == sorted([CLIENTS[4][0], CLIENTS[6][0]] * 30)
    status = farm.status()
    counted = {rule.name: rule.packets for rule in status.rules}
    assert (counted["replies"], counted["others"] >= 2) == (0, True)
    backends = [each for pool in status.forwarding.pools for each in pool.backends]
    assert all(each.packets and not each.failed for each in backends)
    (device,) = status.forwarding.devices
    assert sum(each.packets for each in backends) == counted["web"] == device.sent


@pytest.mark.parametrize("family", [4, 6])
def test_udp_is_balanced_and_fragments_are_reassembled_by_one_backend(farm, family):
    def bound(machine, address, port):
        with machine.namespace.entered():
            kind = socket.AF_INET if family == 4 else socket.AF_INET6
            made = farm.enter_context(socket.socket(kind, socket.SOCK_DGRAM))
        made.bind((address, port))
        return made

    def spread(size):
        arrived = [[], []]
        for _ in range(24):
            bound(farm.client, CLIENTS[family][0], 0).sendto(bytes(size), (SERVICE[family], 53))

        def have_all_arrived():
            for each, server in zip(arrived, servers, strict=True):
                each += drain(server)
            return sum(map(len, arrived)) == 24

        wait_until(have_all_arrived)
        assert {*arrived[0], *arrived[1]} == {(bytes(size), CLIENTS[family][0])}
        return sorted(map(len, arrived))

    servers = [bound(backend, SERVICE[family], 53) for backend in farm.backends]
    farm.apply(ALL)
    assert spread(100)[0] > 0
    assert spread(2000) == [0, 24]


def test_a_routers_packet_too_big_reaches_the_backend_that_must_hear_it(farm):
    farm.serve(0), farm.serve(1)
    for network in ("198.51.100.0/25", "2001:db8:a::/65"):  # the client still offers a full MSS
        ip(farm.router, f"route add {network} dev wan mtu lock 1280")
    farm.apply(f"{ALL} and tcp")
    assert [farm.curl(family, path="large", seconds=0.3) for family in (4, 6)] == [[], []]
    farm.apply(ALL)
    for family in (4, 6):
        assert farm.curl(family, 3, path="large") == [["x" * 3000 * 3]]


@pytest.mark.slow
def test_the_kernel_keeps_the_neighbours_for_as_long_as_a_policy_needs_them(farm):
    fixed, managed = BACKENDS[6]
    ip(farm.balancer, f"neighbour replace {fixed} lladdr 02:00:00:00:00:0b dev eth0 nud permanent")
    farm.xdpp("apply", farm.write(ALL), "--dry-run")
    assert kept(farm) == set()
    farm.apply(ALL)
    assert kept(farm) == {*BACKENDS[4], managed}
    farm.apply(f"set one = {{ {BACKENDS[4][0]} }}\nrule web: balance one if dst in service")
    assert kept(farm) == {BACKENDS[4][0]}
    farm.xdpp("detach")
    assert kept(farm) == set()
    assert fixed in farm.balancer.run("ip", "neighbour", "show", "nud", "permanent")


def test_a_policy_on_trial_balances_and_its_end_releases_the_neighbours(farm):
    farm.serve(0), farm.serve(1)
    farm.xdpp("apply", farm.write(ALL), "--confirm", "10m")
    assert len(farm.curl(4, 3)) == 3
    farm.xdpp("rollback")
    assert kept(farm) == set()


def test_a_silent_backend_is_counted_and_doctor_names_each_fault(farm):
    farm.apply("set lost = { 203.0.113.99 }\nrule web: balance lost if dst in service")
    assert farm.curl(4, seconds=0.2) == []
    backend = farm.backends_seen()["203.0.113.99"]
    assert (backend.packets, backend.failed > 0) == (0, True)
    assert farm.problems() == ["203.0.113.99 does not answer on its link"]
    farm.balancer.sysctl("net.ipv4.ip_forward", 0)
    assert "needs IPv4 forwarding on eth0" in farm.problems()[0]


@pytest.mark.slow
def test_a_backend_that_cannot_work_is_refused_and_the_old_policy_stays(farm):
    farm.apply(ALL)
    build = farm.status().build
    ip(farm.balancer, "route add unreachable 198.18.0.0/15")
    for address, words in (
        ("198.51.100.2", "not on-link"),
        ("2001:db8:a::2", "not on-link"),
        ("203.0.113.2", "this host's own address"),
        ("198.18.0.1", "no route"),
    ):
        with pytest.raises(xdpp.XdppError, match=words):
            farm.apply(f"set s = {{ {address} }}\nrule web: balance s if dst in service")
    assert (farm.status().build, kept(farm)) == (build, {*BACKENDS[4], *BACKENDS[6]})


def test_a_policy_that_drops_the_health_checks_answers_is_refused(farm):
    command = "run", farm.write(f"{ALL}\ndefault drop"), "--dev", "eth0", "--health-port", "80"
    with pytest.raises(SystemExit, match="`default` would stop the health check's answers"):
        farm.balancer.run(sys.executable, "-m", "xdpp", *command)
    assert farm.status() is None


def test_apply_warns_of_a_backend_that_does_not_answer(farm):
    ip(farm.backends[0], "link set eth0 down")
    command = "apply", farm.write(ALL), "--dev", "eth0"
    with farm.balancer.namespace.entered():
        result = subprocess.run([sys.executable, "-m", "xdpp", *command], capture_output=True)
    assert f"warning: {BACKENDS[4][0]} does not answer".encode() in result.stderr


@pytest.mark.slow
def test_the_health_check_takes_a_dead_backend_out_and_puts_it_back(farm):
    def wait_for(*states):
        wait_until(lambda: tuple(b.up for b in farm.backends_seen().values()) == states * 2, 30)

    servers = [farm.serve(0), farm.serve(1)]
    log = farm.enter_context((farm.folder / "run.log").open("w"))
    command = sys.executable, "-m", "xdpp", "run", farm.write(ALL), "--dev", "eth0"
    farm.start(farm.balancer, *command, "--health-port", "80", errors=log)
    wait_until(farm.status, 60)
    servers[0].kill()
    wait_for(False, True)
    assert [answer[0] for answer in farm.curl(4, 20) + farm.curl(6, 20)] == ["1"] * 40

    build = farm.status().build  # a new policy must not bring it back
    farm.write(f"rule seen: count\n{ALL}")
    wait_until(lambda: farm.status().build != build, 60)
    wait_for(False, True)

    servers[1].kill()
    wait_for(False, False)
    assert farm.curl(4, seconds=0.2) == []
    assert farm.status().forwarding.pools[0].no_backend > 0
    series = 'xdpp_backend_up{backend="203.0.113.11",interface="eth0",set="web"} 0'
    assert series in farm.xdpp("metrics")

    ip(farm.balancer, f"neighbour del {BACKENDS[4][0]} dev eth0")
    farm.serve(0), farm.serve(1)
    wait_for(True, True)
    assert {answer[0] for answer in farm.curl(4, 30)} == {"0", "1"}
    assert BACKENDS[4][0] in kept(farm)
    said = (farm.folder / "run.log").read_text()
    assert "203.0.113.11 is out: port 80: connection refused" in said
    assert "203.0.113.11 is back in" in said
