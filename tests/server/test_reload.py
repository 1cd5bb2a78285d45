"""SIGHUP, on real processes."""

import asyncio
import gc
import os
import shutil
import signal
import subprocess
import weakref
from dataclasses import replace

import psutil
import pytest

from onset.v1 import tts_pb2 as pb
from tests.engines.speaking import QUIET_START, cache_for, model_path
from tests.server.operated import DONE, FAILED, Operated, operated, toml
from tests.support.calls import SENTENCE, Stream, failure_of, streamed, synthesize
from tests.support.servers import NEVER_FULL, Server
from tests.support.waiting import PATIENCE_S, wait_until
from tts_service.engines.registry import DEFAULT_VOICE, load_voice
from tts_service.server import app
from tts_service.server.settings import ServiceSettings
from tts_service.server.voice_sources import fingerprint

SECRET = "0123456789abcdef"
KEY = [("authorization", f"Bearer {SECRET}")]


@pytest.fixture(scope="module")
def low():
    return model_path("x_low")


@pytest.fixture(scope="module")
def env(low):
    return {"ONSET_CACHE_DIR": str(cache_for("x_low"))}


async def test_a_removed_voice_finishes_its_turns_and_is_then_unloaded(tmp_path, low, env):
    async with operated(tmp_path, env, voice=[f"a={low}", f"b={low}"]) as operator:
        stub = operator.stub
        on_a, on_b = [await Stream.open(stub, "Hello. And", voice=name) for name in "ab"]
        await asyncio.gather(on_a.read_until("audio"), on_b.read_until("audio"))

        assert DONE in await operator.reload(voice=[f"c={low}", f"b={low}"])
        assert await operator.names() == ["c", "b"]
        assert (await synthesize(stub, "Hi.")).info.voice == "c"
        assert (await failure_of(synthesize(stub, "Hi.", voice="a"))).reason == "UNKNOWN_VOICE"

        await operator.reload(voice=[f"b={low}"])
        await operator.logged("c is unloaded")
        assert "a is unloaded" not in operator.log
        await on_a.send(text=" goodbye.", end=True)
        await on_a.read_until("finished")
        assert len(on_a.all("segment")) == 2
        await operator.logged("a is unloaded")  # Although a call that is as old is still open.
        assert "b is unloaded" not in operator.log


async def test_a_voice_whose_files_change_is_replaced_and_so_is_its_cached_audio(
    tmp_path, low, env
):
    def install(kind):
        for suffix in (".onnx", ".onnx.json"):
            shutil.copy(model_path(kind).with_suffix(suffix), tmp_path / f"own{suffix}")

    async def audio(text, voice="own"):
        return (await streamed(operator.stub, text, voice=voice, seed=1)).audio

    install("x_low")
    voices = ["own.onnx", f"new={model_path('speakers')}"]
    async with operated(tmp_path, env, voice=voices) as operator:
        old = await audio("Hello.")
        late = await Stream.open(operator.stub, "Hello. And", seed=1)
        await late.read_until("audio")
        install("speakers")
        assert DONE in await operator.reload()
        assert old != await audio("Hello.") == await audio("Hello.", "new")

        # The old voice caches this sentence after the new one has taken its name.
        await late.send(text=" so on.", end=True)
        await late.read_until("finished")
        assert await audio("And so on.") == await audio("And so on.", "new")


@pytest.mark.parametrize(
    ("source", "own"),
    [
        ("pocket:{}/model.yaml", {"model.yaml", "parts/my weights"}),
        ("{}/model", {"model", "model.json"}),
        ("pocket:{}/parts/voice.toml", {"parts/voice.toml", "parts/my weights"}),
        ("pocket:{}/parts", {"parts/voice.toml", "parts/my weights"}),
    ],
)
def test_a_voice_changes_with_its_own_files_and_not_with_those_beside_it(tmp_path, source, own):
    (tmp_path / "parts").mkdir()
    (tmp_path / "model.yaml").write_text('weights_path: "parts/my weights" # Mine\n')
    spec, noticed = source.format(tmp_path), set()
    for name in {"onset.toml", "model.yaml", "model", "model.json", "parts/my weights", *own}:
        before = fingerprint(spec)
        with (tmp_path / name).open("a") as file:
            file.write("\n")
        if fingerprint(spec) != before:
            noticed.add(name)
    assert noticed == own


