"""Tiny random checkpoints, written by transformers' own classes."""

import json

import torch
from safetensors.torch import save_file
from transformers import VitsConfig, VitsModel

LETTERS = "_ '-abcdefghijklmnopqrstuvwxyz0123"
"""Like MMS's English alphabet, it has a few digits and no punctuation."""

_SIZES = {
    "vocab_size": len(LETTERS),
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "ffn_dim": 24,
    "flow_size": 8,
    "spectrogram_bins": 9,
    "upsample_initial_channel": 32,
    "upsample_rates": [8, 4],
    "upsample_kernel_sizes": [16, 8],
    "resblock_kernel_sizes": [3, 7],
    "resblock_dilation_sizes": [[1, 3], [1, 2, 5]],
    "prior_encoder_num_wavenet_layers": 2,
    "posterior_encoder_num_wavenet_layers": 1,
}
_OLD_NAMES = {
    "parametrizations.weight.original0": "weight_g",
    "parametrizations.weight.original1": "weight_v",
}


@torch.no_grad()
def random_model(**settings):
    torch.manual_seed(0)
    model = VitsModel(VitsConfig(**_SIZES | settings)).eval()
    # Norms, shifts and lengths start where they change nothing, and a wrong one would go unseen.
    for name, values in model.named_parameters():
        is_decoder = name.startswith("decoder.") and values.dim() == 3
        values.mul_(0.6 if is_decoder else 0.5 if "duration_predictor" in name else 1)
        values.add_(torch.randn_like(values) * (0.01 if is_decoder else 0.1))
    model.duration_predictor.flows[0].translate.fill_(-1)
    return model


def write_weights(folder, model, old_names=False):
    weights = model.state_dict()
    for new, old in _OLD_NAMES.items() if old_names else ():
        weights = {name.replace(new, old): values for name, values in weights.items()}
    save_file(weights, folder / "model.safetensors")
    model.config.save_pretrained(folder)
    return folder


def write_tokenizer(folder, letters=LETTERS, **settings):
    config = {"language": "eng", "phonemize": False, "pad_token": letters[0], **settings}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    (folder / "vocab.json").write_text(json.dumps({s: n for n, s in enumerate(letters)}))
    return folder
