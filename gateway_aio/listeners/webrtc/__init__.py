"""A `Conversation` on WebRTC. All but `track` need the extra `webrtc`.

peer   one connection: encryption, the data channel, and its life from offer to close
sdp    the offer and the answer
ice    the UDP port that all peers share
track  Opus packets, paced as RTP

aiortc supplies DTLS, SRTP and SCTP. Its `RTCPeerConnection` is not used: that opens a random port
on every interface but loopback, sends to any address that an offer names, and hides RTP timestamps.
"""
