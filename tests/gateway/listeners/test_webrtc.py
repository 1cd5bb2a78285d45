"""Offers, the UDP port, limits, and peers that go away."""

import asyncio
import re
import socket
import sys
from random import Random

import pytest
from aioice import stun

from benchmarks.webrtc_client import WebRtcClient, connected
from gateway_aio import GatewayLimits, Lifecycle, Settings
from gateway_aio.listeners.webrtc import ice, peer
from gateway_aio.listeners.webrtc.sdp import parse_offer
from gateway_aio.settings import IceServer
from onset.errors import OnsetError
from tests.gateway.running import running
from tests.gateway.sockets import kind, send
from tests.gateway.speech import LONG, SHORT
from tests.gateway.webrtc import on_loopback, receive, until  # noqa: F401
from tests.support.servers import running_server
from tests.support.waiting import PATIENCE_S, eventually, wait_until

WHOLE = {"text": SHORT, "end": True}
SECRET = "a-secret-for-browsers"


@pytest.fixture
async def offer():
    client = WebRtcClient()
    yield await client.offer()
    await client.connection.close()


@pytest.fixture
def udp():
    with socket.socket(type=socket.SOCK_DGRAM) as bound:
        bound.bind(("127.0.0.1", 0))
        bound.setblocking(False)
        yield bound


async def post(http, offer, **headers):
    return await (await http.post("/v1/webrtc", json=offer, headers=headers)).json()


def attribute(answer, name):
    return re.search(rf"a={name}:(\S+)", answer["sdp"])[1]


def candidates(answer):
    found = re.findall(r"(\S+) (\d+) typ host", answer["sdp"])
    return [*dict.fromkeys((host, int(port)) for host, port in found)]


def check(username, password):
    message = stun.Message(stun.Method.BINDING, stun.Class.REQUEST)
    message.attributes["USERNAME"] = f"{username}:page"
    message.add_message_integrity(password.encode())
    return message


async def test_peers_share_the_http_ports_number_on_the_address_that_was_called(gateway, offer):
    assert await (await gateway.get("/v1/webrtc")).json() == {"ice_servers": []}
    here = "127.0.0.1", (await gateway.get("/healthz")).url.port
    assert candidates(await post(gateway, offer)) == [here]
    published = await post(gateway, offer, Host="localhost:9")
    assert candidates(published) == [here, ("127.0.0.1", 9)]
    assert candidates(await post(gateway, offer, Host="tts.example.com")) == [here]
    assert [*ice._ports] == [here]


async def test_only_a_check_with_the_password_is_answered_and_offered_addresses_get_nothing(
    gateway, offer, udp
):
    offered = f"a=candidate:1 1 udp 1 127.0.0.1 {udp.getsockname()[1]} typ host"
    answer = await post(
        gateway, {**offer, "sdp": re.sub("a=candidate.*host", offered, offer["sdp"])}
    )
    username, password = attribute(answer, "ice-ufrag"), attribute(answer, "ice-pwd")
    valid, random = check(username, password), Random(0)
    cut_short = [
        bytes(valid)[:2] + length.to_bytes(2) + bytes(valid)[4 : 20 + length]
        for length in range(40)
    ]
    noise = [bytes([first]) + random.randbytes(40) for first in (0, 1, 22, 128, 255)]
    for datagram in (
        b"",
        *cut_short,
        *noise,
        check(username, "wrong"),
        check("nobody", password),
        valid,
    ):
        udp.sendto(bytes(datagram), candidates(answer)[0])
    first = await asyncio.wait_for(asyncio.get_running_loop().sock_recv(udp, 2_048), PATIENCE_S)
    assert stun.parse_message(first).transaction_id == valid.transaction_id


