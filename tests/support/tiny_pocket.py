"""A random Pocket checkpoint of about 1 MB. It runs the real code, and makes noise.

`voice_spec(folder)` is all that most tests need. A sentence lasts from 0.7 s to a few seconds.
"""

from pathlib import Path

from benchmarks.random_pocket import released_config, write_checkpoint, write_profile

SAMPLE_RATE, FRAME = 24_000, 1_920
CORPUS = [
    "Good morning, and thank you for calling. How can I help you today?",
    "The ferry leaves at noon, so please be at the harbor a little before that!",
    "Hello there; it costs five dollars: would you like me to send the receipt...",
]
SOMETIMES, NEVER = -0.8, -100
"""How readily the model signals its end."""


def config():
    """The released 7M model's, shrunk. It keeps grouped queries and every projection."""
    tiny = released_config("english_7m_2026-10")
    lm, mimi = tiny["flow_lm"], tiny["mimi"]
    lm["flow"] |= {"dim": 32, "depth": 1}
    lm["transformer"] |= {"d_model": 32, "num_heads": 4, "num_layers": 2, "attn_dim": 64}
    lm["lookup_table"] |= {"dim": 32, "n_bins": 500, "rank": 16}
    lm["z_dim"] = 16
    mimi["outer_dim"] = mimi["quantizer"]["output_dimension"] = 16
    for side in "", "decoder_":
        mimi[f"{side}seanet"] |= {"dimension": 16, "n_filters": 4}
        mimi[f"{side}transformer"] |= {"d_model": 16, "num_heads": 2, "num_layers": 1}
        mimi[f"{side}transformer"] |= {"input_dimension": 16, "output_dimensions": [16]}
        mimi[f"{side}transformer"] |= {"dim_feedforward": 32, "context": 40}
    return tiny


def build(folder, settings=None, end_bias=SOMETIMES):
    """Writes the same checkpoint every time, and returns the path of its config."""
    return write_checkpoint(Path(folder), settings or config(), CORPUS, end_bias)


def voice_spec(folder, name="tiny", end_bias=SOMETIMES):
    """What `--voice` takes for a cloned voice on a new checkpoint, both written into `folder`."""
    model = build(Path(folder) / "model", end_bias=end_bias)
    return f"{name}=pocket:{write_profile(Path(folder) / name, model, seconds=2)}"
