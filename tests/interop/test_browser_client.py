"""The browser client on another site's page, in headless Chromium and Firefox."""

import json
import subprocess
from contextlib import contextmanager
from itertools import pairwise

import grpc
import pytest

from onset.errors import OnsetError
from onset.transport.reasons import Reason
from onset.v1 import tts_pb2 as pb
from tests.client import scripted
from tests.client.scripted import Response, Script, scripted_server
from tests.interop.browsers import Site, TappedGateway, firefox
from tests.support.docs import ROOT
from tests.support.servers import running_server
from tests.support.waiting import PATIENCE_S

TEXT = "🎉🎉 It costs $5. Thanks!"
WORDS = ["It", "costs", "$5", "Thanks"]
LONG = "This goes on and on. " * 40
KEY = "0123456789abcdef"
TRANSPORTS = pytest.mark.parametrize("transport", ["websocket", "webrtc"])

# Notes what the page plays, sends and is sent. `hear` runs a turn, and returns all that it gave.
PRELUDE = """
const { Client, FLUSH } = await import(`${url}/onset.js`);
const [buffers, sent, received, sockets, peers, elements] = [[], [], [], [], [], []];
const spy = (type, method, note) => {
  const real = type.prototype[method];
  type.prototype[method] = function (...given) {
    note(this, ...given);
    return real.apply(this, given);
  };
};
spy(AudioBufferSourceNode, "start", (source, when) => {
  const [samples, frame] = [source.buffer.getChannelData(0), when * source.context.sampleRate];
  const sum = samples.reduce((total, sample) => total + Math.abs(sample * 32768), 0);
  buffers.push((source.noted = { frame: Math.round(frame), length: samples.length, sum }));
});
spy(AudioBufferSourceNode, "stop", (source) => (source.noted.isStopped = true));
spy(RTCPeerConnection, "createDataChannel", (peer) => peers.push(peer));
spy(HTMLMediaElement, "play", (element) => elements.push(element));
for (const type of [WebSocket, RTCDataChannel]) {
  spy(type, "send", (socket, message) => {
    sent.push(JSON.parse(message));
    if (sockets.includes(socket)) return;
    sockets.push(socket);
    socket.addEventListener("message", ({ data }) => data.at && received.push(JSON.parse(data)));
  });
}
const newClient = (options) => new Client(url, { transport, timeoutMs, ...options });
const next = (turn, name) => new Promise((resolve) => turn.on(name, resolve));
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const until = async (isSo) => { while (!(await isSo())) await sleep(10); };
const failure = (promise) =>
  promise.then(() => null, ({ name, reason, message }) => ({ name, reason, message }));
const hear = async (turn) => {
  const heard = { word: [], started: [], segment: [], segmentEnd: [], flushed: [], finished: [] };
  for (const name in heard) {
    turn.on(name, (event) => heard[name].push({ ...event, atMs: turn.playedMs }));
  }
  return { ...(await turn.played), ...heard };
};
"""
# The tokens are UTF-16 units, so they cut each emoji in two.
WHOLE_TURN = f"""
const text = {json.dumps(TEXT)};
const tokens = (async function* () {{ yield* text.split(""); yield null; }})();
const heard = await hear(newClient().speak(tokens, {{ idleFlushMs: 0 }}));
const slices = heard.word.map((word) => text.slice(word.textStart, word.textEnd));
const stats = [...((await peers[0]?.getStats())?.values() ?? [])];
const track = stats.find(({{ type }}) => type === "inbound-rtp");
return {{ heard, slices, buffers, track, isSecureContext }};
"""


def program(body, url, transport="websocket"):
    given = json.dumps({"url": url, "transport": transport, "timeoutMs": 6000 * PATIENCE_S})
    return f"(async ({{ url, transport, timeoutMs }}) => {{ {PRELUDE} {body} }})({given})"


def posting(expression):
    """A page that runs the expression as it loads, with no gesture, and posts the result."""
    return f"""<!doctype html><body><script type="module">
        const post = (result) => fetch("/", {{ method: "POST", body: JSON.stringify(result) }});
        post(await {expression}.catch(String));</script>"""


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def gateway(server, site):
    with TappedGateway(server.grpc, site.url, site.insecure_url) as gateway:
        yield gateway


@pytest.fixture
def page(browser, site):
    """A page of the site, which must leave no error uncaught."""
    with browser.new_page() as page:
        uncaught = []
        page.on("pageerror", lambda error: uncaught.append(error.message))
        page.goto(site.url)
        yield page
    assert [message for message in uncaught if message != "the page's own"] == []


