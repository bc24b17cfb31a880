"""Durations and sizes."""

import re

SECOND = 10**9
DURATIONS = {"d": 86400 * SECOND, "h": 3600 * SECOND, "m": 60 * SECOND, "s": SECOND, "ms": 10**6}
PERIODS = {unit: length for unit, length in DURATIONS.items() if unit != "ms"}
SIZES = {  # in bytes
    "mbyte": 10**6,
    "kbyte": 10**3,
    "byte": 1,
    "gbit": 10**9 // 8,
    "mbit": 10**6 // 8,
    "kbit": 10**3 // 8,
}

LONGEST_DURATION = 3650 * DURATIONS["d"]
DURATION_HINT = "write a duration from 1ms to 3650d, such as 10s, 5m or 1h30m"


def parse_quantity(text: str, units: dict[str, int]) -> int | None:
    """Reads a whole number with one of the units, such as `10s`."""
    match = re.fullmatch(r"0*([0-9]{1,20})([a-z]+)", text.lower())
    return int(match[1]) * units[match[2]] if match and match[2] in units else None


def parse_time(text: str) -> int | None:
    """Reads one duration or several together, such as `10s` or `3h59m29s`."""
    parts = [parse_quantity(part, DURATIONS) for part in re.split(r"(?<=\D)(?=\d)", text)]
    return None if None in parts else sum(filter(None, parts))


def parse_duration(text: str) -> int | None:
    """None unless it is one that a command may take."""
    duration = parse_time(text)
    return duration if duration and duration <= LONGEST_DURATION else None


def format_quantity(amount: int, units: dict[str, int]) -> str:
    """In the first of the units that divides it."""
    unit = next(unit for unit, size in units.items() if amount % size == 0)
    return f"{amount // units[unit]}{unit}"


def format_bytes(count: int) -> str:
    for unit, size in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= size:
            return f"{count / size:.1f} {unit}"
    return f"{count} B"
