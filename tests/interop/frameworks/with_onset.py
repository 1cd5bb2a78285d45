"""Usage: with_onset.py TARGET TEXT FILE. Saves what our client gets, in a process with Pipecat."""

import json
import sys
from pathlib import Path

import pipecat.frames.protobufs.frames_pb2  # noqa: F401
from google.protobuf import __version__ as protobuf_version

import onset

target, text, file = sys.argv[1:]
with onset.Client(target) as client:
    Path(file).write_bytes(client.synthesize(text, sample_rate_hz=24_000).audio)
print(json.dumps({"protobuf": protobuf_version}))
