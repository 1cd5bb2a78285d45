"""One trace explains a turn, across three processes."""

import threading

import aiohttp
import pytest

import onset
from tests.gateway.sockets import send, until
from tests.support.waiting import PATIENCE_S
from tests.telemetry import tiers
from tests.telemetry.planting import DELAY_MS, FAULT
from tests.telemetry.tiers import CALLER, RPC, STAGES, UNARY_RPC, in_a_trace, named, new_traceparent
from tts_service.engines.registry import DEFAULT_VOICE

SEGMENT_STAGES = STAGES[1:]


@pytest.fixture(scope="module", params=["sync", "async"])
def whole_turn(request, receiver, gateway):
    text = f"The {request.param} table is ready. Please follow the {request.param} waiter."
    trace_id = tiers.agent_says(text, gateway.address, receiver, request.param)
    return receiver.trace(trace_id, "reply", *tiers.TOPS)


@pytest.fixture
def client(gateway):
    with onset.Client(gateway.address, retries=0) as connected:
        yield connected


def test_a_turn_is_one_tree_with_every_span(whole_turn):
    by_id = {span.id: (span.service, span.name) for span in whole_turn}
    edges = {(by_id[span.id], by_id[span.parent_id]) for span in whole_turn if span.parent_id}
    assert edges == set(tiers.TREE.items())
    assert [span.name for span in whole_turn if not span.parent_id] == ["reply"]
    assert {span.protocol for span in whole_turn} == {"grpc", "http"}
    assert not any(span.is_error for span in whole_turn)


def test_each_segment_has_its_stages_in_order(whole_turn):
    rpc = named(whole_turn, RPC)
    for index in (0, 1):
        stages = [span for span in whole_turn if span.attributes.get("onset.segment") == index]
        stages.sort(key=lambda span: span.start_ns)
        assert tuple(span.name for span in stages) == SEGMENT_STAGES
        assert all(rpc.start_ns <= span.start_ns <= span.end_ns <= rpc.end_ns for span in stages)
    assert named(whole_turn, "server.recv").end_ns == named(whole_turn, "server.text").start_ns


def test_the_first_audio_can_be_followed_to_the_speakers(whole_turn):
    moments = [dict(named(whole_turn, top).events)["first_audio"] for top in reversed(tiers.TOPS)]
    buffer, render = named(whole_turn, "client.buffer"), named(whole_turn, "client.render")
    moments += [buffer.start_ns, buffer.end_ns, render.start_ns, render.end_ns]
    moments += [named(whole_turn, "client.turn").end_ns]
    assert moments == sorted(moments)
    audio_ms = named(whole_turn, RPC).attributes["onset.audio_ms"]
    assert render.attributes["onset.played_ms"] == pytest.approx(audio_ms, abs=1)


def test_spans_say_how_the_turn_was_made(whole_turn):
    rpc, synth = named(whole_turn, RPC), named(whole_turn, "server.synth")
    expected = {
        "rpc.system.name": "grpc",
        "rpc.method": RPC,
        "rpc.status_code": "OK",
        "onset.voice": DEFAULT_VOICE,
        "onset.device": "cpu",
        "onset.codec": "pcm_s16le",
        "onset.sample_rate": 22_050,
    }
    assert {key: rpc.attributes[key] for key in expected} == expected
    assert (rpc.resource["cloud.region"], rpc.resource["service.instance.id"]) == ("north", "one")
    assert {"onset.engine", "onset.slot", "onset.slack_ms"} <= set(synth.attributes)
    assert (synth.attributes["onset.cache_hit"], synth.attributes["onset.batch_size"]) == (False, 1)
    assert 0 < synth.attributes["onset.busy_ms"] <= synth.ms + 0.01
    assert {name for name, _ in named(whole_turn, "server.send").events} == {"chunk"}


def test_a_wait_for_text_has_a_span_and_a_pass_has_its_cpu_time(receiver, client):
    flushed = threading.Event()

    def tokens():
        yield from ("Wait for it.", onset.FLUSH)
        flushed.wait(PATIENCE_S)

    with in_a_trace() as trace_id, client.stream(tokens()) as turn:
        for event in turn:
            if isinstance(event, onset.Flushed):
                client.voices()  # A round trip, in which the turn comes to wait.
                flushed.set()
    spans = receiver.trace(trace_id, RPC)
    assert named(spans, "server.wait_for_text").end_ns <= named(spans, RPC).end_ns
    assert named(spans, "server.synth").attributes["onset.cpu_ms"] > 0


