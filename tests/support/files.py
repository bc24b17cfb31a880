"""Policies from text, and the folders that tests read."""

import os
import textwrap
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import pytest

from xdpp.common.diagnostics import PolicyError
from xdpp.common.files import Files
from xdpp.compiler.pipeline import check_policy

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "examples").glob("*.xdpp"))
DATA = Path(os.environ.get("XDPP_TEST_DATA", ROOT.parent / "shared" / "data"))

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real lists and captures are absent")


class MemoryFiles(Files):
    def __init__(self, files):
        self._files = files

    @contextmanager
    def open(self, path):
        if path not in self._files:
            raise FileNotFoundError(2, "No such file or directory")
        content = self._files[path]
        yield BytesIO(content if isinstance(content, bytes) else textwrap.dedent(content).encode())


def checked(text, **others):
    return check_policy("policy.xdpp", MemoryFiles({"policy.xdpp": text, **others}))


def unreviewed(text):
    """For a long policy, about which the review would have much to say."""
    return check_policy("policy.xdpp", MemoryFiles({"policy.xdpp": text}), with_claims=False).policy


def policy_of(text, **others):
    return checked(text, **others).policy


def errors_of(text, **others):
    with pytest.raises(PolicyError) as failure:
        checked(text, **others)
    return [found for found in failure.value.diagnostics if found.is_error]


def write_policy(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path
