"""The Go client against the real service, built offline from Debian's Go packages."""

import os
import re
import shutil
import subprocess

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from onset.v1 import tts_pb2
from tests.audio.decoding import decode
from tests.client.scripted import ORDERING_HEADER, ORDERING_KEY, Script, scripted_server
from tests.support.docs import ROOT, aimed_at, blocks
from tts_service.audio.types import Encoding

DEBIAN_GOPATH = "/usr/share/gocode"
PRINT_CONTRACT = """package main

import (
	"os"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"

	"onset/onsetv1"
)

func main() {
	data, _ := proto.Marshal(protodesc.ToFileDescriptorProto(onsetv1.File_onset_v1_tts_proto))
	os.Stdout.Write(data)
}
"""
PRINT_PHONEMES = """package main

import (
	"context"
	"fmt"
	"os"

	"google.golang.org/grpc"

	"onset"
)

func main() {
	conn, _ := grpc.Dial(os.Args[1], grpc.WithInsecure())
	config, text := &onset.Config{Phonemes: true}, onset.Text("Boy.")
	onset.Speak(context.Background(), conn, config, text, func(event *onset.Event) error {
		for _, word := range event.GetSegment().GetWords() {
			for _, each := range word.Phonemes {
				fmt.Println(each.Ipa, each.StartMs < each.EndMs)
			}
		}
		return nil
	})
}
"""


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    """Builds a package of the client, or a main program from its source."""
    gopath = tmp_path_factory.mktemp("go")
    shutil.copytree(ROOT / "clients/go", gopath / "src/onset")
    settings = {"GO111MODULE": "off", "GOPATH": f"{gopath}:{DEBIAN_GOPATH}", "CGO_ENABLED": "0"}

    def build(package, source=None):
        if source:
            (gopath / "src" / package).mkdir()
            (gopath / "src" / package / "main.go").write_text(source)
        subprocess.run(["go", "install", package], env=os.environ | settings, check=True)
        return gopath / "bin" / package.rpartition("/")[2]

    return build


def test_it_gets_the_whole_of_its_audio(build, server):
    words = ["Go", "gets", "all", "of", "its", "audio.", "Every", "byte."]
    command = [build("onset/cmd/say"), "-server", server.grpc, *words]
    done = subprocess.run(command, capture_output=True, check=True)
    audio_ms = int(re.match(rb"(\d+) ms of audio", done.stderr)[1])
    assert len(decode(Encoding.WAV, done.stdout, 8000)) / 8 == pytest.approx(audio_ms, abs=2)
    assert audio_ms > 1500


def test_a_refusal_has_its_reason(build, server):
    command = [build("onset/cmd/say"), "-server", server.grpc, "-voice", "nobody", *["Hi."] * 500]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.split()[0]) == (1, "UNKNOWN_VOICE")


def test_the_example_in_the_docs(build, server):
    (code,) = blocks("go")
    audio = subprocess.check_output([build("example", aimed_at(server, code))])
    assert len(decode(Encoding.MP3, audio, 8000)) > 4000


def test_it_sends_the_key_and_the_ordering_header(build):
    (code,) = blocks("go")
    code = code.replace("context.Background()", 'onset.WithKey(context.Background(), "secret")')
    code = code.replace(
        "Config{", f'Config{{Ordering: &onsetv1.Ordering{{Key: "{ORDERING_KEY}"}}, '
    )
    with scripted_server(Script()) as server:
        program = build("keyed", code.replace("127.0.0.1:50051", server.address))
        subprocess.run([program], capture_output=True, check=True)
    sent = server.calls[0].metadata
    assert (sent["authorization"], sent["onset-ordering-key"]) == ("Bearer secret", ORDERING_HEADER)


def test_the_stubs_match_the_contract(build):
    go = FileDescriptorProto.FromString(
        subprocess.check_output([build("contract", PRINT_CONTRACT)])
    )
    for message in go.message_type:
        for field in message.field:
            field.ClearField("json_name")
    for method in go.service[0].method:
        method.ClearField("options")
    python = FileDescriptorProto.FromString(tts_pb2.DESCRIPTOR.serialized_pb)
    assert go == python, "run `go generate` in clients/go"


def test_words_have_phonemes_on_request(build, server):
    output = subprocess.check_output([build("phonemes", PRINT_PHONEMES), server.grpc], text=True)
    assert output.splitlines() == ["b true", "ˈɔɪ true"]
