"""Real clients that look a little like a flood get no rule, even with no baseline."""

from random import Random

import pytest

from bench.suggest import wire
from bench.suggest.trials import dropped, paced, write
from bench.suggest.wire import Peer, any_port, tcp, udp
from xdpp.model.names import ACK, SYN, TCP_FLAGS

PSH, MSS = TCP_FLAGS["psh"], b"\x02\x04\x05\xb4"


class Clients:
    """Each packet is in a flow of its own, as in a thin sample."""

    def __init__(self, size=3000, ttls=range(44, 60), windows=None, syns=1, names=5, game=None):
        self.rng = rng = Random(1)
        self.peers = [Peer(wire.address(rng), rng.choice(ttls)) for _ in range(size)]
        self.windows, self.syns, self.names, self.game = windows, syns, names, game

    def web(self):
        rng = self.rng
        bare, data = self.windows or [rng.choice((64240, 65535, 29200))] * 2
        start = rng.choice(self.peers), any_port(rng), 443
        flags = rng.choice([SYN] * self.syns + [ACK] * 5 + [PSH | ACK] * 3)
        if flags == SYN:
            return tcp(*start, SYN, rng.choice((64240, 65535, 29200)), MSS)
        if flags == ACK:
            return tcp(*start, ACK, bare)
        return tcp(*start, flags, data, b"", rng.randbytes(rng.randint(40, 900)))

    def dns(self):
        rng = self.rng
        name = f"host{rng.randrange(self.names)}.example.com"
        query = wire.dns_query(rng, name, rng.choice((1, 1, 28)))
        return udp(rng.choice(self.peers), any_port(rng), 53, query)[0]

    def play(self):
        rng = self.rng
        payload = b"GAME" + rng.randbytes(self.game or rng.randint(30, 200))
        return udp(rng.choice(self.peers), any_port(rng), wire.GAME_PORT, payload)[0]

    def frames(self, weights=(55, 20, 25), attack=None, share=0):
        def endless():
            while True:
                [make] = self.rng.choices((self.web, self.dns, self.play), weights)
                yield attack(self.rng) if self.rng.random() < share else make()

        return list(paced(endless(), 1000, 6000))


def forger(flags, window):
    return lambda rng: tcp(wire.real_peer(rng, 64), any_port(rng), 443, flags, window)


@pytest.mark.parametrize(
    "traits",
    [{"ttls": range(40, 129)}, {"windows": (501, 502)}, {"game": 60}],
    ids=["rewritten TTLs", "one system", "a game with one size"],
)
def test_calm_traffic_gets_no_rule(suggest, traits):
    assert suggest(Clients(**traits).frames())["texts"] == []


def test_a_crowd_after_a_few_names_gets_no_rule(suggest):
    assert suggest(Clients().frames((2, 97, 1)))["texts"] == []


def test_a_crowd_after_one_name_gets_no_rule(suggest):
    assert suggest(Clients(names=1).frames((10, 80, 10)))["texts"] == []


@pytest.mark.parametrize(("lengths", "at_once"), [((10, 28), 1000), ((40, 90), 15)])
def test_visitors_are_no_botnet_beside_passers_by(suggest, lengths, at_once):
    rng, timed = Random(1), []
    for _ in range(150):
        peer, port, start = wire.real_peer(rng), any_port(rng), rng.uniform(0, 150 / at_once)
        for _ in range(rng.randint(*lengths)):
            data = rng.randbytes(rng.choice((0, rng.randint(40, 900))))
            frame = tcp(peer, port + rng.randrange(3), 443, ACK, port, b"", data)
            timed.append((start + rng.random(), frame))
    passers_by = Clients()
    timed += [(rng.uniform(0, 1 + 150 / at_once), passers_by.web()) for _ in range(400)]
    assert suggest(paced((frame for _, frame in sorted(timed)), 1000, len(timed)))["texts"] == []


def test_a_baseline_shows_that_a_small_service_repeats_itself(suggest, tmp_path):
    clients = Clients(names=1)
    baseline = write(tmp_path / "calm.pcap", clients.frames((80, 5, 15)))
    assert suggest(clients.frames((20, 75, 5)), "--baseline", baseline)["texts"] == []


def test_real_syns_are_never_all_dropped(suggest):
    clients = Clients(syns=6)
    assert dropped(suggest(clients.frames())["texts"], clients.frames()) == 0


@pytest.mark.parametrize("flags", [SYN, ACK])
def test_regulars_are_no_botnet_beside_forged_sources(suggest, flags):
    clients = Clients(size=150)
    texts = suggest(clients.frames(attack=forger(flags, 512), share=0.3))["texts"]
    assert dropped(texts, clients.frames()) == 0
    assert dropped(texts, clients.frames(attack=forger(flags, 512), share=1)) > 0.95
