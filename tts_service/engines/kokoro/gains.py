"""The gain that brings each published speaker to the level of the other engines' voices.

Their own levels are 12 dB apart, and to measure them at load would take a minute or more. Each
gain is the rule in `vits/preparing.py`, applied to one sentence.
"""

USUAL_GAIN = 0.8
"""For a speaker of the user's own, such as a blend of these."""

GAINS = {
    "af_alloy": 0.85,
    "af_aoede": 0.65,
    "af_bella": 0.88,
    "af_heart": 0.9,
    "af_jessica": 0.63,
    "af_kore": 0.82,
    "af_nicole": 0.71,
    "af_nova": 1.86,
    "af_river": 0.86,
    "af_sarah": 0.83,
    "af_sky": 0.79,
    "am_adam": 0.61,
    "am_echo": 0.94,
    "am_eric": 1.06,
    "am_fenrir": 0.52,
    "am_liam": 0.66,
    "am_michael": 0.95,
    "am_onyx": 0.75,
    "am_puck": 0.77,
    "am_santa": 0.68,
    "bf_alice": 0.79,
    "bf_emma": 0.79,
    "bf_isabella": 0.7,
    "bf_lily": 1.02,
    "bm_daniel": 0.94,
    "bm_fable": 0.86,
    "bm_george": 1.12,
    "bm_lewis": 0.83,
    "ef_dora": 1.05,
    "em_alex": 0.88,
    "em_santa": 0.86,
    "ff_siwis": 0.85,
    "hf_alpha": 0.57,
    "hf_beta": 0.69,
    "hm_omega": 0.61,
    "hm_psi": 0.64,
    "if_sara": 0.49,
    "im_nicola": 0.87,
}