async def test_files_reload_together_or_not_at_all(tmp_path, low, env):
    async def said():
        request = pb.SynthesizeRequest(text="SQL")
        return (await operator.stub.Synthesize(request, metadata=KEY)).segments[0].spoken_text

    (tmp_path / "keys.toml").write_text(f'version = 1\n[keys.app]\nsecret = "{SECRET}"')
    (tmp_path / "words.toml").write_text('version = 1\n[[entry]]\nwritten="SQL"\nspoken="squeal"')
    (tmp_path / "bad").write_text("version = 1\ncolour = 1")
    new = {"voice": [f"b={low}"], "key_file": "keys.toml", "pronunciations": "words.toml"}
    async with operated(tmp_path, env, voice=[f"a={low}"]) as operator:
        before = await said()
        for mistake, cause in [
            ({"key_file": "bad"}, f"key file {tmp_path}/bad: unknown field 'colour'"),
            ({"pronunciations": "bad"}, f"pronunciation file {tmp_path}/bad: unknown field"),
            ({"slots": 0}, f"config file {tmp_path}/onset.toml: slots: 0 is not in the range"),
            ({"colour": 1}, "unknown key 'colour'"),
            ({"voice": [f"b={low}", "gone.onnx"]}, f"no voice model at {tmp_path}/gone.onnx"),
            ({"voice": [f"a={low}", f"a={low}"]}, "two voices are named a"),
        ]:
            log = await operator.reload(**new | mistake)
            assert FAILED in log
            assert cause in log
            assert (await operator.names(), await said()) == (["a"], before)
        await operator.logged("b is unloaded")
        (tmp_path / "onset.toml").unlink()
        assert "does not exist" in await operator.reload()

        log = await operator.reload(**new, cache_mb=1, first_audio_ms=7, grpc_port=1)
        assert "need a restart: first-audio-ms, cache-mb\n" in log
        assert "a flag or a variable overrides grpc_port" in log
        assert (await operator.names(KEY), await said()) == (["b"], "squeal")
        assert (await failure_of(operator.names())).reason == "BAD_KEY"

        assert "serving without keys needs a restart" in await operator.reload(voice=new["voice"])
        assert (await failure_of(operator.names())).reason == "BAD_KEY"
        assert await said() == before
        (tmp_path / "keys.toml").write_text("version = 1")
        await operator.logged("keys reloaded")  # The new file is followed without a signal.


async def test_a_signal_during_start_up_or_a_reload_is_neither_fatal_nor_lost(tmp_path, low, env):
    """The config is a pipe, so the server is known to be reading it when the signal comes."""
    config, following = tmp_path / "onset.toml", tmp_path / "next"

    async def signal_while_it_reads(voice):
        with await asyncio.to_thread(config.open, "w") as pipe:
            following.rename(config)
            process.send_signal(signal.SIGHUP)
            pipe.write(toml(voice=f"{voice}={low}"))

    os.mkfifo(config)
    command = [*NEVER_FULL, "serve", "--config", config, "--grpc-port", "0", "--http-port", "0"]
    with (tmp_path / "log").open("w") as log:
        variables = os.environ | env | {"ONSET_DEVICE": "cpu"}
        process = subprocess.Popen(command, stdout=log, stderr=log, env=variables)  # noqa: ASYNC220
    try:
        operator = Operated(tmp_path, Server("", "", process))
        os.mkfifo(following)
        await signal_while_it_reads("a")
        following.write_text(toml(voice=f"c={low}"))
        await signal_while_it_reads("b")
        await operator.logged("b is unloaded")
        assert "Voices: a." in operator.log
        assert operator.log.count(DONE) == 2
    finally:
        process.kill()
        process.wait(PATIENCE_S)


async def test_twenty_reloads_under_load_lose_no_turn_and_keep_no_voice(tmp_path):
    """`make bench ARGS=reload` measures the gaps and the memory."""

    async def speak_on():
        turns = 0
        while not is_over:
            turns += bool((await streamed(operator.stub, SENTENCE, max_lead_ms=1000)).audio)
        return turns

    async with operated(tmp_path, voice=[DEFAULT_VOICE], cache_mb=0) as operator:
        process, is_over = psutil.Process(operator.server.process.pid), False
        await asyncio.gather(*(streamed(operator.stub, SENTENCE) for _ in range(2)))
        at_first = process.memory_info().rss
        callers = [asyncio.create_task(speak_on()) for _ in range(2)]
        for _ in range(10):
            assert DONE in await operator.reload(voice=[DEFAULT_VOICE, QUIET_START], cache_mb=0)
            ordering = {"key": os.urandom(8).hex()}
            last = await Stream.open(operator.stub, "Hi. A", voice=QUIET_START, ordering=ordering)
            await last.read_until("audio")
            assert DONE in await operator.reload(voice=[DEFAULT_VOICE], cache_mb=0)
            await last.send(end=True)
            await last.read_until("finished")
        is_over = True
        assert all(await asyncio.gather(*callers))
        await operator.logged(f"{QUIET_START} is unloaded", times=10)
        one_voice = model_path(QUIET_START).stat().st_size
        await wait_until(lambda: process.memory_info().rss < at_first + one_voice)


@pytest.mark.usefixtures("never_full", "one_torch_thread")
@pytest.mark.parametrize("runtime", ["native", "onnx", "torch"])
async def test_a_voice_from_start_up_is_freed_although_it_was_frozen(monkeypatch, low, runtime):
    runtimes = []

    def watched(*arguments, **flags):
        voice = load_voice(*arguments, **flags)
        runtimes.append(weakref.ref(voice.model.runtime))
        return voice

    monkeypatch.setattr(app, "load_voice", watched)
    settings = ServiceSettings(cache_for("x_low"), (f"a={low}",), runtime=runtime)
    try:
        async with app.running_service(settings) as service:
            scheduler, (old,) = service._workers.scheduler, service.voices
            old_costs = scheduler.costs_of(await old.loaded())
            await service.reload(replace(settings, voices=(f"a={model_path('x_low')}.json",)))
            assert scheduler.costs_of(await service.voices[0].loaded()) is not old_costs
            await wait_until(lambda: runtimes[0]() is None)
            assert runtimes[1]() is not None
            assert len(scheduler._costs) == 1
    finally:
        gc.unfreeze()


async def test_a_bad_voice_in_the_file_names_the_file(tmp_path):
    (config := tmp_path / "onset.toml").write_text(toml(voice="gone.onnx"))
    command = [*NEVER_FULL, "serve", "--config", config, "--grpc-port", "0", "--http-port", "0"]
    result = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    assert result.returncode == 1
    assert f"config file {config}: voice: There is no voice model at" in result.stderr
