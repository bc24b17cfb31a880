"""`diff --base` through submodules and links, and where the old contents cannot be known."""

import json
import shutil

import pytest

from tests.support.analysis import xdpp
from tests.support.files import write_policy as write
from tests.support.git import commit, git
from xdpp import diff
from xdpp.common.diagnostics import PolicyError

OLD, NEW = "198.18.0.0/24\n", "198.18.0.0/25\n"


def use(top, path):
    return write(top / "p.xdpp", f'set a = file "{path}"\nrule a: drop if src in a')


def changes(policy, base="HEAD"):
    result = diff(policy, base=base)
    assert (result.stand_ins, result.complete) == ((), True)
    return [change.traffic for change in result.changes]


@pytest.fixture
def top(tmp_path):
    """Has the submodule `lib/feeds`, which has the submodule `inner`. Each holds `a.txt`."""
    inner, feeds, top = (tmp_path / name for name in ("inner", "feeds", "top"))
    for folder in (inner, feeds, top):
        write(folder / "a.txt", OLD)
        commit(folder)
    git(feeds, f"submodule add {inner} inner", "commit -qm b")
    git(top, f"submodule add {feeds} lib/feeds", "submodule update --init --recursive")
    return top


@pytest.mark.parametrize("folder", ["lib/feeds", "lib/feeds/inner"])
def test_a_list_in_a_submodule_is_read_at_its_old_commit(top, folder):
    policy = use(top, f"{folder}/a.txt")
    commit(top)
    assert changes(policy) == []
    write(top / folder / "a.txt", NEW)
    assert changes(policy) == ["src in 198.18.0.128/25"]
    commit(*dict.fromkeys([top / folder, top / "lib/feeds", top]))
    assert changes(policy) == []
    assert changes(policy, "HEAD~1") == ["src in 198.18.0.128/25"]


def test_an_include_in_a_submodule_may_name_a_list_above_it(top):
    write(top / "lib/feeds/sets.xdpp", 'set a = file "../../a.txt"')
    policy = write(
        top / "hosts/p.xdpp", 'include "../lib/feeds/sets.xdpp" rule a: drop if src in a'
    )
    commit(top / "lib/feeds", top)
    write(top / "lib/feeds/sets.xdpp", 'set a = file "../../a.txt" + { 198.18.1.0/24 }')
    write(top / "a.txt", NEW)
    assert sorted(changes(policy)) == ["src in 198.18.0.128/25", "src in 198.18.1.0/24"]


@pytest.mark.parametrize("folder", ["lib/feeds", "lib/feeds/inner"])
def test_a_submodule_that_is_gone_is_still_read(top, folder):
    use(top, f"{folder}/a.txt")
    commit(top)
    git(top, "rm -q lib/feeds")
    write(top / "a.txt", NEW)
    assert changes(use(top, "a.txt")) == ["src in 198.18.0.128/25"]


def test_a_submodule_that_keeps_its_own_git_folder(top):
    write(top / "own/a.txt", OLD)
    policy = use(top, "own/a.txt")
    commit(top / "own", top)
    write(top / "own/a.txt", NEW)
    assert changes(policy) == ["src in 198.18.0.128/25"]


def test_a_policy_is_touched_through_a_submodule_and_a_link(top, monkeypatch):
    (top / "link").symlink_to("lib/feeds/inner/a.txt")
    use(top, "link")
    commit(top)
    monkeypatch.chdir(top)
    assert diff(base="HEAD").policies == ()
    write(top / "lib/feeds/inner/a.txt", NEW)
    assert [(e.path, e.result.equivalent) for e in diff(base="HEAD").policies] == [
        ("p.xdpp", False)
    ]


def test_a_link_leads_where_it_led_then(top):
    write(top / "b.txt", NEW)
    (top / "link").symlink_to(top / "lib/feeds/inner/a.txt")
    policy = use(top, "link")
    commit(top)
    (top / "link").unlink()
    (top / "link").symlink_to("b.txt")
    assert changes(policy) == ["src in 198.18.0.128/25"]


def test_a_circle_of_links_is_an_error(top):
    (top / "link").symlink_to("link")
    use(top, "link")
    commit(top)
    with pytest.raises(PolicyError, match="levels of symbolic links"):
        diff(use(top, "a.txt"), base="HEAD")


def reports(top):
    """The exit status, the first line of the text and of the Markdown, and the JSON."""
    text, markdown, data = (
        xdpp("diff", "--base=HEAD", "p.xdpp", f"--format={form}", cwd=top)
        for form in ("text", "markdown", "json")
    )
    assert text.returncode == markdown.returncode == data.returncode
    lines = [each.stdout.splitlines()[0] for each in (text, markdown)]
    return text.returncode, lines, json.loads(data.stdout)


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("ignored.txt", "untracked"),
        ("lib/feeds/new.txt", "untracked"),
        ("ignored-link", "untracked"),
        ("../outside.txt", "outside"),
        ("link-out", "outside"),
    ],
)
def test_a_list_that_git_does_not_keep_is_named(top, path, reason):
    write(top / ".gitignore", "ignored*")
    (top / "link-out").symlink_to("../outside.txt")
    (top / "ignored-link").symlink_to("a.txt")
    policy = use(top, path)
    commit(top)
    for name in ("ignored.txt", "lib/feeds/new.txt", "../outside.txt"):
        write(top / name, NEW)
    result = diff(policy, base="HEAD")
    assert [(each.path, each.reason) for each in result.stand_ins] == [(f"{top}/{path}", reason)]
    assert (result.equivalent, result.complete) == (True, False)


def test_the_first_line_and_the_json_say_what_is_unknown(top):
    policy = use(top, "../outside.txt")
    commit(top)
    write(top / "../outside.txt", NEW)
    for expected in (0, 1):
        status, (text, markdown), data = reports(top)
        assert (status, data["equivalent"]) == (expected, expected == 0)
        assert data["stand_ins"] == [{"path": "../outside.txt", "reason": "outside"}]
        assert data["untracked"] == ["../outside.txt"]
        assert text.endswith("the old contents of ../outside.txt cannot be known")
        assert markdown.endswith("the old contents of `../outside.txt` cannot be known**")
        assert "equivalent" not in text + markdown
        policy.write_text(policy.read_text() + " and udp")


def test_a_submodule_without_its_old_commit_gives_no_answer(top, tmp_path):
    use(top, "lib/feeds/a.txt")
    commit(top)
    write(tmp_path / "feeds/a.txt", NEW)
    commit(tmp_path / "feeds")
    for folder in ("lib/feeds", ".git/modules"):
        shutil.rmtree(top / folder)
    git(top, f"clone --depth 1 file://{tmp_path}/feeds lib/feeds")
    status, (text, _), data = reports(top)
    assert (status, data["equivalent"], data["stand_ins"][0]["reason"]) == (2, None, "unfetched")
    assert text == "unknown: the old contents of lib/feeds/a.txt cannot be known"
    assert xdpp("diff", "--base=HEAD", cwd=top).returncode == 2
    git(top / "lib/feeds", "fetch --unshallow")
    assert changes(top / "p.xdpp") == ["src in 198.18.0.128/25"]
