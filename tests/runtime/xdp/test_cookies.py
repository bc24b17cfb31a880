"""SYN cookies, against real listeners and real clients."""

import socket
import struct
import subprocess
import threading
from contextlib import contextmanager

import pytest

from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6, endpoint, frame_of, wait_until
from xdpp.model.names import ACK, SYN
from xdpp.reference.frames import checksum, decode
from xdpp.runtime.lifecycle.live import running
from xdpp.runtime.linux.interfaces import find_interface

pytestmark = pytest.mark.kernel

ALWAYS = "rule web: syncookie always if tcp"
BODY = bytes(range(256)) * 4096
ANSWERED, PASSED = 3, 2
TCP_MD5SIG, IP_MINTTL, IPV6_MINHOPCOUNT = 14, 21, 73
BOTH_FAMILIES = pytest.mark.parametrize(
    ("host", "client"), [(HOST4, CLIENTS4[0]), (HOST6, CLIENTS6[0])], ids=["ipv4", "ipv6"]
)


def listen(net, host, backlog=128):
    listener = net.host.socket(host, socket.SOCK_STREAM, 80)
    listener.listen(backlog)
    return listener


def transfer(net, listener, client, host, prepare=lambda near: None):
    """Sends a megabyte each way. Returns the options and window scales at each end."""
    with net.client.socket(client, socket.SOCK_STREAM) as near:
        prepare(near)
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


def statistic(machine, name):
    lines = machine.run("cat", "/proc/net/netstat").stdout.splitlines()
    names, values = (" ".join(lines[start::2]).split() for start in (0, 1))
    return int(values[names.index(name)])


def cookies_by_the_stack(net):
    return statistic(net.host, "SyncookiesSent")


@contextmanager
def live_on(net):
    with net.host.namespace.entered(), running(find_interface("eth0")) as live:
        yield live.instance


def run_live(net, frame, split=None):
    with live_on(net) as instance:
        return instance.program.run(frame, split=split)


def dressed(frame, tags, *, has_options):
    """With VLAN tags, and eight bytes of IPv4 options or of an extension header."""
    frame = bytearray(frame)
    if has_options and frame[14] >> 4 == 4:
        frame[14], frame[34:34] = 0x47, b"\1" * 8
        frame[16:18] = (len(frame) - 14).to_bytes(2)
    elif has_options:
        frame[20], frame[54:54] = 60, bytes([frame[20], 0, 1, 4, 0, 0, 0, 0])
        frame[18:20] = (len(frame) - 54).to_bytes(2)
    frame[12:12] = b"\x81\x00\x00\x07" * tags
    return bytes(frame)


def syn_with(options, client=CLIENTS4[0], host=HOST4):
    options += bytes(-len(options) % 4)
    length = (40 if host == HOST4 else 60) + len(options)
    syn = frame_of(f"tcp {endpoint(client, 4000)} > {endpoint(host, 80)} syn length {length}")
    header = bytearray(syn[: len(syn) - len(options)])
    header[-8] += len(options) << 2
    return bytes(header) + options


def give_key(end, peer):
    family = socket.AF_INET6 if ":" in peer else socket.AF_INET
    address = struct.pack("H6x" if ":" in peer else "H2x", family) + socket.inet_pton(family, peer)
    end.setsockopt(socket.IPPROTO_TCP, TCP_MD5SIG, struct.pack("128s2xH4x80s", address, 3, b"key"))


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
    syn = dressed(syn_with(b"", client, host), tags, has_options=has_options)
    action, reply, _ = run_live(net, syn)

    start, asked, answer = 14 + 4 * tags, decode(syn), decode(reply)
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


@BOTH_FAMILIES
def test_a_signed_or_multipath_syn_passes_wherever_its_option_stands(net, host, client):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    listen(net, host)
    net.apply(ALWAYS)
    mss, stamps = b"\2\4\5\xb4", b"\x08\x0a" + bytes([19, 29, 30, 19] * 2)
    with live_on(net) as instance:
        for before in (b"", b"\1", mss, mss + b"\4\2" + stamps + b"\1\3\3\7", b"\1" * 38):
            for kind in (19, 29, 30):
                for size in (0, 2, 4, 16, 18, 20, 255):
                    options = (before + bytes([kind, size]).ljust(size, b"\7"))[:40]
                    syn = syn_with(options, client, host)
                    assert instance.program.run(syn)[:2] == (PASSED, syn), options
            # Other kinds, and those numbers as data or past the list's end, are no signature.
            for rest in (b"", b"\x12\2", b"\x33\2", b"\0\x13\2"):
                syn = syn_with((before + rest)[:40], client, host)
                assert instance.program.run(syn).action == ANSWERED, before + rest


@BOTH_FAMILIES
def test_an_md5_session_works_and_its_peer_gets_no_answer_unsigned(net, host, client):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    listener = listen(net, host)
    net.apply(ALWAYS)
    assert run_live(net, syn_with(b"", client, host)).action == ANSWERED
    give_key(listener, client)
    assert run_live(net, syn_with(b"", client, host)).action == PASSED
    transfer(net, listener, client, host, lambda near: give_key(near, host))
    assert (net.status().syncookies.sent, cookies_by_the_stack(net)) == ({80: 1}, 1)


@BOTH_FAMILIES
def test_a_session_that_is_guarded_by_ttl_works(net, host, client):
    def guard(end):
        level, sent, least = (
            (socket.IPPROTO_IP, socket.IP_TTL, IP_MINTTL)
            if host == HOST4
            else (socket.IPPROTO_IPV6, socket.IPV6_UNICAST_HOPS, IPV6_MINHOPCOUNT)
        )
        end.setsockopt(level, sent, 255)
        end.setsockopt(level, least, 255)

    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    guard(listener := listen(net, host))
    net.apply(ALWAYS)
    transfer(net, listener, client, host, guard)
    assert net.status().syncookies.sent == {80: 1}
    assert decode(run_live(net, syn_with(b"", client, host)).frame).ttl == 64


def test_a_multipath_connection_stays_one(net):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    net.apply(ALWAYS)
    ends = []
    for machine in (net.host, net.client):
        with machine.namespace.entered():
            ends.append(net.enter_context(socket.socket(proto=socket.IPPROTO_MPTCP)))
        ends[-1].settimeout(10)
    ends[0].bind((HOST4, 80))
    ends[0].listen()
    ends[1].connect((HOST4, 80))
    ends[0].accept()[0].close()
    assert statistic(net.client, "MPCapableSYNACKRX") == 1


def test_data_on_a_fast_open_syn_arrives_after_the_handshake(net):
    net.host.sysctl("net.ipv4.tcp_syncookies", 2)
    net.host.sysctl("net.ipv4.tcp_fastopen", 0x602)
    net.client.sysctl("net.ipv4.tcp_fastopen", 5)  # data on the first SYN, with no cookie
    listener = listen(net, HOST4)
    net.apply(f"rule data: count if syn and length > 100\n{ALWAYS}")
    near = net.client.socket(CLIENTS4[0], socket.SOCK_STREAM)
    near.sendto(BODY[:200], socket.MSG_FASTOPEN, (HOST4, 80))
    with listener.accept()[0] as far:
        assert far.recv(300) == BODY[:200]
    assert (net.packets("data"), net.status().syncookies.sent) == (1, {80: 1})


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
