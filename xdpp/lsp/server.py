"""Answers each message of the protocol."""

import asyncio
import gc
import logging
import os
import signal
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version
from io import BufferedReader, FileIO
from typing import Protocol, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from xdpp.common.diagnostics import Span
from xdpp.lsp import completion, formatting, hover, references, rename
from xdpp.lsp.checks import Checks
from xdpp.lsp.cursor import Cursor
from xdpp.lsp.documents import Document
from xdpp.lsp.processes import result_of
from xdpp.lsp.sections import Kind
from xdpp.lsp.workspace import Workspace

_POLL_SECONDS = 1  # not every editor watches files, and none watches those outside its project
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # parse trees are cycles, and this process lives long
_TRIGGERS = '."/'  # of completion
_SYMBOL_KINDS = {
    Kind.SET: types.SymbolKind.Variable,
    Kind.LET: types.SymbolKind.Constant,
    Kind.RULE: types.SymbolKind.Function,
}
_Result = TypeVar("_Result")


class _AtPosition(Protocol):
    text_document: types.TextDocumentIdentifier
    position: types.Position


class Server(LanguageServer):
    is_shut_down = False

    @cached_property
    def policies(self) -> Workspace:
        def folders() -> list[str]:
            named = [each.uri for each in self.workspace.folders.values()]
            return named or list(filter(None, [self.workspace.root_uri]))

        return Workspace(self.workspace.position_codec, folders)

    @cached_property
    def checks(self) -> Checks:
        return Checks(self.policies, self.text_document_publish_diagnostics)

    def cursor(self, params: _AtPosition) -> Cursor:
        document = self.document(params.text_document)
        unit = self.policies.unit_of(document)
        return Cursor(unit, unit.own(document), document.offset_at(params.position))

    def document(self, named: types.TextDocumentIdentifier) -> Document:
        if found := self.policies.buffers.get(named.uri):
            return found
        raise _refusal(f"{named.uri} is not open")

    async def in_child(self, work: Callable[[], _Result]) -> _Result:
        """For an answer that may take long. Its positions would be wrong after an edit."""
        buffers = self.policies.buffers.copy()
        result = await result_of(work)
        if any(
            each.text != buffers.get(uri, each).text for uri, each in self.policies.buffers.items()
        ):
            raise JsonRpcException("the text has changed", types.LSPErrorCodes.ContentModified)
        return result


class _Incoming(BufferedReader):
    def read(self, size: int | None = -1, /) -> bytes:
        """Neovim can send bytes that are not UTF-8, and pygls would drop the edit that has them."""
        return super().read(size).decode(errors="surrogateescape").encode(errors="surrogatepass")


# Whole texts, so that no slip over a position can last.
_server = Server("xdpp", version("xdpp"), text_document_sync_kind=types.TextDocumentSyncKind.Full)


def serve() -> int:
    """Returns the exit status."""
    logging.getLogger("pygls").setLevel(logging.ERROR)  # it warns of each late cancellation
    logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_no_refusal)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or pygls would wait for one more line
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 2, 2)
    # The protocol gets the streams to itself: a stray print goes to standard error.
    with _Incoming(FileIO(os.dup(0))) as incoming, open(os.devnull, "rb") as nothing:
        outgoing = os.fdopen(os.dup(1), "wb")
        os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        _server.start_io(incoming, outgoing)
    return 0 if _server.is_shut_down else 1


@_server.feature(types.INITIALIZED)
def _poll(server: Server, _: object = None) -> None:
    if not server.is_shut_down:
        asyncio.get_running_loop().call_later(_POLL_SECONDS, _poll, server)
        server.checks.refresh()


@_server.feature(types.SHUTDOWN)
def _shut_down(server: Server, _: None) -> None:
    server.is_shut_down = True
    server.checks.stop()


@_server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _opened(server: Server, params: types.DidOpenTextDocumentParams) -> None:
    item = params.text_document
    document = server.policies.put(item.uri, item.text, item.version)
    server.policies.look_around()
    server.checks.changed(document.real_path)


