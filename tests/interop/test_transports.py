"""The parts of the `transports` benchmark that could be wrong without looking it."""

import asyncio
import sys
from asyncio.subprocess import PIPE

import pytest

from benchmarks.harness import BenchOptions, open_harness
from benchmarks.lossy_link import SERVER_ADDRESS, NoNamespaces, lossy_link
from benchmarks.sections import transports
from benchmarks.transport_listeners import play_track
from benchmarks.webrtc_client import OpusPacket

FIRST = 2**32 - 5 * 960  # So that the timestamps wrap.
ECHO = """
import socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("", 7))
print(flush=True)
while True:
    server.sendto(*server.recvfrom(64))
"""
PING = f"""
import select, socket, time
client, trips = socket.socket(type=socket.SOCK_DGRAM), []
for wait_s in [0.002] * 400 + [2]:
    client.sendto(str(time.monotonic()).encode(), ("{SERVER_ADDRESS}", 7))
    while select.select([client], [], [], wait_s)[0]:
        trips.append(time.monotonic() - float(client.recv(64)))
print(len(trips), min(trips))
"""


def packets(numbers, late_s=0.0):
    return [OpusPacket((FIRST + 960 * n) % 2**32, b"", 1.1 + 0.02 * n + late_s) for n in numbers]


def piece(start_ms, end_ms, silent_packets=0):
    timestamp = (FIRST + 312 + 48 * start_ms + 960 * silent_packets) % 2**32
    return {"start_ms": start_ms, "end_ms": end_ms, "rtp_timestamp": timestamp}


@pytest.mark.parametrize(
    ("arrived", "concealed", "gaps_s"),
    [
        (packets(range(-3, 25)), 0, []),
        (packets({*range(25)} - {4, 9, 10, 22}), 3, []),
        (packets({*range(25)} - {9, 10, 11}), 3, [0.06]),
        (packets({*range(25)} - {9, 12}) + packets([9], 0.02) + packets([12], 0.06), 1, []),
    ],
)
def test_the_track_player_counts_what_was_missing_when_it_was_due(arrived, concealed, gaps_s):
    played = play_track([piece(0, 193), piece(193, 390)], arrived, sent_at=1.0)
    assert (played.concealed, played.gaps_s, played.audio_s) == (concealed, gaps_s, 0.39)
    assert played.first_sound_s == pytest.approx(0.14)


def test_silence_that_the_server_sent_in_mid_turn_is_a_gap():
    played = play_track([piece(0, 193), piece(193, 390, 4)], packets(range(30)), sent_at=1.0)
    assert (played.concealed, played.gaps_s) == (0, [0.08])


async def test_the_link_loses_and_delays_in_both_directions():
    async def python(prefix, code):
        return await asyncio.create_subprocess_exec(
            *prefix, sys.executable, "-c", code, stdout=PIPE
        )

    try:
        async with lossy_link(0.2, 0.05, seed=0) as link:
            echo = await python(link.at_server, ECHO)
            try:
                await echo.stdout.readline()
                count, fastest_s = (await (await python(link.at_client, PING)).communicate())[
                    0
                ].split()
            finally:
                echo.kill()
                await echo.wait()
    except NoNamespaces as error:
        pytest.skip(str(error))
    assert int(count) == pytest.approx(401 * 0.8**2, abs=45)
    assert float(fastest_s) >= 0.1


async def test_the_section_says_why_it_cannot_run(tmp_path, monkeypatch):
    for name in ("unshare", "nsenter", "ip"):
        (tmp_path / name).write_text("#!/bin/sh\necho Operation not permitted >&2\nexit 1")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    async with open_harness(BenchOptions()) as harness:
        results = await transports.transports(harness)
    assert (results.header, results.rows) == (["Not measured"], [["Operation not permitted"]])
