"""The units pass systemd's own checks, and their commands do what they should."""

import configparser
import os
import shutil
import socket
import string
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.fleet.support import CONTAINED, FLEET, XDPP
from tests.support.network import CLIENTS4, wait_until
from tests.support.tools import UNPACKED, tool

pytestmark = pytest.mark.kernel

POLICY = "dynamic set feed\nrule feed: drop if src in feed"
OK, CUT_OFF = b"HTTP/1.1 200 OK\r\n", b"198.51.100.2\n198.51.100.0/2"
FAILURES = {
    "an error": b"HTTP/1.1 503 Busy\r\nContent-Length: 13\r\n\r\n198.51.100.2\n",
    "cut before its length": OK + b"Content-Length: 29\r\n\r\n" + CUT_OFF,
    "cut inside a chunk": OK + b"Transfer-Encoding: chunked\r\n\r\n1d\r\n" + CUT_OFF,
    "no mark of the end": OK + b"\r\n" + CUT_OFF,
    "a length that is no number": OK + b"Content-Length: many\r\n\r\n" + CUT_OFF,
    "a coding with no chunks": OK + b"Transfer-Encoding: identity\r\n\r\n" + CUT_OFF,
    "a part": b"HTTP/1.1 206 Part\r\nContent-Length: 27\r\n\r\n" + CUT_OFF,
    "only an earlier length": b"HTTP/1.1 103 Early\r\nContent-Length: 27\r\n\r\n"
    + OK
    + b"\r\n"
    + CUT_OFF,
    "empty": OK + b"Content-Length: 0\r\n\r\n",
    "a web page": OK + b"Content-Length: 19\r\n\r\n<html>Log in</html>",
    "a /0": OK + b"Content-Length: 23\r\n\r\n198.51.100.2\n0.0.0.0/0\n",
    "two halves": OK + b"Content-Length: 22\r\n\r\n0.0.0.0/1\n128.0.0.0/1\n",
    "all of IPv6 in use": OK + b"Content-Length: 9\r\n\r\n2000::/3\n",
    "no answer": b"",
}


@pytest.fixture
def installed(tmp_path):
    """Before a command: it finds the programs in /usr/local/bin, where the units expect them."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for program in (XDPP, FLEET / "xdpp-feed"):
        (folder / program.name).symlink_to(program)
    return [*CONTAINED, "sh", "-c", 'mount --bind "$0" /usr/local/bin && exec "$@"', folder]


def command_of(unit, instance="", **environment):
    parser = configparser.ConfigParser(strict=False, interpolation=None)
    parser.read(FLEET / unit)
    line = parser["Service"]["ExecStart"].replace("%i", instance).replace("%I", instance)
    return [string.Template(word).substitute(environment) for word in line.split()]


def test_systemd_finds_nothing_to_say_about_the_units(installed):
    units = sorted(path.name.replace("@", "@eth0") for path in FLEET.glob("xdpp-*.*"))
    folders = f"{FLEET}:{UNPACKED}/lib/systemd/system:{UNPACKED}/usr/lib/systemd/system:"
    result = subprocess.run(
        [*installed, tool("systemd-analyze"), "verify", "--recursive-errors=no", *units],
        env=os.environ | {"SYSTEMD_UNIT_PATH": folders},
        capture_output=True,
        text=True,
    )
    assert len(units) == 5
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


@pytest.mark.parametrize("unit", ["xdpp-restore", "xdpp-restore@bond0"])
def test_enabling_an_early_unit_enables_the_late_one(tmp_path, unit):
    folder = shutil.copytree(FLEET, tmp_path / "etc/systemd/system")
    subprocess.run([tool("systemctl"), "--root", tmp_path, "enable", unit], check=True)
    assert (folder / "multi-user.target.wants/xdpp-restore-late.service").is_symlink()


@pytest.mark.parametrize("unit", ["xdpp-restore.service", "xdpp-restore@.service"])
def test_the_boot_units_bring_back_the_policy_and_its_sets(net, pins, installed, unit):
    net.apply(POLICY)
    net.set("add", "feed", CLIENTS4[0])
    shutil.rmtree(pins)  # as a reboot would
    wait_until(lambda: "xdp" not in net.host.run("ip", "link", "show", "eth0").stdout)
    net.host.run(*installed, *command_of(unit, "eth0"))
    assert [net.passes(each) for each in CLIENTS4[:2]] == [False, True]


def test_only_a_whole_feed_replaces_the_set(net, installed, tmp_path, monkeypatch):
    # Before 7.84, curl prints `%header{NAME}` as it stands. And a setting can hide a cut from it.
    old = tmp_path / "bin/curl"
    old.write_text(f'#!/bin/bash\nexec {tool("curl")} "${{@//%header/%%header}}"\n')
    old.chmod(0o755)
    (tmp_path / ".curlrc").write_text("ignore-content-length")
    monkeypatch.setenv("PATH", str(old.parent), prepend=os.pathsep)
    monkeypatch.setenv("CURL_HOME", str(tmp_path))
    net.apply(POLICY)
    server = net.host.socket("127.0.0.1", socket.SOCK_STREAM, 80)
    server.listen()
    command = command_of("xdpp-feed@.service", "feed", INTERFACE="eth0", URL="http://127.0.0.1/")

    def answer(response):
        with server.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(response)

    def refresh(response):
        with ThreadPoolExecutor() as pool:
            answered = pool.submit(answer, response)
            result = net.host.run(*installed, "env", "no_proxy=*", *command, check=False)
            answered.result()
        return result.returncode == 0, [net.passes(each) for each in CLIENTS4[:2]]

    assert refresh(OK + b"Content-Length: 13\r\n\r\n198.51.100.1\n") == (True, [False, True])
    for name, response in FAILURES.items():
        assert refresh(response) == (False, [False, True]), name
    chunked = OK + b"Transfer-Encoding: chunked\r\n\r\nd\r\n198.51.100.2\n\r\n0\r\n\r\n"
    assert refresh(chunked) == (True, [True, False])
    bogons = b"0.0.0.0/8\n224.0.0.0/3\n198.51.100.1\n::/8\n4000::/2\n8000::/1\n"
    assert refresh(OK + b"Content-Length: %d\r\n\r\n" % len(bogons) + bogons) == (
        True,
        [False, True],
    )
