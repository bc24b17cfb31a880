"""Where the pins are, and what a program's folder holds."""

import os
from pathlib import Path

from xdpp.runtime.linux.bpf.handles import Map, Program

TRACE = "trace_"  # starts the name of a pinned tracing link
HOOK = "hook_"  # and that of a watcher's
_PROGRAMS = "editor_of_", "xdpp_"  # those of a dynamic set's editor, and of `reply`'s programs


def pin_root() -> Path:
    return Path(os.environ.get("XDPP_PIN_DIR") or "/sys/fs/bpf/xdpp").absolute()


def open_folder(folder: Path) -> tuple[dict[str, Map], dict[str, Program]]:
    """Its maps and its other programs. Links stay unopened, so that only their pins keep them."""
    names, others = os.listdir(folder), ("program", TRACE, HOOK, *_PROGRAMS)
    maps = {name: Map.open(folder / name) for name in names if not name.startswith(others)}
    return maps, {name: Program.open(folder / name) for name in names if name.startswith(_PROGRAMS)}