@contextmanager
def scripted_gateway(site, *scripts):
    with (
        scripted_server(*scripts) as service,
        TappedGateway(service.address, site.url, is_tapped=False) as gateway,
    ):
        yield gateway.http, service


def turn_of(*events, audio_ms):
    return Script((scripted.STARTED, *events, Response(finished={"audio_ms": audio_ms})))


def audio(ms):
    return Response(audio=pb.AudioChunk(data=b"\1\0" * 24 * ms))


def assert_all_words(result):
    heard = result["heard"]
    assert [word["text"] for word in heard["word"]] == result["slices"] == WORDS
    assert all(word["atMs"] >= word["startMs"] for word in heard["word"])
    assert heard["playedMs"] == pytest.approx(heard["finished"][0]["audioMs"], abs=25)
    assert (heard["textHeard"], heard["interrupted"]) == (TEXT, False)


def assert_all_pcm(result, call):
    buffers = result["buffers"]
    samples = memoryview(call.audio).cast("h")
    assert sum(each["length"] for each in buffers) == len(samples)
    assert sum(each["sum"] for each in buffers) == sum(map(abs, samples)) > 0
    # A busy machine may leave a silence between two chunks, but they never overlap.
    joins = [b["frame"] - a["frame"] - a["length"] for a, b in pairwise(buffers)]
    assert min(joins) >= 0
    assert result["heard"]["gaps"] <= sum(join > 0 for join in joins)


def test_chromium_gets_all_audio_and_words_over_the_websocket(page, site, gateway):
    page.goto(site.insecure_url)
    result = page.evaluate(program(WHOLE_TURN, gateway.http))
    assert not result["isSecureContext"]
    assert_all_words(result)
    assert_all_pcm(result, *gateway.tap.calls)


def test_chromium_gets_all_audio_and_words_over_webrtc(page, site, gateway):
    page.goto(site.insecure_url)
    result = page.evaluate(program(WHOLE_TURN, gateway.http, "webrtc"))
    assert_all_words(result)
    assert 20 * result["track"]["packetsReceived"] >= gateway.tap.calls[0].audio_ms
    assert result["track"]["totalAudioEnergy"] > 0


def test_firefox_gets_all_audio_and_words_over_the_websocket(site, gateway, tmp_path):
    site.html = posting(program(WHOLE_TURN, gateway.http))
    with firefox(site.url, tmp_path):
        result = site.next_post()
    assert_all_words(result)
    assert_all_pcm(result, *gateway.tap.calls)


@TRANSPORTS
def test_barge_in_silences_every_turn_and_each_started_one_is_reported(page, gateway, transport):
    trace_id = "ab" * 16
    body = f"""const client = newClient();
        let sourceIsCancelled = false;
        const tokens = new ReadableStream({{
          start: (stream) => stream.enqueue(new TextEncoder().encode({json.dumps(LONG)})),
          cancel: () => (sourceIsCancelled = true),
        }});
        const first = client.speak(tokens, {{ traceparent: "00-{trace_id}-{"cd" * 8}-01" }});
        const queued = client.speak("Never said.");
        await until(() => first.textHeard);
        client.cancel();
        const cut = await Promise.all([first.played, queued.played]);
        const isSilenced = elements[0]?.muted ?? buffers.at(-1).isStopped;
        const after = await hear(client.speak("Yes?"));
        const isMuted = elements[0]?.muted;
        return {{ cut, after, isSilenced, isMuted, sourceIsCancelled, sent, received }};"""
    result = page.evaluate(program(body, gateway.http, transport))

    (first, queued), after = result["cut"], result["after"]
    assert (first["interrupted"], queued["interrupted"], queued["playedMs"]) == (True, True, 0)
    assert LONG.startswith(first["textHeard"])
    assert 0 < len(first["textHeard"]) < len(LONG) / 2
    assert result["isSilenced"] is result["sourceIsCancelled"] is True
    assert (after["textHeard"], bool(result["isMuted"])) == ("Yes?", False)

    calls = gateway.tap.calls
    assert [call.text for call in calls] == [LONG, "Yes?"]
    assert not calls[0].is_finished
    trace_ids = [call.metadata["traceparent"].split("-")[1] for call in calls]
    assert trace_ids == [first["traceId"], after["traceId"]]
    assert first["traceId"] == trace_id != after["traceId"]
    report = next(message for message in result["sent"] if "report" in message)
    assert (report["turn"], report["report"]["gaps"]) == (1, first["gaps"])
    assert report["report"]["first_sound_ms"] == first["firstSoundMs"] > 0
    assert [message for message in result["received"] if "error" in message] == []


