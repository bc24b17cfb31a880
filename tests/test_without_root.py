import os
import subprocess
import sys

from tests.support.files import ROOT

AS_A_USER = "import os, sys, pytest; os.geteuid = lambda: 1000; sys.exit(pytest.main(sys.argv[1:]))"


def last_line(*arguments):
    command = [sys.executable, "-c", AS_A_USER, "-p", "no:cacheprovider", *arguments]
    environment = {key: value for key, value in os.environ.items() if "PYTEST" not in key}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0
    return done.stdout.splitlines()[-1]


def test_a_run_ends_by_saying_how_many_kernel_tests_it_left_out():
    two = "tests/runtime/lifecycle/test_protocols.py::test_a_rehearsal_changes_nothing"
    assert last_line(two).startswith("Kernel tests left out: 2.")
    assert "left out" not in last_line("tests/rulesets")
