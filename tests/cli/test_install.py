"""Each way of installing gives a working xdpp outside the checkout."""

import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.support.files import ROOT


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize(
    "source", ["folder", *(pytest.param(e, marks=pytest.mark.slow) for e in ("wheel", "git"))]
)
def test_an_installed_xdpp_compiles_an_example(tmp_path, source):
    checkout = tmp_path / "checkout"
    junk = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "dist", "tests")
    shutil.copytree(ROOT, checkout, symlinks=True, ignore=junk)
    requirement = checkout
    if source == "wheel":  # by way of the source archive
        run(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", checkout)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    elif source == "git":
        identity = ["-c", "user.name=xdpp", "-c", "user.email=xdpp@example.org"]
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
            run("git", *command, cwd=checkout)
        requirement = f"git+file://{checkout}"

    target = tmp_path / "installed"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, requirement)
    shutil.rmtree(checkout)
    # With -S, the editable install of this checkout is out of reach, and its dependencies are not.
    environment = {
        "PYTHONPATH": f"{target}:{sysconfig.get_path('purelib')}",
        "PATH": "/usr/bin:/bin",
    }
    command = [
        sys.executable,
        "-S",
        target / "bin/xdpp",
        "compile",
        ROOT / "examples/web.xdpp",
        "-o",
        "out",
    ]
    run(*command, cwd=tmp_path, env=environment)
    assert (tmp_path / "out/web.bpf.o").stat().st_size > 0
