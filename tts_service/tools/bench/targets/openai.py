"""OpenAI's speech API. It takes whole text, so paced text goes a sentence at a time."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from http import HTTPStatus

import aiohttp

from tts_service.tools.bench.recording import Recording
from tts_service.tools.bench.targets.protocol import Endpoint, Failed, Refused, Target
from tts_service.tools.bench.targets.web import network_errors_as_failures, route, web_client

_DEFAULT_VOICE = "alloy"
_SENTENCE_END = re.compile(r"(?<!\d)[.!?。！？]$")
_NOT_PCM = re.compile(r"^text/|json|mpeg|mp3|ogg|opus|flac|aac")


@asynccontextmanager
async def connect(endpoint: Endpoint) -> AsyncIterator[Target]:
    async with web_client(endpoint) as client:
        yield lambda: nullcontext(partial(_speak, client, endpoint))


async def _speak(client: aiohttp.ClientSession, endpoint: Endpoint, recording: Recording) -> None:
    recording.sample_rate = endpoint.sample_rate
    offset, sentence = 0, ""
    async for token, is_last in recording.text():
        sentence += token
        if (is_last or _SENTENCE_END.search(sentence)) and sentence.strip():
            recording.segment(offset)
            with network_errors_as_failures():
                await _request(client, endpoint, sentence.strip(), recording)
            offset, sentence = offset + len(sentence), ""


async def _request(
    client: aiohttp.ClientSession, endpoint: Endpoint, text: str, recording: Recording
) -> None:
    body = {
        "model": endpoint.model,
        "voice": endpoint.voice or _DEFAULT_VOICE,
        "input": text,
        "response_format": "pcm",
    }
    url = route(endpoint, "audio/speech")
    # Load goes only where it was aimed.
    async with client.post(url, json=body, allow_redirects=False) as response:
        if response.status != HTTPStatus.OK:
            detail = " ".join((await response.content.read(300)).decode(errors="replace").split())
            kind = Refused if response.status == HTTPStatus.TOO_MANY_REQUESTS else Failed
            raise kind(f"HTTP {response.status} {detail}".strip())
        if _NOT_PCM.search(response.content_type):
            raise Failed(f"asked for PCM and got {response.content_type}")
        async for data in response.content.iter_any():
            await recording.audio(data)
