"""A Debian 12 in a folder, and the packages that `make deb` built."""

import re
import shutil
import subprocess

from tests.support.files import ROOT

_ENVIRONMENT = "PATH=/usr/local/bin:/usr/sbin:/usr/bin", "DEBIAN_FRONTEND=noninteractive"
# In a mount namespace of the command's own, so that nothing is mounted when the folder is deleted.
_ENTER = """
    mount --bind "$0" "$0" && mount -t proc proc "$0/proc" && mount -t sysfs sys "$0/sys" &&
    mount -t devpts pts "$0/dev/pts" && mount --bind "$1" "$0/sys/fs/bpf" &&
    shift && exec chroot "$0" env -i "$@"
"""


def run(*command, **options):
    options = {"capture_output": True, "text": True, "timeout": 600, **options}
    result = subprocess.run(list(map(str, command)), **options)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


def built(package):
    found = list(ROOT.glob(f"dist/{package}_*.deb"))
    assert len(found) == 1, "`make deb` builds the packages"
    return found[0]


def field(deb, name):
    return run("dpkg-deb", "--field", deb, name).strip()


def later_version(deb, folder):
    """The same files, as a package that upgrades it."""
    version, tree = field(deb, "Version"), folder / deb.stem
    run("dpkg-deb", "--raw-extract", deb, tree)
    control = tree / "DEBIAN/control"
    own = rf"(Version: |xdpp\S* \(\S+ ){re.escape(version)}"
    control.write_text(re.sub(own, r"\g<0>+1", control.read_text()))
    run("dpkg-deb", "-Znone", "--build", tree, folder / f"later-{deb.name}")
    return folder / f"later-{deb.name}"


def _sources():
    """This machine's, if it has Debian 12's; otherwise mmdebstrap chooses."""
    line = "deb $(REPO_URI) $(CODENAME) main"
    lines = run("apt-get", "indextargets", "--format", line, "Origin: Debian").splitlines()
    return sorted({each for each in lines if " bookworm" in each and "backports" not in each})


class Root:
    def __init__(self, path):
        self.path = path

    @classmethod
    def bootstrap(cls, path, *packages):
        include = [f"--include={each}" for each in packages]
        fast = "--dpkgopt=force-unsafe-io"
        run("mmdebstrap", "--variant=apt", fast, *include, "bookworm", path, *_sources())
        return cls(path)

    def copy(self, path):
        run("cp", "--archive", "--reflink=auto", self.path, path)
        return Root(path)

    def put(self, source):
        """Returns its path inside."""
        run("cp", "--recursive", source, self.path / "srv")
        return f"/srv/{source.name}"

    def write(self, path, text):
        (self.path / path).parent.mkdir(parents=True, exist_ok=True)
        (self.path / path).write_text(text)

    def run(self, *command):
        """With no /proc and no /sys, so that nothing in it can reach this machine's settings."""
        return run("chroot", self.path, "env", "-i", *_ENVIRONMENT, *command)

    def install(self, *packages):
        """With what they depend on, and not what they recommend."""
        names = [each if isinstance(each, str) else self.put(each) for each in packages]
        self.run("apt-get", "update")
        self.run("apt-get", "install", "--yes", "--no-install-recommends", *names)
        self.run("apt-get", "clean")
        return self

    def packages(self):
        """The size of each that is installed, in KiB."""
        lines = self.run("dpkg-query", "--show", "--showformat=${Package} ${Installed-Size}\n")
        return {name: int(size) for name, size in map(str.split, lines.splitlines())}

    def delete(self):
        shutil.rmtree(self.path)


class Server:
    """A root, as the system of a test network's host."""

    def __init__(self, root, machine, pins):
        self.root, self._machine = root, machine
        self._enter = "unshare", "--mount", "sh", "-c", _ENTER, root.path, pins.parent
        self._enter += _ENVIRONMENT

    def run(self, *command, **options):
        result = self._machine.run(*self._enter, *command, **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def start(self, *command, **options):
        return self._machine.start(*self._enter, *command, **options)

    def xdpp(self, *arguments, **options):
        return self.run("xdpp", *arguments, "--dev", "eth0", **options)

    def apt(self, *arguments):
        """Returns all that it said."""
        words = [each if isinstance(each, str) else self.root.put(each) for each in arguments]
        result = self.run("apt-get", "--yes", "--no-install-recommends", *words)
        return result.stdout + result.stderr
