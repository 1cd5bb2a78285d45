"""Text for the gateway's tests, and what the service itself makes of it."""

import grpc
import numpy as np

from onset.errors import OnsetError
from onset.transport.rpc import channel_options
from onset.v1 import tts_pb2 as pb
from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub

SHORT = "Hello there."
# One sentence, so that the service's cache makes minutes of audio at no cost.
LONG = "This goes on and on. " * 230
FAULT = OnsetError(grpc.StatusCode.INTERNAL, "ENGINE_FAULT", "the engine failed")
SEVERAL_VOICES = [
    pb.Voice(name="amy", languages=["en-US"]),
    pb.Voice(name="eva", languages=["de-DE"]),
    pb.Voice(name="kokoro", languages=["en-US", "en-GB"], variants=["af_heart", "bf_emma"]),
]


def direct(server, text, **config):
    """The service's answer with no gateway in between."""
    request = pb.SynthesizeRequest(text=text, config=pb.SynthesisConfig(**config))
    with grpc.insecure_channel(server.grpc, channel_options(server.grpc)) as channel:
        return TextToSpeechServiceStub(channel).Synthesize(request)


def is_same_pcm(one, other):
    """Up to the rounding that the contract allows between two renderings."""
    one, other = (np.frombuffer(pcm, "<i2").astype(int) for pcm in (one, other))
    return len(one) == len(other) > 0 and np.abs(one - other).max() <= 2
