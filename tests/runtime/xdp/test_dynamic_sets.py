"""Dynamic sets: from the packet path, from `xdpp set`, and across `apply`."""

import socket
import struct
import threading
import time
from random import Random

import pytest

import xdpp
from tests.runtime.xdp.test_meters import on_two_cpus
from tests.support.files import policy_of
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6, drain, frame_of, wait_until
from xdpp.commands.engines import ReferenceEngine, XdpEngine
from xdpp.model.prefix import Family, Prefix
from xdpp.model.units import SECOND
from xdpp.reference.frames import checksum

pytestmark = pytest.mark.kernel

BANS = """
dynamic set bans size {size}
rule banned: drop if src in bans
rule trap: ban bans for 1h if dport == 23 {meter}
"""
TRAP_FIRST = "rule trap: ban bans for 1h if dport == 23\nrule banned: drop if src in bans"


def bans(size=100, meter=""):
    return BANS.format(size=size, meter=meter)


def udp_from(number, port=9, frame=frame_of(f"udp 198.18.0.0:9 > {HOST4}:9")):  # noqa: B008
    addresses = struct.pack("!I", 0xC6120000 + number) + frame[30:34]
    header = frame[:24] + checksum(frame[14:24] + addresses) + addresses
    return header + frame[34:36] + port.to_bytes(2) + frame[38:]


def test_add_list_del_replace_and_flush(net, tmp_path):
    net.apply(bans())
    net.set("add", "bans", "198.18.0.0/20", "2001:db8:b::/48", "198.18.99.5-198.18.99.6")
    net.set("add", "bans", "198.18.0.7", "2001:db8:c::1", "--for", "1h")
    assert {name: bool(entry["expires_in"]) for name, entry in net.entries("bans").items()} == {
        **dict.fromkeys(
            ["198.18.0.0/20", "198.18.99.5/32", "198.18.99.6/32", "2001:db8:b::/48"], False
        ),
        **dict.fromkeys(["198.18.0.7/32", "2001:db8:c::1/128"], True),
    }
    inside = ["198.18.15.255", "198.18.99.5", "2001:db8:b:ffff::1", "2001:db8:c::1"]
    assert not any(map(net.passes, inside))
    assert all(map(net.passes, ["198.18.16.0", "198.18.99.7", "2001:db8:c::2"]))

    assert "still in the set" in net.set("del", "bans", "198.18.0.7", "192.0.2.1").stderr
    net.set("del", "bans", "198.18.0.0/20")
    assert net.passes("198.18.0.7")

    (tmp_path / "feed.txt").write_text(
        "# a feed\n198.18.99.5\n198.19.0.2\n198.19.0.3 ; next door\n"
    )
    net.set("replace", "bans", "--from", tmp_path / "feed.txt")
    assert list(net.entries("bans")) == ["198.18.99.5/32", "198.19.0.2/32", "198.19.0.3/32"]
    assert [net.passes(each) for each in inside] == [True, False, True, True]
    net.set("flush", "bans")
    assert (net.entries("bans"), net.passes("198.18.99.5")) == ({}, True)


def test_bad_requests_change_nothing(net, tmp_path):
    net.apply(bans(size=2))
    net.set("add", "bans", "198.18.0.1")
    (tmp_path / "page.txt").write_text("<html>429 Too Many Requests</html>\n")
    for arguments, words in [
        (["add", "bans", "198.18.0.2", "198.18.0.3"], "is full"),
        (["add", "bans", "198.18.0.2", "example.org"], "not an IPv4 address"),
        (["add", "bans", "198.18.0.2", "--for", "soon"], "write a duration"),
        (["add", "bams", "198.18.0.2"], "it has: bans"),
        (["replace", "bans"], "name some items"),
        (["replace", "bans", "--from", tmp_path / "page.txt"], "page.txt"),
    ]:
        result = net.set(*arguments, check=False)
        assert (result.returncode != 0, words in result.stderr) == (True, True), result.stderr
    assert list(net.entries("bans")) == ["198.18.0.1/32"]


def test_overlapping_prefixes_each_keep_their_own_expiry():
    policy = policy_of(bans(size=500))
    engines, random = [ReferenceEngine(policy), XdpEngine(policy)], Random(1)
    verdicts = set()
    for _ in range(300):
        prefix = Prefix.around(
            Family.IPV4, 0xC6120000 + random.randrange(256), random.randint(26, 32)
        )
        duration, wait = random.randint(1, 20) * SECOND, random.randint(0, 2) * SECOND
        frames = [udp_from(random.randrange(256)) for _ in range(10)]
        for engine in engines:
            engine.add("bans", [prefix], duration)
            engine.wait(wait)
        exact, got = ([engine.run(frame) for frame in frames] for engine in engines)
        assert got == exact
        verdicts |= {outcome.verdict for outcome in exact}
    assert verdicts == {"pass", "drop"}


