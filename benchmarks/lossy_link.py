"""Two network namespaces, joined by a link that loses and delays packets.

The link is a process that copies packets between two TUN devices, since not every kernel has netem.
The namespaces have no names and no other way out, and end with their last process.
"""

import asyncio
import ctypes
import fcntl
import os
import select
import shutil
import struct
import subprocess
import sys
import time
from asyncio.subprocess import PIPE
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from random import Random

SERVER_ADDRESS, CLIENT_ADDRESS = "192.168.254.1", "192.168.254.2"

_CLONE_NEWNET = 0x4000_0000
_TUNSETIFF, _IFF_TUN_NO_PI = 0x4004_54CA, 0x1001
_LONGEST_PACKET = 2_048


class NoNamespaces(Exception):
    """This machine or user cannot make the link. The message says why."""


@dataclass(frozen=True, slots=True)
class Link:
    """For each end, the words to put before a command that is to run there."""

    at_server: tuple[str, ...]
    at_client: tuple[str, ...]


@asynccontextmanager
async def lossy_link(loss: float, delay_s: float, seed: int) -> AsyncIterator[Link]:
    """The loss and the delay apply in each direction."""
    if missing := [name for name in ("unshare", "nsenter", "ip") if not shutil.which(name)]:
        raise NoNamespaces(f"{' and '.join(missing)} not found")
    unshare = "unshare", "--user", "--map-root-user", "--net"
    arguments = __file__, *map(str, (loss, delay_s, seed))
    process = await asyncio.create_subprocess_exec(
        *unshare, sys.executable, "-P", *arguments, stdin=PIPE, stdout=PIPE, stderr=PIPE
    )
    try:
        assert process.stdout
        assert process.stderr
        if not (namespaces := (await process.stdout.readline()).decode().split()):
            raise NoNamespaces((await process.stderr.read()).decode().strip().rpartition("\n")[2])
        enter = "nsenter", "--preserve-credentials", f"--user=/proc/{process.pid}/ns/user"
        yield Link(*((*enter, f"--net=/proc/{process.pid}/fd/{each}") for each in namespaces))
    finally:
        await process.communicate(b"")


def _make_end(address: str) -> tuple[int, int]:
    """Gives this process's network namespace a device. Returns a descriptor of each."""
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, _TUNSETIFF, struct.pack("16sH22x", b"lossy", _IFF_TUN_NO_PI))
    commands = f"link set lo up\naddress add {address}/24 dev lossy\nlink set lossy up\n"
    subprocess.run(["ip", "-batch", "-"], input=commands, text=True, check=True)
    return os.open("/proc/self/ns/net", os.O_RDONLY), device


def _carry(one: int, other: int, loss: float, delay_s: float, random: Random) -> None:
    """Copies packets both ways, until standard input closes."""
    across = {one: other, other: one}
    in_flight: deque[tuple[float, int, bytes]] = deque()
    while True:
        wait_s = max(in_flight[0][0] - time.monotonic(), 0) if in_flight else None
        for ready in select.select([sys.stdin.fileno(), *across], [], [], wait_s)[0]:
            if ready not in across:
                return
            packet = os.read(ready, _LONGEST_PACKET)
            if random.random() >= loss:
                in_flight.append((time.monotonic() + delay_s, across[ready], packet))
        while in_flight and in_flight[0][0] <= time.monotonic():
            os.write(*in_flight.popleft()[1:])


def _main(loss: str, delay_s: str, seed: str) -> None:
    server_namespace, server_device = _make_end(SERVER_ADDRESS)
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "cannot make a second network namespace")
    client_namespace, client_device = _make_end(CLIENT_ADDRESS)
    print(server_namespace, client_namespace, flush=True)
    _carry(server_device, client_device, float(loss), float(delay_s), Random(seed))


if __name__ == "__main__":
    _main(*sys.argv[1:])
