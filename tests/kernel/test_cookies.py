"""SYN cookies, against real listeners and real clients."""

import socket
import struct
import subprocess
import threading

import pytest

from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6, endpoint, frame_of, wait_until
from xdpp.compiler.model.names import ACK, SYN
from xdpp.compiler.reference.frames import checksum, decode
from xdpp.runtime.interfaces import find_interface
from xdpp.runtime.xdp.status import running_on

pytestmark = pytest.mark.kernel

ALWAYS = "rule web: syncookie always if tcp"
BODY = bytes(range(256)) * 4096
ANSWERED, PASSED = 3, 2
BOTH_FAMILIES = pytest.mark.parametrize(
    ("host", "client"), [(HOST4, CLIENTS4[0]), (HOST6, CLIENTS6[0])], ids=["ipv4", "ipv6"]
)


def listen(net, host, backlog=128):
    listener = net.host.socket(host, socket.SOCK_STREAM, 80)
    listener.listen(backlog)
    return listener


def transfer(net, listener, client, host):
    """Sends a megabyte each way. Returns the options and window scales at each end."""
    with net.client.socket(client, socket.SOCK_STREAM) as near:
        near.connect((host, 80))
        with listener.accept()[0] as far:
            for sender, receiver in ((far, near), (near, far)):
                receiver.settimeout(10)
                thread = threading.Thread(target=sender.sendall, args=(BODY,))
                thread.start()
                assert receiver.makefile("rb").read(len(BODY)) == BODY
                thread.join()
            infos = (end.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 8) for end in (near, far))
            return [(info[5] & 7, info[6] & 15, info[6] >> 4) for info in infos]


def cookies_by_the_stack(net):
    names, values = net.host.run("cat", "/proc/net/netstat").stdout.splitlines()[:2]
    return int(dict(zip(names.split(), values.split(), strict=True))["SyncookiesSent"])


def run_live(net, frame):
    with net.host.namespace.entered(), running_on(find_interface("eth0")) as live:
        return live.instance.program.run(frame)


@BOTH_FAMILIES
@pytest.mark.parametrize("mode", ["native", "generic"])
def test_a_cookie_completes_a_handshake_with_the_mss_alone(net, host, client, mode):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    listener = listen(net, host)
    net.apply(ALWAYS, mode=mode)
    assert transfer(net, listener, client, host) == [(0, 0, 0), (0, 0, 0)]
    assert (net.status().syncookies.sent, cookies_by_the_stack(net)) == ({80: 1}, 0)


@BOTH_FAMILIES
def test_scaling_and_sack_are_kept_where_that_is_safe(net, host, client):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    net.host.sysctl("net.ipv4.tcp_timestamps", 2)
    listener = listen(net, host)
    net.apply(ALWAYS)
    for _ in range(5):
        (options, sending, receiving), far = transfer(net, listener, client, host)
        assert (options, far) == (7, (7, receiving, sending))
        assert sending > 0
    assert (net.status().syncookies.sent, cookies_by_the_stack(net)) == ({80: 5}, 0)


@pytest.mark.parametrize("change", ["timestamps", "rmem", "buffer", "clamp"])
def test_the_mss_goes_alone_once_scaling_is_in_doubt(net, change):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    net.host.sysctl("net.ipv4.tcp_timestamps", 2)
    listener = listen(net, HOST4)
    net.apply(ALWAYS)
    {
        "timestamps": lambda: net.host.sysctl("net.ipv4.tcp_timestamps", 1),
        "rmem": lambda: net.host.sysctl("net.ipv4.tcp_rmem", "4096 131072 268435456"),
        "buffer": lambda: listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 100_000),
        "clamp": lambda: listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_WINDOW_CLAMP, 100_000),
    }[change]()
    assert transfer(net, listener, CLIENTS4[0], HOST4) == [(0, 0, 0), (0, 0, 0)]


