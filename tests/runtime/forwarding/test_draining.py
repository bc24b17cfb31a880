"""TCP connections keep their backends."""

import socket
import subprocess
import sys
from random import Random

import pytest

import xdpp
from bench.farm import CLIENTS, FAR_BACKENDS, SERVICE
from tests.support.network import wait_until

pytestmark = pytest.mark.kernel

FIRST, SECOND = FAR_BACKENDS[4]
BOTH = "rule web: balance web4 via vxlan 7 if dst in service"
ONE = f"set one = {{ {SECOND} }}\nrule web: balance one via vxlan 7 if dst in service"


@pytest.fixture
def farm(routed):
    routed.unwrap("VXLAN 7 over IPv4")
    return routed


def connect(farm, count):
    with farm.client.namespace.entered():
        made = [socket.create_connection((SERVICE[4 + n % 2 * 2], 80), 10) for n in range(count)]
    return list(map(farm.enter_context, made))


def backends_of(connections):
    for each in connections:
        each.send(b"GET / HTTP/1.1\r\nHost: service\r\n\r\n")
    return [each.recv(4096).split(b"\r\n\r\n")[1][:1].decode() for each in connections]


def test_a_download_survives_a_drain(farm):
    farm.apply(BOTH)
    farm.xdpp("drain", SECOND)
    (farm.folder / "nginx0/slow").write_bytes(content := Random(1).randbytes(500_000))
    command = (
        "curl",
        "-s",
        "--noproxy",
        "*",
        "--interface",
        CLIENTS[4][0],
        "-o",
        farm.folder / "got",
    )
    download = farm.start(farm.client, *command, f"http://{SERVICE[4]}/slow")
    wait_until(lambda: farm.backends_seen()[FIRST].connections == 1)
    farm.xdpp("undrain", SECOND)
    assert farm.xdpp("drain", FIRST, "--wait", "1m") == f"{FIRST} is draining, with 0 connections\n"
    assert (download.wait(10), (farm.folder / "got").read_bytes() == content) == (0, True)
    assert [answer[0] for answer in farm.curl(4, 10)] == ["1"] * 10


def test_connections_stay_while_backends_are_added_drained_and_tried(farm):
    farm.apply(ONE)
    old = connect(farm, 20)
    assert backends_of(old) == ["1"] * 20
    farm.apply(BOTH)
    new = connect(farm, 30)
    assert set(chosen := backends_of(new)) == {"0", "1"}
    farm.xdpp("apply", farm.write(f"rule seen: count\n{BOTH}"), "--confirm", "10m")
    assert f"{20 + chosen.count('1')} connections" in farm.xdpp("drain", SECOND)
    assert backends_of(old + new) == ["1"] * 20 + chosen
    farm.xdpp("rollback")
    assert backends_of(old + new + connect(farm, 10)) == ["1"] * 20 + chosen + ["0"] * 10
    assert (
        f'xdpp_backend_draining{{backend="{SECOND}",interface="eth0",set="web4"}} 1'
        in farm.xdpp("metrics")
    )


@pytest.mark.slow
def test_a_drain_lasts_until_the_backend_leaves_the_policy(farm, pins):
    farm.apply(BOTH)
    farm.xdpp("drain", FIRST)
    with farm.balancer.namespace.entered():
        for link in (pins / "links").iterdir():  # as a reboot would
            link.unlink()
        wait_until(lambda: xdpp.status("eth0") is None)
    farm.xdpp("restore")
    assert farm.backends_seen()[FIRST].draining
    farm.apply(ONE)
    farm.apply(BOTH)
    assert not farm.backends_seen()[FIRST].draining


@pytest.mark.parametrize(
    ("backends", "said"),
    [
        ([FIRST, SECOND], "no IPv4 backend for new"),
        (["198.18.9.9"], "is no backend"),
        (["web"], "not an address"),
    ],
)
@pytest.mark.slow
def test_what_cannot_be_drained_is_refused(farm, backends, said):
    farm.apply(BOTH)
    with farm.balancer.namespace.entered():
        command = [sys.executable, "-m", "xdpp", "drain", *backends, "--dev", "eth0"]
        result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, said in result.stderr) == (2, True)
    assert not any(each.draining for each in farm.backends_seen().values())


def test_connections_stay_when_a_first_trial_gives_way_to_another(farm):
    farm.apply(ONE, confirm_within=600)
    old = connect(farm, 20)
    assert backends_of(old) == ["1"] * 20
    farm.apply(BOTH, confirm_within=600)
    assert backends_of(old) == ["1"] * 20


@pytest.mark.slow
def test_doctor_finds_a_set_that_is_all_drained(farm):
    farm.apply(BOTH)
    farm.xdpp("drain", SECOND)
    assert farm.problems() == []
    farm.apply(ONE)
    assert farm.problems() == ["`one` has no IPv4 backend for new flows, so they are dropped"]
