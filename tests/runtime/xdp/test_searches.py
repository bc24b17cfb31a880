"""`payload contains` in the kernel, against the reference."""

from random import Random

import pytest

from tests.runtime.xdp.test_planted_faults import plant
from tests.support.files import policy_of, unreviewed
from tests.support.large import many_searches
from tests.support.network import frame_of
from tests.support.properties import assert_same_on_frames
from xdpp.commands.engines import ReferenceEngine, XdpEngine
from xdpp.runtime.datapaths.xdp.sandbox import some_split

pytestmark = pytest.mark.kernel


def frame_with(payload):
    return frame_of(f'udp 198.18.0.1:1 > 203.0.113.1:2 payload hex "{payload.hex()}"')


@pytest.mark.parametrize("shortest", [1, pytest.param(4, marks=pytest.mark.slow), 5, 7, 11, 30])
def test_texts_that_overlap_in_every_way_are_each_found(shortest):
    random, texts = Random(shortest), []
    for _ in range(70):  # more than a word of bits
        texts.append(bytes(random.choices(b"aAb", k=shortest + random.choice([0, 1, 9]))))
    endings = ["", " nocase", " within 50", " nocase within 1500"]
    policy = policy_of(
        "".join(
            f'rule r{n}: count if payload contains "{text.decode()}"{endings[n % 7 % 4]}\n'
            for n, text in enumerate(texts)
        )
    )
    engines = ReferenceEngine(policy), XdpEngine(policy)
    engines[1].sandbox.split = some_split
    for _ in range(200):
        pieces = (
            random.choice([random.choice(texts), b"." * random.randrange(300)]) for _ in "12345678"
        )
        payload = b"".join(pieces)[: random.choice([9, 50, 256, 1499, 1501, 4000])]
        for engine in engines:
            engine.run(frame_with(payload or b"."))
    assert engines[0].counters() == engines[1].counters()


@pytest.mark.slow
def test_that_notices_a_search_that_goes_too_deep(monkeypatch):
    plant(monkeypatch, "search.h", "end > compare->within", "end > compare->within + 1")
    with pytest.raises(AssertionError):
        test_texts_that_overlap_in_every_way_are_each_found(4)


def test_a_text_is_found_at_every_offset_and_not_in_an_earlier_packet():
    engine = XdpEngine(policy_of('rule r: drop if payload contains "sipvicious" within 1500'))
    for offset in range(1492):
        payload = b"." * offset + b"sipvicious"
        found = [engine.run(frame_with(each)).rule for each in (payload, payload[:-1])]
        assert found == ["r" if offset <= 1490 else "default", "default"]


@pytest.mark.slow
def test_many_searches_with_effects_go_in_a_table():
    policy = unreviewed(many_searches())
    assert_same_on_frames(policy, XdpEngine(policy), seed=0, count=1000)