@BOTH_FAMILIES
@pytest.mark.parametrize("tags", [0, 1, 2])
@pytest.mark.parametrize("has_options", [False, True])
def test_the_reply_keeps_tags_drops_ip_options_and_has_right_checksums(
    net, host, client, tags, has_options
):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    listen(net, host)
    net.apply(ALWAYS)
    syn = bytearray(frame_of(f"tcp {endpoint(client, 4000)} > {endpoint(host, 80)} syn"))
    if has_options and host == HOST4:
        syn[14], syn[17], syn[34:34] = 0x47, 48, b"\1" * 8
    elif has_options:
        syn[19], syn[20], syn[54:54] = 28, 60, bytes([6, 0, 1, 4, 0, 0, 0, 0])
    syn[12:12] = b"\x81\x00\x00\x07" * tags
    action, reply, _ = run_live(net, bytes(syn))

    start, asked, answer = 14 + 4 * tags, decode(bytes(syn)), decode(reply)
    assert (action, reply[:start]) == (ANSWERED, syn[6:12] + syn[:6] + syn[12:start])
    assert (answer.src, answer.dst, answer.sport, answer.dport) == (asked.dst, asked.src, 80, 4000)
    assert (answer.tcp_flags, answer.length, bool(answer.tcp_mss)) == (
        SYN | ACK,
        len(reply) - start,
        True,
    )
    ip, tcp = reply[start:-24], reply[-24:]
    assert struct.unpack_from("!I", tcp, 8) == (2,)
    assert host == HOST6 or checksum(ip) == b"\0\0"
    assert checksum(ip[12 if host == HOST4 else 8 :] + bytes([0, 6, 0, 24]) + tcp) == b"\0\0"


def test_whatever_cannot_be_answered_passes_unchanged(net):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    listen(net, "0.0.0.0")
    net.apply("rule web: syncookie always")
    syn = f"tcp 198.18.0.1:4000 > {HOST4}:80 syn"
    for packet in [
        f"tcp 198.18.0.1:4000 > {HOST4}:81 syn",
        f"tcp 198.18.0.1:4000 > {HOST4}:80 syn|ack",
        f"tcp 198.18.0.1:80 > {HOST4}:4000 ack",  # a reply, without the DF bit
        f"udp 198.18.0.1:4000 > {HOST4}:80",
        f"tcp 224.0.0.1:4000 > {HOST4}:80 syn",
        f"{syn} fragment first",
    ]:
        assert run_live(net, frame_of(packet))[:2] == (PASSED, frame_of(packet)), packet
    assert run_live(net, frame_of(syn)).action == ANSWERED
    net.host.sysctl("net.ipv4.tcp_syncookies", 0)
    assert run_live(net, frame_of(syn))[:2] == (PASSED, frame_of(syn))


def test_a_router_does_not_answer_for_the_hosts_behind_it(net):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    net.host.sysctl("net.ipv4.ip_forward", 1)
    listen(net, "0.0.0.0")
    net.apply(ALWAYS)
    actions = [
        run_live(net, frame_of(f"tcp 198.18.0.1:4000 > {to}:80 syn")).action
        for to in (HOST4, CLIENTS4[0])
    ]
    assert actions == [ANSWERED, PASSED]


def test_a_bridge_port_answers_for_the_bridge_and_not_for_its_guests(net):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    net.host.ip("link add br0 address 02:00:00:00:00:0b type bridge", "link set eth0 master br0")
    listen(net, "0.0.0.0")
    net.apply(ALWAYS)
    syn = frame_of(f"tcp 198.18.0.1:4000 > {HOST4}:80 syn")
    actions = [run_live(net, syn[:5] + last + syn[6:]).action for last in (b"\x0b", b"\x0c")]
    assert actions == [ANSWERED, PASSED]


def test_while_calm_it_asks_about_one_syn_a_sample(net):
    net.host.sysctl("net.ipv4.tcp_syncookies", 0)
    listen(net, HOST4)
    net.apply("rule web: syncookie sample 1h hold 1h")
    syn = frame_of(f"tcp 198.18.0.1:4000 > {HOST4}:80 syn")
    assert run_live(net, syn).action == PASSED
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    assert run_live(net, syn).action == PASSED
    assert net.status().syncookies.modes == {"web": "calm"}
    net.apply("rule web: syncookie sample 2h hold 1h")
    assert [run_live(net, syn).action for _ in range(3)] == [ANSWERED] * 3
    assert net.status().syncookies.modes == {"web": "flood"}


def test_clients_are_served_during_a_syn_flood_and_then_it_calms_down(net):
    listener = listen(net, HOST4, backlog=16)
    net.apply("rule web: syncookie if tcp and dport == 80")
    assert transfer(net, listener, CLIENTS4[0], HOST4)[0][0] == 7
    assert net.status().syncookies.modes == {"web": "calm"}
    bounded = ["-c", "100000", "-i", "u200"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    flood = net.client.start(
        "hping3", "-nq", "-S", "-p", "80", "-a", "198.18.0.9", *bounded, HOST4, **quiet
    )
    wait_until(lambda: net.status().syncookies.sent.get(80, 0) > 100)
    before = cookies_by_the_stack(net)  # the few before the first sample
    for client in CLIENTS4:
        transfer(net, listener, client, HOST4)
    assert flood.poll() is None
    assert (net.status().syncookies.modes, cookies_by_the_stack(net)) == ({"web": "flood"}, before)
    flood.kill()
    wait_until(lambda: net.status().syncookies.modes == {"web": "calm"})
