"""The Node client, installed as its page says, against the real service."""

import json
import shutil
import subprocess

import pytest

import onset
from tests.audio.decoding import decode
from tests.client.scripted import (
    ORDERING_HEADER,
    ORDERING_KEY,
    Script,
    overloaded,
    scripted_server,
)
from tests.support.docs import ROOT, aimed_at, blocks
from tts_service.audio.types import Encoding

TEXT = "Node 😀 gets the whole of its audio. Every byte."


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    checkout, project = tmp_path_factory.mktemp("checkout"), tmp_path_factory.mktemp("project")
    ignore = shutil.ignore_patterns("node_modules")
    for folder in ("clients/node", "protos"):
        shutil.copytree(ROOT / folder, checkout / folder, ignore=ignore)
    (project / "package.json").write_text("{}")
    install = ["npm", "install", "--install-links", "--no-audit", checkout / "clients/node"]
    subprocess.run(install, cwd=project, check=True)
    shutil.rmtree(checkout)
    return project


def run(project, code):
    (project / "main.mjs").write_text(code)
    return subprocess.check_output(["node", "main.mjs"], cwd=project, text=True, timeout=120)


def result(project, address, body):
    """What the body of an async function returns. Node exits only if no call is left open."""
    code = f"""import {{ Client, FLUSH }} from "onset-client";
        import {{ Readable }} from "node:stream";
        const client = new Client("{address}"), text = {json.dumps(TEXT)};
        const all = (turn) => Readable.from(turn).toArray();
        console.log(JSON.stringify(await (async () => {{ {body} }})()));
        client.close();"""
    return json.loads(run(project, code))


def test_the_example_in_the_docs(project, server):
    (code,) = blocks("js")
    run(project, aimed_at(server, code))
    assert len(decode(Encoding.MP3, (project / "hello.mp3").read_bytes(), 8000)) > 4000


def test_tokens_and_the_unary_call_give_all_the_audio(project, server):
    body = """const config = { seed: 1, encoding: "mulaw", idleFlushMs: 0 };
        const events = await all(client.stream([...text.split(""), null, FLUSH], config));
        const whole = await client.synthesize(text, { seed: 1, encoding: "mulaw" });
        return {
          streamed: Buffer.concat(events.flatMap((e) => e.audio?.data ?? [])).length,
          audioMs: events.at(-1).finished.audioMs,
          flushedAt: events.find((e) => e.flushed).flushed.textEnd,
          whole: whole.audio.length,
          voices: (await client.voices()).map((voice) => voice.name),
        };"""
    got = result(project, server.grpc, body)
    with onset.Client(server.grpc) as client:
        assert got["whole"] == len(client.synthesize(TEXT, seed=1, encoding="mulaw").audio)
        assert got["voices"] == [voice.name for voice in client.voices()]
    assert got["streamed"] / 8 == pytest.approx(got["audioMs"], abs=2)
    assert got["streamed"] > 2 * 8000
    assert got["flushedAt"] == len(TEXT)


def test_interrupting(project, server):
    body = """async function* endless() { yield text.repeat(9); await new Promise(() => {}); }
        for await (const event of client.stream(endless())) if (event.audio) break;
        const abort = new AbortController();
        try {
          for await (const _ of client.stream(endless(), { signal: abort.signal })) abort.abort();
        } catch (error) { return error.name; }"""
    assert result(project, server.grpc, body) == "AbortError"


def test_errors(project, server):
    body = """async function* broken() { yield "Hello"; throw new Error("no tokens"); }
        const calls = [
          all(client.stream(text, { voice: "nobody" })),
          client.synthesize(text, { speed: 9 }),
          client.synthesize(text, { sample_rate_hz: 8000 }),
          all(client.stream(text, { encoding: "vorbis" })),
          all(client.stream(broken())),
        ];
        return (await Promise.allSettled(calls)).map(({ reason: e }) => e.reason ?? e.message);"""
    voice, speed, option, encoding, tokens = result(project, server.grpc, body)
    assert (voice, speed, tokens) == ("UNKNOWN_VOICE", "BAD_FIELD", "no tokens")
    assert "no option sample_rate_hz" in option
    assert "encoding is vorbis" in encoding


def test_a_refusal_tells_when_to_retry(project):
    body = "return all(client.stream(text)).catch((error) => [error.reason, error.retryAfterMs]);"
    with scripted_server(overloaded(retry_ms=1250)) as server:
        assert result(project, server.address, body) == ["OVERLOADED", 1250]


def test_both_kinds_of_call_send_the_key_and_the_ordering_header(project):
    with scripted_server(Script()) as server:
        body = f"""const keyed = new Client("{server.address}", {{ apiKey: "secret" }});
            const config = {{ ordering: {{ key: "{ORDERING_KEY}" }} }};
            await all(keyed.stream(text, config));
            await keyed.synthesize(text, config);
            keyed.close();
            return null;"""
        result(project, server.address, body)
    sent = [(c.metadata["authorization"], c.metadata["onset-ordering-key"]) for c in server.calls]
    assert sent == [("Bearer secret", ORDERING_HEADER)] * 2


def test_words_have_phonemes_on_request(project, server):
    body = """const { segments } = await client.synthesize("Boy.", { phonemes: true });
        return segments[0].words[0].phonemes.map((p) => [p.ipa, p.startMs < p.endMs]);"""
    assert result(project, server.grpc, body) == [["b", True], ["ˈɔɪ", True]]
