"""The playbook, run by real Ansible over real sshd, from the client's namespace to the host's."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

import xdpp
from tests.fleet.support import CONTAINED, FLEET
from tests.support.network import CLIENTS4, HOST4, wait_until
from tests.support.tools import tool

pytestmark = pytest.mark.kernel

OLD = "rule old: drop if src == 198.51.100.1"
NEW = "rule new: drop if src == 198.51.100.2"
# The session that applies this one lives on, so only a new connection can find the fault.
LOCK_OUT = "rule new: drop if syn and dport == 22"


@pytest.fixture
def sshd(net, tmp_path):
    """Its /run and /etc/passwd are private, since it wants a folder and an account of its own."""
    for key in ("host_key", "user_key"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", tmp_path / key], check=True)
    (tmp_path / "known_hosts").write_text(f"{HOST4} {(tmp_path / 'host_key.pub').read_text()}")
    (tmp_path / "passwd").write_text(
        f"root:*:0:0::{tmp_path}:/bin/sh\nsshd:*:65534:65534::/run/sshd:/bin/false\n"
    )
    passed_on = [
        f"{name}={os.environ[name]}" for name in ("PATH", "XDPP_PIN_DIR", "XDPP_STATE_DIR")
    ]
    (tmp_path / "sshd_config").write_text(f"""
        ListenAddress {HOST4}
        HostKey {tmp_path}/host_key
        AuthorizedKeysFile {tmp_path}/user_key.pub
        AuthenticationMethods publickey
        StrictModes no
        Subsystem sftp internal-sftp
        SetEnv TMPDIR={tmp_path} {" ".join(passed_on)}
    """)
    script = """
        mount -t tmpfs tmpfs /run && mkdir -m 755 /run/sshd && mount --bind passwd /etc/passwd &&
        exec "$0" -D -e -f "$PWD/sshd_config"
    """
    net.host.start(*CONTAINED, "sh", "-c", script, tool("sshd"), cwd=tmp_path)
    wait_until(lambda: net.host.run("ss", "-Hlt", "sport = 22").stdout)


@pytest.fixture
def deploy(net, sshd, tmp_path, policy_file):
    def run(policy, hosts, confirm_within):
        xdpp.compile(policy_file(policy), tmp_path / "build")
        archive = shutil.make_archive(tmp_path / "build", "gztar", tmp_path / "build")
        settings = {
            "ANSIBLE_CONFIG": str(policy_file("", "ansible.cfg")),
            "ANSIBLE_HOME": f"{tmp_path}",
            "ANSIBLE_PRIVATE_KEY_FILE": f"{tmp_path}/user_key",
            "ANSIBLE_PYTHON_INTERPRETER": sys.executable,
            "ANSIBLE_REMOTE_TMP": f"{tmp_path}/remote",
            "ANSIBLE_REMOTE_USER": "root",
            "ANSIBLE_SSH_CONTROL_PATH": "%(directory)s/s",  # a socket's path must be short
            "ANSIBLE_SSH_CONTROL_PATH_DIR": str(tmp_path),
            "ANSIBLE_TIMEOUT": "5",
            "LC_ALL": "C.UTF-8",
        }
        (tmp_path / "ssh_config").write_text(
            f"HostName {HOST4}\nUserKnownHostsFile {tmp_path}/known_hosts\nIdentitiesOnly yes\n"
        )
        return net.client.run(
            *(*CONTAINED, tool("ansible-playbook"), FLEET / "playbook.yml", "--inventory", hosts),
            *("--ssh-common-args", f"-F {tmp_path}/ssh_config", "-e", f"xdpp_build={archive}"),
            *("-e", f"xdpp_interface=eth0 xdpp_confirm_within={confirm_within}"),
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            check=False,
        )

    return run


@pytest.mark.slow
def test_a_build_is_shipped_applied_and_confirmed(net, deploy, tmp_path):
    net.apply(OLD)
    result = deploy(NEW, "first,", "10m")
    assert result.returncode == 0, result.stdout + result.stderr
    assert "changed=1" in result.stdout
    assert net.status().confirm_within is None
    assert [net.passes(each) for each in CLIENTS4[:2]] == [True, False]
    assert not list(tmp_path.glob("xdpp-build-*"))


@pytest.mark.slow
def test_a_lock_out_stops_the_play_and_the_old_policy_comes_back(net, deploy):
    net.apply(OLD)
    old_build = net.status().build
    result = deploy(LOCK_OUT, "first,second", "10s")
    assert result.returncode != 0
    assert "changed: [first]" in result.stdout
    assert "The build locked us out" in result.stdout
    assert "[second]" not in result.stdout

    wait_until(lambda: net.status().build == old_build, 30)
    assert not net.passes(CLIENTS4[0])
    with net.client.socket(CLIENTS4[1], socket.SOCK_STREAM) as login:
        login.connect((HOST4, 22))
        assert login.recv(4) == b"SSH-"