def test_a_full_set_replaces_the_entry_that_expires_soonest():
    policy = policy_of("""
        dynamic set seen size 50
        rule short: admit seen for 10m if dport == 1
        rule long: admit seen for 1h if dport == 2
        rule known: pass if src in seen
        default drop
    """)
    engines, random = [ReferenceEngine(policy), XdpEngine(policy)], Random(1)
    for engine in engines:
        engine.add("seen", [Prefix(Family.IPV4, 0xC6130000 + n, 32) for n in range(10)], None)
    for _ in range(5000):
        frame, wait = (
            udp_from(random.randrange(120), random.randint(1, 4)),
            random.randrange(10 * SECOND),
        )
        exact, got = (engine.run(frame) for engine in engines)
        assert got == exact
        for engine in engines:
            engine.wait(wait)
    assert (
        sum(entry.by_operator for entry in engines[1].sandbox.dynamic_set("seen").entries()) == 10
    )


@pytest.mark.parametrize("deleted", [3, 200])
def test_deleted_bans_make_room_before_live_ones_do(deleted):
    engine = XdpEngine(policy_of(bans(size=200) + "rule brief: ban bans for 1m if dport == 24"))
    for number in range(200):
        engine.run(udp_from(number, 23))
        engine.wait(1000)
    members = engine.sandbox.dynamic_set("bans")
    members.delete([entry.prefix for entry in members.entries()][-deleted:])
    for number in range(deleted):
        engine.run(udp_from(1000 + number, 24))
    assert len(members.entries()) == 200


def test_a_source_banned_again_after_a_flush_takes_one_place():
    engine = XdpEngine(policy_of(bans(size=4)))
    members = engine.sandbox.dynamic_set("bans")
    for numbers in ((1, 2), (1, 2, 3, 4)):
        members.replace({})
        for number in numbers:
            engine.run(udp_from(number, 23))
    assert len(members.entries()) == 4


def test_whatever_has_expired_takes_no_room():
    engine = XdpEngine(policy_of(bans(size=4)))
    engine.add("bans", [Prefix(Family.IPV4, 0xC6130000, 32)], 10**6 * SECOND)
    for start in range(10, 60, 10):
        engine.add(
            "bans", [Prefix(Family.IPV4, 0xC6130000 + start + n, 32) for n in range(3)], SECOND
        )
        engine.wait(SECOND)
        rules = [engine.run(udp_from(start + n, 23)).rule for n in (0, 1, 2, 0, 1, 2)]
        assert rules == ["trap"] * 3 + ["banned"] * 3
        engine.wait(3600 * SECOND)


def test_bans_from_two_cpus_keep_the_set_whole():
    engine = XdpEngine(policy_of(bans(size=64)))
    engine.run(udp_from(0))
    program, numbers = engine.sandbox.instance.program, iter(range(40_000))
    on_two_cpus(lambda: [program.run(udp_from(number, 23)) for number in numbers])
    held = [
        entry.prefix.address - 0xC6120000 for entry in engine.sandbox.dynamic_set("bans").entries()
    ]
    assert len(held) == 64
    assert {engine.run(udp_from(number)).rule for number in held} == {"banned"}


def test_every_one_of_a_hundred_thousand_addresses_is_held():
    engine = XdpEngine(policy_of(bans(size=100_000)))
    engine.add("bans", [Prefix(Family.IPV4, 0xC6120000 + n, 32) for n in range(100_000)], None)
    engine.run(udp_from(100_000, 23))  # a ban, for which there is no room
    for number in range(100_001):
        engine.sandbox.instance.program.run(udp_from(number))
    assert engine.counters()["banned"][0] == 100_000


def test_a_sender_that_stays_over_is_banned_and_then_released(net):
    net.apply("""
        dynamic set bans
        rule banned: drop if src in bans
        rule flood: ban bans for 2s if udp over 20/s burst 10 per src
    """)
    sender, start = net.client.socket(CLIENTS4[0], socket.SOCK_DGRAM), time.monotonic()
    for _ in range(50):
        sender.sendto(b"x", (HOST4, 53))
    wait_until(lambda: net.packets("banned") > 0)
    assert net.passes(CLIENTS4[1])
    wait_until(lambda: net.passes(CLIENTS4[0]))
    assert time.monotonic() - start > 1.9
    assert net.entries("bans") == {}


@pytest.mark.parametrize(
    "after",
    [
        bans(),
        bans(size=5),
        bans(meter="over 1/h per src/16/32"),
        "dynamic set bans\nrule banned: drop if src in bans",
    ],
    ids=["same", "resized", "other lengths", "no writer"],
)
def test_sets_survive_apply_by_name(net, after):
    net.apply(bans())
    net.set("add", "bans", "198.19.0.0/24")
    assert not any(net.passes(source, port=23) for source in (CLIENTS4[0], CLIENTS6[0]))
    net.apply("dynamic set first\n" + after)
    assert list(net.entries("bans")) == ["198.19.0.0/24", f"{CLIENTS4[0]}/32", "2001:db8:10::/64"]
    assert not any(map(net.passes, [CLIENTS4[0], "2001:db8:10::99", "198.19.0.9"]))
    assert net.passes(CLIENTS4[1])
    assert net.entries("bans")["2001:db8:10::/64"]["added_by"] == "policy"


