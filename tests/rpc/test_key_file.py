import asyncio
import hashlib

import pytest

from tests.support.waiting import eventually
from tts_service import operator_files
from tts_service.errors import SetupError, TurnError
from tts_service.rpc.key_file import (
    guard_against_truncation,
    key_file,
    parse_keys,
    warn_of_unknown_voices,
)

SECRET = "0123456789abcdef"
HEAD = "version = 1\n[keys.app]\n"
SOUND = f'{HEAD}secret = "{SECRET}"\n'


def hashed(secret):
    return f'{HEAD}secret_sha256 = "{hashlib.sha256(secret.encode()).hexdigest().upper()}"\n'


def test_a_file_from_windows_is_read():
    text = f'\ufeff{SOUND}voices = ["b", "a"]  # Two.\nmax_open_turns = 3\n'.replace("\n", "\r\n")
    key = parse_keys(text.encode()).key_with(SECRET)
    assert (key.name, key.voices, key.max_open_turns) == ("app", ("b", "a"), 3)


def test_a_hash_admits_its_secret_but_not_itself():
    keyring = parse_keys(hashed(SECRET).encode())
    assert keyring.key_with(SECRET).name == "app"
    with pytest.raises(TurnError):
        keyring.key_with(hashlib.sha256(SECRET.encode()).hexdigest())


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "version = 1"),
        ("version = 2\nfuture = 1", "version = 1"),
        ("version = true", "version = 1"),
        ("version = 1\nkey = 1", "unknown field 'key'"),
        ("version = 1\n[[keys]]", "[keys.my-app]"),
        (f'version = 1\n[keys]\napp = "{SECRET}"', "keys.app must be a table"),
        ('version = 1\n[keys."a b"]', "'a b'"),
        (f"{HEAD}secret = {SECRET}", "line 3"),
        (f"{SOUND}[keys.app]", "line 4"),
        (f"{SOUND}# \udce9", "line 4 is not UTF-8"),
        pytest.param("a = " + "[" * 10_000, "nest", id="nested"),
        (HEAD, "exactly one of"),
        (f'{hashed(SECRET)}secret = "{SECRET}"', "exactly one of"),
        (f'{HEAD}secret = "short"', "keys.app.secret must be 16"),
        (f'{HEAD}secret = "{SECRET} "', "keys.app.secret must"),
        (f'{HEAD}secret_sha256 = "{SECRET}"', "keys.app.secret_sha256 must"),
        (hashed(""), "empty secret"),
        (f'{SOUND}voice = "a"', "unknown field 'keys.app.voice'"),
        (f"{SOUND}voices = []", "keys.app.voices"),
        (f'{SOUND}voices = "a"', "keys.app.voices"),
        (f'{SOUND}voices = ["a#b"]', "keys.app.voices"),
        (f"{SOUND}max_open_turns = 0", "keys.app.max_open_turns"),
        (f"{SOUND}max_open_turns = true", "keys.app.max_open_turns"),
        (f'{hashed(SECRET)}[keys.twin]\nsecret = "{SECRET}"', "same secret as keys.app"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_quoted(text, named):
    with pytest.raises(ValueError, match=r"^[^\n]+$") as error:
        parse_keys(text.encode(errors="surrogateescape"))
    assert named in str(error.value)
    assert SECRET not in str(error.value)


async def test_a_missing_file_stops_the_start(tmp_path):
    with pytest.raises(SetupError, match="No such file"):
        await key_file(tmp_path / "keys.toml").load()


async def test_a_broken_or_missing_file_is_logged_and_changes_nothing(
    tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(operator_files, "POLL_S", 0.005)
    path = tmp_path / "keys.toml"
    path.write_text(SOUND)
    followed = key_file(path)
    await followed.load()
    change = asyncio.ensure_future(anext(followed.changes()))

    async def logged(count):
        return len(caplog.messages) == count

    path.write_text(SOUND + "quota = 1")
    await eventually(lambda: logged(1))
    path.unlink()
    await eventually(lambda: logged(2))
    assert "keys.app.quota" in caplog.messages[0]
    assert "No such file" in caplog.messages[1]
    assert not change.done()
    path.write_text("version = 1")
    assert len(await change) == 0


def test_a_token_holds_on_any_replica_until_it_expires_or_its_secret_changes():
    token = parse_keys(SOUND.encode()).key_with(SECRET).token(expiry=100)
    replica = parse_keys(hashed(SECRET).encode())
    assert replica.key_behind(token, unix_time=100).name == "app"
    with pytest.raises(TurnError, match="expired"):
        replica.key_behind(token, unix_time=101)
    with pytest.raises(TurnError, match="withdrawn"):
        parse_keys(hashed(SECRET + "2").encode()).key_behind(token, unix_time=0)


def test_no_character_of_a_token_can_change():
    keyring = parse_keys(SOUND.encode())
    token = keyring.key_with(SECRET).token(expiry=100)
    for at, character in enumerate(token):
        for other in {"1", "9", "é", ""} - {character}:
            with pytest.raises(TurnError, match="damaged"):
                keyring.key_behind(token[:at] + other + token[at + 1 :], unix_time=0)


def test_a_file_that_is_cut_off_after_a_secret_lifts_no_limit(caplog):
    whole = parse_keys(f'{SOUND}voices = ["a"]\nmax_open_turns = 3\n'.encode())
    key = guard_against_truncation(whole, parse_keys(SOUND.encode())).key_with(SECRET)
    assert (key.voices, key.max_open_turns) == (("a",), 3)
    assert "cut off" in caplog.text


def test_a_star_lifts_the_limit_on_voices():
    narrow, wide = (parse_keys(f'{SOUND}voices = ["{name}"]'.encode()) for name in "a*")
    assert guard_against_truncation(narrow, wide).key_with(SECRET).voices == ()


def test_a_misspelt_voice_gets_a_warning(caplog):
    warn_of_unknown_voices(parse_keys(f'{SOUND}voices = ["amy", "amu"]'.encode()), ["amy"])
    assert caplog.messages == ["keys.app.voices names voices that are not loaded: ['amu']"]