def test_a_cache_hit_shows_as_one(receiver, client):
    hits = []
    for _ in range(2):
        trace_id = client.synthesize("Said twice.").trace_id
        synth = named(receiver.trace(trace_id, RPC), "server.synth")
        hits.append((synth.attributes["onset.cache_hit"], synth.ms > 0))
    assert hits == [(False, True), (True, False)]


@pytest.mark.parametrize("stage", STAGES)
def test_a_delay_shows_in_the_span_of_its_stage(stage, receiver, planted, client):
    options = {"seed": STAGES.index(stage)}
    if stage not in ("server.queue", "server.synth"):
        client.synthesize("Hi.", **options)  # Cached, so that no pass runs beside the delay.
    (planted / stage).touch()
    trace_id = client.synthesize("Hi.", **options).trace_id
    spans = [span for span in receiver.trace(trace_id, RPC) if span.name in STAGES]
    own_ms = {span.name: span.attributes.get("onset.busy_ms", span.ms) for span in spans}
    assert [name for name, ms in own_ms.items() if ms >= DELAY_MS] == [stage]
    assert named(spans, stage).ms >= DELAY_MS


@pytest.mark.parametrize(
    ("outcome", "reason", "status_code"),
    [
        ("finished", None, "OK"),
        ("cancelled", None, "CANCELLED"),
        ("refused", "UNKNOWN_VOICE", "NOT_FOUND"),
        ("failed", "ENGINE_FAULT", "INTERNAL"),
    ],
)
def test_outcomes_are_told_apart(outcome, reason, status_code, receiver, planted, service, client):
    if outcome == "failed":
        (planted / FAULT).touch()
    text = f"This is {outcome}. " * (100 if outcome == "cancelled" else 1)
    with in_a_trace() as trace_id:
        turn = client.stream(text, voice="nobody" * (outcome == "refused"), max_lead_ms=2000)
    with pytest.raises(onset.OnsetError) if reason else turn:
        for _ in turn:
            if outcome == "cancelled":
                turn.cancel()

    spans = receiver.trace(trace_id, "gateway.turn", RPC)
    for span in (named(spans, "gateway.turn"), named(spans, RPC)):
        assert span.attributes["onset.outcome"] == outcome
        assert span.attributes.get("onset.reason") == reason
        assert span.is_error == (outcome == "failed")
    assert named(spans, RPC).attributes["rpc.status_code"] == status_code
    line = service.log_fields(trace_id)
    assert (line["message"], line["outcome"], line.get("reason")) == ("turn", outcome, reason)


async def test_each_turn_on_a_socket_can_have_its_own_trace(receiver, gateway):
    (handshake, header), (own, field) = new_traceparent(), new_traceparent()
    async with (
        aiohttp.ClientSession(gateway.address, headers={"traceparent": header}) as session,
        session.ws_connect("/v1/stream") as socket,
    ):
        turn = {"text": "Hi.", "end": True}
        await send(socket, {**turn, "traceparent": field}, turn)
        told = [(await until(socket))[0]["started"]["trace_id"] for _ in range(2)]
    assert told == [own, handshake]
    for trace_id in told:
        assert named(receiver.trace(trace_id, "gateway.turn"), "gateway.turn").parent_id == CALLER


@pytest.mark.parametrize(
    ("route", "field"), [("/v1/synthesize", "text"), ("/v1/audio/speech", "input")]
)
async def test_http_joins_the_trace_in_its_header(route, field, receiver, gateway):
    trace_id, header = new_traceparent()
    async with aiohttp.ClientSession(gateway.address, headers={"traceparent": header}) as session:
        await (await session.post(route, json={field: "Hi."})).read()
    spans = receiver.trace(trace_id, "gateway.turn", RPC)
    top = named(spans, "gateway.turn")
    assert (top.parent_id, top.attributes["onset.outcome"]) == (CALLER, "finished")
    assert {span.name for span in spans if span.parent_id == top.id} == {
        RPC,
        "net.send",
        "net.recv",
    }


def test_a_unary_call_joins_its_callers_trace(receiver, service):
    with onset.Client(service.address) as client, in_a_trace() as trace_id:
        assert client.synthesize("Hi.").trace_id == trace_id
    assert named(receiver.trace(trace_id, UNARY_RPC), UNARY_RPC).parent_id == CALLER


def test_with_tracing_off_there_is_no_trace_id(server):
    for target in (server.grpc, server.http):
        with onset.Client(target) as client, in_a_trace():
            assert client.synthesize("Hi.").trace_id == ""
