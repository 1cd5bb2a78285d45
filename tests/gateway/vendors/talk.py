"""Messages in Cartesia's and ElevenLabs' forms, and reading the answers."""

import base64

from tests.gateway.sockets import receive
from tts_service.engines.registry import DEFAULT_VOICE

CARTESIA_ID = "f786b574-daa5-4673-aa0c-cbe3e8534c02"
ELEVENLABS_ID = "hpp4J3VqNfWAUOO0d1Us"
SPEECH = f"/v1/text-to-speech/{DEFAULT_VOICE}"
PRICE = 'Well, "that" costs $1,247.50 (with tax).\nShall I **book** it? 🎉'


def output(encoding="pcm_s16le", rate=16_000, container="raw"):
    return {"container": container, "encoding": encoding, "sample_rate": rate}


def generation(text, context="a", more=False, **fields):
    message = {"model_id": "sonic-3", "voice": {"mode": "id", "id": DEFAULT_VOICE}}
    message |= {"output_format": output(), "transcript": text}
    return message | {"context_id": context, "continue": more} | fields


async def until(socket, **wanted):
    """Every message up to the first that has these fields."""
    messages = [await receive(socket)]
    while not wanted.items() <= messages[-1].items():
        messages.append(await receive(socket))
    return messages


def audio_in(messages, field):
    return b"".join(base64.b64decode(message.get(field) or "") for message in messages)


def words_in(messages):
    stamps = [message["word_timestamps"] for message in messages if "word_timestamps" in message]
    return [w for s in stamps for w in zip(s["words"], s["start"], s["end"], strict=True)]
