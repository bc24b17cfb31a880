"""The tutorial does what it shows, and the docs' links lead somewhere."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.files import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.kernel
def test_the_tutorial(net, tmp_path, monkeypatch):
    page = (ROOT / "docs/tutorial.md").read_text()
    folder = tmp_path / "tutorial"
    folder.mkdir()
    (folder / "edge.xdpp").write_text(re.search(r"(?s)```xdpp\n(.*?)```", page)[1])
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "tutorial")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "tutorial@example.org")
    transcript = "".join(re.findall(r"(?s)```console\n(.*?)```", page))
    steps = re.findall(r"(?m)^\$ (?:sudo )?(.*)\n((?:(?!\$ ).*\n)*)", transcript)
    assert len(steps) == page.count("\n$ ")
    together = {"capture_output": False, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    for command, shown in steps:
        said = net.host.run("sh", "-c", command, check=False, cwd=folder, **together).stdout
        assert doctest.OutputChecker().check_output(shown, said, doctest.ELLIPSIS), (command, said)
    assert net.status() is None


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/(\w+\.md)\)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}
