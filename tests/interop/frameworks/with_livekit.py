"""Usage: with_livekit.py URL TEXT FILE. Saves what LiveKit's stock OpenAI plug-in decodes."""

import asyncio
import json
import sys
from pathlib import Path

from livekit.plugins import openai

url, text, file = sys.argv[1:]


async def speak():
    async with openai.TTS(base_url=url, api_key="unused") as tts, tts.synthesize(text) as stream:
        return await stream.collect()


frame = asyncio.run(speak())
Path(file).write_bytes(frame.data)
print(json.dumps({"sample_rate": frame.sample_rate}))
