"""`diff --base` after a rename, and with no policy named."""

import json
import os

import pytest

from tests.support.analysis import xdpp
from tests.support.files import write_policy as write
from tests.support.git import commit, git
from xdpp import diff
from xdpp.common.errors import XdppError

EDGE = """\
include "../shared/sets.xdpp"
rule block: drop if src in blocked
rule telnet: drop if tcp and dport == 23
assert "no telnet": drop if tcp and dport == 23
"""
ODD = "hosts/b ü`*.xdpp"


@pytest.fixture
def top(tmp_path, monkeypatch):
    write(tmp_path / "shared/sets.xdpp", 'set blocked = file "drop.txt"')
    write(tmp_path / "shared/drop.txt", "198.18.0.0/24\n")
    write(tmp_path / "shared/tail.xdpp", "rule own: drop if unwanted\ndefault pass")
    write(tmp_path / "shared/spare.xdpp", "set spare = { 1 }")
    write(tmp_path / "hosts/edge.xdpp", EDGE)
    write(tmp_path / ODD, 'include "../shared/sets.xdpp" rule b: drop if src in blocked')
    write(tmp_path / "dns.xdpp", 'let unwanted = icmp\ninclude "shared/tail.xdpp"')
    commit(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def touched(base="HEAD"):
    found = diff(base=base).policies
    return [(e.path, e.status, e.result and e.result.equivalent) for e in found]


@pytest.mark.parametrize("steps", [[], ["add -A"], ["add -A", "commit -qm b"]])
@pytest.mark.parametrize("name", ["hosts/new name é.xdpp", "elsewhere/edge.xdpp"])
def test_a_renamed_and_edited_policy_is_followed(top, name, steps):
    git(top, "tag base")
    os.renames("hosts/edge.xdpp", name)
    edit(
        top / name, "telnet: drop if tcp and dport == 23", "telnet: drop if tcp and dport in 23-24"
    )
    git(top, *steps)
    result = diff(name, base="base")
    assert (result.renamed_from, result.complete) == ("hosts/edge.xdpp", True)
    assert [(e.size["dport"], e.new.place) for e in result.changes] == [(1, f"{name}:3")]
    assert touched("base") == [(name, "renamed", False)]


@pytest.mark.parametrize("steps", [[], ["commit -qm b", "mv a.xdpp c.xdpp", "mv c.xdpp a.xdpp"]])
def test_a_rewrite_after_a_move_hides_nothing(top, steps):
    git(top, "tag base", "mv hosts/edge.xdpp a.xdpp", *steps)
    write(top / "a.xdpp", "default pass")
    (loss,) = diff(top / "a.xdpp", base="base").losses
    assert loss.old.place == f"base:{top}/hosts/edge.xdpp:4"


def test_an_unrelated_policy_is_no_rename(top):
    os.remove("hosts/edge.xdpp")
    write(top / "new.xdpp", "rule ntp: drop if udp and sport == 123")
    with pytest.raises(XdppError, match="is not in `HEAD`"):
        diff("new.xdpp", base="HEAD")
    assert touched() == [("hosts/edge.xdpp", "deleted", False), ("new.xdpp", "added", False)]
    assert diff(base="HEAD", code=True).policies[0].result.losses[0].name == "no telnet"


def test_renamed_includes_and_lists_change_nothing(top):
    git(top, "mv shared/sets.xdpp shared/names.xdpp", "mv shared/drop.txt shared/feed.txt")
    edit(top / "shared/names.xdpp", "drop.txt", "feed.txt")
    for name in (ODD, "hosts/edge.xdpp"):
        edit(top / name, "sets.xdpp", "names.xdpp")
    assert touched() == [(ODD, "modified", True), ("hosts/edge.xdpp", "modified", True)]
    assert diff(base="HEAD").complete


def test_an_ignored_list_moves_with_its_folder(top):
    write(top / ".gitignore", "feed.txt")
    write(top / "a/feed.txt", "198.18.0.1")
    write(top / "a/p.xdpp", 'set a = file "feed.txt" rule a: drop if src in a')
    commit(top)
    assert touched() == []
    os.rename("a", "b")
    result = diff("b/p.xdpp", base="HEAD")
    assert (result.equivalent, result.untracked) == (True, ("a/feed.txt",))


def test_a_list_touches_its_policies_from_any_folder(top, monkeypatch):
    write(top / "shared/drop.txt", "198.18.0.0/25\n")
    monkeypatch.chdir(top / "shared")
    assert touched() == [(f"../{each}", "modified", False) for each in (ODD, "hosts/edge.xdpp")]


def test_a_fragment_is_no_policy(top):
    edit(top / "shared/tail.xdpp", "pass", "drop")
    edit(top / "shared/spare.xdpp", "1", "2")
    assert touched() == [("dns.xdpp", "modified", False)]
    write(top / "dns.xdpp", "")
    assert touched() == [("dns.xdpp", "modified", False)]


def test_a_link_to_a_fragment_is_no_policy(top):
    (top / "link.xdpp").symlink_to("shared/tail.xdpp")
    edit(top / "dns.xdpp", "shared/tail", "link")
    assert touched() == [("dns.xdpp", "modified", True)]


def test_files_that_include_each_other_are_an_error(top):
    write(top / "shared/tail.xdpp", 'include "../dns.xdpp" default pass')
    assert touched() == [("dns.xdpp", "modified", None)]


def test_a_new_file_that_cannot_be_read_is_reported(top):
    name = os.fsdecode(b"\xff.xdpp")
    write(top / name, "rul a: drop")
    result = xdpp("diff", "--base=HEAD", cwd=top)
    assert result.returncode == 2
    assert "== \\udcff.xdpp (added" in result.stdout


def test_nothing_touched(top):
    write(top / "README.md", "new")
    os.utime("dns.xdpp")
    result = xdpp("diff", "--base=HEAD", cwd=top)
    assert (result.returncode, result.stdout) == (0, "the change touches no policy\n")


def test_a_broken_policy_hides_no_other(top):
    edit(top / "hosts/edge.xdpp", "assert", "# assert")
    assert xdpp("diff", "--base=HEAD", cwd=top).returncode == 0
    edit(top / ODD, "drop if", "drop iff")
    data, markdown = (
        xdpp("diff", "--base=HEAD", f"--format={form}", cwd=top) for form in ("json", "markdown")
    )
    assert data.returncode == markdown.returncode == 2
    broken, edge = json.loads(data.stdout)["policies"]
    assert (broken["path"], broken["ok"], broken["diagnostics"][0]["code"]) == (ODD, False, "E0103")
    assert (edge["equivalent"], edge["losses"][0]["edit"]) == (True, "removed")
    assert [line for line in markdown.stdout.split("\n") if line.startswith(("#", "**the"))] == [
        "**the change touches 2 policies: 1 with errors, 1 equivalent; 1 assertion removed**",
        "### `hosts/edge.xdpp`",
        f"### `` {ODD} ``",
    ]


@pytest.mark.parametrize(
    "arguments", [{}, {"old": "dns.xdpp"}, {"new": "dns.xdpp", "base": "HEAD"}]
)
def test_there_must_be_two_versions(top, arguments):
    with pytest.raises(XdppError, match="two versions"):
        diff(**arguments)
