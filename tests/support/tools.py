"""Other people's programs, which `make test` unpacks with scripts/unpack.sh."""

import os
import shutil
from pathlib import Path

UNPACKED = Path(__file__).parents[2] / ".cache" / "tools"


def tool(name):
    folders = [UNPACKED / "usr/bin", UNPACKED / "usr/sbin", *os.get_exec_path(), "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    assert found, f"{name} is missing; `make test` gets it"
    return found