@pytest.mark.parametrize(
    ("pattern", "replacement", "named"),
    [
        (r"(?s).*", "hello", "one audio transceiver"),
        (r"(?s)m=application.*", "", "a data channel"),
        ("m=audio", "m=video", "no more"),
        ("m=audio ", "m=audio x", "malformed"),
        ("a=recvonly", "a=sendonly", "recvonly"),
        ("opus", "speex", "Opus"),
        ("a=group.*", "", "BUNDLE"),
        ("a=mid:1", "a=mid:0", "mid"),
        ("a=fingerprint.*", "", "fingerprint"),
        ("actpass", "passive", "actpass"),
        ("a=sctp-port.*", "", "sctp-port"),
        ("max-message-size.*", "max-message-size:1", "max-message-size"),
        ("s=-", "s=" + "-" * 40_000, "32,768"),
    ],
    ids=lambda value: value[:20],
)
async def test_an_unusable_offer_is_explained(offer, pattern, replacement, named):
    with pytest.raises(OnsetError, match=named):
        parse_offer(re.sub(pattern, replacement, offer["sdp"]))


async def test_a_bad_request_opens_no_port(gateway, offer):
    for body, named in [
        ({}, "type"),
        ({**offer, "type": "answer"}, "type"),
        ({**offer, "sdp": 5}, "sdp must be a string"),
        ({**offer, "sdp": "\ud800"}, "transceiver"),
        ({**offer, "voice": "amy"}, "unknown field"),
    ]:
        assert named in (await post(gateway, body))["error"]["message"]
    refused = await post(gateway, offer, Origin="https://example.com")
    assert (refused["error"]["reason"], ice._ports) == ("ORIGIN_FORBIDDEN", {})


async def test_a_busy_udp_port_is_explained(gateway, offer):
    with socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", (await gateway.get("/healthz")).url.port))
        assert "--webrtc-port" in (await post(gateway, offer))["error"]["message"]


async def test_a_gateway_without_the_extra_says_how_to_install_it(gateway, offer, monkeypatch):
    monkeypatch.setitem(sys.modules, "aiortc", None)
    for answer in (await post(gateway, offer), await (await gateway.get("/v1/webrtc")).json()):
        assert answer["error"]["reason"] == "UNSUPPORTED_OPTION"
        assert "pip install '.[webrtc]'" in answer["error"]["message"]


async def test_keys_and_tokens_are_checked_at_the_offer_and_at_each_turn(tmp_path, offer):
    (keys := tmp_path / "keys.toml").write_text(f'version = 1\n[keys.web]\nsecret = "{SECRET}"')
    with running_server("--key-file", keys) as server:
        async with running(server.grpc) as http:
            assert (await http.get("/v1/webrtc")).status == 401
            assert (await post(http, offer, Authorization="Bearer no"))["error"][
                "reason"
            ] == "BAD_KEY"
            issued = await http.post("/v1/tokens", headers={"Authorization": f"Bearer {SECRET}"})
            headers = {"Authorization": f"Bearer {(await issued.json())['token']}"}
            async with connected(http, headers) as client:

                async def ends_with(ending):
                    await send(client, {"end": True})
                    return kind((await until(client))[-1]) == ending

                assert await ends_with("finished")
                keys.write_text(keys.read_text().replace(SECRET, SECRET[::-1]))
                await eventually(lambda: ends_with("error"))


@pytest.mark.parametrize("limits", [GatewayLimits(connections=3)])
async def test_peers_count_as_connections_until_they_leave(gateway, offer):
    async def is_answered():
        return "sdp" in await post(gateway, offer)

    async with connected(gateway):
        assert [await is_answered() for _ in range(2)] == [True, True]
        assert (await post(gateway, offer))["error"]["reason"] == "OVERLOADED"
    await eventually(is_answered)


async def test_an_offer_that_is_never_taken_up_is_freed(gateway, offer, skip_time):
    await post(gateway, offer)
    assert ice._ports
    skip_time(PATIENCE_S)
    await wait_until(lambda: not ice._ports)


async def test_a_peer_that_vanishes_is_freed_with_its_turn(gateway, tap, skip_time, monkeypatch):
    tap.stall_after_ms = 1
    async with connected(gateway) as client:
        await send(client, {"text": SHORT, "flush": True})
        await until(client, "on_track")
        with monkeypatch.context() as unplugged:
            unplugged.setattr(ice._Port, "_answer_check", lambda *_: None)
            skip_time(PATIENCE_S)
            await wait_until(lambda: not ice._ports)
        await tap.calls[0].over.wait()


