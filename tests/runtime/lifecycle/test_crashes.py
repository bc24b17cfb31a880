"""A command that is killed, runs out of disk or meets another leaves one whole policy."""

import itertools
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

import xdpp
from tests.support.network import CLIENTS4, CLIENTS6, HOST4, HOST6, drain, frame_of, wait_until
from tests.support.operating import NEW, OLD, blocking
from xdpp.runtime.lifecycle import journal
from xdpp.runtime.linux.bpf.handles import Link, Map, Program
from xdpp.runtime.linux.bpf.library import libbpf
from xdpp.runtime.state import history

pytestmark = pytest.mark.kernel


FUZZING = "XDPP_FUZZ" in os.environ
# The functions through which anything outside the process is changed.
STEPS = {"replace", "detach", "keep_link", "keep_instance", "keep_guard", "rmtree", "rename"}
STEPS |= {"restore", "change_sets", "_destroy_sets"}


def killed_at(step, machine, command):
    """Runs the command in a child that gets SIGKILL before its nth step. False if it has fewer."""
    if not (child := os.fork()):
        steps = itertools.count()

        def count(frame, event, _argument):
            is_step = event == "call" and frame.f_code.co_name in STEPS
            if is_step and "dataclasses" not in frame.f_code.co_filename and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        try:
            with machine.namespace.entered():
                sys.setprofile(count)
                command()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def recover(host):
    """As any command that changes something does first."""
    with host.net.host.namespace.entered(), journal.changing():
        pass


CASES = [
    ("native", "native", "apply"),
    ("iptables", "iptables", "apply"),
    ("native", "native", "trial"),
    ("native", "native", "confirm"),
    ("native", "native", "detach"),
    ("native", "iptables", "apply"),
]
if FUZZING:
    MODES = ("native", "generic", "iptables")
    CASES = [
        (old, new, command)
        for old, new in itertools.product(MODES, MODES)
        for command in ("apply", "trial", "confirm", "detach")
        if command == "apply" or {old, new} != {"native", "generic"}
    ]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(("old", "new", "command"), CASES)
def test_kill_9_at_every_step(host, old, new, command):
    first, second = blocking(0), blocking(1)
    host.apply(second, mode=new)
    tidy = {frozenset({1}): host.leftovers()}
    host.xdpp("detach", "--dev", "eth0")
    tidy[frozenset()] = host.leftovers()
    host.apply(first, mode=old)
    tidy[frozenset({0})] = host.leftovers()
    build = host.build(second)
    run = {
        "apply": lambda: xdpp.apply(build, "eth0", mode=new),
        "trial": lambda: xdpp.apply(build, "eth0", mode=new, confirm_within=600),
        "confirm": xdpp.confirm,
        "detach": lambda: xdpp.detach("eth0"),
    }[command]
    allowed = [{0}, set() if command == "detach" else {1}]
    allowed += [{0, 1}] * (old != new)  # between two modes, both filter
    for step in itertools.count():
        if command == "confirm":
            host.apply(second, mode=new, confirm_within=600)
        if not killed_at(step, host.net.host, run):
            break
        assert host.blocked() in allowed, step
        before = host.leftovers()
        host.net.status()
        assert host.leftovers() == before, step
        recover(host)
        status = host.net.status()
        with host.net.host.namespace.entered():
            record = history.read("eth0")
        assert (status and status.build) == (record.current and record.current.build), step
        if not record.trial:
            assert host.leftovers() == tidy[frozenset(host.blocked())], step
        if host.blocked() != {0}:
            host.apply(first, mode=old)
    assert step > 2


