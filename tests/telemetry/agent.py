"""A program with tracing of its own, which plays one turn and prints the id of its trace."""

import asyncio
import sys

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

import onset
from tests.client import sounddevice


def play(target, text):
    with onset.Client(target) as client, onset.Player() as player:
        player.play(client.stream(text))


async def play_async(target, text):
    async with onset.AsyncClient(target) as client:
        with onset.Player() as player:
            await player.play_async(client.stream(text))


def main(style, target, text, pace):
    sys.modules["sounddevice"] = sounddevice
    sounddevice.pace = int(pace)
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    with trace.get_tracer("agent").start_as_current_span("reply") as reply:
        play(target, text) if style == "sync" else asyncio.run(play_async(target, text))
    print(trace.format_trace_id(reply.get_span_context().trace_id))


if __name__ == "__main__":
    main(*sys.argv[1:])
