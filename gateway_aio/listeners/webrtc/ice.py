"""ICE-lite (RFC 8445) on one UDP port that all peers share.

The browser does all the checking, and the gateway only answers. So it resolves no name, asks no
STUN or TURN server, and sends only to an address from which a check came with a peer's password.
"""

import asyncio
import secrets
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import TypeAlias

from aioice import stun
from aiortc.rtcdtlstransport import dtls_record_length

Address: TypeAlias = tuple[str, int]

_STUN_FIRST_BYTES, _DTLS_FIRST_BYTES = range(4), range(20, 64)  # RFC 7983
_DATAGRAM_BYTES = 2_048
_DATAGRAMS_AT_ONCE = 32
_WAITING_RECORDS = 256
_ADDRESSES_OF_A_PEER = 8


class IceLink:
    """One peer's share of a port. To aiortc it stands in for an `RTCIceTransport`."""

    def __init__(self, address: Address) -> None:
        """Raises OSError if the port is not open yet, and cannot be."""
        self.username, self.password = secrets.token_hex(8), secrets.token_hex(16)
        self.on_check: Callable[[], None] = lambda: None
        """Called for each valid check. A browser sends one every few seconds while it is there."""
        self._records: asyncio.Queue[bytes] = asyncio.Queue(_WAITING_RECORDS)
        self._checked: list[Address] = []
        self._remote: Address | None = None
        self._port = _ports.get(address) or _Port(address)
        self._port.by_username[self.username] = self

    def close(self) -> None:
        while self._checked:
            self._forget_oldest()
        self._remote = None
        del self._port.by_username[self.username]
        if not self._port.by_username:
            self._port.close()

    def check_received(self, source: Address, is_nominated: bool) -> None:
        if source in self._checked:
            self._checked.remove(source)
        self._checked.append(source)
        self._port.by_address[source] = self
        if is_nominated:
            self._remote = source
        if len(self._checked) > _ADDRESSES_OF_A_PEER:
            self._forget_oldest()
        self.on_check()

    def dtls_received(self, source: Address, datagram: bytes) -> None:
        self._remote = self._remote or source  # The handshake may come before the nomination.
        # aiortc reads one record of each datagram, and would let the others pile up.
        while datagram and not self._records.full():
            length = dtls_record_length(datagram, 0)
            self._records.put_nowait(datagram[:length])
            datagram = datagram[length:]

    async def _recv(self) -> bytes:
        return await self._records.get()

    async def _send(self, datagram: bytes) -> None:
        if self._remote:
            self._port.send(datagram, self._remote)

    def _forget_oldest(self) -> None:
        address = self._checked.pop(0)
        if self._port.by_address.get(address) is self:
            del self._port.by_address[address]


class _Port:
    """A UDP socket, which is open for as long as it has peers."""

    def __init__(self, address: Address) -> None:
        family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self._socket = socket.socket(family, socket.SOCK_DGRAM)
        try:
            self._socket.bind(address)
        except OSError:
            self._socket.close()
            raise
        self._socket.setblocking(False)
        self._address = address
        self.by_username: dict[str, IceLink] = {}
        self.by_address: dict[Address, IceLink] = {}
        asyncio.get_running_loop().add_reader(self._socket.fileno(), self._read)
        _ports[address] = self

    def close(self) -> None:
        del _ports[self._address]
        asyncio.get_running_loop().remove_reader(self._socket.fileno())
        self._socket.close()

    def send(self, datagram: bytes, to: Address) -> None:
        """Drops what the kernel will not take, as a network would. asyncio would queue it."""
        with suppress(OSError):
            self._socket.sendto(datagram, to)

    def _read(self) -> None:
        for _ in range(_DATAGRAMS_AT_ONCE):
            try:
                datagram, (host, port, *_) = self._socket.recvfrom(_DATAGRAM_BYTES)
            except OSError:
                return
            first, source = datagram[0] if datagram else None, (host, port)
            if first in _STUN_FIRST_BYTES:
                self._answer_check(datagram, source)
            elif first in _DTLS_FIRST_BYTES and (link := self.by_address.get(source)):
                link.dtls_received(source, datagram)

    def _answer_check(self, datagram: bytes, source: Address) -> None:
        """A stranger gets no answer, not even an error."""
        try:
            check = stun.parse_message(datagram)
        except (ValueError, struct.error):
            return
        link = self.by_username.get(check.attributes.get("USERNAME", "").partition(":")[0])
        kind = check.message_method, check.message_class
        if not link or kind != (stun.Method.BINDING, stun.Class.REQUEST):
            return
        if check.check_message_integrity(key := link.password.encode()):
            answer = stun.Message(stun.Method.BINDING, stun.Class.RESPONSE, check.transaction_id)
            answer.attributes["XOR-MAPPED-ADDRESS"] = source
            answer.add_message_integrity(key)
            self.send(bytes(answer), source)
            link.check_received(source, is_nominated="USE-CANDIDATE" in check.attributes)


_ports: dict[Address, _Port] = {}
