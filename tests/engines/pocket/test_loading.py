"""Configs, profiles and presets. The hub is a small one on loopback."""

import gc
import hashlib
import shutil
import subprocess
import sys
import threading
import weakref
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
import torch
import yaml
from pocket_tts import export_model_state
from safetensors.torch import load_file, save_file

from benchmarks.random_pocket import write_profile as write_clone
from tests.engines.omnivoice.profiles import CLONE, CONSENT, write_clip, write_profile
from tests.engines.pocket.makers import Makers, match_db
from tests.engines.speaking import speak
from tts_service.engines.pocket import upstream
from tts_service.engines.pocket.languages import language_of_model
from tts_service.engines.registry import load_voice
from tts_service.errors import SetupError

GATED, OPEN = "kyutai/pocket-tts", "kyutai/pocket-tts-without-voice-cloning"
COMMIT = "a" * 40
DESIGN = 'design = "male"\n'


def refusal(load, source):
    with pytest.raises(SetupError) as caught:
        load(source)
    assert "\n" not in str(caught.value)
    return str(caught.value)


class HubHandler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        repository, _, rest = unquote(self.path[1:]).partition("/resolve/")
        revision, _, name = rest.partition("/")
        self.server.requests.append(repository)
        is_refused = repository == GATED and not self.server.has_accepted_terms
        body = None if is_refused else self.server.files.get(name)
        self.send_response(401 if is_refused else 404 if body is None else 200)
        self.send_header("X-Repo-Commit", revision)
        self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def states(checkpoint, profiles, tmp_path_factory):
    """Two voices, saved as the makers publish their presets."""
    makers, folder = Makers(checkpoint), tmp_path_factory.mktemp("states")
    paths = [folder / f"{profile.name}.safetensors" for profile in profiles]
    for profile, path in zip(profiles, paths, strict=True):
        export_model_state(makers.model.get_state_for_audio_prompt(profile / "clip.wav"), path)
    return paths