@_server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _edited(server: Server, params: types.DidChangeTextDocumentParams) -> None:
    item = params.text_document
    document = server.policies.buffers[item.uri]
    for change in params.content_changes:
        text = change.text
        if isinstance(change, types.TextDocumentContentChangePartial):  # though none is asked for
            text = document.text_with(change.range, text)
        document = server.policies.put(item.uri, text, item.version)
    server.checks.changed(document.real_path)


@_server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(server: Server, params: types.DidCloseTextDocumentParams) -> None:
    if document := server.policies.buffers.pop(params.text_document.uri, None):
        server.checks.changed(document.real_path)


@_server.feature(types.TEXT_DOCUMENT_DID_SAVE)
@_server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _files_changed(server: Server, _: object) -> None:
    server.policies.look_around()
    server.checks.refresh()


@_server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(list(_TRIGGERS)))
def _complete(server: Server, params: types.CompletionParams) -> list[types.CompletionItem]:
    return completion.complete(server.cursor(params))


@_server.feature(types.TEXT_DOCUMENT_HOVER)
async def _hover(server: Server, params: types.HoverParams) -> types.Hover | None:
    cursor = server.cursor(params)
    if not cursor.mention:
        return None
    text: str | None
    if symbol := cursor.symbol or cursor.built_in_rule:
        text = await hover.of_symbol(symbol, cursor.unit, server.checks)
    else:
        text = hover.of_word(cursor.mention)
    place = cursor.document.range_of(cursor.mention.word.span)
    return (
        types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), place) if text else None
    )


@_server.feature(types.TEXT_DOCUMENT_DEFINITION)
def _definition(server: Server, params: types.DefinitionParams) -> types.Location | None:
    cursor = server.cursor(params)
    if cursor.symbol:
        return server.policies.location(cursor.unit.declared[cursor.symbol].name.span)
    return server.policies.location(Span(cursor.path)) if cursor.path else None


@_server.feature(types.TEXT_DOCUMENT_REFERENCES)
async def _references(server: Server, params: types.ReferenceParams) -> list[types.Location]:
    cursor = server.cursor(params)
    if not (symbol := cursor.symbol):
        return []
    units = server.policies.units()
    wanted = params.context.include_declaration
    return await server.in_child(
        lambda: references.locations(
            references.find(units, cursor.document, symbol), with_declarations=wanted
        )
    )


@_server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _symbols(server: Server, params: types.DocumentSymbolParams) -> list[types.SymbolInformation]:
    document = server.document(params.text_document)
    return [
        types.SymbolInformation(
            name=each.name.text,
            kind=_SYMBOL_KINDS[each.kind],
            location=types.Location(document.uri, document.range_of(each.name.span)),
        )
        for each in filter(None, (section.declaration for section in document.sections))
    ]


@_server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _prepare_rename(server: Server, params: types.PrepareRenameParams) -> types.Range | None:
    cursor = server.cursor(params)
    mention = cursor.mention
    return cursor.document.range_of(mention.word.span) if mention and cursor.symbol else None


@_server.feature(types.TEXT_DOCUMENT_RENAME)
async def _rename(server: Server, params: types.RenameParams) -> types.WorkspaceEdit:
    server.policies.look_around()
    cursor, units = server.cursor(params), server.policies.units()
    if not (symbol := cursor.symbol):
        raise _refusal("only a set, a `let` or a rule that the policy declares can be renamed")
    result = await server.in_child(
        lambda: rename.rename(units, cursor.document, symbol, params.new_name)
    )
    if isinstance(result, rename.Refusal):
        raise _refusal(result.reason)
    return result


@_server.feature(types.TEXT_DOCUMENT_FORMATTING)
async def _format(server: Server, params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    document = server.document(params.text_document)
    return await server.in_child(lambda: formatting.edits(document))


def _is_no_refusal(record: logging.LogRecord) -> bool:
    """The client is told of a refusal, and needs no traceback in its log."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))


def _refusal(reason: str) -> JsonRpcException:
    return JsonRpcException(reason, types.LSPErrorCodes.RequestFailed)
