"""Profiles and clips on disk."""

import av
import numpy as np

TRANSCRIPT = "This is how the voice sounds."
CONSENT = '[consent]\nspeaker = "A test tone"\ndate = 2026-03-14\nstatement = "Nobody speaks."\n'
CLONE = f'clip = "clip.wav"\ntranscript = "{TRANSCRIPT}"\n{CONSENT}'


def write_profile(folder, model, body):
    folder.mkdir(exist_ok=True)
    (folder / "voice.toml").write_text(f"format = 1\nmodel = '{model}'\n{body}", encoding="utf-8")
    return folder


def tone(seconds=2.0, rate=24_000, level=0.2):
    times = np.arange(round(seconds * rate)) / rate
    return (level * np.sin(2 * np.pi * (200 + 100 * times) * times)).astype(np.float32)


def write_clip(path, codec="pcm_f32le", rate=24_000, layout="mono", **shape):
    frame = av.AudioFrame.from_ndarray(tone(rate=rate, **shape)[None], "flt", "mono")
    frame.sample_rate = rate
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, layout=layout)
        container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
