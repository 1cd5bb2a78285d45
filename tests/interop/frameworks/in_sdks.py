"""Each way that Cartesia's and ElevenLabs' SDKs have of getting speech, as 16 kHz PCM."""

import asyncio
import base64
import threading

import cartesia
import numpy as np
from elevenlabs.client import ElevenLabs
from puppet import encoded, obey, tokens

CARTESIA = {
    "model_id": "sonic-3",
    "voice": {"mode": "id", "id": "6ccbfb76-1fc6-48f7-b71d-91ac6298247b"},
    "output_format": {"container": "raw", "encoding": "pcm_f32le", "sample_rate": 16_000},
}
ELEVENLABS = {"voice_id": "JBFqnCBsd6RMkjVDRZzb", "output_format": "pcm_16000"}


class Calls:
    """Each method yields audio, and adds the text that comes back with times to `timed`."""

    def __init__(self, url, opening, rest):
        sockets = url.replace("http", "ws", 1)
        self.cartesia = cartesia.Cartesia(
            api_key="unused", base_url=url, websocket_base_url=sockets, max_retries=0
        )
        self.elevenlabs = ElevenLabs(api_key="unused", base_url=url)
        self.speech = self.elevenlabs.text_to_speech
        self.request = {**ELEVENLABS, "text": opening + rest, "request_options": {"max_retries": 0}}
        self.opening, self.rest, self.timed = opening, rest, ""

    def cartesia_bytes(self):
        yield _from_float(
            self.cartesia.tts.generate(transcript=self.request["text"], **CARTESIA).read()
        )

    def cartesia_sse(self):
        text = self.request["text"]
        yield from self._events(
            self.cartesia.tts.sse(transcript=text, add_timestamps=True, **CARTESIA)
        )

    def cartesia_websocket(self):
        with self.cartesia.tts.websocket_connect() as connection:
            context = connection.context(add_timestamps=True, **CARTESIA)
            context.push(self.opening)
            audio = self._events(context.receive())
            yield next(audio)
            context.push(self.rest)
            context.no_more_inputs()
            yield from audio

    def elevenlabs_convert(self):
        return self.speech.convert(**self.request)

    def elevenlabs_stream(self):
        return self.speech.stream(**self.request)

    def elevenlabs_timestamps(self):
        return self._aligned([self.speech.convert_with_timestamps(**self.request)])

    def elevenlabs_stream_timestamps(self):
        return self._aligned(self.speech.stream_with_timestamps(**self.request))

    def elevenlabs_realtime(self):
        has_sound = threading.Event()

        def text():
            yield from tokens(self.opening)
            while not has_sound.wait(0.1):
                yield " "  # The SDK looks for audio only after it has sent something.
            yield self.rest

        for audio in self.speech.convert_realtime(**ELEVENLABS, text=text()):
            has_sound.set()
            yield audio

    def _events(self, events):
        for event in events:
            if event.type == "error":
                raise RuntimeError(event.error)
            if event.type == "timestamps":
                self.timed += "".join(f"{word} " for word in event.word_timestamps.words)
            elif event.type == "chunk":
                yield _from_float(event.audio)

    def _aligned(self, chunks):
        for chunk in chunks:
            self.timed += "".join(chunk.alignment.characters) if chunk.alignment else ""
            yield base64.b64decode(chunk.audio_base_64)


def _from_float(audio):
    return (np.frombuffer(audio, "<f4") * 32_768).astype("<i2").tobytes()


async def speak(call, **arguments):
    calls = Calls(**arguments)
    try:
        audio = await asyncio.to_thread(b"".join, getattr(calls, call)())
    except Exception as error:
        yield {"error": f"{error!r} {error}"}
    else:
        yield {"audio": encoded(audio), "timed": calls.timed.strip()}


async def list_voices(url):
    calls = Calls(url, "", "")
    voices = calls.elevenlabs.voices
    yield {
        "cartesia": [voice.id for voice in calls.cartesia.voices.list()],
        "elevenlabs": [voice.voice_id for voice in voices.get_all().voices],
        "elevenlabs search": [voice.voice_id for voice in voices.search().voices],
    }


obey(speak, list_voices)
