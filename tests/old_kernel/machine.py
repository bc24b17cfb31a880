"""Boots a kernel under qemu's software emulation, with no network, and this Python inside."""

import importlib.util
import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.files import ROOT

_UNUSED = shutil.ignore_patterns(
    *("site-packages", "dist-packages", "test", "config-*", "idlelib", "tkinter", "ensurepip"),
    *("lib2to3", "distutils", "pydoc_data", "*.opt-?.pyc", "_tkinter*", "_ssl*", "_sqlite*"),
)


KERNEL = Path(os.environ.get("XDPP_OLD_KERNEL", ROOT / ".cache/linux-6.1"))  # an unpacked .deb


def run_cases(cases, folder, *, with_netfilter=False):
    """Each case's result. An exception in any of them fails the test."""
    if not KERNEL.exists() and not os.environ.get("CI"):
        pytest.skip("apt has no Linux 6.1 here; unpack one, and name it in XDPP_OLD_KERNEL")
    (kernel,) = KERNEL.glob("boot/vmlinuz*")
    root = folder / "root"
    python = _install_python(root)
    if with_netfilter:
        _install_netfilter(root)
    shutil.copy(Path(__file__).with_name("guest.py"), root)
    (root / "cases").write_bytes(pickle.dumps(cases))
    subprocess.run(
        "find . | cpio --quiet -o -H newc > ../initramfs", shell=True, cwd=root, check=True
    )
    settings = (
        "console=ttyS0 quiet loglevel=0 panic=-1 mitigations=off PATH=/sbin PYTHONPATH=/lib/app"
    )
    command = ["qemu-system-x86_64", "-accel", "tcg", "-nic", "none", "-m", "1500", "-nographic"]
    command += ["-cpu", "qemu64,+rdrand"]  # Python will not start without random numbers
    command += ["-no-reboot", "-kernel", kernel, "-initrd", folder / "initramfs"]
    command += ["-append", f"{settings} rdinit={python} -- /guest.py"]
    console = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=400)
    found = re.search(rb"RESULTS (.*)", console.stdout)
    assert found, console.stdout[-3000:] + console.stderr
    results = json.loads(found[1])
    assert results.pop("release").startswith("6.1.")
    errors = [f"{name}: {result['error']}" for name, result in results.items() if "error" in result]
    assert not errors, "\n".join(errors[:3])
    return results


def _copy(root, *paths):
    for path in paths:
        target = root / str(path).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, target)


def _copy_with_libraries(root, *paths):
    linked = subprocess.run(["ldd", *paths], capture_output=True, text=True).stdout
    _copy(root, *{*paths, *re.findall(r"(/\S+) \(0x", linked)})


def _install_python(root):
    """At the paths that it has here, so that it finds its own library."""
    python, library = Path(sys.executable).resolve(), Path(sysconfig.get_path("stdlib"))
    shutil.copytree(library, root / library.relative_to("/"), ignore=_UNUSED)
    app = root / "lib/app"
    shutil.copytree(ROOT / "xdpp", app / "xdpp")
    for package in ("cffi", "pycparser"):
        shutil.copytree(Path(importlib.util.find_spec(package).origin).parent, app / package)
    backend = importlib.util.find_spec("_cffi_backend").origin
    shutil.copy(backend, app)
    libbpf = next(Path("/usr/lib").glob("*/libbpf.so.1"))
    extensions = [each for each in library.glob("lib-dynload/*.so") if not _UNUSED("", [each.name])]
    _copy_with_libraries(root, python, libbpf, backend, *extensions)
    return python


def _install_netfilter(root):
    (modules,) = KERNEL.glob("lib/modules/*")
    wanted = ("net/**/*.ko", "lib/*.ko", "crypto/crc32c*.ko", "drivers/net/veth.ko")
    for path in (path for pattern in wanted for path in modules.glob(f"kernel/{pattern}")):
        target = root / path.relative_to(KERNEL)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
    subprocess.run(["depmod", "-b", root, modules.name], check=True, capture_output=True)
    tools = {
        f"{family}tables-{variant}-{job}": f"xtables-{variant}-multi"
        for family in ("ip", "ip6")
        for variant in ("nft", "legacy")
        for job in ("save", "restore")
    }
    (root / "sbin").mkdir()
    for name, program in {**tools, "modprobe": "kmod", "ipset": "ipset", "ip": "ip"}.items():
        path = Path(shutil.which(program)).resolve()
        _copy_with_libraries(root, path)
        if not (root / "sbin" / name).exists():
            (root / "sbin" / name).symlink_to(path)
    _copy_with_libraries(root, *Path("/usr/lib").glob("*/xtables/*.so"))
    _copy(root, *Path("/etc").glob("protocols"))
