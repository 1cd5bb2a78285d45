"""Usage: with_openai.py URL TEXT FOLDER. Saves the text in each format, and reports the rest."""

import base64
import json
import sys
from pathlib import Path

import openai

url, text, folder = sys.argv[1:]
client = openai.OpenAI(base_url=url, api_key="unused")
request = {"model": "gpt-4o-mini-tts", "voice": "alloy", "input": text}
streaming = client.audio.speech.with_streaming_response

client.audio.speech.create(**request, instructions="Be warm.").write_to_file(Path(folder, "mp3"))
for name in ("opus", "aac", "flac", "wav", "pcm"):
    with streaming.create(**request, response_format=name) as response:
        response.stream_to_file(Path(folder, name))

with streaming.create(**request, response_format="pcm", stream_format="sse") as response:
    events = [json.loads(line.removeprefix("data: ")) for line in response.iter_lines() if line]
Path(folder, "sse").write_bytes(b"".join(base64.b64decode(e["audio"]) for e in events[:-1]))

refusal = None
try:
    client.audio.speech.create(**{**request, "voice": "nobody"})
except openai.NotFoundError as error:
    refusal = error.code

models = [model.id for model in client.models.list()]
print(json.dumps({"last_event": events[-1]["type"], "refusal": refusal, "models": models}))
