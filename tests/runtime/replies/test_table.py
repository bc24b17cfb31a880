"""The watchers and `reply`, on frames that go nowhere and a clock that the test sets."""

import struct
from ipaddress import ip_address
from random import Random

import pytest

from tests.support.doctoring import build_of
from tests.support.gateway import ACK, FIN, RST, SYN, datagram, segment
from tests.support.network import frame_of
from xdpp.commands.verify.frames import varied_frame
from xdpp.model.units import SECOND
from xdpp.reference.frames import MalformedFrame, decode
from xdpp.runtime.datapaths.xdp.sandbox import Sandbox

pytestmark = pytest.mark.kernel

NEXT_PROGRAM, HAS_EXCHANGES = 2**32 - 1, 4
DAY = 86400


class Table:
    def __init__(self, version, track=1000):
        self.version = version
        self.here, self.there, self.other = (
            ("203.0.113.1", "198.51.100.7", "198.51.100.8")
            if version == 4
            else ("2001:db8::1", "2001:db8::7", "2001:db8::8")
        )
        self.ours, self.theirs = (self.here, 5000), (self.there, 53)
        self.sandbox = Sandbox(
            build_of(f"track replies {track} rule r: drop if not reply"), has_watchers=True
        )

    def wait(self, seconds):
        self.sandbox.now += round(seconds * SECOND)

    def watch(self, direction, frame):
        self.sandbox.tell(HAS_EXCHANGES)
        run = self.sandbox.instance.programs[f"xdpp_{direction}"].run(frame)
        assert (run.action, run.frame) == (NEXT_PROGRAM, frame)

    def send(self, frame):
        self.watch("outgoing", frame)

    def holds(self, frame, split=None):
        self.sandbox.tell(HAS_EXCHANGES)
        return self.sandbox.instance.program.run(frame, split=split).action == 2

    def receive(self, frame):
        """As under a policy that passes it anyway."""
        is_reply = self.holds(frame)
        self.watch("incoming", frame)
        return is_reply

    def tcp_out(self, flags, *numbers):
        self.send(segment(self.ours, self.theirs, flags, *numbers))

    def tcp_in(self, flags, *numbers):
        return self.receive(segment(self.theirs, self.ours, flags, *numbers))

    def connect(self):
        self.tcp_out(SYN, 100)
        assert self.tcp_in(SYN | ACK, 7000, 101)
        self.tcp_out(ACK, 101, 7001)

    def icmp(self, source, destination, kind, rest):
        name, number = ("icmp", kind[0]) if self.version == 4 else ("icmp6", kind[1])
        length = (24 if self.version == 4 else 44) + len(rest)
        frame = frame_of(f"{name} {source} > {destination} type {number} length {length}")
        return frame[: -len(rest)] + rest

    def error_about(self, frame, to=None, keep=None):
        return self.icmp(self.other, to or self.here, (11, 3), bytes(4) + frame[14:][:keep])

    @property
    def evictions(self):
        return struct.unpack_from("<8xQ", self.sandbox.instance.maps["exchanges"].memory)[0]


@pytest.fixture(params=[4, 6])
def table(request):
    return Table(request.param)


def test_only_the_very_flow_is_a_reply(table):
    ours, theirs = table.ours, table.theirs
    assert not table.holds(datagram(theirs, ours))
    table.send(datagram(ours, theirs))
    assert table.holds(datagram(theirs, ours))
    others = [
        datagram((table.there, 54), ours),
        datagram(theirs, (table.here, 5001)),
        datagram((table.other, 53), ours),
        datagram(theirs, (table.other, 5000)),
        datagram(ours, theirs),
        segment(theirs, ours, ACK),
    ]
    assert not any(map(table.holds, others))


def test_udp_ends_after_two_idle_minutes_and_either_side_renews_it(table):
    request, answer = datagram(table.ours, table.theirs), datagram(table.theirs, table.ours)
    table.send(request)
    for renew in (table.send, table.receive):
        table.wait(120)
        assert table.holds(answer)
        renew(request if renew == table.send else answer)
    table.wait(120)
    assert table.holds(answer)
    table.wait(3)
    assert not table.holds(answer)


