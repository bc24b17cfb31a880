"""Drives `xdpp lsp` as a person at an editor would."""


class Editor:
    """A client with a folder. In a text, `¦` marks the cursor."""

    def __init__(self, client, folder):
        self.client, self.folder = client, folder

    def uri(self, name="p.xdpp"):
        return name if name.startswith("untitled:") else (self.folder / name).as_uri()

    def save(self, name, text):
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text)

    def type(self, text, name="p.xdpp"):
        self.client.write(self.uri(name), text)

    def codes(self, wanted, name="p.xdpp"):
        """Waits for diagnostics with just these codes."""
        return self.client.diagnostics(
            self.uri(name), lambda found: [each["code"] for each in found] == wanted
        )

    def ask(self, method, text, name="p.xdpp", **others):
        self.type(text.replace("¦", ""), name)
        *above, line = lines_of(text.partition("¦")[0])
        column = len(line.encode("utf-16-le")) // 2
        return self.answer(method, self.uri(name), len(above), column, **others)

    def answer(self, *question, **others):
        """Asks again while the server is still at work, as on a busy machine."""
        for _ in range(20):
            if "still being worked out" not in str(found := self.client.ask(*question, **others)):
                return found
        raise AssertionError(found)


def lines_of(text):
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")


def replaced(text, edits):
    """The text after the edits, with line feeds."""
    lines = [line.encode("utf-16-le") for line in lines_of(text)]
    data = b"\n\0".join(lines)

    def offset(position):
        return sum(len(e) + 2 for e in lines[: position["line"]]) + 2 * position["character"]

    for edit in sorted(edits, key=lambda each: -offset(each["range"]["start"])):
        start, end = (offset(edit["range"][each]) for each in ("start", "end"))
        data = data[:start] + edit["newText"].encode("utf-16-le") + data[end:]
    return data.decode("utf-16-le")


def marked(text, place):
    """The text that a range covers."""
    start, end = ({"start": place[e], "end": place[e]} for e in ("start", "end"))
    return replaced(text, [{"range": e, "newText": "¦"} for e in (start, end)]).split("¦")[1]
