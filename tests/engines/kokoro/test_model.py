"""The real model with a made-up style. tests/interop/test_kokoro.py has the real voices."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

from benchmarks.sections.fidelity import snr_db
from tests.engines.kokoro.folders import model_folder
from tests.engines.speaking import speak, spoken_words_of
from tts_service.engines.common.tempo import Retimer
from tts_service.engines.kokoro import graphs, job
from tts_service.engines.kokoro.files import MODEL, STYLES_SHAPE
from tts_service.engines.kokoro.graphs import ALL_GOALS, WAVEFORM
from tts_service.engines.kokoro.moments import Fit
from tts_service.engines.kokoro.partition import cut
from tts_service.engines.kokoro.spectra import BINS, FRAME, STEPS_PER_FRAME, OverlapAdd
from tts_service.engines.placement import Placement
from tts_service.engines.protocol import SynthesisInput
from tts_service.engines.registry import load_voice
from tts_service.files import default_cache_dir
from tts_service.kernels.program import MeasuredRun
from tts_service.text.types import SpokenWord

RATE = 24_000
SOURCE = "/decoder/decoder/generator/Concat_3_output_0"
STYLE = np.pad(Fit.load().centre[:128], (0, 128))
"""The published speakers' average timbre, with a blank prosody."""
YES = graphs.model_inputs(np.array([52, 156, 86, 61, 4]), STYLE, speed=1)
CLAUSE = "Many green apples fall."


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = model_folder(tmp_path_factory.mktemp("kokoro"), "af_other", "bm_x", "ef_x", "jf_x")
    np.broadcast_to(STYLE, STYLES_SHAPE).tofile(folder / "voices/af_heart.bin")
    return folder


def load(spec, runtime="native", **settings):
    return load_voice(spec, default_cache_dir(), Placement("cpu", runtime), **settings)


def as_if_fitted(voice):
    """The made-up style is close enough to the fit to stream."""
    speakers = {name: replace(each, is_fitted=True) for name, each in voice.speakers.items()}
    return replace(voice, speakers=speakers)


@pytest.fixture(scope="module")
def voice(folder):
    return as_if_fitted(load(f"kokoro:{folder}"))


@pytest.fixture(scope="module")
def batched(folder):
    return as_if_fitted(load(f"kokoro:{folder}", "torch"))


@pytest.fixture(scope="module")
def from_the_file(folder):
    model = onnx.load(folder / MODEL)
    model.graph.output.extend(
        map(onnx.helper.make_empty_tensor_value_info, [SOURCE, *ALL_GOALS[:-1]])
    )
    return run_plainly(model, YES)


