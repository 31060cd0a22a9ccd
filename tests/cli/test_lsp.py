"""The language server, driven by a real client. In each text, `§` marks the cursor."""

import pytest
import pytest_lsp
from helpers import REGRAFT, regraft
from lsprotocol import types

pytestmark = pytest.mark.asyncio

LIBRARY = """\
domain acme = "com.acme" version 1
op acme.Norm(x, eps: float = 1e-5) -> like x
# A value times itself.
pattern square(v) = Mul(v, v)
"""


@pytest_lsp.fixture(config=pytest_lsp.ClientServerConfig(server_command=[str(REGRAFT), "lsp"]))
async def client(lsp_client: pytest_lsp.LanguageClient):
    await lsp_client.initialize_session(types.InitializeParams(pytest_lsp.client_capabilities("visual-studio-code")))
    yield
    await lsp_client.shutdown_session()


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "my règles"
    path.mkdir()
    (path / "library.rules").write_text(LIBRARY)
    return path


async def show(client, folder, text):
    """Open the text, and return its identifier and the cursor's position."""
    uri = (folder / "main.rules").as_uri()
    before = text.partition("§")[0].split("\n")
    document = types.TextDocumentItem(uri, "regraft", 1, text.replace("§", ""))
    client.text_document_did_open(types.DidOpenTextDocumentParams(document))
    await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    position = types.Position(len(before) - 1, len(before[-1].encode("utf-16-le")) // 2)
    return {"text_document": types.TextDocumentIdentifier(uri), "position": position}


def span(place):
    return place.range.start.line, place.range.start.character, place.range.end.character


async def test_diagnostics_follow_the_typing(client, folder):
    at = await show(client, folder, '\r\nrule r { Relu(x) where name(x) == "😀" => Sofmax(x) }')
    uri = at["text_document"].uri
    (error,) = client.diagnostics[uri]
    assert error.message == "unknown operator 'Sofmax'; did you mean 'Softmax'?"
    assert (error.severity, span(error)) == (types.DiagnosticSeverity.Error, (1, 42, 48))

    for version, (text, severities) in enumerate([("rule r { Add(x, y) => x }", [2]), ("rule r { Neg(x) => x }", [])]):
        change = types.TextDocumentContentChangeWholeDocument(text)
        document = types.VersionedTextDocumentIdentifier(version=version + 2, uri=uri)
        client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        await client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        assert [found.severity for found in client.diagnostics[uri]] == severities


async def test_an_error_in_an_import_is_linked(client, folder):
    (folder / "library.rules").write_text("\nops a = Rellu\n")
    at = await show(client, folder, 'import "library.rules"')
    (error,) = client.diagnostics[at["text_document"].uri]
    place = error.related_information[0].location
    assert (place.uri, span(place)) == ((folder / "library.rules").as_uri(), (1, 8, 13))


@pytest.mark.parametrize(
    ("text", "offered", "not_offered"),
    [
        ("rule r { Con§", {"Conv", "square", "acme"}, {"rule"}),
        ("rule r { Conv(x, Relu(w), str§", {"strides=", "B=", "x"}, {"axis="}),
        ("rule r { Cast?(x, §) => x }", {"to="}, {"strides="}),
        ("rule r { Relu(first) => acme.§ }", {"Norm"}, {"Conv"}),
        ("rule r { acme.Norm(x, §", {"eps="}, set()),
        ("rule r { Relu(x: §", {"const", "float16"}, {"Conv"}),
        ("rule q { Neg(other) => other }\nrule r { Relu(mine) where ra§", {"rank", "mine"}, {"other"}),
        ("rule r §{", {"once"}, {"Conv"}),
        ("ru§", {"rule"}, {"Conv"}),
        ("# Con§", set(), {"Conv", "rule"}),
    ],
)
async def test_completion(client, folder, text, offered, not_offered):
    at = await show(client, folder, 'import "library.rules"\n' + text)
    labels = {item.label for item in await client.text_document_completion_async(types.CompletionParams(**at))}
    assert offered <= labels
    assert not labels & not_offered


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rule r { Co§nv(x, w", "Conv(X, W, B?, auto_pad: string"),
        ("rule r { Gemm(a, b, trans§B=1) => a }", "transB: int = 0\n```\n\nWhether B should be transposed"),
        ("rule r { Relu(x) where §rank(x) == 1 => x }", "The number of dimensions"),
        ("rule r { squ§are(x) => x }", "pattern square(v) = Mul(v, v)\n```\n\nA value times itself."),
    ],
)
async def test_hover(client, folder, text, expected):
    at = await show(client, folder, 'import "library.rules"\n' + text)
    assert expected in (await client.text_document_hover_async(types.HoverParams(**at))).contents.value


@pytest.mark.parametrize(
    ("text", "file", "expected"),
    [
        ('import "library.rules"\nrule r { squ§are(x) => x }', "library.rules", (3, 8, 14)),
        ('import "library.rules"\nrule r { Neg(x) => acme.No§rm(x) }', "library.rules", (1, 3, 12)),
        ('import "lib§rary.rules"', "library.rules", (0, 0, 0)),
        ("rule q { Neg(x) => x }\nrule r { Relu(x) => x§ }", "main.rules", (1, 14, 15)),
        ("rule r { y = Relu(§t)\n t = Neg(x) => y = x }", "main.rules", (1, 1, 2)),
        ("rule r { Neg(x) => x * §k }\nparam k = 2", "main.rules", (1, 6, 7)),
    ],
)
async def test_definition(client, folder, text, file, expected):
    at = await show(client, folder, text)
    place = await client.text_document_definition_async(types.DefinitionParams(**at))
    assert (place.uri, span(place)) == ((folder / file).as_uri(), expected)


async def test_formatting(client, folder):
    at = await show(client, folder, "param a=1\nparam b=2")
    request = types.DocumentFormattingParams(at["text_document"], types.FormattingOptions(2, True))
    (edit,) = await client.text_document_formatting_async(request)
    assert edit.new_text == "param a = 1\nparam b = 2\n"
    assert edit.range == types.Range(types.Position(0, 0), types.Position(1, 9))


async def test_bad_messages_are_answered_and_the_server_goes_on():
    messages = ["{", '{"id": 1, "method": "other"}', '{"id": 2, "method": "textDocument/hover"}']
    messages += ['{"id": 3, "method": "shutdown"}', '{"method": "exit"}']
    answers = regraft("lsp", input="".join(f"Content-Length: {len(text)}\r\n\r\n{text}" for text in messages)).stdout
    for part in ("-32700", "-32601", "-32602", '"id":3,"jsonrpc":"2.0","result":null'):
        assert part in answers
