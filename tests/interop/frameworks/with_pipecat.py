"""Usage: with_pipecat.py URL TEXT FILE. Saves what Pipecat's stock OpenAI service passes on."""

import asyncio
import json
import sys
from pathlib import Path

from pipecat.frames.frames import ErrorFrame, TTSAudioRawFrame, TTSSpeakFrame
from pipecat.services.openai.tts import OpenAITTSService
from pipecat.tests.utils import run_test

url, text, file = sys.argv[1:]


async def speak():
    service = OpenAITTSService(base_url=url, api_key="unused")
    return await run_test(service, frames_to_send=[TTSSpeakFrame(text)], start_timeout=30)


downstream, upstream = asyncio.run(speak())
audio = [frame for frame in downstream if isinstance(frame, TTSAudioRawFrame)]
Path(file).write_bytes(b"".join(frame.audio for frame in audio))
errors = [frame.error for frame in upstream if isinstance(frame, ErrorFrame)]
print(json.dumps({"sample_rates": list({frame.sample_rate for frame in audio}), "errors": errors}))
