"""Installing, upgrading and removing the packages, while a policy filters traffic."""

import json
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.packages.debian import built
from tests.support.network import CLIENTS4, CLIENTS6, wait_until
from tests.support.operating import NEW, OLD, THIRD
from tests.upgrade.releases import Release
from tests.upgrade.test_running import ban, owners

pytestmark = pytest.mark.kernel

ENABLED = "etc/systemd/system/multi-user.target.wants/xdpp-restore.service"
SCRAPE = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:9464/metrics').read())"


def apt(server, host, blocked, *arguments):
    """Checks, about a hundred times a second, that just these clients are blocked meanwhile."""
    seen = []
    with ThreadPoolExecutor() as pool:
        said = pool.submit(server.apt, *arguments)
        while not said.done():
            seen.append(host.blocked())
            time.sleep(0.01)
    assert len(seen) > 10
    assert [each for each in [*seen, host.blocked()] if each != blocked] == []
    return said.result()


def test_the_filter_outlives_every_change(serve, recommended, later, host, mode):
    server, runtime = serve(recommended), built("xdpp-runtime")
    root = server.root.path
    for text in (NEW, OLD):
        server.xdpp("apply", server.root.put(host.build(text)), "--mode", mode)
    server.xdpp("set", "add", "bans", CLIENTS4[2], CLIENTS6[2])

    apt(server, host, {0, 2}, "install", later["xdpp-runtime"])
    counted = host.net.packets("block")
    assert "stays on until a reboot" in apt(server, host, {0, 2}, "remove", "xdpp-runtime")
    assert not list(root.glob("usr/lib/python3/dist-packages/xdpp*"))
    apt(server, host, {0, 2}, "install", runtime)
    assert (root / ENABLED).is_symlink()
    assert "keeping /var/lib/xdpp" in apt(server, host, {0, 2}, "purge", "xdpp-runtime")
    assert not (root / ENABLED).is_symlink()
    apt(server, host, {0, 2}, "install", runtime)
    assert host.net.packets("block") > counted > 0

    server.xdpp("rollback")
    assert host.blocked() == {1, 2}
    server.xdpp("detach")
    assert "xdpp:" not in apt(server, host, set(), "purge", "xdpp-runtime")
    assert not (root / "var/lib/xdpp").exists()


def test_a_trial_is_confirmed_after_an_upgrade_and_ends_after_a_purge(
    serve, recommended, later, host, mode
):
    server = serve(recommended)
    old, new, third = (server.root.put(host.build(text)) for text in (OLD, NEW, THIRD))
    server.xdpp("apply", old, "--mode", mode)
    server.xdpp("apply", new, "--mode", mode, "--confirm", "10m")
    apt(server, host, {1}, "install", later["xdpp-runtime"])
    assert server.xdpp("confirm").stdout == "eth0: confirmed\n"
    server.xdpp("apply", third, "--mode", mode, "--confirm", "30s")
    apt(server, host, {2}, "purge", "xdpp-runtime")
    wait_until(lambda: time.sleep(0.2) or host.net.status().confirm_within is None, 40)
    wait_until(lambda: host.blocked() == {1})


def test_run_goes_on_with_the_code_that_it_started_with(serve, full, later, host):
    server = serve(full)
    server.root.write("srv/edge.xdpp", OLD)
    words = "xdpp", "run", "/srv/edge.xdpp", "--dev", "eth0", "--listen", "9464"
    running = server.start(*words, stdout=subprocess.PIPE, text=True)
    assert any("is on" in line for line in running.stdout)
    apt(server, host, {0}, "install", *later.values())
    apt(server, host, {0}, "remove", "xdpp")
    assert "package `xdpp`" in server.run("xdpp", "check", "/srv/edge.xdpp", check=False).stderr
    apt(server, host, {0}, "purge", "xdpp-runtime")
    assert not list(server.root.path.glob("usr/lib/python3/dist-packages/xdpp*"))

    server.root.write("srv/edge.xdpp", NEW)
    assert any("is on" in line for line in running.stdout)
    assert host.blocked() == {1}
    assert "xdpp_reload_successful" in server.run("python3", "-c", SCRAPE).stdout
    running.send_signal(signal.SIGTERM)
    assert (running.wait(), host.blocked()) == (0, {1})


def test_it_takes_over_from_the_first_release_by_pip(serve, recommended, host, mode, tmp_path):
    server, net = serve(recommended), host.net
    server.apt("purge", "xdpp-runtime")
    release = Release(1, tmp_path)
    for build in release.builds:
        release.run(net.host, "apply", build, "--mode", mode)
    release.run(net.host, "set", "add", "bans", CLIENTS4[2], CLIENTS6[2])
    ban(net, 1)
    held = owners(net)
    leftovers = "usr/local/bin/xdpp", "etc/systemd/system/xdpp-restore.service"
    for path in leftovers:
        server.root.write(path, "")
    forgotten = server.root.path / "var/lib/xdpp/namespaces/host/eth7"
    shutil.copytree(next(forgotten.parents[1].glob("*/eth0")), forgotten)

    said = apt(server, host, {1, 2}, "install", built("xdpp-runtime"))
    assert "restores the confirmed policy of eth7" in said
    for path in leftovers:
        assert f"/{path} hides" in said
        (server.root.path / path).unlink()
    status = json.loads(server.xdpp("status", "--format", "json").stdout)
    assert {each["name"]: each["packets"] for each in status["rules"]}["trap"] == 1
    server.xdpp("rollback")
    assert (host.blocked(), owners(net), net.packets("trap")) == ({0, 2}, held, 1)
    assert held["198.18.0.1/32"] == "policy"
