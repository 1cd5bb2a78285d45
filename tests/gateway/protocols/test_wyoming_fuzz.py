"""Seeded random input. Each connection ends, with whole answers or an error, and logs no fault."""

import json
import re
from random import Random

import pytest

from tests.gateway.wyoming import connected, event, listening

CONNECTIONS = 60
TYPES = ["describe", "ping", "synthesize", "synthesize-start", "synthesize-chunk"]
TYPES += ["synthesize-stop", "audio-chunk"]
ODD_VALUES = [None, True, -1, 0, 7, 2**70, 1.5, float("nan"), "", "\0", "\ud800", "x" * 300, [], {}]
CONVERSATIONS = [
    [("describe", {})],
    [("synthesize", {"text": "Hi.", "voice": {"language": "en"}})],
    [
        ("synthesize-start", {"voice": {"name": "en_US-john-medium"}, "text_format": "text"}),
        ("synthesize-chunk", {"text": "Hi."}),
        ("ping", {"text": "Still there?"}),
        ("synthesize", {"text": "Hi."}),
        ("synthesize-stop", {}),
    ],
]
ANSWERS = re.compile(
    r"(info |pong |audio-start (audio-chunk |pong |info )*audio-stop (synthesize-stopped )?)*"
    r"(audio-start (audio-chunk |pong |info )*)?(error )?"
)


def frame(random, kind, data):
    """An event in either layout. Now and then a field, the type or some bytes are wrong."""
    data, header = dict(data), {"type": kind}
    if random.random() < 0.15:
        field = random.choice(["text", "voice", "text_format", "name", "speaker", "language"])
        odd = {field: random.choice(ODD_VALUES)}
        data |= {"voice": odd} if field in ("name", "speaker", "language") else odd
    body = json.dumps(data).encode() if random.random() < 0.5 else b""
    header |= {"data_length": len(body)} if body else {"data": data}
    if random.random() < 0.15:
        field = random.choice(["type", "data", "data_length", "payload_length"])
        header[field] = random.choice(ODD_VALUES + TYPES)
    whole = bytearray(json.dumps(header).encode() + b"\n" + body)
    if random.random() < 0.1:
        start = random.randrange(len(whole))
        junk = random.choice([b"", b"\n", b"[" * 5_000, b"9" * 5_000, random.randbytes(4)])
        whole[start : start + random.randrange(4)] = junk
    return bytes(whole)


@pytest.mark.parametrize("seed", range(4))
async def test_any_input_is_answered_in_order_or_refused(no_logged_errors, tap, limits, seed):
    random, seen = Random(seed), set()
    async with listening(tap.address, limits) as address:
        for _ in range(CONNECTIONS):
            events = [each for chosen in random.choices(CONVERSATIONS, k=2) for each in chosen]
            sent = b"".join(frame(random, *each) for each in events)
            async with connected(address) as client:
                client.send(sent[: random.randrange(3 * len(sent))])
                client.writer.write_eof()
                answers = await client.rest()
            assert ANSWERS.fullmatch("".join(f"{each['type']} " for each in answers)), sent
            seen |= {each.get("code", each["type"]) for each in answers}
        async with connected(address) as client:
            client.send(event("synthesize", text="Hi."))
            await client.until("audio-stop")
    assert seen >= {"info", "synthesize-stopped", "BAD_FIELD"}
    assert "ENGINE_FAULT" not in seen
    for call in tap.calls:
        await call.over.wait()
