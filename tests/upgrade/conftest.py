from tests.kernel.conftest import net, own_mounts, pins
from tests.operations.conftest import builds_folder, host

__all__ = ["builds_folder", "host", "net", "own_mounts", "pins"]
