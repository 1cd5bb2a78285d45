"""Scenarios in a real Pipecat pipeline: a TTS service, an output transport and the history."""

import asyncio
import os
from contextlib import asynccontextmanager

from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import LLMAssistantAggregator
from pipecat.transports.base_input import BaseInputTransport
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import BaseTransport, TransportParams
from pipecat.workers.runner import WorkerRunner
from puppet import Clock, encoded, made_by, obey, tokens

CLOCK = Clock()


class Speaker(BaseOutputTransport):
    """Plays on the test's clock, and goes quiet after `until_s`."""

    def __init__(self, until_s=float("inf")):
        super().__init__(TransportParams(audio_out_enabled=True, audio_out_end_silence_secs=0))
        self.audio, self.until_s = bytearray(), until_s
        self.has_sound, self.is_over = asyncio.Event(), asyncio.Event()

    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def push_frame(self, frame, *direction):
        await super().push_frame(frame, *direction)
        if isinstance(frame, frames.TTSStoppedFrame):
            self.is_over.set()

    async def write_audio_frame(self, frame):
        if len(self.audio) / 2 / self.sample_rate >= self.until_s:
            self.is_over.set()
            return True
        self.audio += frame.audio
        self.has_sound.set()
        await CLOCK.step(frame.num_frames / frame.sample_rate)
        return True


class Devices(BaseTransport):
    def __init__(self):
        super().__init__()
        self.speaker = Speaker()

    def input(self):
        return BaseInputTransport(TransportParams())

    def output(self):
        return self.speaker


@asynccontextmanager
async def running(worker):
    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    task = asyncio.create_task(runner.run())
    yield
    await worker.cancel()
    await task


class Agent:
    def __init__(self, code, speaker, rate=24_000):
        self.started, self.has_replied = asyncio.Event(), asyncio.Event()
        self.errors, self.context = asyncio.Queue(), LLMContext()
        assistant = LLMAssistantAggregator(self.context)
        self.worker = PipelineWorker(
            Pipeline([made_by(code), speaker, assistant]),
            params=PipelineParams(audio_out_sample_rate=rate),
            cancel_on_idle_timeout=False,
            enable_rtvi=False,
        )
        self.worker.add_event_handler("on_pipeline_started", lambda *_: self.started.set())
        self.worker.add_event_handler("on_pipeline_error", lambda _, f: self.errors.put_nowait(f))
        assistant.add_event_handler("on_assistant_turn_stopped", lambda *_: self.has_replied.set())

    async def write(self, text, starts=False, ends=False):
        await self.started.wait()
        reply = [frames.LLMFullResponseStartFrame()] * starts
        reply += map(frames.LLMTextFrame, tokens(text))
        await self.worker.queue_frames(reply + [frames.LLMFullResponseEndFrame()] * ends)

    async def history(self):
        while not self.has_replied.is_set():
            await CLOCK.step()
        return " ".join(message["content"] for message in self.context.get_messages())


async def speak(code, opening, rest, rate):
    """Writes the rest only once the opening can be heard."""
    agent = Agent(code, speaker := Speaker(), rate)
    async with running(agent.worker):
        await agent.started.wait()
        with CLOCK.stopped():
            await agent.write(opening, starts=True)
            await speaker.has_sound.wait()
            await agent.write(rest, ends=True)
            await speaker.is_over.wait()
            history = await agent.history()
        assert agent.errors.empty()
        yield {"audio": encoded(speaker.audio), "rate": speaker.sample_rate, "history": history}


async def interrupt(code, text, after_s, text_ends):
    agent = Agent(code, speaker := Speaker(after_s))
    async with running(agent.worker):
        await agent.started.wait()
        with CLOCK.stopped():
            await agent.write(text, starts=True, ends=text_ends)
            await speaker.is_over.wait()
            await agent.worker.queue_frame(frames.InterruptionFrame())
            while not agent.has_replied.is_set():
                await CLOCK.step(0)
        yield {"history": await agent.history()}


async def fail(code, text):
    agent = Agent(code, Speaker())
    async with running(agent.worker):
        await agent.write(text, starts=True, ends=True)
        yield {"error": (await agent.errors.get()).error}


async def example(environment):
    os.environ.update(environment)
    from examples.pipecat_agent import make_agent

    devices = Devices()
    async with running(make_agent(devices)):
        await devices.speaker.has_sound.wait()
        yield {}


obey(speak, interrupt, fail, example)
