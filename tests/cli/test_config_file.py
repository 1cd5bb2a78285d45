"""`--config`, as both commands parse it."""

import codecs
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner

from tts_service.cli.config_file import options_of, unused_settings
from tts_service.cli.main import onset
from tts_service.engines.registry import DEFAULT_VOICE

BOTH = """\
version = 1
voice = ["en_US-john-medium", "zoë=voices/zoë.onnx#2", "mms:facebook/mms-tts-eng", "kokoro:here"]
pronunciations = "words.toml"
grpc-port = 1
http_port = 2
record-text = true
allow-origin = "https://app.example.com"
backend = ["speech:50051"]
backend-ca = "ca.pem"

[limit]
stuck_s = 0.5
connections = 7
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "words.toml").touch()
    (tmp_path / "here").mkdir()
    (tmp_path / "wide").write_text("-----BEGIN CERTIFICATE-----", "utf-16")
    (tmp_path / "onset.toml").write_text(BOTH)
    return tmp_path / "onset.toml"


def parsed(name, path, *flags):
    command = import_module(f"tts_service.cli.{name}").command
    return command.make_context(name, ["--config", str(path), *flags])


def test_values_have_their_flags_types_and_paths_are_relative_to_the_file(path):
    flags, folder = parsed("serve", path).params, path.parent
    assert flags["voices"] == (
        "en_US-john-medium",
        f"zoë=piper:{folder}/voices/zoë.onnx#2",
        "mms:facebook/mms-tts-eng",
        f"kokoro:{folder}/here",
    )
    assert flags["pronunciations"] == folder / "words.toml"
    assert (flags["grpc_port"], flags["http_port"], flags["record_text"]) == (1, 2, True)
    assert flags["origins"] == ("https://app.example.com",)
    assert flags["limit_overrides"] == (("stuck_s", 0.5), ("connections", 7))


def test_each_command_skips_what_is_the_others_and_says_so(path):
    gateway = parsed("gateway", path)
    assert (str(gateway.params["backend"]), gateway.params["http_port"]) == ("speech:50051", 2)
    assert gateway.params["ca"] == str(path.with_name("ca.pem"))
    assert gateway.params["limit_overrides"] == (("connections", 7),)
    skipped = "voice, pronunciations, grpc-port, record-text, stuck_s=0.5"
    assert unused_settings(gateway) == [f"in {path}, only `onset serve` reads {skipped}"]
    (note,) = unused_settings(parsed("serve", path))
    assert note.endswith("only `onset gateway` reads backend, backend-ca")


def test_a_flag_beats_a_variable_which_beats_the_file(path, monkeypatch):
    monkeypatch.setenv("ONSET_GRPC_PORT", "3")
    monkeypatch.setenv("ONSET_HTTP_PORT", "4")
    context = parsed("serve", path, "--http-port", "5", "--voice", "a")
    assert [context.params[name] for name in ("grpc_port", "http_port", "voices")] == [3, 5, ("a",)]
    assert unused_settings(context)[0].endswith("overrides voice, grpc-port, http_port")


@pytest.mark.parametrize("name", ["serve", "gateway"])
def test_every_flag_is_a_key(path, name):
    command = import_module(f"tts_service.cli.{name}").command
    flags = {option.opts[0] for option in command.params} - {"--config"}
    assert {f"--{key}" for key in options_of(command)} == flags


def test_an_empty_list_leaves_the_default(path):
    path.write_text("version = 1\nvoice = []")
    assert parsed("serve", path).params["voices"] == (DEFAULT_VOICE,)


def test_a_limit_may_be_spelled_like_the_other_keys(path):
    path.write_text("version = 1\n[limit]\nopen-turns = 5")
    assert parsed("serve", path).params["limit_overrides"] == (("open_turns", 5),)


def test_a_variables_list_may_have_spaces_around_its_commas(path, monkeypatch):
    monkeypatch.setenv("ONSET_VOICE", "a, my voices/b.onnx ,")
    monkeypatch.setenv("ONSET_ON_DEMAND", "de_*, fr_*")
    flags = parsed("serve", path).params
    assert (flags["voices"], flags["on_demand"]) == (("a", "my voices/b.onnx"), ("de_*", "fr_*"))


def test_a_relative_config_path_still_gives_absolute_ones(path, monkeypatch):
    monkeypatch.chdir(path.parent.parent)
    flags = parsed("serve", Path(path.parent.name, path.name)).params
    assert flags["pronunciations"] == path.with_name("words.toml")


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + BOTH.encode(),
        BOTH.replace("\n", "\r\n").encode(),
        BOTH.replace("\n", "\r\n").encode("utf-16"),
        BOTH.encode("cp1252"),
        BOTH.replace(" = ", "\t=").replace("\n", "  \n\n  ").encode(),
    ],
    ids=["BOM", "CRLF", "UTF-16", "Windows-1252", "spacing"],
)
def test_the_file_as_people_save_it(path, saved):
    expected = parsed("serve", path).params
    path.write_bytes(saved)
    assert parsed("serve", path).params == expected


@pytest.mark.parametrize(
    ("command", "line", "named"),
    [
        ("serve", "voices = ['a']", "unknown key 'voices'; did you mean voice?"),
        ("gateway", "[gateway]\nhttp-port = 1", "unknown key 'gateway'"),
        ("serve", "config = 'other.toml'", "unknown key 'config'"),
        ("serve", "grpc-port = 70000", "grpc-port: 70000 is not in the range"),
        ("serve", "slots = 2.5", "slots: '2.5' is not a valid integer"),
        ("serve", "slots = true", "slots: it must be a number"),
        ("serve", "host = ['a', 'b']", "host: it must be a number, or text in quotes"),
        ("serve", "record_text = 'maybe'", "record_text: 'maybe' is not a valid boolean"),
        ("serve", "device = 'tpu'", "device: 'tpu' is not one of"),
        ("serve", "step-table = 'slow'", "step-table: expected default, fast"),
        ("serve", "voice = ['nope:a']", "voice: There is no engine 'nope'"),
        ("serve", "key-file = 'keys.toml'", "key-file: File '{folder}/keys.toml' does not exist"),
        ("serve", "key-file = ''", "key-file: it is empty"),
        ("serve", 'key-file = "a\\u0000"', "key-file: it holds a control character"),
        ("serve", "tls-cert = 'words.toml'", "tls-cert: TLS needs both"),
        (
            "serve",
            "tls-cert = 'wide'\ntls-key = 'wide'",
            "tls-cert, tls-key: {folder}/wide is saved",
        ),
        (
            "gateway",
            "backend-ca = 'words.toml'\nbackend = 'a:1'",
            "backend-ca: {folder}/words.toml",
        ),
        ("serve", "cache-mb = 1\ncache_mb = 2", "cache-mb and cache_mb are one setting"),
        ("serve", "host = 0.0.0.0", "it is not valid TOML"),
        ("gateway", "limit = ['stuck=1']", "limit: there is no limit 'stuck' here"),
        ("gateway", "backend = 'speech'", "backend: "),
    ],
)
def test_an_error_names_the_file_and_the_key(path, command, line, named):
    path.write_text(f"version = 1\n{line}")
    flags = ["--backend", "speech:1"] if command == "gateway" and "backend" not in line else []
    result = CliRunner().invoke(onset, [command, "--config", str(path), *flags])
    assert result.exit_code == 1
    assert f"config file {path}: {named.format(folder=path.parent)}" in result.stderr


@pytest.mark.parametrize("text", ["", "version = 2", "version = true", "[limit]\nversion = 1"])
def test_the_version_is_checked(path, text):
    path.write_text(text)
    result = CliRunner().invoke(onset, ["serve"], env={"ONSET_CONFIG": str(path)})
    assert f"config file {path}: it must begin with `version = 1`" in result.stderr


def test_a_bad_flag_is_not_blamed_on_the_file(path):
    result = CliRunner().invoke(onset, ["serve", "--config", str(path), "--grpc-port", "x"])
    assert result.exit_code == 2
    assert "config file" not in result.stderr
