"""Every field of a version 1 key file takes effect."""

import hashlib
import hmac
import json
import time

from websockets.sync.client import connect

from tests.interop.released.calls import KEY, SECRETS, call, events


def voice_names(server, key):
    return [voice["name"] for voice in call(f"{server.http}/v1/voices", key=key).json()["voices"]]


def test_secret_and_its_hash_let_a_caller_in(keyed_server):
    secret = "test-secret-kept-as-a-hash"
    digest = hashlib.sha256(secret.encode()).hexdigest()

    assert voice_names(keyed_server, KEY) == voice_names(keyed_server, secret) == ["linda", "john"]
    assert call(f"{keyed_server.http}/v1/voices", key=digest).refusal == (401, "BAD_KEY")


def test_voices_sets_the_default_and_forbids_the_rest(keyed_server):
    key = SECRETS["john-only"]
    request = {"text": "Hi.", "config": {"voice": "linda"}}

    assert voice_names(keyed_server, key) == ["john"]
    assert events(keyed_server.http, "Hi.", key=key)["started"][0]["voice"] == "john"
    response = call(f"{keyed_server.http}/v1/synthesize", request, key=key)
    assert response.refusal == (403, "VOICE_FORBIDDEN")


def test_max_open_turns_refuses_one_more(keyed_server):
    key = SECRETS["one-turn"]
    url = keyed_server.http.replace("http", "ws", 1) + "/v1/stream"
    headers = {"Authorization": f"Bearer {key}"}
    with connect(url, additional_headers=headers, proxy=None, open_timeout=None) as socket:
        socket.send(json.dumps({"text": "This turn stays open", "flush": True}))
        next(frame for frame in socket if isinstance(frame, str) and "flushed" in frame)
        response = call(f"{keyed_server.http}/v1/synthesize", {"text": "Hi."}, key=key)

    assert response.refusal == (429, "OVER_QUOTA")
    assert int(response.headers["Retry-After"]) > 0


def test_token_from_a_released_replica_is_accepted(keyed_server):
    """During a rolling upgrade, a token that an old replica signed can reach a new one."""
    digest = hashlib.sha256(SECRETS["john-only"].encode()).digest()

    def sign(claim):
        return hmac.new(digest, claim.encode(), "sha256").hexdigest()

    claim = f"onset-token.{sign('id')[:32]}.{int(time.time()) + 600}"

    assert voice_names(keyed_server, f"{claim}.{sign(claim)}") == ["john"]
