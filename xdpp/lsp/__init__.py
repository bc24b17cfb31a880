"""The language server. server.py is the place to start reading."""

from xdpp.common.installation import use_carried_libraries

use_carried_libraries(__path__[0])
