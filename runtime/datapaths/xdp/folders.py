"""Where the pins are."""

import os
from pathlib import Path


def pin_root() -> Path:
    return Path(os.environ.get("XDPP_PIN_DIR") or "/sys/fs/bpf/xdpp").absolute()
