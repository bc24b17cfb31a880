import pytest

from xdpp.model.units import SECOND, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"), [("10s", 10), ("3h59m29s", 14_369), ("1M500ms", 60.5), ("4h0m0s", 14_400)]
)
def test_durations_add_up(text, seconds):
    assert parse_duration(text) == seconds * SECOND


@pytest.mark.parametrize("text", ["", "1h30", "h1", "1h 30m", "1.5h", "0h0m", "3650d1s", "1h-5m"])
def test_what_is_no_duration(text):
    assert parse_duration(text) is None
