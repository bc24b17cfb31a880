"""The files of `xdpp-runtime` alone, with only its libraries. `make deb-test` tries the package."""

import re
import shutil
import subprocess
import sys
import sysconfig
from ipaddress import ip_address
from pathlib import Path

import pytest

from tests.support.files import ROOT
from tests.support.network import CLIENTS4, HOST4
from tests.support.operating import NEW, OLD
from xdpp.cli import cli
from xdpp.cli.group import RUNTIME_COMMANDS
from xdpp.commands.explain import read_packet
from xdpp.commands.run.health import _syn_ack

LIBRARIES = "_cffi_backend", "click", "numpy", "prometheus_client", "rich", "xdpp-"
LEFT_OUT = re.search(r"COMPILER_FOLDERS := (.*)", (ROOT / "debian/rules").read_text())[1].split()


def install(folder, left_out=(), libraries=("",)):
    """Returns the command for a Python that sees nothing else."""
    shutil.copytree(
        ROOT / "xdpp",
        folder / "xdpp",
        ignore=lambda path, _: left_out * (path == str(ROOT / "xdpp")),
    )
    for each in Path(sysconfig.get_path("platlib")).iterdir():
        if each.name.startswith(libraries) and each.name != "xdpp":
            (folder / each.name).symlink_to(each)
    return "env", f"PYTHONPATH={folder}", sys.executable, "-S", "-P"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return install(tmp_path_factory.mktemp("runtime"), LEFT_OUT, LIBRARIES)


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


def test_help_lists_every_command_under_its_package(python):
    here, _, elsewhere = run(*python, "-m", "xdpp", "--help").stdout.partition("package `xdpp`")
    assert set(re.findall(r"(?m)^  (\w+)  ", here)) == RUNTIME_COMMANDS
    assert (
        set(re.findall(r"\w+", elsewhere.partition(":")[2])) == set(cli.commands) - RUNTIME_COMMANDS
    )


@pytest.mark.parametrize("words", ["check", "apply --dev lo", "doctor --dev lo"])
def test_a_policy_needs_the_other_package(python, policy_file, words):
    result = run(*python, "-m", "xdpp", *words.split(), policy_file(OLD))
    assert result.returncode == 2
    assert re.fullmatch(r"error: .*\n  hint: install the package `xdpp`.*\n", result.stderr)


def test_a_mistyped_build_is_not_taken_for_a_policy(python):
    assert "no such file" in run(*python, "-m", "xdpp", "apply", "biuld", "--dev", "lo").stderr


@pytest.mark.parametrize("code", ["from xdpp import *; check('x')", "import xdpp.testing"])
def test_the_api_names_the_package_too(python, code):
    assert "install the package `xdpp`" in run(*python, "-c", code).stderr


@pytest.mark.kernel
def test_a_build_goes_on_with_the_ssh_check_and_a_trial(python, host):
    def xdpp(*words, client=CLIENTS4[3]):
        ssh = "env", f"SSH_CONNECTION={client} 4000 {HOST4} 22"
        return host.net.host.run(*ssh, *python, "-m", "xdpp", *words, "--dev", "eth0", check=False)

    assert xdpp("doctor").returncode == 0
    assert "would drop this SSH" in xdpp("apply", host.build(OLD), client=CLIENTS4[0]).stderr
    host.apply(OLD)
    assert "there is no diff" in xdpp("apply", host.build(NEW), "--confirm", "1m").stderr
    assert (xdpp("confirm").stdout, host.blocked()) == ("eth0: confirmed\n", {1})


@pytest.mark.kernel
def test_run_reloads_after_its_files_are_removed(host, policy_file, tmp_path):
    command = *install(tmp_path / "site"), "-m", "xdpp", "run", policy_file(OLD), "--dev", "eth0"
    running = host.net.host.start(*command, stdout=subprocess.PIPE, text=True)
    assert any("is on" in line for line in running.stdout)
    shutil.rmtree(tmp_path / "site/xdpp")
    policy_file(NEW)
    assert any("is on" in line for line in running.stdout)
    assert host.blocked() == {1}


@pytest.mark.parametrize("ends", [("192.0.2.1", "192.0.2.2"), ("2001:db8::1", "2001:db8::2")])
def test_the_health_check_makes_its_packet_as_the_parser_would(ends):
    src, dst = (f"[{each}]" if ip_address(each).version == 6 else each for each in ends)
    written = read_packet(f"tcp {src}:80 > {dst}:4000 syn|ack mss 1460 established")
    assert _syn_ack(ends[0], 80, ends[1], 4000) == written


def test_completion_is_silent_after_a_command_that_is_absent(python):
    asking = "COMP_WORDS=xdpp check ", "COMP_CWORD=2", "_XDPP_COMPLETE=bash_complete"
    result = run("env", *asking, *python, "-m", "xdpp")
    assert (result.returncode, result.stderr) == (0, "")