def test_webrtc_turns_play_in_order_and_measure_the_network(page, gateway):
    body = """const client = newClient(), words = [];
        const turns = ["One, two, three, four, five.", "Six.", "Never."].map((text) =>
          client.speak(text).on("word", (word) => words.push(word.text)));
        turns[2].on("started", () => turns[2].cancel());
        const played = await Promise.all(turns.map((turn) => turn.played));
        return { words, played, report: sent.find((message) => message.report).report };"""
    result = page.evaluate(program(body, gateway.http, "webrtc"))
    assert result["words"] == ["One", "two", "three", "four", "five", "Six"]
    assert [played["interrupted"] for played in result["played"]] == [False, False, True]
    assert {"jitter_ms", "loss", "concealed_ms"} <= result["report"].keys()


def test_a_data_channel_may_open_before_the_answer_is_applied(page, gateway):
    body = """const { createDataChannel, setRemoteDescription } = RTCPeerConnection.prototype;
        let opened;
        Object.assign(RTCPeerConnection.prototype, {
          createDataChannel(label) {
            const channel = createDataChannel.call(this, label);
            opened = new Promise((resolve) => channel.addEventListener("open", resolve));
            return channel;
          },
          async setRemoteDescription(answer) {
            await setRemoteDescription.call(this, answer);
            await opened;
            await sleep(0);
          },
        });
        return failure(newClient({ timeoutMs: timeoutMs / 6 }).connect());"""
    assert page.evaluate(program(body, gateway.http, "webrtc")) is None


def test_chunks_and_turns_join_exactly_and_little_is_held(page, site):
    """The context's clock stands still, so no load on the machine can make it run dry."""
    chunks = [audio(ms) for ms in (7, 333, 1660)]
    body = """const Real = AudioContext;
        window.AudioContext = class extends Real { currentTime = 0; state = "suspended"; };
        const client = newClient();
        const turns = Array.from({ length: 50 }, () => client.speak("Hi."));
        await Promise.all([next(turns[0], "blocked"), next(turns[2], "finished")]);
        await sleep(100);
        return { buffers, delays: sent.flatMap((each) => each.config?.start_delay_ms ?? []) };"""
    with scripted_gateway(site, turn_of(*chunks, audio_ms=2000)) as (url, _):
        result = page.evaluate(program(body, url))
    assert result["delays"] == [0, 2000, 4000]
    joins = [b["frame"] - a["frame"] - a["length"] for a, b in pairwise(result["buffers"])]
    assert joins == [0] * 8


def test_a_silence_is_a_gap_only_if_audio_was_owed(page, site):
    """The test holds back each chunk after the first until the page has run dry."""
    body = """const results = [];
        const Real = WebSocket;
        let turn, delivering = Promise.resolve();
        window.WebSocket = class extends Real {
          set onmessage(deliver) {
            super.onmessage = (event) => (delivering = delivering.then(async () => {
              if (turn.receivedMs && !event.data.includes?.("finished")) {
                await until(() => turn.playedMs >= turn.receivedMs);
                await sleep(30);
              }
              deliver(event);
            }));
          }
        };
        for (const ends of [true, false]) {
          const tokens = new ReadableStream({ start(stream) {
            stream.enqueue("Hi.");
            if (ends) stream.close();
          } });
          turn = newClient().speak(tokens);
          results.push(await turn.played);
        }
        return results;"""
    segments = [Response(segment={"end_ms": end_ms}) for end_ms in (50, 100)]
    responses = turn_of(segments[0], audio(50), segments[1], audio(50), audio_ms=100).responses
    with scripted_gateway(site, Script(responses), Script(responses, read_chars=3)) as (url, _):
        owed, awaiting_text = page.evaluate(program(body, url))
    assert (owed["gaps"], awaiting_text["gaps"], awaiting_text["gapMs"]) == (1, 0, 0)
    assert owed["gapMs"] >= 30