def test_an_echo_goes_by_its_identifier_and_lasts_30_seconds(table):
    def echo(kind, identifier, ends):
        return table.icmp(*ends, kind, struct.pack("!HH", identifier, 1))

    out, back = (table.here, table.there), (table.there, table.here)
    table.send(echo((0, 129), 9, out))  # the answer to an outsider's ping
    table.send(echo((8, 128), 7, out))
    table.wait(30)
    assert table.receive(echo((0, 129), 7, back))
    assert table.holds(table.error_about(echo((8, 128), 7, out)))
    assert not any(table.holds(echo(*e, back)) for e in (((0, 129), 9), ((8, 128), 7)))
    table.wait(3)
    assert not table.holds(echo((0, 129), 7, back))


def test_an_error_must_quote_an_exchange_and_go_to_its_sender(table):
    for sent in (datagram(table.ours, table.theirs), segment(table.ours, table.theirs, SYN)):
        least = 28 if table.version == 4 else 48
        assert not table.holds(table.error_about(sent))
        table.send(sent)
        assert table.holds(table.error_about(sent, keep=least))
        assert not table.holds(table.error_about(sent, keep=least - 1))
        assert not table.holds(table.error_about(sent, to=table.other))


@pytest.mark.parametrize("flags", [SYN | ACK, ACK, RST, RST | ACK, FIN | ACK, SYN | FIN])
def test_only_a_syn_opens_a_connection(table, flags):
    table.tcp_out(flags)
    table.send(
        table.icmp(
            table.here, table.there, (3, 1), bytes(4) + datagram(table.theirs, table.ours)[14:]
        )
    )
    assert not table.tcp_in(ACK)
    assert not table.holds(datagram(table.theirs, table.ours))


@pytest.mark.parametrize(
    ("steps", "seconds"),
    [
        ([], 5 * DAY),
        ([("out", FIN | ACK, 101, 7001)], 5 * DAY),
        ([("in", FIN | ACK, 7001)], 5 * DAY),
        ([("in", FIN | ACK, 7001), ("out", FIN | ACK), ("out", ACK)], 30),
        ([("out", FIN | ACK, 101, 7001), ("in", FIN | ACK, 10**6), ("out", ACK)], 30),
        ([("out", FIN | ACK, 101, 7001), ("in", FIN | ACK, 2**31)], 5 * DAY),  # forged
        ([("out", RST | ACK, 101, 7001)], 30),
        ([("out", FIN | ACK, 101, 7001), ("out", RST, 102)], 30),  # the socket is gone
        ([("out", RST, 99), ("out", RST | ACK, 0, 2**31)], 5 * DAY),  # answers to stray segments
        ([("in", RST, 7001)], 30),
        ([("in", RST, 9000)], 30),
        ([("in", RST, 7000), ("in", RST, 100_000), ("in", RST | ACK, 1, 101)], 5 * DAY),  # forged
        ([("out", RST | ACK, 0, 7001), ("out", ACK)], 5 * DAY),  # an outsider guessed right
        ([("out", SYN)], 120),
    ],
)
def test_how_long_a_connection_lasts(table, steps, seconds):
    table.connect()
    for direction, *arguments in steps:
        getattr(table, f"tcp_{direction}")(*arguments)
    table.wait(seconds)
    assert table.tcp_in(ACK)
    table.wait(3)
    assert not table.tcp_in(ACK)


def test_a_refused_connection_ends_soon(table):
    table.tcp_out(SYN, 100)
    assert table.tcp_in(RST | ACK, 0, 101)
    table.wait(33)
    assert not table.tcp_in(ACK)


def test_an_outsider_cannot_take_over_the_ports_of_an_old_connection(table):
    table.tcp_out(SYN)
    assert table.tcp_in(SYN)  # both ends open at once
    table.connect()
    assert not table.tcp_in(SYN)
    table.tcp_out(SYN | ACK)
    assert not table.tcp_in(ACK)


def test_resets_that_an_outsider_provokes_keep_nothing_alive(table):
    table.connect()
    for _ in range(3):
        table.tcp_out(RST | ACK, 0, 7001)
        table.wait(20)
    assert not table.tcp_in(ACK)


