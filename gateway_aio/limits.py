"""What bounds the gateway's memory. The service has limits of its own."""

MESSAGE_BYTES = 2**20
"""A request body, or a WebSocket message."""
LIST_ITEMS = 1_000
HEADER_CHARACTERS = 4_096
HTTP_TEXT_CHARACTERS = 5_000
"""The service's limit for unary calls. HTTP reaches it by a stream, which allows more."""

QUEUED_TURNS = 64
UNSENT_CHARACTERS = 100_000
UNSENT_MESSAGES = 2_000
"""These two bound what a queued turn holds before the service has read it."""

UNSENT_SOCKET_BYTES = 16_384
"""What a slow reader still gets after it cancels, beyond a chunk and what is already its own."""
PING_INTERVAL_S = 20.0
SILENT_PEER_S = 120.0
"""A peer that neither reads nor answers for this long is dropped."""