def test_a_voice_with_no_timing_and_late_segment_ends_gives_a_word_for_each_segment(page, site):
    def segment(index, text, start, start_ms):
        where = {"text_start": start, "text_end": start + len(text), "start_ms": start_ms}
        return (
            Response(segment={"index": index, "text": text, "spoken_text": text, **where}),
            audio(100),
            Response(segment_end={"index": index, "end_ms": start_ms + 100}),
        )

    script = turn_of(*segment(0, "A 🎉.", 0, 0), *segment(1, "B.", 5, 100), audio_ms=200)
    with scripted_gateway(site, script) as (url, _):
        heard = page.evaluate(program('return hear(newClient().speak("A 🎉. B."));', url))
    spans = [(word["text"], word["textStart"], word["textEnd"]) for word in heard["word"]]
    assert spans == [("A 🎉.", 0, 5), ("B.", 6, 8)]
    assert [end["endMs"] for end in heard["segmentEnd"]] == [100, 200]
    assert heard["textHeard"] == "A 🎉. B."


def test_a_refusal_is_retried_unseen_with_all_its_tokens_until_retries_run_out(page, site):
    refusal = scripted.overloaded(retry_ms=1)
    late = Script((scripted.STARTED, scripted.SEGMENT), refusal.code, refusal.trailers)
    body = """const heard = await hear(newClient().speak(["Hi", FLUSH, " there."]));
        return [heard, await failure(newClient({ retries: 1 }).speak("Hi.").played)];"""
    with scripted_gateway(site, refusal, late, Script(), refusal) as (url, service):
        heard, error = page.evaluate(program(body, url))
    assert [call.text for call in service.calls] == ["Hi| there."] * 3 + ["Hi."] * 2
    assert len(heard["started"]) == len(heard["segment"]) == 1
    assert (error["name"], error["reason"]) == ("OnsetError", "OVERLOADED")


@TRANSPORTS
def test_mistakes_fail_with_their_cause_and_harm_no_other_turn(page, gateway, transport):
    body = """const client = newClient();
        const written = "x".repeat(2 ** 20);
        const turns = [
          client.speak("Hi.", { voice: "nobody" }),
          client.speak("Hi.", { sped: 2 }),
          client.speak("`".repeat(1_100_000)),
          client.speak((function* () { for (;;) yield "`".repeat(100); })()),
          client.speak("Hi.", { pronunciations: [{ written, spoken: "x" }] }),
          client.speak([42]),
          client.speak((function* () { yield "Hi"; throw new RangeError("the model failed"); })()),
          client.speak(""),
          client.speak("Hi \\ud83d.").on("word", () => { throw new Error("the page's own"); }),
        ];
        const errors = await Promise.all(turns.map((turn) => failure(turn.played)));
        const aborted = await client.speak("Hi.", { signal: AbortSignal.abort() }).played;
        return [errors.map((error) => error && (error.reason ?? error.name)), errors, aborted];"""
    reasons, errors, aborted = page.evaluate(program(body, gateway.http, transport))
    limits = ["OVER_LIMIT"] * 3
    assert reasons == ["UNKNOWN_VOICE", "BAD_FIELD", *limits, "TypeError", "RangeError", None, None]
    assert "nobody" in errors[0]["message"]
    assert (aborted["interrupted"], aborted["playedMs"]) == (True, 0)


def test_a_failure_after_audio_is_not_retried(page, gateway):
    gateway.tap.fail_after_audio = OnsetError.of(Reason.NOT_READY, "gone", retry_after_s=0.001)
    error = page.evaluate(program('return failure(newClient().speak("Hi.").played);', gateway.http))
    assert (error["reason"], len(gateway.tap.calls)) == ("NOT_READY", 1)


@TRANSPORTS
def test_it_connects_again_after_a_restart(page, gateway, transport):
    body = """const client = newClient({ retries: 1000 });
        await client.speak("").played;
        window.impatient = () => failure(newClient({ retries: 0 }).speak("Hi.").played);
        window.speak = () => { window.turn = client.speak("Back."); };"""
    page.evaluate(program(body, gateway.http, transport))
    gateway.stop()
    error = page.evaluate("impatient()")
    assert error["reason"] == "NOT_READY"
    assert f"{gateway.http} cannot be reached, or its --allow-origin" in error["message"]
    page.evaluate("speak()")
    gateway.start()
    assert page.evaluate("turn.played")["textHeard"] == "Back."