def test_a_full_disk_leaves_one_whole_policy(host, mode, tmp_path, monkeypatch):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "none", disk], check=True)
    host.net.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
    monkeypatch.setenv("XDPP_STATE_DIR", str(disk / "state"))
    host.apply(OLD, mode=mode)
    tidy = host.leftovers()
    needed = sum(-(-path.stat().st_size // 4096) for path in host.build(NEW).rglob("*.*"))

    def leave_free(pages):
        (disk / "filler").write_bytes(b"")
        (disk / "filler").write_bytes(bytes((os.statvfs(disk).f_bavail - pages) * 4096))

    leave_free(0)
    warned = host.net.set("add", "bans", "198.18.0.1").stderr
    assert "a reboot would undo it" in warned
    assert list(host.net.entries("bans")) == ["198.18.0.1/32"]
    failures = []
    for pages in (0, needed // 2, *range(needed, needed + 12)):
        leave_free(pages)
        try:
            host.apply(NEW)
        except xdpp.XdppError as failure:
            failures.append(failure.message)
        (disk / "filler").unlink()
        recover(host)
        assert host.leftovers() == tidy
        if host.blocked() != {0}:
            break
    assert host.blocked() == {1}
    assert len(failures) >= 3
    assert all("No space left" in each for each in failures)
    leave_free(0)
    if mode == "native":
        host.net.host.ip("link set eth0 name old", "link add eth0 type veth")
        host.xdpp("restore")
        assert host.net.status().mode == mode
        host.net.host.ip("link delete eth0", "link set old name eth0")
    host.xdpp("detach", "--dev", "eth0")
    assert host.blocked() == set()


def test_applies_at_once_take_turns(host, mode):
    host.apply(OLD, mode=mode)
    tidy, builds = host.leftovers(), [host.build(OLD), host.build(NEW)]
    command = sys.executable, "-m", "xdpp", "apply", "--dev", "eth0", "--no-diff"
    racers = [host.net.host.start(*command, each, stdout=subprocess.DEVNULL) for each in builds * 2]
    assert [each.wait(60) for each in racers] == [0] * 4
    with host.net.host.namespace.entered():
        assert history.read("eth0").confirmed.build == xdpp.status("eth0").build
    assert (host.blocked() in ({0}, {1}), host.leftovers()) == (True, tidy)


def own_objects(pins):
    """How to find each kernel object that is pinned now, by its id."""
    lib = libbpf()
    found = set()
    for path in pins.glob("*/**/*"):
        if path.name.startswith(("program", "editor_of_")):
            found.add((lib.bpf_prog_get_fd_by_id, Program.open(path).id))
        elif path.parent.name == "links":
            assert Link.open(path).ifindex
        elif path.is_file():
            found.add((lib.bpf_map_get_fd_by_id, Map.open(path).id))
    return found


def exists(find, number):
    with suppress(OSError):
        os.close(find(number))
        return True
    return False


@pytest.mark.parametrize(
    ("mode", "swaps"),
    [
        ("native", 100),
        pytest.param("native", 1000, marks=pytest.mark.slow),
        ("iptables", 1000 if FUZZING else 20),
    ],
)
@pytest.mark.slow
def test_swaps_under_traffic_leak_no_packet_and_no_object(host, pins, mode, swaps):
    net = host.net
    builds = [host.build(blocking(0, extra)) for extra in ("", "rule first: drop if dport == 1")]
    host.apply(blocking(0), mode=mode)
    tidy, descriptors = host.leftovers(), len(os.listdir("/proc/self/fd"))
    server = net.host.socket(HOST4, socket.SOCK_DGRAM, 53)
    server6 = net.host.socket(HOST6, socket.SOCK_DGRAM, 53)
    sender6 = net.client.socket(CLIENTS6[0], socket.SOCK_DGRAM)
    frame, stop, sent = frame_of(f"udp {CLIENTS4[0]}:4000 > {HOST4}:53"), threading.Event(), []

    def send():
        while len(sent) < 2_000_000 and not stop.wait(0.0005):
            sent.extend([net.inject(frame), sender6.sendto(b"", (HOST6, 53))])

    seen = set()
    with net.host.namespace.entered():
        sender = threading.Thread(target=send)
        sender.start()
        try:
            for swap in range(1, swaps + 1):
                is_trial = swap % 10 == 5
                xdpp.apply(builds[swap % 2], "eth0", confirm_within=600 if is_trial else None)
                seen |= own_objects(pins)
                if is_trial:
                    assert xdpp.confirm() == ["eth0"]
        finally:
            stop.set()
            sender.join()
    wait_until(lambda: net.packets("block") >= len(sent))
    assert (len(sent) > swaps, drain(server), drain(server6)) == (True, [], [])
    assert mode == "iptables" or net.packets("block") == len(sent)
    assert host.leftovers() == tidy
    assert len(os.listdir("/proc/self/fd")) <= descriptors + 3
    gone = seen - own_objects(pins)
    assert len(gone) >= swaps * (mode == "native")
    wait_until(lambda: not any(exists(*each) for each in gone))
    assert not list(Path(os.environ["XDPP_STATE_DIR"]).rglob("draft"))
