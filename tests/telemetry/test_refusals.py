"""What the operator learns of a refusal, on a server with its admission control on."""

import grpc

from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.support.calls import Stream, failure_of
from tests.support.servers import ONSET, running_server
from tests.telemetry import tiers
from tests.telemetry.tiers import UNARY_RPC, named, scrape, total
from tts_service.scheduler.admission import BATCH_TURNS_PER_SLOT

BATCH = {"priority": "PRIORITY_BATCH"}


async def test_a_refusals_rule_reaches_the_span_the_log_line_and_the_metric(receiver, tmp_path):
    """The rule is one that counts turns, so the machine's speed does not matter."""
    flags = "--slots", 1, "--log-format", "json", "--limit", "idle_s=3600"
    env, log = tiers.exporting_to(receiver.grpc), tmp_path / "log"
    trace_id, traceparent = tiers.new_traceparent()
    with (
        log.open("w") as stderr,
        running_server(*flags, env=env, stderr=stderr, program=[ONSET]) as server,
    ):
        async with grpc.aio.insecure_channel(server.grpc) as channel:
            stub = TextToSpeechServiceStub(channel)
            holders = [Stream(stub) for _ in range(BATCH_TURNS_PER_SLOT)]
            for holder in holders:
                await holder.send(config=BATCH, text="Hi.", flush=True)
                await holder.read_until("flushed")
            request = pb.SynthesizeRequest(text="No.", config={"max_wait_ms": 1, **BATCH})
            call = stub.Synthesize(request, metadata=[("traceparent", traceparent)])
            assert (await failure_of(call)).reason == "OVERLOADED"
        spans = receiver.trace(trace_id, UNARY_RPC)
        line = tiers.Tier(server.grpc, server.process, log).log_fields(trace_id)
        samples = scrape(server.http)

    assert named(spans, UNARY_RPC).attributes["onset.rule"] == line["rule"] == "batch_turns"
    assert total(samples, "onset_turns_total", reason="OVERLOADED", rule="batch_turns") == 1
    assert named(spans, "server.wait_for_room").parent_id == named(spans, UNARY_RPC).id
