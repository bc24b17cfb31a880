"""nginx and curl, with a router between the balancer and its backends."""

import json
import sys

import pytest

import xdpp
from bench.farm import CLIENTS, FAR_BACKENDS, ip
from tests.support.network import wait_until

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
def test_a_narrower_link_further_on_is_learnt(routed, outer):
    routed.unwrap(f"VXLAN 7 over IPv{outer}")
    ip(routed.router, "link set far mtu 1400")
    routed.apply(rule(outer))
    assert routed.upload(4)
    assert routed.upload(6)
    assert 1400 in {each.mtu for each in routed.backends_seen().values()}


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