@TRANSPORTS
def test_a_hung_server_times_out_and_is_then_used_again(page, gateway, transport):
    body = """const client = newClient({ timeoutMs: 60_000 });
        await client.connect();
        window.speak = () => { window.ending = failure(client.speak("Hi.").played); };
        window.hasSent = () => until(() => sent.length);"""
    page.clock.install()
    page.evaluate(program(body, gateway.http, transport))
    with gateway.hung():
        page.evaluate("speak(), hasSent()")
        page.evaluate("void ending.then((error) => (window.error = error))")
        while not (error := page.evaluate("window.error")):
            page.clock.fast_forward(5000)
    assert error["reason"] == "DEADLINE_EXCEEDED"
    assert page.evaluate("speak(), ending") is None


def test_a_turn_may_wait_longer_than_its_client_for_a_voice_to_load(page, gateway):
    gateway.tap.answer_after_characters = 100
    body = """const client = newClient({ timeoutMs: 60_000 });
        window.speak = async (options) => {
          const [turn, answers] = [client.speak("Hi.", options), received.length];
          window.ending = failure(turn.played);
          await until(() => received.length > answers); // The gateway has shown a sign of life.
        };"""
    page.clock.install()
    page.evaluate(program(body, gateway.http))
    page.evaluate("speak({ timeoutMs: 600_000 })")
    page.clock.fast_forward(100_000)
    gateway.tap.answer_after_characters = 0
    assert page.evaluate("ending") is None

    gateway.tap.answer_after_characters = 100
    page.evaluate("speak()")
    page.clock.fast_forward(100_000)
    assert page.evaluate("ending")["message"] == "the server has not answered for 60 s"


def test_a_socket_that_died_unnoticed_is_replaced(page, gateway):
    body = """const client = newClient({ timeoutMs: 60_000 });
        await client.speak("").played;
        sockets[0].send = () => (window.isSwallowed = true);
        window.turn = client.speak("Hi.");
        await until(() => window.isSwallowed);"""
    page.clock.install()
    page.evaluate(program(body, gateway.http))
    page.clock.fast_forward(10_000)
    assert page.evaluate("turn.played")["textHeard"] == "Hi."


@TRANSPORTS
def test_a_turn_waits_for_the_gesture_that_allows_sound(browser, site, gateway, transport):
    body = """const turn = newClient().speak("Hi there.");
        turn.on("blocked", () => post({ playedMs: turn.playedMs }));
        return hear(turn);"""
    site.html = posting(program(body, gateway.http, transport))
    with browser.new_page() as page:
        page.goto(site.url)
        assert site.next_post() == {"playedMs": 0}
        page.mouse.click(5, 5)
        while "word" not in (heard := site.next_post()):
            pass
    assert [word["text"] for word in heard["word"]] == ["Hi", "there"]
    assert "firstSoundMs" not in heard


def test_all_audio_is_scheduled_even_if_no_timer_fires(page, gateway):
    """A background tab's timers may fire only once a minute."""
    body = """const client = newClient();
        window.setInterval = window.setTimeout = window.requestAnimationFrame = () => 1e9;
        const { audioMs } = await next(client.speak("One. Two. Three."), "finished");
        return [audioMs, buffers.reduce((total, { length }) => total + length / 24, 0)];"""
    audio_ms, scheduled_ms = page.evaluate(program(body, gateway.http))
    assert scheduled_ms == pytest.approx(audio_ms, abs=1)


@pytest.fixture(scope="module")
def keyed_server(tmp_path_factory):
    keys = tmp_path_factory.mktemp("keys") / "keys.toml"
    keys.write_text(f'version = 1\n[keys.me]\nsecret = "{KEY}"')
    with running_server("--key-file", keys) as server:
        yield server


