"""The rules stop fresh packets of an attack, and spare fresh ordinary ones."""

from itertools import islice
from random import Random

import pytest

from bench.suggest import attacks, further, wire
from bench.suggest.attacks import BOTS, forged
from bench.suggest.ordinary import MIX, SYSTEMS, Ordinary, syn
from bench.suggest.trials import attacked, calm, dropped, paced, tried
from bench.suggest.wire import Peer, any_port, udp
from xdpp.model.names import ACK
from xdpp.model.units import SECOND

SLOW = [
    pytest.param(each, id=name, marks=pytest.mark.slow) for name, each in further.ATTACKS.items()
]
QUICK = [pytest.param(each, id=name) for name, each in attacks.ATTACKS.items()]


@pytest.fixture(params=["baseline", "alone"])
def options(request, baseline):
    return ["--baseline", baseline] * (request.param == "baseline")


@pytest.mark.parametrize("attack", QUICK + SLOW)
def test_an_attack_is_stopped(suggest, options, attack):
    report = suggest(attacked(attack, 0.7, 8000, 3), *options)
    stopped, hit = tried(report["texts"], attack, 0.7, 1500)
    assert stopped >= 0.95, report["texts"]
    assert hit <= 0.005, report["texts"]
    assert len(report["rules"]) <= 4
    assert report["attack"] == pytest.approx(stopped, abs=0.05)
    assert report["attack_share"] == pytest.approx(0.7, abs=0.05)
    assert attack in (attacks.botnet, further.ATTACKS["Bots that play the game"]) or not any(
        "198.1" in text.replace("not src in", "#").partition("#")[0] for text in report["texts"]
    )


@pytest.mark.parametrize(
    ("mix", "page", "step"),
    [(MIX, "", 1), (MIX, "", 10), (MIX | {"web": 1000}, "launch", 1)]
    + [({name: 1}, "", 1) for name in ("dns", "game", "answers")],
    ids=["calm", "thinned", "a new page", "dns", "game", "answers"],
)
def test_a_crowd_is_no_attack(suggest, options, mix, page, step):
    frames = islice(Ordinary(Random(4), page).frames(mix), 0, None, step)
    assert suggest(paced(frames, 100_000, 3000), *options)["rules"] == []


def test_a_reflector_is_known_by_its_port_rather_than_a_ttl(suggest, options):
    def attack(rng):
        return udp(forged(rng, 200), 11211, any_port(rng), rng.randbytes(1400))

    [text] = suggest(attacked(attack, 0.6, 3000, 1), *options)["texts"]
    assert "sport == 11211" in text
    assert "not reply" in text
    assert "ttl" not in text


def test_syns_like_real_ones_get_cookies(suggest, options):
    def attack(rng):
        system, mss = rng.choice(SYSTEMS[:5]), rng.choice((1460, 1460, 1452, 1400, 1380))
        return [syn(wire.real_peer(rng, system.ttl), system, wire.ephemeral(rng), 443, mss)]

    [text] = suggest(attacked(attack, 0.7, 6000, 1), *options)["texts"]
    assert ": syncookie" in text


@pytest.mark.parametrize(
    "ttl", [lambda rng: 57, lambda rng: rng.randint(40, 60)], ids=["one", "any"]
)
def test_a_few_forged_sources_are_not_named(suggest, baseline, ttl):
    def attack(rng):
        peer = Peer(rng.choice(BOTS[:10]).address, ttl(rng))
        return udp(peer, any_port(rng), wire.GAME_PORT, rng.randbytes(rng.randint(28, 188)))

    report = suggest(attacked(attack, 0.9, 8000, 1), "--baseline", baseline)
    assert report["rules"]
    assert not any("198.1" in text for text in report["texts"])
    assert dropped(report["texts"], calm(2000, 7)) <= 0.06  # one TTL has a few real players


def test_a_flood_like_real_traffic_gets_a_limit_above_the_baseline(suggest, baseline):
    def attack(rng):
        return [wire.ip(forged(rng), 1, b"\x08\0" + rng.randbytes(6) + bytes(rng.choice((32, 56))))]

    [rule] = suggest(attacked(attack, 0.9, 8000, 1), "--baseline", baseline)["rules"]
    assert " over " in rule["text"]
    assert any("xdpp sample --pcap" in each for each in rule["cautions"])
    assert dropped([rule["text"]], calm(6000, 7)) == 0
    assert tried([rule["text"]], attack, 0.9, 4000)[0] > 0.9


def test_the_time_before_an_attack_serves_as_a_baseline(suggest):
    def attack(rng):  # by itself, as plausible as a game's own packets
        payload = b"JOIN" + rng.randbytes(rng.randint(28, 188))
        return udp(rng.choice(attacks.REFLECTORS[:300]), 27005, wire.GAME_PORT, payload)

    assert suggest(attacked(attack, 0.6, 5000, 1))["rules"] == []
    report = suggest(attacked(attack, 0.6, 5000, 1, lead=3000))
    assert report["compared_with"] == "calm part"
    stopped, hit = tried(report["texts"], attack, 0.6, 1000)
    assert stopped > 0.95
    assert hit == 0


@pytest.mark.parametrize(
    ("port", "payload"),
    [
        (53, lambda rng: rng.randbytes(rng.randint(20, 60))),
        (wire.GAME_PORT, lambda rng: rng.randbytes(rng.randint(900, 1400))),
        (0, lambda rng: rng.randbytes(rng.randint(1, 90))),
    ],
    ids=["dns", "game", "port 0"],
)
def test_noise_at_one_port_needs_no_baseline(suggest, port, payload):
    def attack(rng):
        return udp(wire.real_peer(rng), any_port(rng), port, payload(rng))

    stopped, hit = tried(suggest(attacked(attack, 0.9, 8000, 1))["texts"], attack, 0.9, 1500)
    assert stopped >= 0.95
    assert hit <= 0.005


def test_a_brief_flood_is_seen_in_a_long_capture(suggest):
    def attack(rng):
        return udp(forged(rng), 11211, any_port(rng), rng.randbytes(1400))

    first, *rest = attacked(attack, 0.9, 2000, 1)
    [text] = suggest([first._replace(time=first.time - 3600 * SECOND), *rest])["texts"]
    assert "sport == 11211" in text


def test_no_rule_is_a_narrower_form_of_another(suggest, baseline):
    def attack(rng):
        window = 7 if rng.random() < 0.6 else rng.getrandbits(16)
        return [wire.tcp(wire.real_peer(rng), any_port(rng), 443, ACK, window)]

    [text] = suggest(attacked(attack, 0.9, 6000, 1), "--baseline", baseline)["texts"]
    assert text.endswith("tcp.flags == ack and dport == 443 and not established")
