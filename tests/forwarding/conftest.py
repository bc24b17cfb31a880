from tests.kernel.conftest import net, own_mounts, pins

__all__ = ["net", "own_mounts", "pins"]
