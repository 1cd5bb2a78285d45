"""`onset text` says what a turn would."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from gateway_aio.json_codec import to_json
from tests.support.calls import synthesize
from tests.support.servers import ONSET
from tts_service.cli.main import onset


def run(*arguments, stdin=None):
    return CliRunner().invoke(onset, ["text", *map(str, arguments)], stdin, catch_exceptions=False)


def answers(lines, *flags):
    lines = [line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines]
    result = run("--jsonl", *flags, stdin=b"\r\n".join(lines))
    assert result.exit_code == 0
    return [json.loads(line) for line in result.stdout.splitlines()]


def spoken(answer):
    return " ".join(segment["spoken_text"] for segment in answer["segments"])


def without_times(value):
    if isinstance(value, dict):
        return {k: 0 if k.endswith("_ms") else without_times(v) for k, v in value.items()}
    return list(map(without_times, value)) if isinstance(value, list) else value


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        (["It is", "$5. **Go**!"], ["It is five dollars.", "Go!"]),
        (["--language", "de", "Am 3. Mai."], ["Am dritten Mai."]),
        (["--text-format", "ssml", "<sub alias='b'>a</sub><break/>"], ["b"]),
        (["--phonemes", "Hi, boy."], ["Hi, boy.", "  /hˈaɪ bˈɔɪ/"]),
    ],
)
def test_each_segment_is_a_line(arguments, lines):
    assert run(*arguments).stdout.splitlines() == lines


@pytest.mark.parametrize(
    ("text", "config"),
    [
        ("# Hi 😀\nDr. Lee read it on 3/4 for $1,247.50. <think>No.</think>Yes!", {}),
        ("🎉", {}),
        (
            "Due 3/4, Nguyen.",
            {"language": "en-GB", "pronunciations": [{"written": "Due", "ipa": "du"}]},
        ),
        ("<speak>One<break time='1s'/>2</speak>", {"text_format": "TEXT_FORMAT_SSML"}),
        ("I read it, for $2.", {"phonemes": True, "language": "en-GB"}),
    ],
)
async def test_it_agrees_with_a_real_turn(stub, text, config):
    real = [to_json(segment) for segment in (await synthesize(stub, text, **config)).segments]
    assert answers([{"text": text, "config": config}]) == [{"segments": without_times(real)}]


def test_a_bad_line_harms_no_other():
    bad = [
        (b"", "BAD_FIELD"),
        (b"{", "BAD_FIELD"),
        (b'{"text": "\xff"}', "BAD_FIELD"),
        (b'{"text": "\\ud800"}', "BAD_FIELD"),
        (b"[" * 10_000, "BAD_FIELD"),
        (b" " * 3 * 2**20, "OVER_LIMIT"),
        ({"text": ""}, "BAD_FIELD"),
        ({"text": "a", "speed": 1}, "BAD_FIELD"),
        ({"text": "a", "config": {"speed": 9}}, "BAD_FIELD"),
        ({"text": "a", "config": {"language": "no tag"}}, "BAD_FIELD"),
        ({"text": "a", "config": {"language": "zzz", "phonemes": True}}, "UNSUPPORTED_OPTION"),
        ({"text": "One. <s>", "config": {"text_format": "ssml"}}, "BAD_SSML"),
        ({"text": "a" * 5001}, "OVER_LIMIT"),
    ]
    got = answers([each for line, _ in bad for each in (line, {"text": "2"})])
    assert [answer["error"]["reason"] for answer in got[::2]] == [reason for _, reason in bad]
    assert list(map(spoken, got[1::2])) == ["two"] * len(bad)


def test_flags_are_defaults_and_limits_apply(tmp_path):
    path = tmp_path / "words.toml"
    path.write_text('version = 1\n[[entry]]\nwritten = "x"\nspoken = "iks"\nlanguage = "de"')
    lines = [{"text": "x, 2"}, {"text": "y, 2", "config": {"language": "fr"}}, {"text": "Hello"}]
    flags = "--language", "de-AT", "--pronunciations", path, "--limit", "unary_characters=4"
    german, french, long = answers(lines, *flags)
    assert (spoken(german), spoken(french)) == ("iks, zwei", "y, deux")
    assert long["error"]["reason"] == "OVER_LIMIT"


def test_a_piper_name_gives_the_language():
    (answer,) = answers([{"text": "2", "config": {"voice": "de_DE-thorsten-medium"}}])
    assert spoken(answer) == "zwei"


def test_it_reads_a_pipe_and_loads_no_model_runtime():
    command = [sys.executable, "-X", "importtime", ONSET, "text"]
    done = subprocess.run(command, input="It is $5.", capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == "It is five dollars.\n"
    assert not imported & {"torch", "onnxruntime", "piper"}
