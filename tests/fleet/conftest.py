import os
import sysconfig

import pytest

from tests.kernel.conftest import net, own_mounts, pins

__all__ = ["net", "own_mounts", "pins"]


@pytest.fixture(autouse=True)
def xdpp_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
