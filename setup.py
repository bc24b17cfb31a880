"""Installs the top-level folders as one namespace: xdpp.grammar, xdpp.compiler and so on."""

from setuptools import find_namespace_packages, setup

FOLDERS = ["grammar", "compiler", "templates", "runtime"]
CACHES = ["*__pycache__*"]

# xdpp/ holds a symlink to each folder for editors and type checkers. An archive may lose
# symlinks, so the packages are found in the real folders.
packages = ["xdpp"]
linked = [pattern for folder in FOLDERS for pattern in (folder, f"{folder}.*")]
packages += [f"xdpp.{name}" for name in find_namespace_packages("xdpp", exclude=CACHES + linked)]
packages += [f"xdpp.{name}" for name in find_namespace_packages(include=linked, exclude=CACHES)]

setup(
    packages=packages,
    package_dir={"xdpp": "xdpp"} | {f"xdpp.{folder}": folder for folder in FOLDERS},
    package_data={"": ["*.j2", "*.h", "*.g4", "py.typed"]},
    include_package_data=False,
)
