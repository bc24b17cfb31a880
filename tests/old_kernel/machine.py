"""Boots a kernel under qemu's software emulation, with no network, and this Python inside."""

import importlib.util
import json
import pickle
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support.files import ROOT

_UNUSED = shutil.ignore_patterns(
    *("site-packages", "dist-packages", "test", "config-*", "idlelib", "tkinter", "ensurepip"),
    *("lib2to3", "distutils", "pydoc_data", "*.opt-?.pyc", "_tkinter*", "_ssl*", "_sqlite*"),
)


def run_cases(kernel, cases, folder):
    root = folder / "root"
    python = _install_python(root)
    shutil.copy(Path(__file__).with_name("guest.py"), root)
    (root / "cases").write_bytes(pickle.dumps(cases))
    subprocess.run(
        "find . | cpio --quiet -o -H newc > ../initramfs", shell=True, cwd=root, check=True
    )
    settings = "console=ttyS0 quiet loglevel=0 panic=-1 mitigations=off PYTHONPATH=/lib/app"
    command = ["qemu-system-x86_64", "-accel", "tcg", "-nic", "none", "-m", "1500", "-nographic"]
    command += ["-cpu", "qemu64,+rdrand"]  # Python will not start without random numbers
    command += ["-no-reboot", "-kernel", kernel, "-initrd", folder / "initramfs"]
    command += ["-append", f"{settings} rdinit={python} -- /guest.py"]
    console = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=400)
    found = re.search(rb"RESULTS (.*)", console.stdout)
    assert found, console.stdout[-3000:] + console.stderr
    return json.loads(found[1])


def _install_python(root):
    """At the paths that it has here, so that it finds its own library."""

    def copy(path):
        target = root / str(path).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, target)

    python, library = Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib"))
    shutil.copytree(library, root / library.relative_to("/"), ignore=_UNUSED)
    app = root / "lib/app"
    shutil.copytree(ROOT / "xdpp", app / "xdpp")
    for package in ("cffi", "pycparser"):
        shutil.copytree(Path(importlib.util.find_spec(package).origin).parent, app / package)
    shutil.copy(importlib.util.find_spec("_cffi_backend").origin, app)
    libbpf = next(Path("/usr/lib").glob("*/libbpf.so.1"))
    linked = subprocess.run(
        ["ldd", python, libbpf, *root.rglob("*.so")], capture_output=True, text=True
    )
    for path in {python, libbpf, *re.findall(r"(/\S+) \(0x", linked.stdout)}:
        copy(path)
    return python
