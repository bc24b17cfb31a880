"""Repositories for tests."""

import subprocess

_SETTINGS = ("user.name=a", "user.email=a@example.org", "protocol.file.allow=always")


def git(folder, *commands):
    options = [word for each in _SETTINGS for word in ("-c", each)]
    for each in commands:
        subprocess.run(
            ["git", *options, *each.split()], cwd=folder, check=True, capture_output=True
        )


def commit(*folders):
    for folder in folders:
        git(folder, "init -q", "add -A", "commit -qm a")
