"""Counts the packets of a capture whose verdict a change would change."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from xdpp.commands.replay import Replay, open_capture
from xdpp.model.difference import CaptureChange, CaptureReport
from xdpp.model.policy import Policy


@contextmanager
def copied(capture: str | os.PathLike[str] | None) -> Iterator[str | None]:
    """A pipe can be read only once, so every replay reads a copy."""
    if capture is None:
        yield None
        return
    with open_capture(capture) as stream, tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        yield copy.name


def replay_both(old: Policy, new: Policy, copy: str) -> CaptureReport:
    before, after = Replay(old, "reference"), Replay(new, "reference")
    counts: Counter[tuple[str, str, str, str]] = Counter()
    first_frames: dict[tuple[str, str, str, str], int] = {}
    frames = 0
    with open(copy, "rb") as one, open(copy, "rb") as other:
        for was, now in zip(before.frames(one), after.frames(other), strict=True):
            frames += 1
            if was.verdict != now.verdict:
                key = was.verdict, was.rule, now.verdict, now.rule
                counts[key] += 1
                first_frames.setdefault(key, now.frame)
    changes = tuple(CaptureChange(*key, n, first_frames[key]) for key, n in counts.most_common())
    warnings = tuple(dict.fromkeys([*before.assumptions, *after.warnings]))
    return CaptureReport(frames, counts.total(), after.truncated, changes, warnings)
