"""The transports that protocols are built on. Each admits a `GatewaySession` and hands it over.

http             `HttpProtocol`, and the middleware that every route passes
http_streaming   one turn in an HTTP response
http_whole_file  one turn as a whole file, with its true length
websocket        a `Conversation` on a WebSocket
webrtc/          a `Conversation` on a data channel, with a paced audio track
tcp              `TcpProtocol`: a `Conversation` on a port of its own
mdns             announces such a port with zeroconf
sockets          backpressure, resets and the idle timeout, for all of these
"""