def run_plainly(model, tensors):
    """Without fusions, which change the rounding and cannot reach across a cut."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    made = session.run(None, {each.name: tensors[each.name] for each in session.get_inputs()})
    return tensors | {each.name: made[n] for n, each in enumerate(session.get_outputs())}


def perform(script):
    result = None
    try:
        while True:
            task = script.send(result)
            (result,) = task.run_batch([task.argument], 1)
    except StopIteration as end:
        return end.value


def generator_inputs(runtime, tensors):
    prosody = graphs.prosody_in(tensors)
    latents = perform(runtime.decode(runtime.conditioning.for_decoder(prosody)))
    return runtime.conditioning.for_generator(prosody, latents, tensors[SOURCE][0].T)


def streams(take):
    return sum(len(chunk.samples) > 0 for chunk in take.chunks) > 1


def test_the_stages_give_exactly_what_the_whole_graph_gives(folder, from_the_file):
    tensors = YES
    for stage in cut(onnx.load(folder / MODEL), ALL_GOALS):
        tensors = run_plainly(stage, tensors)
    assert tensors[WAVEFORM].any()
    assert np.array_equal(tensors[WAVEFORM], from_the_file[WAVEFORM])


@pytest.mark.parametrize("kind", ["voice", "batched"])
def test_given_its_source_the_exact_rendering_is_the_files(request, kind, from_the_file):
    runtime = request.getfixturevalue(kind).model.runtime
    audio = OverlapAdd().push(perform(runtime.generate(generator_inputs(runtime, from_the_file))))
    wanted = from_the_file[WAVEFORM].ravel()[FRAME : len(audio)]
    assert len(audio) > len(from_the_file[WAVEFORM].ravel()) - 10
    assert np.linalg.norm(audio[FRAME:] - wanted) < np.linalg.norm(wanted) / 1000


def test_the_source_has_the_files_harmonics(voice, from_the_file):
    runtime, prosody = voice.model.runtime, graphs.prosody_in(from_the_file)
    *_, source = runtime.conditioning.for_generator(prosody, prosody.text).arrays
    voiced = np.flatnonzero(np.repeat(prosody.pitch > 60, STEPS_PER_FRAME))
    wanted, got = from_the_file[SOURCE][0].T[voiced, :BINS], source[voiced, :BINS]
    assert len(voiced) > 10 * STEPS_PER_FRAME
    assert np.linalg.norm(got - wanted) < np.linalg.norm(wanted) / 10


@pytest.mark.parametrize("kind", ["voice", "batched"])
def test_with_the_true_moments_a_stream_is_the_exact_rendering(request, kind, voice, from_the_file):
    native, runtime = voice.model.runtime, request.getfixturevalue(kind).model.runtime
    inputs = generator_inputs(native, from_the_file)
    run = MeasuredRun(native.generator, inputs.arrays, inputs.conditions)
    run.run_to(len(native.generator.ops))
    inputs = replace(inputs, conditions=np.vstack([inputs.conditions, run.moments]))
    start, end, overlap_add = 5, len(inputs.arrays[0]) - 12, OverlapAdd()
    spectra = [task.run_batch([task.argument], 1)[0] for task in runtime.stream(inputs, start, end)]
    audio = np.concatenate(list(map(overlap_add.push, spectra)))
    # A stream begins against zero padding, which it has forgotten after the lookahead.
    wanted = OverlapAdd().push(run.outputs[0])[(start + 11) * FRAME : end * FRAME]
    assert len(spectra) > 2
    assert (
        np.linalg.norm(audio[11 * FRAME :][: len(wanted)] - wanted) < np.linalg.norm(wanted) / 1000
    )


def test_a_clause_streams_in_growing_chunks_after_its_alignment(voice):
    take = speak(voice, CLAUSE)
    first, *later = (chunk for chunk in take.chunks if len(chunk.samples))
    assert first.alignment.length == len(take.audio)
    assert len(first.samples) < len(later[1].samples) <= 0.5 * RATE


@pytest.mark.parametrize(
    ("text", "settings"), [("Oh no.", {}), ("Unquestionably.", {}), (CLAUSE, {"is_exact": True})]
)
def test_a_short_clause_one_word_or_an_exact_input_is_rendered_whole(voice, text, settings):
    take = speak(voice, text, **settings)
    assert not streams(take)
    assert take.alignment.length == len(take.audio)


def test_an_unpublished_speaker_is_rendered_whole_and_named(folder, caplog):
    assert not streams(speak(load(f"kokoro:{folder}"), CLAUSE))
    assert "af_heart, af_other, bm_x" in caplog.text


def test_the_operator_can_turn_streaming_off(folder):
    exact = as_if_fitted(load(f"kokoro:{folder}", is_exact=True))
    assert (exact.info.approximates, exact.info.renders_whole) == (False, True)
    assert not streams(speak(exact, CLAUSE))


def test_another_checkpoint_is_rendered_whole(tmp_path, caplog):
    folder = model_folder(tmp_path, "af_heart")
    model = onnx.load(folder / MODEL)
    model.doc_string = "Fine-tuned."
    (folder / MODEL).unlink()
    onnx.save(model, folder / MODEL)
    assert not load(f"kokoro:{folder}", "torch").info.approximates
    assert "not the published checkpoint" in caplog.text


def test_a_file_whose_layers_cannot_be_found_runs_as_its_own_graph_on_the_cpu(tmp_path, caplog):
    """As a quantized one does."""
    folder = model_folder(tmp_path, "af_heart")
    model = onnx.load(folder / MODEL)
    for node in model.graph.node:
        node.name = ""
    (folder / MODEL).unlink()
    onnx.save(model, folder / MODEL)
    voice = load_voice(f"kokoro:{folder}", tmp_path, Placement("cuda", "torch"))
    assert (voice.info.device, voice.info.renders_whole) == ("cpu", True)
    assert "as with --runtime onnx" in caplog.text
    assert speak(voice, "Yes.").audio.any()


@pytest.mark.parametrize("name", ["af_my voice", "af_bella+sky", "af_mix(2)"])
def test_a_speaker_whose_name_looks_like_a_blend_is_that_speaker(tmp_path, name):
    voice = load(f"kokoro:{model_folder(tmp_path, name)}#{name}")
    assert voice.info.variants == (name,)
    assert speak(voice, "Yes.", variant=name).audio.any()


def test_without_a_cache_to_prepare_it_in_it_still_speaks(folder, tmp_path, caplog):
    (tmp_path / "file").touch()
    assert speak(load_voice(f"kokoro:{folder}", tmp_path / "file/cache"), "Yes.").audio.any()
    assert "Cannot write to the cache" in caplog.text


def test_onnx_runtime_renders_whole_with_the_same_timing(folder, voice):
    native, own = speak(voice, "Yes."), speak(load(f"kokoro:{folder}", "onnx"), "Yes.")
    assert own.alignment.length == len(own.audio) == pytest.approx(len(native.audio), abs=2 * FRAME)
    assert own.audio.std() == pytest.approx(native.audio.std(), rel=0.2)


def test_streams_that_share_passes_sound_as_they_do_alone_after_a_failed_pass(
    voice, batched, monkeypatch
):
    texts = [CLAUSE, "We like the sea a lot."]
    jobs = [batched.start(SynthesisInput(spoken_words_of(text))) for text in texts]
    heard = {each: [] for each in jobs}

    def advance(together):
        for each, chunk in zip(together, batched.advance(together), strict=True):
            heard[each].append(chunk.samples)

    while not any(map(len, heard[jobs[0]])):
        advance(jobs[:1])
    while jobs[1].upcoming()[0].kind != jobs[0].upcoming()[0].kind:
        advance(jobs[1:])
    with monkeypatch.context() as patch:
        patch.setattr(batched.model.runtime._generator.post, "forward", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            advance(jobs)
    while running := [each for each in jobs if each.upcoming()]:
        advance(running)
    for text, chunks in zip(texts, heard.values(), strict=True):
        assert snr_db(speak(voice, text).audio, np.concatenate(chunks)) > 60


def test_a_blend_is_the_weighted_mean_of_its_speakers_styles(voice):
    speaker = voice.speakers["af_heart"]
    mixed = {"af_heart": replace(speaker, styles=speaker.styles * 0.75)}
    wanted = speak(replace(voice, speakers=mixed), "Yes.").audio
    assert snr_db(wanted, speak(voice, "Yes.", variant="af_heart(3)+af_other").audio) > 60


def test_every_seed_gives_the_same_speech(voice):
    first, second = (speak(voice, CLAUSE, seed=seed).audio for seed in (1, None))
    assert np.array_equal(first, second)
    assert voice.info.takes_seed
    assert not voice.info.takes_variation


def test_a_long_clause_is_said_in_parts_under_one_alignment(voice, monkeypatch):
    monkeypatch.setattr(job, "MAX_TOKENS", 16)
    take = speak(voice, "Many green apples fall down.")
    sizes = [work_item.size for work_item in take.work_items if work_item.kind == "stage 0"]
    edges = np.ravel(take.alignment.word_spans)
    assert len(sizes) > 1
    assert max(sizes) <= 16
    assert take.alignment.length == len(take.audio) >= edges[-1]
    assert len(edges) == 10
    assert (np.diff(edges) >= 0).all()
    assert (np.diff(edges)[::2] > 0.1 * RATE).all()


def test_nothing_to_say_is_a_moment_of_silence(voice):
    take = speak(voice, (SpokenWord(""), SpokenWord("", ".")))
    assert take.alignment.length == len(take.audio) > 0
    assert len(take.alignment.word_spans) == 2
    assert not take.audio.any()


def test_a_voice_offers_the_speakers_of_its_own_language(voice, folder):
    british = load(f"kokoro:{folder}#bm_x")
    spanish = load(f"es=kokoro:{folder}#ef_x")
    assert (voice.info.name, voice.info.variants) == ("kokoro", ("af_heart", "af_other", "bm_x"))
    assert (voice.info.languages, british.info.languages) == (
        ("en-US", "en-GB"),
        ("en-GB", "en-US"),
    )
    assert british.default_variant == "bm_x"
    assert (spanish.info.name, spanish.info.variants) == ("es", ("ef_x",))
    assert spanish.model is voice.model


@pytest.mark.parametrize("tempo", [0.25 / job.MODEL_SLOWEST, 4 / job.MODEL_FASTEST])
def test_retiming_changes_the_length_and_keeps_the_pitch(tempo):
    tone = np.sin(2 * np.pi * 200 * np.arange(2 * RATE) / RATE).astype(np.float32)
    retimer, chunks = Retimer(tempo, RATE), np.split(tone, 10)
    retimed = np.concatenate([retimer.push(each, is_last=each is chunks[-1]) for each in chunks])
    assert len(retimed) == pytest.approx(len(tone) / tempo, rel=0.05)
    assert np.abs(np.fft.rfft(retimed)).argmax() * RATE / len(retimed) == pytest.approx(200, abs=3)


@pytest.mark.parametrize("speed", [0.25, 4])
def test_a_stretched_stream_has_the_length_that_it_announced(voice, speed):
    take = speak(voice, CLAUSE, speed=speed)
    assert streams(take)
    assert take.alignment.length == len(take.audio)
