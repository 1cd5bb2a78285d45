"""GET /v1/stream: many turns on one connection, heard one after another.

connection    frames in and out, and keepalive
messages      what a client's message asks for
conversation  the rules: which turn a message is for, and whose audio goes out
turn          one turn's call to the service
"""

from gateway_aio.protocols.websocket.connection import stream

__all__ = ["stream"]
