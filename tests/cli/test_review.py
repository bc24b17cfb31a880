import json
import resource
import subprocess

import pytest

from tests.support.analysis import xdpp
from xdpp import diff
from xdpp.captures import CapturedFrame, PcapWriter
from xdpp.commands.explain import read_packet
from xdpp.common.diagnostics import PolicyError
from xdpp.common.errors import XdppError
from xdpp.reference.frames import encode


@pytest.fixture
def repository(tmp_path, policy_file):
    """The path of a committed policy, with an include, a list and an untracked list."""
    policy_file('set a = file "../lists/a.txt" + file "../lists/b.txt"', "shared/sets.xdpp")
    policy_file("198.18.0.0/24", "lists/a.txt")
    path = policy_file('include "../shared/sets.xdpp"\nrule a: drop if src in a', "hosts/p.xdpp")
    for command in ("init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm a"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)
    policy_file("198.18.1.0/24", "lists/b.txt")
    return path


def test_base_reads_includes_and_lists_from_git(repository, policy_file):
    assert diff(repository, base="HEAD").equivalent is True
    policy_file("198.18.0.0/25", "lists/a.txt")
    result = diff(repository, base="HEAD")
    assert [change.traffic for change in result.changes] == ["src in 198.18.0.128/25"]
    assert [path.rpartition("/")[2] for path in result.untracked] == ["b.txt"]


@pytest.mark.parametrize("route", ["link.txt", "../../{name}/lists/a.txt"])
def test_base_follows_a_path_that_leaves_the_repository_and_returns(
    repository, policy_file, tmp_path, route
):
    (tmp_path / "hosts/link.txt").symlink_to(tmp_path / "lists/a.txt")
    policy_file(
        f'set a = file "{route.format(name=tmp_path.name)}"\nrule a: drop if src in a',
        "hosts/p.xdpp",
    )
    for command in ("add .", "-c user.name=a -c user.email=a@example.org commit -qm b"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True)
    policy_file("198.18.0.0/25", "lists/a.txt")
    assert diff(repository, base="HEAD").equivalent is False


@pytest.mark.parametrize("revision", ["nowhere", "--output=x", "HEAD\nHEAD", "", "a commit 1"])
def test_base_must_be_a_revision(repository, revision):
    with pytest.raises(XdppError, match="knows no revision"):
        diff(repository, base=revision)


def test_base_says_what_is_missing(repository, policy_file, tmp_path):
    with pytest.raises(XdppError, match="is not in `HEAD`"):
        diff(policy_file("", "new.xdpp"), base="HEAD")
    (tmp_path / "lists/b.txt").unlink()
    repository.write_text("")
    with pytest.raises(PolicyError, match=r"--> HEAD:.*sets\.xdpp"):
        diff(repository, base="HEAD")


def test_diff_exits_as_diff_does(policy_file, tmp_path):
    policy_file("rule a: drop if udp", "old.xdpp")
    policy_file('rule a: drop if tcp\nassert "false": pass', "new.xdpp")
    policy_file("rule a: drop if", "bad.xdpp")
    assert xdpp("diff", "old.xdpp", "old.xdpp", cwd=tmp_path).returncode == 0
    assert xdpp("diff", "old.xdpp", "bad.xdpp", cwd=tmp_path).returncode == 2
    result = xdpp("diff", "old.xdpp", "new.xdpp", "--code", "--format=json", cwd=tmp_path)
    report = json.loads(result.stdout)
    assert (result.returncode, report["equivalent"]) == (1, False)
    assert [(c["old"]["verdict"], c["new"]["rule"]) for c in report["changes"]] == [
        ("drop", "default"),
        ("pass", "a"),
    ]
    assert list(report["code"]) == ["new.bpf.c", "new.iptables", "new.ip6tables"]


def test_a_capture_is_counted(policy_file, tmp_path):
    frames = [encode(read_packet(f"udp 198.18.0.1:1 > 192.0.2.1:{port}")) for port in (1, 2, 2)]
    with open(tmp_path / "a.pcap", "wb") as stream:
        writer = PcapWriter(stream)
        for frame in frames:
            writer.write(CapturedFrame(0, frame, len(frame)))
    new = policy_file("rule a: drop if dport == 2")
    report = diff(policy_file("", "old.xdpp"), new, capture=tmp_path / "a.pcap").capture
    assert (report.frames, report.changed, report.changes[0].first_frame) == (3, 2, 2)


def test_annotations_keep_text_as_text(policy_file, tmp_path):
    policy_file('assert "100%\\n::error::x": drop if tcp', "a,b.xdpp")
    result = xdpp("check", "a,b.xdpp", "--format=github", cwd=tmp_path)
    (line,) = result.stdout.splitlines()
    assert result.returncode == 1
    assert line.startswith("::error file=a%2Cb.xdpp,line=1,col=1,")
    assert '"100%25\\n::error::x"' in line


def test_a_note_fails_no_check(policy_file, tmp_path):
    policy_file(
        "rule a: drop if icmp6.type == 128 or icmp6.type == 135\n"
        'assert "x": drop if icmp6.type == 135',
        "a.xdpp",
    )
    text, data, github = (
        xdpp("check", "--strict", "a.xdpp", f"--format={form}", cwd=tmp_path)
        for form in ("text", "json", "github")
    )
    assert text.returncode == data.returncode == github.returncode == 0
    assert text.stderr.startswith("note[N0601]: the built-in `link` rule passes")
    assert github.stdout.startswith("::notice file=a.xdpp,line=2,")
    report = json.loads(data.stdout)
    assert (report["diagnostics"], report["notes"][0]["severity"]) == ([], "note")


def test_fmt_rewrites_through_a_link_and_leaves_a_broken_file(policy_file, tmp_path):
    path, broken = policy_file("default   drop", "real"), policy_file("rule  a", "broken.xdpp")
    path.chmod(0o640)
    (tmp_path / "link.xdpp").symlink_to(path)
    assert xdpp("fmt", "--check", "link.xdpp", cwd=tmp_path).returncode == 1
    assert path.read_text() == "default   drop"
    assert xdpp("fmt", ".", cwd=tmp_path).returncode == 1
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("default drop\n", 0o640)
    assert broken.read_text() == "rule  a"
    assert xdpp("fmt", "--check", "link.xdpp", cwd=tmp_path).returncode == 0


def test_the_analysis_fits_under_a_cap_on_address_space(policy_file, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))

    path = policy_file('rule a: drop if udp\nassert "x": pass if tcp')
    result = xdpp("compile", path, "--emit=ir", cwd=tmp_path, preexec_fn=cap)
    assert (result.returncode, result.stderr) == (0, "")
