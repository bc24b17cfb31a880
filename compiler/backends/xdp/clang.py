"""Runs clang."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from xdpp.common.errors import XdppError

_OLDEST = 14
_FLAGS = [
    *("-target", "bpfel", "-mcpu=v3", "-O2", "-std=gnu11", "-nostdinc", "-fno-strict-aliasing"),
    *("-Wall", "-Wno-trigraphs", "-fbracket-depth=1024"),
    # The loader needs the type information in -g. No folder name may get into it.
    *("-g", "-fdebug-compilation-dir=."),
]
_INSTALL = "install clang 14 or later (`apt install clang`), or set XDPP_CLANG to its path"


class ClangError(XdppError):
    """It ran, and refused the C."""


def compile_c(main: str, files: dict[str, bytes]) -> bytes:
    """The object file for `main`, which is one of `files`."""
    clang = find_clang()
    with tempfile.TemporaryDirectory(prefix="xdpp-") as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(content)
        command = [clang, *_FLAGS, "-c", f"./{main}", "-o", "-"]
        result = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    if result.returncode != 0:
        complaint = result.stderr.decode(errors="replace").strip()[:2000]
        hint = f"if this clang is older than {_OLDEST} or lacks the BPF target, {_INSTALL}; "
        raise ClangError(f"{clang} failed:\n{complaint}", hint + "otherwise this is a bug in xdpp")
    return result.stdout


def find_clang() -> str:
    if chosen := os.environ.get("XDPP_CLANG"):
        if found := shutil.which(chosen):
            return os.path.abspath(found)
        raise XdppError(f"XDPP_CLANG is `{chosen}`, which is no program", _INSTALL)
    folders = (Path(folder) for folder in os.get_exec_path() if os.access(folder, os.R_OK))
    numbered = {
        int(match[1]): str(path)
        for folder in folders
        for path in folder.glob("clang-[0-9]*")
        if (match := re.fullmatch(r"clang-([0-9]+)", path.name)) and int(match[1]) >= _OLDEST
    }
    if found := shutil.which("clang") or numbered.get(max(numbered, default=0)):
        return os.path.abspath(found)
    hint = f"{_INSTALL}; `apply --mode iptables` needs none"
    raise XdppError("clang is not installed, and the XDP program needs it", hint)
