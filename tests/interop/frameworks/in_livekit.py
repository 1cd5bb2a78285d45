"""Scenarios in a real LiveKit session, with a speaker of ours in place of a room."""

import asyncio
import os
import time
from contextlib import asynccontextmanager

from livekit.agents import Agent, AgentSession, APIConnectOptions, APIError
from livekit.agents.utils import http_context
from livekit.agents.voice import io
from livekit.agents.voice.transcription import TranscriptSynchronizer
from livekit.plugins import cartesia, elevenlabs, openai  # noqa: F401  They register on import.
from puppet import STEP_S, Clock, encoded, made_by, obey, tokens

CLOCK = Clock()


class Speaker(io.AudioOutput):
    """Holds what it is given, and plays on the test's clock."""

    def __init__(self):
        super().__init__(label="speaker", capabilities=io.AudioOutputCapabilities(pause=False))
        self.audio, self.rate, self.played_s = bytearray(), None, 0.0
        self.has_sound, self.has_all, self._grew = asyncio.Event(), asyncio.Event(), asyncio.Event()

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        self.audio += frame.data
        self.rate = frame.sample_rate
        self.has_sound.set()
        self._grew.set()

    def flush(self):
        super().flush()
        self.has_all.set()

    def clear_buffer(self):
        self.on_playback_finished(playback_position=self.played_s, interrupted=True)

    async def play(self, seconds):
        while not self.rate or len(self.audio) / 2 / self.rate < seconds + 1:
            self._grew.clear()
            await self._grew.wait()
        self.on_playback_started(created_at=time.time())
        while self.played_s < seconds:
            self.played_s += STEP_S
            await CLOCK.step()


@asynccontextmanager
async def started(make_session):
    async with http_context.open():
        session, speaker = make_session(), Speaker()
        synchronizer = TranscriptSynchronizer(next_in_chain_audio=speaker, next_in_chain_text=None)
        session.output.audio = synchronizer.audio_output
        session.output.transcription = synchronizer.text_output
        await session.start(Agent(instructions=""), record=False)
        yield session, speaker
        await session.aclose()
        await session.tts.aclose()
        await synchronizer.aclose()


def speaking(code):
    options = {"vad": None, "turn_handling": {"turn_detection": "manual"}}
    return started(
        lambda: AgentSession(tts=made_by(code), use_tts_aligned_transcript=True, **options)
    )


async def written(opening, go_on, rest=""):
    for token in tokens(opening):
        yield token
    await go_on.wait()
    for token in tokens(rest):
        yield token


def history(session):
    return " ".join(item.text_content for item in session.history.items if item.type == "message")


async def speak(code, opening, rest, rate):
    """Writes the rest only once the opening can be heard. The rate is the plug-in's own setting."""
    async with speaking(code) as (session, speaker):
        with CLOCK.stopped():
            speech = session.say(written(opening, speaker.has_sound, rest))
            await speaker.has_sound.wait()
            speaker.on_playback_started(created_at=time.time())
            await speaker.has_all.wait()
            played_s = len(speaker.audio) / 2 / speaker.rate
            await CLOCK.step(played_s)
            speaker.on_playback_finished(playback_position=played_s, interrupted=False)
        await speech
        yield {"audio": encoded(speaker.audio), "rate": speaker.rate, "history": history(session)}


async def interrupt(code, text, after_s, text_ends):
    async with speaking(code) as (session, speaker):
        with CLOCK.stopped():
            go_on = asyncio.Event()
            if text_ends:
                go_on.set()
            speech = session.say(written(text, go_on))
            await speaker.play(after_s)
            await session.interrupt()
            await speech
        yield {"history": history(session)}


async def fail(code, text):
    once = APIConnectOptions(max_retry=0, timeout=120)
    async with http_context.open(), made_by(code) as tts, tts.stream(conn_options=once) as stream:
        stream.push_text(text)
        stream.end_input()
        try:
            async for _ in stream:
                pass
        except APIError as error:
            yield {"error": f"{error} {error.__cause__}"}


async def example(environment):
    os.environ.update(environment)
    from examples import livekit_agent

    async with started(livekit_agent.make_session) as (session, speaker):
        session.generate_reply()
        await speaker.has_sound.wait()
        yield {}


obey(speak, interrupt, fail, example)
