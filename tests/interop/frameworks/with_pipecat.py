"""Usage: with_pipecat.py CODE TEXT FILE. Saves what the `tts` that CODE makes passes on."""

import asyncio
import json
import sys
from pathlib import Path

from pipecat.frames.frames import ErrorFrame, TTSAudioRawFrame, TTSSpeakFrame
from pipecat.tests.utils import run_test

code, text, file = sys.argv[1:]


async def speak():
    exec(code, made := {})
    return await run_test(made["tts"], frames_to_send=[TTSSpeakFrame(text)], start_timeout=120)


downstream, upstream = asyncio.run(speak())
audio = [frame for frame in downstream if isinstance(frame, TTSAudioRawFrame)]
Path(file).write_bytes(b"".join(frame.audio for frame in audio))
errors = [frame.error for frame in upstream if isinstance(frame, ErrorFrame)]
print(json.dumps({"sample_rates": list({frame.sample_rate for frame in audio}), "errors": errors}))
