"""After a boot under systemd, the confirmed policy is on before the network, and a trial is not."""

import json

import pytest

import xdpp
from tests.packages.guest import ADMIN, NETWORKS, PEERS, Guest
from tests.support.operating import SETS

pytestmark = pytest.mark.kernel

BY_POLICY, BY_OPERATOR, BY_TRIAL, BY_NOTHING = PEERS
MODES = {"eth0": "native", "eth1": "iptables"}
BUILDS = {"confirmed": BY_POLICY, "trial": BY_TRIAL, "lockout": ADMIN}


def on_both(*peers):
    return {name: set(peers) for name in NETWORKS}


def build(folder, name):
    blocked = ", ".join(f"{network}.{BUILDS[name]}" for network in NETWORKS.values())
    text = f"{SETS}\nrule block: drop if src in {{ {blocked} }}"
    (folder / f"{name}.xdpp").write_text(text)
    xdpp.compile(folder / f"{name}.xdpp", folder / name)
    return folder / name


@pytest.fixture(scope="module")
def guest(tmp_path_factory, later):
    folder = tmp_path_factory.mktemp("guest")
    with Guest(folder) as made:
        made.prepare([later["xdpp-runtime"], *(build(folder, name) for name in BUILDS)])
        assert made.boot() == on_both(*PEERS)
        made.ssh("dpkg -i /srv/xdpp-runtime_*.deb")
        for name, mode in MODES.items():
            made.ssh(f"xdpp apply /srv/confirmed --dev {name} --mode {mode} --confirm 10m")
            made.ssh(f"xdpp set add bans {NETWORKS[name]}.{BY_OPERATOR} --for 1d --dev {name}")
        made.ssh("xdpp confirm && sync")
        yield made


def answered_during(guest, command):
    with guest.pinging() as answered:
        guest.ssh(command)
    return answered


def moment(guest, unit, event):
    return int(guest.ssh(f"systemctl show --value -p {event}TimestampMonotonic {unit}").stdout)


def test_the_ssh_check_sees_a_real_session(guest):
    refusal = guest.ssh("xdpp apply /srv/lockout --dev eth0", check=False)
    assert (refusal.returncode, "would drop this SSH connection" in refusal.stderr) == (2, True)


@pytest.mark.parametrize("restart", [Guest.reboot, Guest.cut_power])
def test_the_confirmed_policy_is_back_before_the_network(guest, restart):
    for name, mode in MODES.items():
        guest.ssh(f"xdpp apply /srv/trial --dev {name} --mode {mode} --confirm 1h")
    assert answered_during(guest, "sleep 2") == on_both(BY_POLICY, BY_NOTHING)

    assert restart(guest) == on_both(BY_TRIAL, BY_NOTHING)
    restored = moment(guest, "xdpp-restore", "ActiveEnter")
    for unit in ("systemd-networkd", "networking"):
        assert 0 < restored < moment(guest, unit, "InactiveExit")
    assert guest.ssh("systemctl is-system-running").stdout == "running\n"
    for name, mode in MODES.items():
        status = json.loads(guest.ssh(f"xdpp status --dev {name} --format json").stdout)
        assert (status["policy"], status["mode"]) == ("confirmed", mode)
        assert status["confirm_within"] is None


def test_neither_systemd_nor_dpkg_drops_the_filter(guest):
    commands = (
        "dpkg -i /srv/later-xdpp-runtime_*.deb",
        "systemctl stop xdpp-restore xdpp-restore-late",
        "dpkg --remove xdpp-runtime",
        "dpkg -i /srv/xdpp-runtime_*.deb",
        "systemctl is-enabled xdpp-restore",
    )
    assert answered_during(guest, " && ".join(commands)) == on_both(BY_TRIAL, BY_NOTHING)


def test_the_peers_notice_a_policy_that_comes_late(guest):
    guest.ssh("systemctl mask xdpp-restore")
    assert guest.reboot() == on_both(*PEERS)
    assert answered_during(guest, "sleep 2") == on_both(BY_TRIAL, BY_NOTHING)  # by the late unit
    guest.ssh("systemctl unmask xdpp-restore")
