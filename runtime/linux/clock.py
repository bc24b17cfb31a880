"""The clock that programs read."""

import time

COARSE_CLOCK = 6


def coarse_time() -> int:
    """The program's CLOCK_COARSE."""
    return time.clock_gettime_ns(COARSE_CLOCK)
