"""What the gateway reads of an offer, and the answer that it writes."""

import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from aiortc import RTCDtlsParameters, RTCSctpCapabilities
from aiortc.sdp import MediaDescription, SessionDescription

from gateway_aio.errors import bad_field, over_limit, quote
from gateway_aio.listeners.webrtc.ice import Address, IceLink
from gateway_aio.listeners.webrtc.track import PayloadTypes

SCTP_PORT = 5000

_OFFER_CHARACTERS = 32_768
_SMALLEST_MESSAGE_BYTES = 16_384
_MID = re.compile(r"[\w.-]{1,64}", re.ASCII)
_HOST_PRIORITY = 2_130_706_431


@dataclass(frozen=True, slots=True)
class Offer:
    """All that matters in an offer. Its candidates do not: the gateway only answers checks."""

    mids: dict[str, str]
    """Of the "audio" and "application" sections, in the offer's order."""
    bundle: list[str]
    payload_types: PayloadTypes
    dtls: RTCDtlsParameters
    sctp_port: int
    sctp: RTCSctpCapabilities | None


def parse_offer(sdp: str) -> Offer:
    if len(sdp) > _OFFER_CHARACTERS:
        raise over_limit(f"sdp is longer than {_OFFER_CHARACTERS:,} characters")
    try:
        description = SessionDescription.parse(sdp)
    except Exception as error:  # The parser does not say what it raises.
        raise bad_field(f"sdp is malformed: {quote(str(error))}") from None
    if sorted(media.kind for media in description.media) != ["application", "audio"]:
        raise bad_field("the offer must have one audio transceiver, a data channel, and no more")
    sections = {media.kind: media for media in description.media}
    audio, data = sections["audio"], sections["application"]
    if audio.direction not in ("recvonly", "sendrecv", None):
        raise bad_field(f"the offer's audio is {audio.direction}; make it recvonly")
    if not data.sctp_port:
        raise bad_field("the offer's data channel has no sctp-port")
    if data.sctpCapabilities and 0 < data.sctpCapabilities.maxMessageSize < _SMALLEST_MESSAGE_BYTES:
        raise bad_field(f"the offer's max-message-size is below {_SMALLEST_MESSAGE_BYTES:,}")
    mids = {kind: media.rtp.muxId for kind, media in sections.items()}
    if len({mid for mid in mids.values() if _MID.fullmatch(mid or "")}) != len(mids):
        raise bad_field("each section of the offer must have a mid of its own")
    groups = ([*map(str, each.items)] for each in description.group if each.semantic == "BUNDLE")
    if sorted(bundle := next(groups, [])) != sorted(mids.values()):
        raise bad_field("the offer must BUNDLE its audio with its data channel")
    dtls = (audio if audio.rtp.muxId == bundle[0] else data).dtls
    if not (dtls and dtls.fingerprints and dtls.role != "server"):
        raise bad_field("the offer must have a fingerprint and setup:actpass")
    return Offer(mids, bundle, _payload_types(audio), dtls, data.sctp_port, data.sctpCapabilities)


def _payload_types(audio: MediaDescription) -> PayloadTypes:
    codecs = {(codec.name.lower(), codec.clockRate): codec for codec in audio.rtp.codecs}
    opus, red = codecs.get(("opus", 48_000)), codecs.get(("red", 48_000))
    if not opus or opus.payloadType is None:
        raise bad_field("the offer's audio must allow Opus")
    return PayloadTypes(opus.payloadType, red.payloadType if red else None)


def write_answer(
    offer: Offer,
    link: IceLink,
    candidates: Sequence[Address],
    dtls: RTCDtlsParameters,
    ssrc: int,
    message_bytes: int,
) -> str:
    transport = [
        "c=IN IP4 0.0.0.0",
        f"a=ice-ufrag:{link.username}",
        f"a=ice-pwd:{link.password}",
        *(f"a=fingerprint:{each.algorithm} {each.value}" for each in dtls.fingerprints),
        "a=setup:passive",
        *(
            f"a=candidate:{rank} 1 udp {_HOST_PRIORITY - 256 * rank} {host} {port} typ host"
            for rank, (host, port) in enumerate(candidates, 1)
        ),
        "a=end-of-candidates",
    ]
    sections = {
        "audio": _audio_section(offer.payload_types, transport, ssrc),
        "application": [
            "m=application 9 UDP/DTLS/SCTP webrtc-datachannel",
            *transport,
            f"a=sctp-port:{SCTP_PORT}",
            f"a=max-message-size:{message_bytes}",
        ],
    }
    lines = [
        "v=0",
        f"o=- {secrets.randbits(62)} 0 IN IP4 0.0.0.0",
        "s=-",
        "t=0 0",
        "a=ice-lite",
        f"a=group:BUNDLE {' '.join(offer.bundle)}",
    ]
    for kind, mid in offer.mids.items():
        lines += [*sections[kind], f"a=mid:{mid}"]
    return "".join(f"{line}\r\n" for line in lines)


def _audio_section(types: PayloadTypes, transport: list[str], ssrc: int) -> list[str]:
    opus, red = types.opus, types.red
    numbers, formats = str(opus), [f"a=rtpmap:{opus} opus/48000/2"]
    if red is not None:
        numbers = f"{red} {opus}"
        formats += [f"a=rtpmap:{red} red/48000/2", f"a=fmtp:{red} {opus}/{opus}"]
    return [
        f"m=audio 9 UDP/TLS/RTP/SAVPF {numbers}",
        *transport,
        *formats,
        "a=sendonly",
        "a=rtcp-mux",
        "a=msid:onset speech",
        f"a=ssrc:{ssrc} cname:onset",
    ]
