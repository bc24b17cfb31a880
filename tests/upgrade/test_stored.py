"""What a release wrote to disk opens whole."""

import json
import subprocess

import pytest

from tests.support.files import policy_of
from tests.support.network import CLIENTS4, CLIENTS6
from tests.support.properties import assert_same_on_frames, assert_same_over_time
from tests.upgrade.releases import FIRST, RELEASES, archive_of
from xdpp.artifact.build import Build
from xdpp.artifact.formats import Format, TooNew
from xdpp.commands.engines import XdpEngine
from xdpp.model.identity import fingerprint


@pytest.fixture(params=RELEASES)
def stored(request, tmp_path):
    subprocess.run(["tar", "-xf", archive_of(request.param)], cwd=tmp_path, check=True)
    return tmp_path


def test_a_format_reads_every_earlier_version_and_refuses_a_later_one():
    form = Format(lambda old: {"b": old["a"]}, lambda old: {"c": old["b"]})
    records = [{"format": 1, "a": 7}, {"format": 2, "b": 7}, form.stamp({"c": 7})]
    assert [form.read(each, "it") for each in records] == [{"c": 7}] * 3
    with pytest.raises(TooNew, match="has format 4"):
        form.read({"format": 4}, "it")
    for junk in ({}, {"format": 0}, {"format": "1"}):
        with pytest.raises(ValueError, match="no format"):
            form.read(junk, "it")


def test_a_build_has_the_same_policy_and_fingerprints(stored):
    build, today = Build.read(stored / "build"), policy_of(FIRST)
    assert (build.policy.rules, build.policy.notracks) == (today.rules, today.notracks)
    stated = [rule.fingerprint for rule in build.manifest.rules[2:]]
    assert stated == list(map(fingerprint, today.rules))


@pytest.mark.kernel
def test_its_object_file_still_gives_the_verdicts_of_the_reference(stored):
    build = Build.read(stored / "build")
    assert_same_on_frames(build.policy, XdpEngine(build), seed=1)
    assert_same_over_time(build.policy, XdpEngine(build), seed=1)


@pytest.mark.kernel
def test_a_state_directory_is_restored_and_rolled_back(stored, host):
    restored = json.loads(host.xdpp("restore", "--format", "json").stdout)
    assert ([each["policy"] for each in restored["interfaces"]], host.blocked()) == (
        ["second"],
        {1, 2},
    )
    timed = {name: bool(each["expires_in"]) for name, each in host.net.entries("bans").items()}
    assert timed == {
        "198.18.0.0/24": True,
        f"{CLIENTS4[2]}/32": False,
        f"{CLIENTS6[2]}/128": False,
    }
    host.xdpp("rollback")
    assert host.blocked() == {0, 2}
