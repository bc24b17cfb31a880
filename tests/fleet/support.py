import sysconfig
from pathlib import Path

from tests.support.files import ROOT

FLEET = ROOT / "examples" / "fleet"
XDPP = Path(sysconfig.get_path("scripts"), "xdpp")

# Before a command: whatever it starts ends with it, and whatever it mounts is its own.
CONTAINED = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
