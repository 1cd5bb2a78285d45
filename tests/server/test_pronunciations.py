"""The operator's pronunciations: the file, and a server that follows it."""

import subprocess

import aiohttp
import grpc
import pytest

from onset.v1.tts_pb2_grpc import TextToSpeechServiceStub
from tests.support.calls import failure_of, synthesize
from tests.support.random_voices import random_voice, with_config
from tests.support.servers import NEVER_FULL, running_server
from tests.support.waiting import eventually, wait_until
from tts_service.engines.registry import DEFAULT_VOICE
from tts_service.errors import SetupError
from tts_service.limits import Limits
from tts_service.server.pronunciation_file import parse_pronunciations, pronunciation_file
from tts_service.text.types import Pronunciation

HEAD = "version = 1\n[[entry]]\n"
WORDS = """version = 1
[[entry]]
written = "US"
spoken = "United States"
match_case = true
[[entry]]
written = "SQL"
spoken = "sequel"
[[entry]]
written = "Nguyen"
ipa = "ŋwɪn"
[[entry]]
written = "tea"
spoken = "Tee"
language = "de"
"""
UNSAYABLE = '[[entry]]\nwritten = "2"\nipa = "t語"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_file_from_windows_is_read(encoding):
    text = f'{HEAD}written = "café"\nspoken = "caff ay"\n'.replace("\n", "\r\n")
    index = parse_pronunciations(text.encode(encoding), Limits())
    assert index.entries == [Pronunciation("café", "caff ay")]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "version = 1"),
        ("version = 1\n[[entries]]", "unknown field 'entries'"),
        ("version = 1\n[entry]", "[[entry]]"),
        (f"{HEAD}written = SQL", "line 3"),
        (f'{WORDS}[[entry]]\nspoken = "a"', "entry 5: written is missing"),
        (f'{HEAD}written = "a"', "entry 1 ('a'): it needs exactly one of spoken and ipa"),
        (f'{HEAD}written = "a"\nspoken = "b"\nipa = "c"', "exactly one of spoken and ipa"),
        (f'{HEAD}written = "a"\nsay = "b"', "entry 1 ('a'): unknown field 'say'"),
        (f'{HEAD}written = 911\nspoken = "b"', "entry 1: written must be text"),
        (f'{HEAD}written = "a"\nipa = "//"', "ipa is empty"),
        (f'{HEAD}written = "..."\nspoken = "b"', "written has no word"),
        (f'{HEAD}written = "a"\nspoken = "{"b" * 201}"', "too many characters in spoken"),
        (f'{HEAD}written = "{"a " * 13}"\nspoken = "b"', "more than 12 words"),
        (f'{HEAD}written = "a"\nspoken = "b"\nmatch_case = "no"', "match_case must be true or"),
        (f'{HEAD}written = "a"\nspoken = "b"\nlanguage = "German"', "language 'German'"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, named):
    (path := tmp_path / "words.toml").write_text(text)
    with pytest.raises(SetupError) as error:
        pronunciation_file(path, Limits()).read()
    assert str(error.value).startswith(f"pronunciation file {path}: ")
    assert named in str(error.value)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pronunciations")


@pytest.fixture(scope="module")
def served(folder):
    (folder / "words.toml").write_text(WORDS + UNSAYABLE)
    letters = with_config(random_voice("x_low"), folder, phoneme_type="text")
    flags = ["--voice", DEFAULT_VOICE, "--voice", f"letters={letters}"]
    with (
        (folder / "log").open("w") as log,
        running_server(*flags, "--pronunciations", folder / "words.toml", stderr=log) as server,
    ):
        yield server


@pytest.fixture
async def stub(served):
    async with grpc.aio.insecure_channel(served.grpc) as channel:
        yield TextToSpeechServiceStub(channel)


async def said(stub, text, **config):
    return " ".join(each.spoken_text for each in (await synthesize(stub, text, **config)).segments)


async def test_entries_apply_by_case_and_language_and_a_request_wins(stub):
    assert await said(stub, "US tea for us.") == "United States tea for us."
    own = [{"written": "us", "spoken": "we", "match_case": True}, {"written": "US", "spoken": "it"}]
    assert await said(stub, "US tea for us.", pronunciations=own) == "it tea for we."


async def test_a_route_without_pronunciations_gets_them(served):
    async def speech(text):
        body = {"input": text, "voice": "alloy", "response_format": "pcm"}
        async with session.post("/v1/audio/speech", json=body) as reply:
            assert reply.ok
            return await reply.read()

    async with aiohttp.ClientSession(served.http) as session:
        # The second comes from the cache only if its words are the same.
        assert await speech("Use sequel.") == await speech("Use SQL.")


async def test_a_voice_skips_ipa_that_it_cannot_say(stub, folder):
    (segment,) = (await synthesize(stub, "Nguyen has 2.", phonemes=True)).segments
    heard = ["".join(each.ipa for each in word.phonemes) for word in segment.words]
    assert heard[::2] == ["ŋwɪn", "tˈuː"]
    assert await said(stub, "Nguyen has 2.", voice="letters") == "Nguyen has two."
    log = (folder / "log").read_text()
    assert f"{DEFAULT_VOICE} lacks a phoneme, and skips the pronunciation of '2'" in log
    assert "letters takes no IPA, and skips the pronunciation of 'Nguyen', '2'" in log


async def test_a_voice_that_reads_letters_refuses_to_give_phonemes(stub):
    failure = await failure_of(synthesize(stub, "Hi.", voice="letters", phonemes=True))
    assert failure.reason == "UNSUPPORTED_OPTION"
    assert "phonemes" in failure.message


async def test_a_change_outdates_cached_audio_and_a_bad_one_changes_nothing(stub, folder):
    async def sound():
        return (await synthesize(stub, "Ask Nguyen.", seed=1)).audio

    async def has_changed():
        return await sound() != before

    before = await sound()
    (folder / "words.toml").write_text(WORDS + "colour = 1")
    await wait_until(lambda: "entry 4 ('tea'): unknown field" in (folder / "log").read_text())
    assert await sound() == before
    (folder / "words.toml").write_text(WORDS.replace("ŋwɪn", "nuːjɛn"))
    await eventually(has_changed)


@pytest.mark.parametrize("is_remote", [False, True])
def test_say_takes_the_file(server, tmp_path, is_remote):
    def audio(text, *flags):
        where = ["--server", server.grpc] if is_remote else []
        return subprocess.check_output([*NEVER_FULL, "say", text, "--seed", "1", *where, *flags])

    (path := tmp_path / "words.toml").write_text(WORDS)
    assert len(audio("US tea, us.", "--pronunciations", path)) == len(
        audio("United States tea, us.")
    )
