"""`established` holds for the packet that completes a SYN cookie, and for no forged one."""

import socket
import subprocess

import pytest

from tests.runtime.xdp.test_cookies import (
    ALWAYS,
    BOTH_FAMILIES,
    PASSED,
    cookies_by_the_stack,
    dressed,
    listen,
    live_on,
    run_live,
    statistic,
    syn_with,
    transfer,
)
from tests.support.files import policy_of
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6, endpoint, frame_of, wait_until
from xdpp.compiler.passes.optimize import optimize
from xdpp.compiler.pipeline import build_program

pytestmark = pytest.mark.kernel

ACK_FLOOD = "rule acks: drop if tcp and not syn and not established\n"
DROPPED = 1
EITHER_COOKIE = pytest.mark.parametrize("rule", ["", ALWAYS], ids=["stack", "xdp"])
EACH_LISTENER = pytest.mark.parametrize(
    ("bound", "host", "client"),
    [(HOST4, HOST4, CLIENTS4[0]), (HOST6, HOST6, CLIENTS6[0]), ("::", HOST4, CLIENTS4[0])],
    ids=["ipv4", "ipv6", "dual-stack"],
)


def segment(client, host, acknowledged, words="ack", *, sport=4000, sequence=2):
    frame = bytearray(frame_of(f"tcp {endpoint(client, sport)} > {endpoint(host, 80)} {words}"))
    start = 38 if host == HOST4 else 58
    frame[start : start + 8] = sequence.to_bytes(4) + (acknowledged % 2**32).to_bytes(4)
    return bytes(frame)


@EITHER_COOKIE
@EACH_LISTENER
def test_clients_are_served_by_cookie(net, rule, bound, host, client):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    listener = listen(net, bound)
    net.apply(ACK_FLOOD + rule)
    transfer(net, listener, client, host)
    assert statistic(net.host, "SyncookiesRecv") == 1
    assert cookies_by_the_stack(net) == (0 if rule else 1)


@EITHER_COOKIE
@BOTH_FAMILIES
def test_data_makes_up_for_a_lost_first_ack(net, rule, host, client):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    listener = listen(net, host)
    net.apply("rule lost: drop if tcp.flags == ack\n" + ACK_FLOOD + rule)
    near = net.client.socket(client, socket.SOCK_STREAM)
    near.connect((host, 80))
    wait_until(lambda: net.packets("lost") == 1)
    near.send(b"request")
    with listener.accept()[0] as far:
        assert far.recv(100) == b"request"
    assert net.packets("acks") == 0


@EACH_LISTENER
def test_only_the_right_ack_passes_however_it_is_dressed_or_split(net, bound, host, client):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    listen(net, bound)
    net.apply(ACK_FLOOD + ALWAYS)
    right = int.from_bytes(run_live(net, syn_with(b"", client, host)).frame[-20:-16]) + 1
    net.apply(ACK_FLOOD)  # which reads fewer fields
    other = (CLIENTS4 if host == HOST4 else CLIENTS6)[1]
    good = ["ack", 'psh|ack payload "request"', "fin|ack"]
    actions = {segment(client, host, right, words): PASSED for words in good}
    forged = [
        *(segment(client, host, right ^ 1 << bit) for bit in range(4, 24)),
        *(segment(client, host, right, words) for words in ("rst|ack", "syn|ack", "psh")),
        segment(other, host, right),
        segment(client, host, right, sport=4001),
        segment(client, host, right, sequence=1000),
    ]
    with live_on(net) as instance:
        for plain, action in (actions | dict.fromkeys(forged, DROPPED)).items():
            for tags, has_options in ((0, False), (0, True), (1, False), (2, True)):
                frame = dressed(plain, tags, has_options=has_options)
                for split in (None, *range(len(frame))):
                    assert instance.program.run(frame, split=split).action == action, frame.hex()
    net.host.sysctl("net.ipv4.tcp_syncookies", 0)
    assert run_live(net, segment(client, host, right)).action == DROPPED


@EITHER_COOKIE
def test_clients_are_served_while_a_flood_fills_the_queue(net, rule):
    listener = listen(net, "::", backlog=16)
    net.apply(ACK_FLOOD + rule)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    bounded = ["-nq", "-p", "80", "-c", "20000", "-i", "u1000", HOST4]
    floods = [
        net.client.start("hping3", flag, "-a", source, *bounded, **quiet)
        for flag, source in (("-S", "198.18.0.9"), ("-A", "198.18.0.10"))
    ]
    wait_until(lambda: statistic(net.host, "TCPReqQFullDoCookies") and net.packets("acks") > 50)
    for client, host in ((CLIENTS4[0], HOST4), (CLIENTS6[0], HOST6), (CLIENTS4[1], HOST4)):
        transfer(net, listener, client, host)
    assert [flood.poll() for flood in floods] == [None, None]
    # The stack counts each forged ACK that reaches it as a failed cookie.
    assert [statistic(net.host, f"Syncookies{end}") for end in ("Recv", "Failed")] == [3, 0]


def test_it_needs_none_of_the_kernels_types():
    def relocates(text):
        build = build_program(optimize(policy_of(text)))
        return b"tcp_sock\0" in build.files[build.manifest.program.object]

    assert (relocates(ACK_FLOOD), relocates(ALWAYS)) == (False, True)