@pytest.fixture
def hub(checkpoint, states, tmp_path, monkeypatch):
    """`english` and `french` are the tiny model, published as the makers publish theirs."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), HubHandler)
    server.requests, server.has_accepted_terms = [], False
    server.files = {path.name: path.read_bytes() for path in checkpoint.parent.iterdir()}
    config = yaml.safe_load(checkpoint.read_bytes())
    config["weights_path"] = f"hf://{GATED}/model.safetensors@{COMMIT}"
    config["weights_path_without_voice_cloning"] = f"hf://{OPEN}/model.safetensors@{COMMIT}"
    config["flow_lm"]["lookup_table"]["tokenizer_path"] = f"hf://{OPEN}/tokenizer.model@{COMMIT}"
    (configs := tmp_path / "configs").mkdir()
    for model, presets in ("english", ("alba", "anna")), ("french", ("estelle", "anna")):
        (configs / f"{model}.yaml").write_text(yaml.safe_dump(config))
        for preset, state in zip(presets, states, strict=True):
            server.files[f"languages/{model}/embeddings/{preset}.safetensors"] = state.read_bytes()

    address = f"http://127.0.0.1:{server.server_port}"
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    settings = {"ENDPOINT": address, "HUGGINGFACE_CO_URL_TEMPLATE": template}
    settings |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": False}
    settings |= {"HF_HUB_DISABLE_IMPLICIT_TOKEN": True, "HF_HUB_DISABLE_TELEMETRY": True}
    for name, value in settings.items():
        monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(upstream, "CONFIGS_DIR", configs)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_presets_need_no_gated_weights_and_are_fetched_once(
    hub, checkpoint, states, tmp_path, caplog
):
    voice = load_voice("pocket", tmp_path)
    info = voice.info
    assert (info.name, info.variants, info.languages) == ("pocket", ("alba", "anna"), ("en-US",))
    assert not info.is_cloned
    assert set(hub.requests) == {OPEN}
    assert "english goes without azelma, bill_boerst" in caplog.text
    for variant, state in zip(("", "anna"), states, strict=True):
        reference = Makers(checkpoint).say(state, "Hello there.", 2)
        assert match_db(reference, speak(voice, "Hello there.", seed=2, variant=variant).audio) > 60

    load_voice("pocket:french", tmp_path)
    hub.requests.clear()
    french = load_voice("pocket:french", tmp_path).info
    assert (french.name, french.variants, french.languages) == ("french", ("estelle",), ("fr",))
    assert not hub.requests


def test_a_preset_that_is_named_must_be_there(hub, load):
    assert load("french#anna").info.variants == ("anna", "estelle")
    assert "Pocket has no preset 'nobody'. It has alba, anna" in refusal(load, "french#nobody")
    assert "Cannot download languages/french/embeddings/eve" in refusal(load, "french#eve")
    hub.files["languages/french/embeddings/paul.safetensors"] = b"cut short"
    assert "Cannot read the preset" in refusal(load, "french#paul")


def test_cloning_never_falls_back_to_the_weights_that_cannot(hub, load, tmp_path):
    profile = write_clone(tmp_path / "voice", "french", 1)
    load("french")
    message = refusal(load, profile)
    assert "Cloning needs the gated weights. Cannot download model.safetensors" in message
    assert "hf auth login" in message
    hub.has_accepted_terms = True
    cloned = load(profile)
    assert (cloned.info.is_cloned, cloned.info.languages) == (True, ("fr",))
    assert load("french").model is cloned.model


@pytest.mark.parametrize("model", ["", 'model = "k2-fsa/OmniVoice"\n'])
def test_an_omnivoice_profile_takes_the_model_of_its_language(hub, load, tmp_path, model):
    hub.has_accepted_terms = True
    (hub_model := upstream.CONFIGS_DIR / "english.yaml").rename(hub_model.with_stem("german"))
    write_clip(tmp_path / "clip.wav")
    (tmp_path / "voice.toml").write_text(f'format = 1\n{model}language = "fr-CA"\n{CLONE}')
    assert load(tmp_path).info.languages == ("fr-CA",)
    (tmp_path / "voice.toml").write_text(f'format = 1\n{model}language = "ja"\n{CLONE}')
    assert "`language` is ja, which Pocket lacks" in refusal(load, tmp_path)


def test_every_released_model_has_a_language_and_its_preset():
    names = [path.stem for path in upstream.CONFIGS_DIR.glob("*.yaml")]
    assert len(names) > 20
    assert all(language_of_model(name).preset in upstream.PRESETS for name in names)


def test_a_config_alone_speaks_and_says_that_it_has_no_speaker(load, checkpoint, ann, caplog):
    voice = load(checkpoint)
    assert (voice.info.name, voice.info.variants, voice.info.is_cloned) == ("tiny", (), False)
    assert voice.info.model == ann.info.model
    assert "tiny has no speaker" in caplog.text
    assert speak(voice, "Hello.", seed=1).audio.std() > 0.01
    assert "tiny has no presets" in refusal(load, f"{checkpoint}#alba")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_finds_the_files_beside_it(load, checkpoint, tmp_path, encoding):
    config = shutil.copytree(checkpoint.parent, tmp_path / "model") / checkpoint.name
    text = config.read_text().replace(f"{checkpoint.parent}/", "")
    config.write_text(text, encoding=encoding, newline="\r\n")
    assert load(write_clone(tmp_path / "voice", "../model/tiny.yaml", 1)).info.name == "voice"


def test_voices_share_a_model_until_its_files_change_or_the_last_is_dropped(
    load, checkpoint, tmp_path
):
    config = shutil.copytree(checkpoint.parent, tmp_path / "model") / checkpoint.name
    config.write_text(config.read_text().replace(f"{checkpoint.parent}/", ""))
    first, second = load(config), load(write_clone(tmp_path / "voice", config, 1))
    assert first.model is second.model
    (config.parent / "model.safetensors").touch()
    assert load(config).info.model != first.info.model
    model = weakref.ref(first.model)
    del first, second
    gc.collect()
    assert model() is None


def test_a_profile_offers_its_clips_and_goes_without_designs(load, checkpoint, tmp_path, caplog):
    styles = f'[styles.low]\nclip = "low.wav"\n[styles.made]\n{DESIGN}'
    profile = write_profile(tmp_path, checkpoint, CLONE + styles)
    write_clip(profile / "clip.wav")
    write_clip(profile / "low.wav", seconds=1)
    voice = load(profile)
    assert voice.info.variants == ("low",)
    assert "goes without made: a design needs OmniVoice" in caplog.text
    assert torch.equal(
        load(f"{profile}/voice.toml#low").styles[""].prefix, voice.styles["low"].prefix
    )
    assert "`styles.made.design` needs OmniVoice" in refusal(load, f"{profile}#made")
    assert "has no style 'loud'. It has low, made." in refusal(load, f"{profile}#loud")


@pytest.mark.parametrize(
    ("model", "body", "complaint"),
    [
        (None, DESIGN, "`design` needs OmniVoice"),
        (None, CLONE.replace(CONSENT, ""), "`consent` is missing"),
        (None, CLONE.replace("clip.wav", "silent.wav"), "silent.wav) is silent"),
        (None, CLONE.replace("clip.wav", "absent.wav"), "absent.wav) cannot be read"),
        ("absent.yaml", CLONE, "`model` cannot be used. There is no file"),
        ("makers/Other", CLONE, "`model` cannot be used. makers/Other is neither"),
        ("french", 'language = "de"\n' + CLONE, "`language` is de, which french does not speak"),
    ],
)
def test_a_bad_profile_is_refused_by_name(load, checkpoint, tmp_path, model, body, complaint):
    write_clip(write_profile(tmp_path, model or checkpoint, body) / "clip.wav")
    write_clip(tmp_path / "silent.wav", level=0)
    message = refusal(load, tmp_path)
    assert message.startswith(f"Voice profile {tmp_path}/voice.toml")
    assert complaint in message


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("flow_lm:", "flow_lm: [", "is not valid YAML"),
        ("flow_lm:", "flow:", "is not a Pocket config: flow_lm: Field required"),
        ("d_model: 32", "d_model: 64", "Cannot load the model of"),
        ("type: drifting", "type: novel", "Unknown flow type: novel"),
        ("flow_lm:", "made: 2026-13-01\nflow_lm:", "is not valid YAML: month must be"),
        ("\nweights_path:", "\n#weights_path:", "bad.yml has no weights_path"),
        ("model.safetensors", "tokenizer.model", "tokenizer.model is not a safetensors file"),
        ("model.safetensors", "absent.safetensors", "There is no file"),
    ],
)
def test_a_bad_config_is_refused_by_name(load, checkpoint, tmp_path, old, new, complaint):
    (tmp_path / "bad.yml").write_text(checkpoint.read_text().replace(old, new))
    assert complaint in refusal(load, tmp_path / "bad.yml")


def test_weights_that_cannot_clone_speak_but_refuse_a_clip(load, checkpoint, tmp_path):
    config = yaml.safe_load(checkpoint.read_bytes())
    weights = load_file(config.pop("weights_path"))
    weights["flow_lm.speaker_proj_weight"].zero_()
    save_file(weights, tmp_path / "open.safetensors")
    path, profile = tmp_path / "open.yaml", write_clone(tmp_path / "voice", "../open.yaml", 1)
    for key, complaint in [
        ("weights_path", "`clip` cannot be cloned: these weights have no encoder"),
        ("weights_path_without_voice_cloning", "open.yaml has no weights_path"),
    ]:
        path.write_text(yaml.safe_dump(config | {key: "open.safetensors"}))
        assert torch.equal(load(path).model._lm.bos_emb, weights["flow_lm.bos_emb"])
        assert complaint in refusal(load, profile)


def test_a_pickle_is_never_loaded(load, checkpoint, tmp_path):
    config = yaml.safe_load(checkpoint.read_bytes())
    torch.save(load_file(config["weights_path"]), tmp_path / "model.pt")
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(config | {"weights_path": "model.pt"}))
    assert "model.pt is not a safetensors file" in refusal(load, tmp_path / "a.yaml")


def test_what_is_no_model_is_refused_with_what_to_give_instead(load, profiles, tmp_path):
    assert "The models are dutch, dutch_24l, english," in refusal(load, "kyutai/pocket-tts")
    assert "is a folder with no voice.toml" in refusal(load, tmp_path)
    assert "A clip goes in a profile" in refusal(load, profiles[0] / "clip.wav")


def test_a_missing_extra_gives_the_command_that_installs_it(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "pocket_tts", None)
    assert "[pocket]" in refusal(load, "english")


def test_loading_leaves_torchs_threads_as_they_were(checkpoint, tmp_path):
    script = (
        "import sys, torch; from tts_service.engines.registry import load_voice;"
        "torch.set_num_threads(3); load_voice(*sys.argv[1:]); print(torch.get_num_threads())"
    )
    command = [sys.executable, "-c", script, f"pocket:{checkpoint}", tmp_path]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "3\n"
