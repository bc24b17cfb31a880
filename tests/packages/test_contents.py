"""What the packages hold and depend on. `make deb` has run lintian on them."""

import gzip
import re
import tomllib
from importlib.metadata import distributions

import pytest

from tests.cli.test_help import paths_under
from tests.packages.debian import built, field, run
from tests.support.files import ROOT
from xdpp.cli import cli
from xdpp.cli.group import RUNTIME_COMMANDS

pytestmark = pytest.mark.kernel

SITE = "usr/lib/python3/dist-packages"


def test_the_runtime_is_small_and_brings_no_compiler(minimal):
    deb = built("xdpp-runtime")
    assert max(deb.stat().st_size, int(field(deb, "Installed-Size")) * 1024) <= 2_000_000
    assert not [each for each in minimal.packages() if re.search("clang|llvm|jinja|hypoth", each)]
    assert not re.findall(r"/xdpp/(?:compiler|_vendor)/|\.so\b", run("dpkg-deb", "-c", deb))


def test_one_version_and_the_licence(minimal):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    (packaged,) = {field(built(each), "Version") for each in ("xdpp", "xdpp-runtime")}
    assert re.fullmatch(rf"{version}\+\d{{14}}", packaged)
    assert minimal.run("xdpp", "--version") == f"xdpp, version {version}\n"
    (installed,) = distributions(name="xdpp", path=[str(minimal.path / SITE)])
    assert installed.metadata["License-Expression"] == "MIT"
    assert "Identifier: MIT" in (minimal.path / "usr/share/doc/xdpp-runtime/copyright").read_text()


def test_carried_libraries_are_private_and_credited(full):
    carried = list(distributions(path=list(map(str, full.path.glob(f"{SITE}/xdpp/**/_vendor")))))
    notices = (full.path / "usr/share/doc/xdpp/copyright").read_text()
    assert {"oxidd", "pygls"} <= {each.name for each in carried}
    assert all(f"carries {each.name} {each.version}." in notices for each in carried)
    code = "import importlib.util as u; print(u.find_spec('oxidd'))"
    assert full.run("python3", "-c", code) == "None\n"
    code = "import attr, xdpp, attrs; print(attrs.__file__)"
    assert full.run("python3", "-c", code) == f"/{SITE}/attrs/__init__.py\n"


def test_each_command_has_its_page_in_its_package(minimal, full):
    for path in paths_under(cli):
        page = f"usr/share/man/man1/{'-'.join(('xdpp', *path))}.1.gz"
        assert (minimal.path / page).exists() == (set(path[:1]) <= RUNTIME_COMMANDS), path
        assert ".SH EXAMPLES" in read(full.path / page)
    assert r"\fB\-\-confirm\fP DURATION" in read(full.path / "usr/share/man/man1/xdpp-apply.1.gz")


def read(page):
    return gzip.decompress(page.read_bytes()).decode()


def test_bash_completes_the_commands_that_are_installed(minimal, full):
    script = """. /usr/share/bash-completion/completions/xdpp
        COMP_WORDS=(xdpp co) COMP_CWORD=1; $(complete -p xdpp | cut -d' ' -f5) xdpp
        echo "${COMPREPLY[@]}" """
    assert minimal.run("bash", "-c", script) == "completion confirm\n"
    assert full.run("bash", "-c", script) == "compile completion confirm\n"


def test_units_name_the_packages_own_programs(minimal):
    files = [
        *minimal.path.glob("lib/systemd/system/xdpp-*"),
        *minimal.path.glob("usr/share/xdpp/*"),
    ]
    text = "".join(each.read_text() for each in files)
    programs = set(re.findall(r"(?m)^(?:ExecStart=|xdpp = )/(\S+)", text))
    assert programs == {"usr/bin/xdpp", "usr/libexec/xdpp/xdpp-feed"}
    assert all((minimal.path / each).exists() for each in programs)
    assert not re.search("/opt|/usr/local", text)