def test_an_answer_opens_nothing_however_long_the_server_talks(table):
    query, answer = datagram(table.theirs, table.ours), datagram(table.ours, table.theirs)
    table.receive(query)
    for _ in range(5):
        table.wait(100)
        table.send(answer)
        assert not table.holds(query)
    table.send(datagram(table.ours, (table.other, 53)))  # the same socket is a client too
    assert table.holds(datagram((table.other, 53), table.ours))


def test_an_answer_from_another_of_this_sides_addresses_opens_nothing(table):
    second = str(ip_address(table.here) + 1), 5000
    table.receive(datagram(table.theirs, second))
    table.send(datagram(table.ours, table.theirs))
    assert not table.holds(datagram(table.theirs, table.ours))


def flood(table, port_of, count=400_000):
    """Enough to overrun the table of arrivals several times."""
    table.sandbox.tell(HAS_EXCHANGES)
    record = struct.Struct("<4QIIQIHH")
    local = int(ip_address(table.here))
    for first in range(0, count, 60):
        flows = (
            ([local << 32 | n, 0, 0, 0] if table.version == 4 else [*divmod(local, 2**64), 0, n], n)
            for n in range(first, first + 60)
        )
        rest = 1, 0, 0, table.version, 0
        batch = b"".join(record.pack(*ends, port_of(n) << 16 | 9, *rest) for ends, n in flows)
        table.sandbox.instance.programs["xdpp_seeder"].run(batch)


def test_late_answers_to_a_flood_open_nothing_and_other_ports_still_ask(table):
    clients = [(table.there, port) for port in range(1000, 1200)]
    server, peer = (table.here, 53), (table.here, 123)
    for client in clients:
        table.receive(datagram(client, server))
    table.send(datagram(server, clients[0]))
    flood(table, lambda _: 53)
    for client in clients:
        table.send(datagram(server, client))
    assert not any(table.holds(datagram(client, server)) for client in clients)
    table.send(datagram(peer, table.theirs))
    assert table.holds(datagram(table.theirs, peer))
    table.wait(123)
    table.send(datagram(server, table.theirs))
    assert table.holds(datagram(table.theirs, server))


def test_a_flood_of_every_port_stops_no_request(table):
    flood(table, lambda n: n % 65536)
    ends = [(table.here, port) for port in range(40000, 40500)]
    for end in ends:
        table.send(datagram(end, table.theirs))
    assert all(table.holds(datagram(table.theirs, end)) for end in ends)


@pytest.mark.parametrize("track", [1, 64, 5000])
def test_it_holds_as_many_as_it_tracks_and_then_forgets_the_idlest(table, track):
    table = Table(table.version, track)
    ends = [(table.here, port) for port in range(1, 3 * track + 100)]
    for number, end in enumerate(ends):
        table.wait(0.001)
        table.send(datagram(end, table.theirs))
        table.send(datagram(ends[0], table.theirs))  # a busy one
        if number + 1 == track:
            assert table.evictions == 0
    held = [table.holds(datagram(table.theirs, end)) for end in ends]
    assert held[0]
    assert not held[1]
    assert all(held[-(track // 2 + 1) :])
    assert held.count(False) == table.evictions


def test_tags_options_extension_headers_and_split_frames_change_nothing(table):
    random, tried = Random(0), 0
    for port in range(1000, 1300):
        ours = table.here, port
        make = random.choice([datagram, lambda *ends: segment(*ends, SYN)])
        sent, back = (
            varied_frame(decode(make(*e)), random)
            for e in ((ours, table.theirs), (table.theirs, ours))
        )
        try:
            decode(sent), decode(back)
        except MalformedFrame:
            continue
        if len(sent) > 3400:  # many kernels run a tc program on no more than a page
            continue
        assert not table.holds(back)
        table.send(sent)
        assert table.holds(back, split=random.randrange(len(back)) % 100)
        tried += 1
    assert tried > 200


def test_only_a_first_fragment_counts(table):
    def piece(which, source, destination):
        ends = (
            f"[{a}]:{p}" if table.version == 6 else f"{a}:{p}" for a, p in (source, destination)
        )
        return frame_of(f"udp {' > '.join(ends)} length 100 fragment {which}")

    table.send(piece("first", table.ours, table.theirs))
    assert table.holds(piece("first", table.theirs, table.ours))
    assert not table.holds(piece("later", table.theirs, table.ours))
