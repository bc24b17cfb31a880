import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.support.files import write_policy

# `make fuzz` sets XDPP_FUZZ, for fresh random examples in place of the seeded ones.
settings.register_profile(
    "xdpp",
    derandomize="XDPP_FUZZ" not in os.environ,
    database=None,
    deadline=None,
    print_blob=True,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("xdpp")
sys.setrecursionlimit(5000)


def pytest_runtest_setup(item):
    if item.get_closest_marker("kernel") and os.geteuid() != 0:
        pytest.skip("kernel tests need root")


@pytest.fixture
def policy_file(tmp_path):
    """Writes policy text to a file, and returns its path."""
    return lambda text, name="policy.xdpp": write_policy(tmp_path / name, text)