@pytest.mark.parametrize("leave", ["channel", "connection", "second channel"])
async def test_a_peer_that_leaves_or_opens_a_second_channel_cancels_its_turn(gateway, tap, leave):
    async with connected(gateway) as client:
        await send(client, {"text": LONG})
        await until(client, "on_track")
        if leave == "channel":
            client.channel.close()
        elif leave == "connection":
            await client.connection.close()
        else:
            client.connection.createDataChannel("another")
        await tap.calls[0].over.wait()
        await wait_until(lambda: not ice._ports)


async def test_stopping_frees_peers_in_any_state(no_logged_errors, tap, offer):
    lifecycle = Lifecycle()
    async with running(tap.address, Settings(GatewayLimits()), lifecycle) as http:
        await post(http, offer)
        async with connected(http) as client:
            await send(client, {"text": LONG})
            await until(client, "on_track")
            await lifecycle.cut_off()
            assert ice._ports == {}
            await wait_until(lambda: client.channel.readyState == "closed")


@pytest.mark.parametrize("limits", [GatewayLimits(body_bytes=5_000)])
async def test_a_message_over_the_limit_closes_the_channel_with_an_error(gateway):
    async with connected(gateway) as client:
        assert "a=max-message-size:5000" in client.connection.remoteDescription.sdp
        client.connection.sctp._remote_max_message_size = 0
        client.channel.send("é" * 2_501)
        assert "5,000 bytes" in (await receive(client))["error"]["message"]
        assert await receive(client) is None


async def test_an_event_too_large_for_the_client_fails_only_its_turn(gateway, monkeypatch):
    monkeypatch.setattr("aiortc.rtcsctptransport.LOCAL_MAX_MESSAGE_SIZE", 16_384)
    async with connected(gateway) as client:
        await send(client, {"text": "Hello"}, *[{"text": "🙂" * 500}] * 4, {"end": True}, WHOLE)
        assert "max-message-size" in (await until(client))[-1]["error"]["message"]
        assert kind((await until(client))[-1]) == "finished"


async def test_an_unordered_channel_is_refused(gateway):
    async with connected(gateway, ordered=False) as client:
        assert "ordered" in (await receive(client))["error"]["message"]


async def test_a_peer_that_writes_and_never_reads_is_dropped(gateway, monkeypatch):
    monkeypatch.setattr(peer, "_UNREAD_BYTES", 20_000)
    async with connected(gateway) as client:

        async def ignore(chunk):
            """So it acknowledges none of the answers."""

        client.connection.sctp._receive_data_chunk = ignore
        while ice._ports and client.channel.readyState == "open":
            client.channel.send("not JSON")
            await asyncio.sleep(0.001)
        await wait_until(lambda: not ice._ports)


async def test_a_message_that_overruns_the_receive_window_is_not_held(gateway):
    async with connected(gateway) as client:
        client.connection.sctp._remote_max_message_size = 0
        client.channel.send(" " * 2**21)
        assert await receive(client) is None


@pytest.mark.parametrize(
    ("written", "server"),
    [
        ("stun:stun.example.com", IceServer("stun:stun.example.com")),
        ("turn:me:p%2Cw@d@[::1]:3478", IceServer("turn:[::1]:3478", "me", "p,w@d")),
        (
            "turns:me:pw@a.example?transport=tcp",
            IceServer("turns:a.example?transport=tcp", "me", "pw"),
        ),
    ],
)
def test_an_ice_server_is_read_as_a_browser_wants_it(written, server):
    assert IceServer.parse(written) == server


@pytest.mark.parametrize("written", ["", "a.example", "turn:a.example", "stun:me:pw@a.example"])
def test_an_ice_server_that_a_browser_would_refuse_is_refused(written):
    with pytest.raises(ValueError, match="expected stun:"):
        IceServer.parse(written)
