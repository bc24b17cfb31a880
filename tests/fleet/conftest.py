import os
import sysconfig

import pytest


@pytest.fixture(autouse=True)
def xdpp_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
