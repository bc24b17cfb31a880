"""nginx and curl, with a router between the balancer and its backends."""

import json
import socket
import struct
import sys
import threading
import time

import pytest

import xdpp
from bench.farm import CLIENTS, FAR_BACKENDS, ip
from tests.support.network import wait_until
from xdpp.commands.run.probes import fault_of
from xdpp.model.policy import Tunnel
from xdpp.reference.frames import checksum
from xdpp.runtime.linux.drivers import driver_features
from xdpp.runtime.linux.interfaces import find_interface

pytestmark = pytest.mark.kernel


def rule(outer):
    web = f"rule web: balance web{outer} via vxlan 7 if dst in service"
    return f"rule replies: count if src in service\n{web}"


@pytest.mark.parametrize("mode", ["native", "generic"])
@pytest.mark.parametrize("outer", [4, 6])
def test_nginx_sees_the_client_replies_directly_and_takes_an_upload(routed, mode, outer):
    routed.unwrap(f"VXLAN 7 over IPv{outer}")
    routed.apply(rule(outer), mode=mode)
    for family in (4, 6):
        answers = routed.curl(family, 30)
        assert [answer[1:] for answer in answers] == [[CLIENTS[family][0], "80"]] * 30
        assert {answer[0] for answer in answers} == {"0", "1"}
        assert routed.upload(family)
    logged = "".join((routed.folder / f"nginx{index}/log").read_text() for index in (0, 1))
    assert set(logged.split()) == {CLIENTS[4][0], CLIENTS[6][0]}
    ip(routed.client, "link set eth0 down")  # so that the counts stand still
    status = routed.status()
    counted, (pool,) = {each.name: each.packets for each in status.rules}, status.forwarding.pools
    assert counted["replies"] == 0
    assert pool.too_big == pool.too_big_errors > 0
    assert sum(each.packets for each in pool.backends) + pool.too_big == counted["web"]
    assert routed.problems() == []


@pytest.mark.parametrize("outer", [4, 6])
@pytest.mark.slow
def test_a_narrower_link_further_on_is_learnt(routed, outer):
    routed.unwrap(f"VXLAN 7 over IPv{outer}")
    ip(routed.router, "link set far mtu 1400")
    routed.apply(rule(outer))
    assert routed.upload(4)
    assert routed.upload(6)
    assert 1400 in {each.mtu for each in routed.backends_seen().values()}


@pytest.mark.slow
def test_doctor_knows_what_a_path_needs(routed):
    routed.apply("rule web: balance web4 via vxlan 7 if dst in service\ndefault drop")
    assert routed.problems() == [
        "`default drop` drops a router's word that a wrapped packet was too big"
    ]
    ip(routed.balancer, "route add 198.18.2.0/24 via 203.0.113.1 mtu 1300")
    with pytest.raises(xdpp.XdppError, match=r"over 1,250 bytes .* IPv6 needs 1,280"):
        routed.apply(rule(4))
    ip(routed.balancer, "route replace 198.18.2.0/24 via 203.0.113.9")
    routed.apply(rule(4))
    assert routed.problems() == ["the gateway 203.0.113.9 does not answer on its link"]
    with pytest.raises(xdpp.XdppError, match="not on-link") as refusal:
        routed.apply("rule web: balance web4 if dst in service")
    assert "via vxlan" in refusal.value.hint


@pytest.mark.parametrize("outer", [4, 6])
@pytest.mark.slow
def test_the_health_check_finds_a_backend_that_does_not_unwrap(routed, outer):
    def wait_for(*states):
        wait_until(lambda: tuple(each.up for each in routed.backends_seen().values()) == states, 30)

    routed.unwrap(f"VXLAN 7 over IPv{outer}")
    ip(routed.backends[0], "link set xdpp0 address 02:00:00:00:00:08")
    command = sys.executable, "-m", "xdpp", "run", routed.write(rule(outer)), "--dev", "eth0"
    routed.start(routed.balancer, *command, "--health-port", "80")
    wait_until(routed.status, 60)
    wait_for(False, True)
    assert [answer[0] for answer in routed.curl(4, 10)] == ["1"] * 10
    ip(routed.backends[0], "link set xdpp0 address 02:00:00:00:00:07")
    wait_for(True, True)
    answer = json.loads(routed.xdpp("drain", FAR_BACKENDS[outer][1], "--format", "json"))
    assert [each["draining"] for each in answer["backends"]] == [True]
    assert [answer[0] for answer in routed.curl(4, 10)] == ["0"] * 10


def test_a_server_s_greeting_does_not_pass_for_an_answer_through_the_tunnel(routed):
    def greet():
        connection = routed.enter_context(server.accept()[0])
        time.sleep(0.3)  # so that it comes after the probe
        connection.send(b"hello")

    with routed.backends[0].namespace.entered():
        server = routed.enter_context(socket.create_server((FAR_BACKENDS[4][0], 22)))
    threading.Thread(target=greet, daemon=True).start()
    with routed.balancer.namespace.entered():
        fault = fault_of(FAR_BACKENDS[4][0], 22, [Tunnel("vxlan", 7, 4789)])
    assert fault == "it does not answer what is sent via vxlan 7"


def test_a_false_word_from_a_router_does_not_cut_ipv6_off(routed):
    routed.unwrap("VXLAN 7 over IPv4")
    routed.apply(rule(4))
    with routed.client.namespace.entered():
        raw = routed.enter_context(socket.socket(socket.AF_INET, socket.SOCK_RAW, 1))
    for backend in FAR_BACKENDS[4]:
        rest = struct.pack("!2xH16x4s8x", 68, socket.inet_aton(backend))
        raw.sendto(b"\3\4" + checksum(b"\3\4" + rest) + rest, ("203.0.113.2", 0))
    assert routed.upload(6)
    problems = routed.problems()
    assert problems
    assert all("an MTU of 1,280, too little for wrapped IPv6" in each for each in problems)


@pytest.mark.slow
def test_doctor_knows_that_routers_complain_to_a_tunnel_s_own_sources(routed):
    def findings(test):
        web = "rule web: balance web4 via ipip from 198.18.7.0/24 if dst in service"
        policy = routed.write(f"{web}\nrule mtu: pass if {test}\ndefault drop")
        found = json.loads(routed.xdpp("doctor", policy, "--format", "json"))["findings"]
        return [each for each in found if each["level"] == "warning"]

    (found,) = findings("icmp and dst == 203.0.113.2")
    assert "drops a router's word" in found["message"]
    assert findings(found["fix"].split("`")[1].removeprefix("pass if ")) == []


def test_with_two_arms_the_errors_need_a_way_back(routed):
    routed.unwrap("VXLAN 7 over IPv4")
    peer = f"peer name eth1 netns {routed.balancer.namespace.path}"
    ip(routed.router, f"link add side up type veth {peer}", "address add 198.18.3.1/24 dev side")
    ip(routed.balancer, "link set eth1 up", "address add 198.18.3.2/24 dev eth1")
    ip(routed.balancer, "route add 198.18.2.0/24 via 198.18.3.1")
    ip(routed.router, "link set far mtu 1400")
    routed.router.run("ethtool", "-K", "side", "gro", "on")
    routed.apply(rule(4))
    assert routed.upload(4)
    assert routed.problems() == []
    routed.router.run("ethtool", "-K", "port2", "gro", "off")
    with routed.balancer.namespace.entered():
        is_told = driver_features(find_interface("eth0")) is not None  # from Linux 6.3 on
    lost = "the veth peer of eth0 would lose every ICMP error from XDP"
    assert routed.problems() == [lost] * is_told