@TRANSPORTS
def test_tokens_are_renewed_when_old_or_refused(page, site, keyed_server, transport):
    body = f"""const mint = (lifetime_s) => fetch(`${{url}}/v1/tokens`, {{
          method: "POST",
          headers: {{ Authorization: "Bearer {KEY}" }},
          body: JSON.stringify({{ lifetime_s }}),
        }}).then((response) => response.json());
        const say = (client) => failure(client.speak("").played);
        const refusals = () => received.filter((each) => each.error?.reason === "BAD_KEY").length;
        const result = {{}};

        let minted = 0;
        const client = newClient({{ apiKey: () => (minted++, mint(600)) }});
        result.fresh = [await say(client), await say(client), minted];
        const now = Date.now;
        Date.now = () => now() + 500_000;
        result.old = [await say(client), minted, refusals()];

        // A bare token gives no lifetime, so only the server can say that it has expired.
        let token, expiring, refusal;
        for (let lifetime = 1; lifetime === 1 || refusal?.reason === "BAD_KEY"; lifetime *= 2) {{
          expiring = newClient({{ apiKey: async () => (token ??= (await mint(lifetime)).token) }});
          token = null;
          refusal = await say(expiring); // A busy machine needs a longer life.
        }}
        const before = refusals();
        await until(() => failure(newClient({{ apiKey: token }}).voices()));
        ({{ token }} = await mint(600));
        result.expired = [refusal, await say(expiring), refusals() - before];

        result.key = await say(newClient({{ apiKey: "{KEY}" }}));
        const bad = [undefined, "wrong", "k".repeat(5000), "ключ", "onset-token.a b", () => ({{}})];
        const errors = await Promise.all(bad.map((apiKey) => say(newClient({{ apiKey }}))));
        return {{ ...result, bad: errors.map(({{ reason }}) => reason) }};"""
    with TappedGateway(keyed_server.grpc, site.url, is_tapped=False) as gateway:
        assert page.evaluate(program(body, gateway.http, transport)) == {
            "fresh": [None, None, 1],
            "old": [None, 2, 0],
            "expired": [None, None, 1],
            "key": None,
            "bad": ["BAD_KEY"] * 6,
        }


def test_a_token_is_renewed_after_other_retries(page, site):
    full = scripted.overloaded(retry_ms=1)
    expired = Script((), grpc.StatusCode.UNAUTHENTICATED, scripted.trailers("BAD_KEY"))
    body = """let asked = 0;
        const client = newClient({ retries: 1, apiKey: () => void asked++ });
        return [await failure(client.speak("Hi.").played), asked];"""
    with scripted_gateway(site, full, expired, Script()) as (url, _):
        assert page.evaluate(program(body, url)) == [None, 2]


def test_a_failure_to_get_a_token_is_retried(page, gateway):
    body = """const cause = new TypeError("Failed to fetch");
        const say = (failures) => {
          const apiKey = async () => { if (failures-- > 0) throw cause; };
          return newClient({ apiKey, retries: 2 }).speak("").played;
        };
        const error = await say(3).catch((error) => error);
        return [await failure(say(2)), error.reason, error.cause === cause];"""
    assert page.evaluate(program(body, gateway.http)) == [None, "NOT_READY", True]


def test_a_mistaken_client_is_refused_at_once(page, gateway):
    body = """const makers = [() => newClient({ apikey: "k" }), () => new Client({ transport })];
        return Promise.all(makers.map((make) => failure(Promise.resolve().then(make))));"""
    misspelt, misplaced = page.evaluate(program(body, gateway.http))
    assert "unknown option apikey" in misspelt["message"]
    assert "URL comes first" in misplaced["message"]


def test_a_client_may_wait_for_ever(page, gateway):
    body = 'return failure(newClient({ timeoutMs: Infinity }).speak("").played);'
    assert page.evaluate(program(body, gateway.http)) is None


def test_its_types_hold_for_itself_and_for_a_project_that_installs_it(tmp_path):
    (tmp_path / "package.json").write_text('{"type": "module"}')
    packages = ROOT / "clients/browser", "typescript@5.9.3"
    install = ["npm", "install", "--install-links", "--no-audit", *packages]
    subprocess.run(install, cwd=tmp_path, check=True)
    (tmp_path / "main.ts").write_text("""
        import { Client, FLUSH, OnsetError } from "onset-browser";
        const client = new Client("/tts", { transport: "webrtc", apiKey: async () => "token" });
        const turn = client.speak(["Hi", FLUSH], { speed: 2 }).on("word", (word) => word.startMs);
        turn.played.catch((error) => error instanceof OnsetError && error.reason);
        // @ts-expect-error
        client.speak("Hi", { sped: 2 });
        // @ts-expect-error
        turn.on("word", (word) => word.spokenText);""")
    tsc = tmp_path / "node_modules/.bin/tsc"
    subprocess.run([tsc, "--project", ROOT / "clients/browser"], check=True)
    flags = "--strict", "--noEmit", "--target", "es2022", "--module", "preserve"
    subprocess.run([tsc, *flags, "--skipDefaultLibCheck", "main.ts"], cwd=tmp_path, check=True)
    code = 'import("onset-browser").then(({ Client }) => new Client("http://127.0.0.1:1"))'
    subprocess.run(["node", "-e", code], cwd=tmp_path, check=True)  # As when a server renders.
