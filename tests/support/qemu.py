"""A root file system with this Python and xdpp in it, and the command that boots it."""

import importlib.util
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support.files import ROOT

_PYTHON = Path(sys.executable).resolve()
_UNUSED = shutil.ignore_patterns(
    *("site-packages", "dist-packages", "test", "config-*", "idlelib", "tkinter", "ensurepip"),
    *("lib2to3", "distutils", "pydoc_data", "*.opt-?.pyc", "_tkinter*", "_ssl*", "_sqlite*"),
)
_SETTINGS = "console=ttyS0 quiet loglevel=0 panic=-1 mitigations=off PATH=/sbin PYTHONPATH=/lib/app"


class Image:
    """`kernel` is an unpacked .deb."""

    def __init__(self, kernel, folder):
        self._kernel, self.root = kernel, folder / "root"

    def add_python(self, *packages):
        """At the paths that it has here, so that it finds its own library."""
        library, app = Path(sysconfig.get_path("stdlib")), self.root / "lib/app"
        shutil.copytree(library, self.root / library.relative_to("/"), ignore=_UNUSED)
        shutil.copytree(ROOT / "xdpp", app / "xdpp")
        binaries = [
            each for each in library.glob("lib-dynload/*.so") if not _UNUSED("", [each.name])
        ]
        for package in packages:
            folder = Path(importlib.util.find_spec(package).origin).parent
            for part in (folder, *folder.parent.glob(f"{package}.libs")):
                shutil.copytree(part, app / part.name, ignore=shutil.ignore_patterns("tests"))
            binaries += folder.rglob("*.so")
        backend = importlib.util.find_spec("_cffi_backend").origin
        shutil.copy(backend, app)
        libbpf = next(Path("/usr/lib").glob("*/libbpf.so.1"))
        self._copy_with_libraries(_PYTHON, libbpf, backend, *binaries)

    def add_modules(self, *patterns):
        (modules,) = self._kernel.glob("lib/modules/*")
        for path in (path for pattern in patterns for path in modules.glob(f"kernel/{pattern}")):
            target = self.root / path.relative_to(self._kernel)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)
        subprocess.run(["depmod", "-b", self.root, modules.name], check=True, capture_output=True)

    def add_network_tools(self):
        tools = {
            f"{family}tables-{variant}-{job}": f"xtables-{variant}-multi"
            for family in ("ip", "ip6")
            for variant in ("nft", "legacy")
            for job in ("save", "restore")
        }
        tools |= {name.replace("-nft", ""): each for name, each in tools.items() if "-nft" in name}
        tools |= {"modprobe": "kmod", **{name: name for name in ("ipset", "ip", "ethtool", "nft")}}
        self.add_programs(**tools)
        self._copy_with_libraries(*Path("/usr/lib").glob("*/xtables/*.so"))
        self._copy(*Path("/etc").glob("protocols"))

    def add_programs(self, **programs):
        (self.root / "sbin").mkdir(exist_ok=True)
        for name, program in programs.items():
            path = Path(shutil.which(program)).resolve()
            self._copy_with_libraries(path)
            if not (self.root / "sbin" / name).exists():
                (self.root / "sbin" / name).symlink_to(path)

    def boot_command(self, script):
        """Under software emulation, with no network, and the script as the first process."""
        (kernel,) = self._kernel.glob("boot/vmlinuz*")
        shutil.copy(script, self.root / "guest.py")
        pack = "find . | cpio --quiet -o -H newc > ../initramfs"
        subprocess.run(pack, shell=True, cwd=self.root, check=True)
        command = [
            "qemu-system-x86_64",
            "-accel",
            "tcg",
            "-nic",
            "none",
            "-m",
            "1500",
            "-nographic",
        ]
        command += ["-no-reboot", "-kernel", kernel, "-initrd", self.root.parent / "initramfs"]
        return [*command, "-append", f"{_SETTINGS} rdinit={_PYTHON} -- /guest.py"]

    def _copy(self, *paths):
        for path in paths:
            target = self.root / str(path).lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, target)

    def _copy_with_libraries(self, *paths):
        linked = subprocess.run(["ldd", *paths], capture_output=True, text=True).stdout
        self._copy(*{*paths, *re.findall(r"(/\S+) \(0x", linked)})
