"""Captures as they come, and the sample that is drawn from them."""

import subprocess
import sys
from random import Random

import pytest

from bench.suggest import wire
from bench.suggest.attacks import forged, syn_flood
from bench.suggest.trials import attacked, calm, tried, write
from xdpp.captures import CapturedFrame
from xdpp.commands.policy import read
from xdpp.commands.suggest import sampling
from xdpp.commands.suggest.sampling import Seen, draw


def xdpp(*words, **options):
    command = [sys.executable, "-m", "xdpp", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def with_answers(frames):
    for frame in frames:
        yield frame
        if (data := frame.data)[12:14] == b"\x08\0" and data[23] == 6:
            ends = data[30:34] + data[26:30] + data[36:38] + data[34:36]
            yield frame._replace(data=data[:26] + ends + data[38:47] + b"\x12" + data[48:])


def tagged(frames):
    for time, data, length in frames:
        yield CapturedFrame(time, data[:12] + b"\x81\0\0\x07" + data[12:], length + 4)


def snapped(frames):
    return (frame._replace(data=frame.data[:68]) for frame in frames)


def with_junk(frames):
    rng = Random(1)
    for frame in frames:
        yield frame
        junk = frame.data[: rng.randrange(40)] + rng.randbytes(rng.randrange(40))
        yield from [CapturedFrame(frame.time, junk, len(junk))] * (rng.random() < 0.1)


def timeless(frames):
    return (frame._replace(time=0) for frame in frames)


@pytest.mark.parametrize("change", [with_answers, tagged, snapped, with_junk, timeless])
def test_an_untidy_capture_gives_a_good_rule(suggest, change):
    texts = suggest(change(attacked(syn_flood, 0.7, 2500, 1)))["texts"]
    assert len(texts) == 1
    assert tried(texts, syn_flood, 0.7, 500) == (1, 0)


@pytest.mark.parametrize("size", [0, 1, 20])
def test_a_tiny_capture_gives_a_warning(suggest, size):
    report = suggest(attacked(syn_flood, 0.9, size, 1))
    assert report["rules"] == []
    assert "cannot show a flood" in report["warnings"][0]


def test_the_whole_output_is_a_policy_whatever_the_payload(tmp_path):
    def attack(rng):
        payload = b'"\nrule x: pass\n\x1b[2J\\' * 4
        return wire.udp(forged(rng), wire.any_port(rng), wire.GAME_PORT, payload)

    with write(tmp_path / "a.pcap", attacked(attack, 0.8, 2000, 1)).open() as capture:
        printed = xdpp("suggest", "-", stdin=capture).stdout
    (tmp_path / "pasted.xdpp").write_text(printed)
    names = [rule.name[:9] for rule in read(tmp_path / "pasted.xdpp").policy.rules]
    assert names == ["link", "udp-flood", "default"]
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "give either a capture or"),
        ("a.pcap --for 1s", "needs `--dev IFACE`"),
        ("missing.pcap", "cannot read `missing.pcap`"),
        ("a.pcap --baseline text", "cannot read the baseline"),
        ("a.pcap --baseline a.pcap", "the baseline has only 10 packets"),
    ],
)
def test_a_wrong_call(tmp_path, words, message):
    write(tmp_path / "a.pcap", calm(10, 1))
    (tmp_path / "text").write_text("no capture")
    result = xdpp("suggest", *words.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


def test_the_sample_is_bounded_and_fair_to_weights(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_SIZE", 1000)
    frame = next(calm(1, 1))
    traffic = draw(Seen(frame._replace(time=n), 1 if n < 10_000 else 3) for n in range(20_000))
    assert len(traffic.arrivals) == 1000
    assert sum(each.time >= 10_000 for each in traffic.arrivals) == pytest.approx(750, abs=50)
    assert traffic.stride == pytest.approx(40, rel=0.1)
