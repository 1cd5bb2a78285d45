"""Usage: with_livekit.py CODE TEXT FILE. Saves what the `tts` that CODE makes decodes."""

import asyncio
import json
import sys
from pathlib import Path

code, text, file = sys.argv[1:]


async def speak():
    exec(code, made := {})
    async with made["tts"] as tts, tts.synthesize(text) as stream:
        return await stream.collect()


frame = asyncio.run(speak())
Path(file).write_bytes(frame.data)
print(json.dumps({"sample_rate": frame.sample_rate}))
