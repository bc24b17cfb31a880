"""Numbers as short text and as small pictures."""

from collections.abc import Sequence
from math import ceil

_LEVELS = "▁▂▃▄▅▆▇"  # a full block would run into the row above
_FULL, _EMPTY = "━", "╌"
_BAR_WIDTH = 20

IN_ASCII = str.maketrans(_LEVELS + _FULL + _EMPTY, "_.-=+*##.")


def short(number: float | None) -> str:
    """In three figures and a prefix."""
    if number is None:
        return "-"
    for prefix in ("", "k", "M", "G", "T"):
        if number < 999.5:
            return f"{number:.3g}{prefix}" if number >= 10 or prefix else f"{round(number, 1):g}"
        number /= 1000
    return f"{number:.0f}P"


def clock(seconds: float) -> str:
    minutes, rest = divmod(ceil(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours // 24}d{hours % 24:02}h" if hours >= 24 else f"{hours}h{minutes:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def sparkline(values: Sequence[float]) -> str:
    """Against the highest of them. Nothing at all is a blank."""
    top = max(values, default=0)
    return "".join(_LEVELS[ceil(each / top * len(_LEVELS)) - 1] if each else " " for each in values)


def bar(share: float) -> str:
    return (_FULL * ceil(min(share, 1) * _BAR_WIDTH)).ljust(_BAR_WIDTH, _EMPTY)
