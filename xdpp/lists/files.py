"""Opens and reads the lists that a policy names."""

from xdpp.common.diagnostics import Reporter, Span
from xdpp.common.files import Files, opened
from xdpp.lists.reader import locate, read_list
from xdpp.lists.request import AddressList, ListRequest
from xdpp.model.prefix import Family


class ListFiles:
    """Reads a file each time that it is asked. A subclass can remember."""

    def __init__(self, files: Files) -> None:
        self.files = files

    def read(self, request: ListRequest, named_at: Span, reporter: Reporter) -> AddressList:
        with opened(self.files, request.path, named_at) as stream:
            return read_list(stream, request, reporter)

    def locate(self, request: ListRequest, family: Family, address: int) -> Span | None:
        with opened(self.files, request.path, request.span) as stream:
            return locate(stream, request, family, address)
