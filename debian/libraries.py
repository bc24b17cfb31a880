"""Takes each dependency in pyproject.toml from Debian if its version will do, or else carries it.

Usage: libraries.py FOLDER. It installs those that `xdpp` carries under its Python package, and
writes the packages' dependencies and the copyright file of `xdpp`.
"""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

RUNTIME = {"cffi", "click", "numpy", "prometheus-client", "rich"}
# What pygls needs would hide Debian's own from a program that imports xdpp, so it is kept apart.
FOLDERS = {"pygls": "lsp/_vendor"}
PACKAGES = {"cffi": "python3-cffi-backend"}  # the bindings are generated already
NOTICES = {"antlr4-python3-runtime": Path("/usr/share/doc/python3-antlr4/copyright")}  # it has none
_APACHE = "The Apache License 2.0, which is in /usr/share/common-licenses/Apache-2.0."


def from_debian(wanted: Requirement) -> str | None:
    """The entry for `Depends`."""
    name = canonicalize_name(wanted.name)
    package = PACKAGES.get(name, f"python3-{name}")
    command = ["apt-cache", "show", "--no-all-versions", package]
    shown = subprocess.run(command, capture_output=True, text=True).stdout
    found = re.search(r"^Version: (\d+:)?(\d+(?:\.\d+)*)", shown, re.M)
    if not found or found[2] not in wanted.specifier:
        return None
    floors = [each.version for each in wanted.specifier if each.operator in (">=", "==", "~=")]
    return f"{package} (>= {found[1] or ''}{floors[0]})" if floors else package


def carry(requirements: list[Requirement], folder: Path) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"]
    subprocess.run([*pip, "--target", folder, *map(str, requirements)], check=True)
    shutil.rmtree(folder / "bin", ignore_errors=True)


def notices(library: Distribution) -> Iterator[str]:
    about, files = library.metadata, library.files or []
    yield f"{'=' * 79}\nThis package carries {library.name} {library.version}."
    keys = "Author", "Author-email", "License-Expression", "License"
    yield "\n".join(f"{key}: {about[key]}" for key in keys if key in about)
    paths = [Path(each.locate()) for each in files if re.match("LICEN|COPYING|NOTICE", each.name)]
    if not paths and library.name not in NOTICES:
        sys.exit(f"{library.name} comes with no licence; add it to NOTICES in {__file__}")
    for text in (path.read_text() for path in paths or [NOTICES[library.name]]):
        yield _APACHE if re.match(r"\s*Apache License\s+Version 2\.0", text) else text.strip()
    for bill in (each for each in files if each.name.endswith(".cyclonedx.json")):
        yield "It is built from these, under the licences that they name:"
        yield "\n".join(map(_component, json.loads(bill.read_text())["components"]))


def _component(part: dict[str, Any]) -> str:
    terms = (
        each.get("expression") or each["license"].get("id", "") for each in part.get("licenses", ())
    )
    return f"  {part['name']} {part['version']}: {', '.join(terms)}"


def main(folder: str) -> None:
    project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    depends: dict[str, list[str]] = {"xdpp-runtime": [], "xdpp": []}
    lacking: dict[str, list[Requirement]] = {}
    for wanted in map(Requirement, project["dependencies"]):
        is_runtime = canonicalize_name(wanted.name) in RUNTIME
        if entry := from_debian(wanted):
            depends["xdpp-runtime" if is_runtime else "xdpp"].append(entry)
        elif is_runtime:
            sys.exit(f"apt has no {wanted}, which xdpp-runtime needs; try `apt-get update`")
        else:
            lacking.setdefault(f"{folder}/{FOLDERS.get(wanted.name, '_vendor')}", []).append(wanted)
    for package, entries in depends.items():
        with open(f"debian/{package}.substvars", "a") as variables:
            print(f"libraries:Depends={', '.join(entries)}", file=variables)
    for place, requirements in lacking.items():
        carry(requirements, Path(place))
    carried = sorted(distributions(path=list(lacking)), key=lambda each: each.name)
    parts = [Path("debian/copyright").read_text().strip()]
    parts += (text for library in carried for text in notices(library))
    Path("debian/xdpp.copyright").write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
