"""The review workflow's own script, with a stand-in for `gh` that records what is written."""

import json
import os
import subprocess

import pytest
import yaml

from tests.support.files import ROOT

BOT, MARKER = "github-actions[bot]", "<!-- xdpp diff: edge.xdpp -->"
GH = """#!/bin/bash
case "$*" in
"api --paginate repos/o/r/issues/7/comments --jq "*) jq -r "$5" pages.json ;;
"api --silent --method "*" --field body=@"*) { echo "$4 $5"; cat "${7#body=@}"; } >> written ;;
*) exit 9 ;;
esac
"""
OTHERS = [
    (1, BOT, "Coverage is 90%"),
    (2, "someone", f"{MARKER}\nA copy"),
    (3, BOT, "<!-- xdpp diff: edge.xdpp.old -->\nAnother policy"),
    (4, BOT, f"A quote: {MARKER}"),
]


def post(folder, report, pages):
    workflow = yaml.safe_load((ROOT / "examples/ci/review.yml").read_text())
    (folder / "gh").write_text(GH)
    (folder / "gh").chmod(0o755)
    (folder / "diff.md").write_text(report)
    (folder / "pages.json").write_text(
        "".join(
            json.dumps([{"id": n, "user": {"login": who}, "body": text} for n, who, text in page])
            if page
            else "cut off"
            for page in pages
        )
    )
    variables = {"RUNNER_TEMP": str(folder), "GITHUB_REPOSITORY": "o/r", "NUMBER": "7"}
    subprocess.run(
        ["bash", "-eo", "pipefail", "-c", workflow["jobs"]["review"]["steps"][-1]["run"]],
        env={"PATH": f"{folder}:{os.environ['PATH']}", **workflow["env"], **variables},
        check=True,
    )
    return (folder / "written").read_text().splitlines()


def test_the_first_run_adds_a_comment_and_edits_none(tmp_path):
    written = post(tmp_path, "$(false) `x`\n", [OTHERS])
    assert written == ["POST repos/o/r/issues/7/comments", MARKER, "$(false) `x`"]


def test_a_later_run_edits_its_own_comment_on_any_page(tmp_path):
    written = post(tmp_path, "new\n", [OTHERS, [(5, BOT, f"{MARKER}\nold"), *OTHERS]])
    assert written == ["PATCH repos/o/r/issues/comments/5", MARKER, "new"]


def test_a_failed_diff_replaces_the_last_result(tmp_path):
    request, _, text = post(tmp_path, "", [[(5, BOT, f"{MARKER}\nequivalent")]])
    assert (request, text[:9]) == ("PATCH repos/o/r/issues/comments/5", "**unknown")


def test_a_long_report_is_cut_at_a_line(tmp_path):
    line = f"- `{'x' * 95}`"
    _, marker, warning, _, *lines = post(tmp_path, f"{line}\n" * 1000, [OTHERS])
    assert (marker, warning[:11], set(lines)) == (MARKER, "**Cut short", {line})
    assert 60_000 < len("\n".join([marker, warning, *lines])) < 65_536


@pytest.mark.parametrize(("status", "fails"), [(0, False), (1, False), (2, True)])
def test_the_summary_is_written_even_if_a_policy_is_broken(tmp_path, status, fails):
    steps = yaml.safe_load((ROOT / "examples/ci/review.yml").read_text())["jobs"]["review"]["steps"]
    script = next(each["run"] for each in steps if each.get("id") == "diff")
    result = subprocess.run(
        ["bash", "-ec", f'xdpp() {{ echo "$*"; return {status}; }}\n{script}'],
        env={**os.environ, "RUNNER_TEMP": tmp_path, "GITHUB_STEP_SUMMARY": tmp_path / "summary"},
    )
    assert bool(result.returncode) == fails
    assert (tmp_path / "summary").read_text() == "diff --base HEAD^1 --format markdown\n"


def test_nothing_is_written_if_the_comments_cannot_be_listed(tmp_path):
    with pytest.raises(subprocess.CalledProcessError):
        post(tmp_path, "new\n", [OTHERS, None])
    assert not (tmp_path / "written").exists()
