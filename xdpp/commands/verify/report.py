"""Writes a disagreement as a test block."""

from itertools import groupby
from typing import assert_never

from xdpp.commands.engines import ReferenceEngine
from xdpp.commands.verify.compare import Disagreement
from xdpp.commands.verify.timelines import play
from xdpp.model.packet import Packet
from xdpp.model.policy import Add, Policy, Wait
from xdpp.model.printer import format_duration, format_packet

_MILLISECOND = 10**6


def as_test_block(policy: Policy, found: Disagreement) -> str:
    """Its verdicts are the reference's. A frame that no packet describes goes in a comment."""
    reference = ReferenceEngine(policy)
    lines: list[tuple[str, str | None]] = []
    for move in found.moves:
        verdicts = "".join(f"=> {o.verdict} by {o.rule}" for o in play(reference, [move]))
        match move:
            case Packet():
                lines.append((format_packet(move), verdicts))
            case bytes():
                lines.append((f"# frame {move.hex()}", verdicts))
            case Wait(duration) if duration >= _MILLISECOND:
                lines.append((f"wait {format_duration(duration - duration % _MILLISECOND)}", None))
            case Add(set_name, prefixes, duration):
                lasting = f" for {format_duration(duration)}" if duration else ""
                lines += [(f"add {set_name} {prefix}{lasting}", None) for prefix in prefixes]
            case Wait():
                pass
            case _:
                assert_never(move)
    body = []
    for (text, ending), run in groupby(lines):
        times = len(list(run))
        body += [f"{text}{f' times {times}' * (times > 1)} {ending}"] if ending else [text] * times
    return "\n".join([f'test "{found.engine} disagrees" {{', *(f"  {line}" for line in body), "}"])
