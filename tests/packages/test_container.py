"""The Containerfile builds, and its image filters. The base image is made here, not pulled."""

import json
import ssl
from pathlib import Path

import pytest

from tests.packages.debian import Root, run
from tests.support.files import ROOT
from tests.support.operating import OLD

pytestmark = pytest.mark.kernel


@pytest.fixture
def buildah(own_mounts, tmp_path):
    folder = tmp_path / "containers"
    storage = "--root", folder / "root", "--runroot", folder / "run", "--storage-driver", "vfs"
    yield lambda *words: run("buildah", *storage, *words, cwd=ROOT, timeout=1200).strip()
    Root(folder).delete()


def test_the_image_compiles_and_applies_a_policy(buildah, bare, serve, host):
    base = buildah("from", "scratch")
    buildah("copy", base, bare.path, "/")
    if trusted := ssl.get_default_verify_paths().cafile:  # so that pip trusts what it trusts here
        buildah("copy", base, Path(trusted).resolve(), "/etc/trusted.pem")
        buildah("config", "--env", "PIP_CERT=/etc/trusted.pem", base)
    buildah("commit", "--rm", base, "debian:12-slim")
    options = "--isolation", "chroot", "--pull-never", "--tag", "xdpp:test"
    buildah("build", *options, "--file", "examples/fleet/Containerfile", ".")

    settings = json.loads(buildah("inspect", "--type", "image", "xdpp:test"))["OCIv1"]["config"]
    server = serve(Root(Path(buildah("mount", buildah("from", "--pull-never", "xdpp:test")))))
    server.root.write("srv/edge.xdpp", OLD)
    entry = "env", *settings["Env"], *settings["Entrypoint"]
    for mode in ("native", "iptables"):
        server.run(*entry, "apply", "/srv/edge.xdpp", "--dev", "eth0", "--mode", mode)
        assert (host.blocked(), host.net.status().mode) == ({0}, mode)