def test_a_set_too_small_for_the_operators_entries_is_refused(net):
    net.apply(bans())
    net.set("add", "bans", "198.18.0.1", "198.18.0.3")
    with pytest.raises(xdpp.XdppError, match="its new size is 1"):
        net.apply(bans(size=1))
    assert len(net.entries("bans")) == 2


def test_an_interface_applied_alone_stops_sharing(net):
    net.host.ip("link add eth1 type veth")
    net.apply(bans(), ["eth0", "eth1"])
    net.set("add", "bans", "198.18.0.1")
    net.apply(bans(), "eth0")
    net.set("add", "bans", "198.18.0.3")
    assert [net.status(each).sets[0].entries for each in ("eth0", "eth1")] == [2, 1]


@pytest.mark.parametrize(("host", "client"), [(HOST4, CLIENTS4[0]), (HOST6, CLIENTS6[0])])
def test_established_asks_the_real_sockets(net, host, client):
    listener = net.host.socket(host, socket.SOCK_STREAM, 22)
    listener.listen()
    session = net.client.socket(client, socket.SOCK_STREAM)
    session.connect((host, 22))
    accepted, _ = listener.accept()
    connected, unconnected = (net.host.socket(host, socket.SOCK_DGRAM, port) for port in (53, 54))
    connected.connect((client, 4000))
    net.apply("rule known: pass if established\nrule new: drop if tcp or udp")

    session.send(b"still here")
    assert accepted.recv(99) == b"still here"
    accepted.close()
    peer = net.client.socket(client, socket.SOCK_DGRAM, 4000)
    for port in (54, 53):
        peer.sendto(b"hello", (host, port))
    assert (connected.recv(99), net.packets("new")) == (b"hello", 1)
    newcomer = net.client.socket(client, socket.SOCK_STREAM)
    newcomer.settimeout(0.3)
    with pytest.raises(TimeoutError):
        newcomer.connect((host, 22))
    assert net.packets("new") > 1
    assert drain(unconnected) == []


def full_set(size):
    engine = XdpEngine(policy_of(f"dynamic set bans size {size}\n{TRAP_FIRST}"))
    ban_each(engine, range(size))
    return engine, engine.sandbox.dynamic_set("bans")


def ban_each(engine, numbers):
    engine.run(udp_from(0))  # which sets the program's clock
    for number in numbers:
        engine.sandbox.instance.program.run(udp_from(number, 23))


def numbers_in(members):
    return {entry.prefix.address - 0xC6120000 for entry in members.entries()}


@pytest.mark.parametrize("renewed_after", [1000, 60 * SECOND], ids=["at once", "later"])
@pytest.mark.parametrize("hours", [0, 2], ids=["live", "expired"])
def test_a_set_full_of_renewed_bans_loses_no_new_one(renewed_after, hours):
    size = 65536 if hours else 4096
    engine, members = full_set(size)
    engine.wait(renewed_after)
    ban_each(engine, range(size))
    engine.wait(SECOND + hours * 3600 * SECOND)
    ban_each(engine, fresh := range(70_000, 70_300))
    assert set(fresh) <= numbers_in(members)
    assert members.maps.losses() == (0 if hours else 300, 0)


def test_the_one_ban_that_was_not_renewed_goes_first():
    engine, members = full_set(4096)
    engine.wait(60 * SECOND)
    ban_each(engine, set(range(4096)) - {2500})
    ban_each(engine, [5000])
    assert numbers_in(members) == {*range(4096), 5000} - {2500}


@pytest.mark.slow
def test_deleting_from_a_large_full_set_makes_just_that_much_room():
    engine, members = full_set(65536)
    members.delete([entry.prefix for entry in members.entries()[::600][:100]])
    engine.wait(SECOND)
    ban_each(engine, fresh := range(70_000, 70_300))
    held = numbers_in(members)
    assert (set(fresh) <= held, len(held), members.maps.losses()) == (True, 65536, (200, 0))


@pytest.mark.parametrize("hours", [0, 2], ids=["live", "expired"])
def test_a_long_list_from_the_operator_leaves_the_rest_to_new_bans(hours):
    engine, members = full_set(4096)
    engine.wait(SECOND + hours * 3600 * SECOND)
    members.add([Prefix(Family.IPV4, 0xC6130000 + n, 32) for n in range(3796)], None)
    ban_each(engine, fresh := range(5000, 5300))
    assert numbers_in(members) == {*fresh, *range(65536, 65536 + 3796)}


def test_edits_during_bans_from_two_cpus_keep_the_heap_whole():
    engine, members = full_set(256)
    program, numbers = engine.sandbox.instance.program, iter(range(256, 30_000))
    flood = threading.Thread(
        target=on_two_cpus, args=[lambda: [program.run(udp_from(n, 23)) for n in numbers]]
    )
    flood.start()
    while flood.is_alive():
        members.delete([entry.prefix for entry in members.entries()[::3]])
    engine.wait(SECOND)
    ban_each(engine, fresh := range(40_000, 40_256))
    assert numbers_in(members) == set(fresh)
