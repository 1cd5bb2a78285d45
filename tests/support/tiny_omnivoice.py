"""A random OmniVoice checkpoint of about 1 MB. It runs the real code, and makes noise."""

from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from tts_service.engines.omnivoice.upstream import OmniVoice

CODEBOOKS, CODEBOOK_SIZE = 8, 64
SAMPLE_RATE = 24_000
CONTROL_TOKENS = [
    "<|denoise|>",
    *(f"<|{part}_{edge}|>" for part in ("lang", "instruct", "text") for edge in ("start", "end")),
]


def build(folder):
    """Writes the same checkpoint every time, and returns its folder."""
    folder = Path(folder)
    transformers.logging.disable_progress_bar()
    tokenizer = _tokenizer()
    tokenizer.save_pretrained(folder)
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        _network(len(tokenizer)).save_pretrained(folder)
        _codec().save_pretrained(folder / "audio_tokenizer")
    features = transformers.DacFeatureExtractor(sampling_rate=SAMPLE_RATE, hop_length=960)
    features.save_pretrained(folder / "audio_tokenizer")
    return folder


def _tokenizer():
    """A token for each byte."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({symbol: n for n, symbol in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(CONTROL_TOKENS)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer)


def _network(vocabulary):
    llm = transformers.Qwen3Config(
        vocab_size=vocabulary,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        num_key_value_heads=1,
        head_dim=16,
    )
    config = OmniVoice.config_class(CODEBOOK_SIZE + 1, CODEBOOK_SIZE, CODEBOOKS, llm_config=llm)
    network = OmniVoice(config)
    # With the usual small weights, the text and the prompt would hardly change the result.
    for weights in network.parameters():
        if weights.dim() > 1:
            weights.normal_(std=0.3)
    return network


def _codec():
    ratios = [8, 5, 4, 2, 3]
    config = transformers.HiggsAudioV2TokenizerConfig(
        target_bandwidths=[1.2],  # 8 codebooks of 6 bits, 25 times a second
        sample_rate=SAMPLE_RATE,
        codebook_size=CODEBOOK_SIZE,
        codebook_dim=8,
        acoustic_model_config=transformers.DacConfig(
            encoder_hidden_size=1,
            downsampling_ratios=ratios,
            upsampling_ratios=ratios,
            decoder_hidden_size=32,
            hidden_size=16,
            n_codebooks=1,
            codebook_size=2,
        ),
        semantic_model_config=transformers.HubertConfig(
            hidden_size=16,
            num_hidden_layers=1,
            num_attention_heads=1,
            intermediate_size=16,
            conv_dim=[8] * 7,
            num_conv_pos_embeddings=4,
            num_conv_pos_embedding_groups=1,
            mask_time_prob=0.0,
        ),
    )
    codec = transformers.HiggsAudioV2TokenizerModel(config)
    # As first made, its codebooks are all zero and its layers lose the signal.
    for layer in codec.modules():
        if isinstance(layer, torch.nn.Conv1d | torch.nn.ConvTranspose1d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
            if layer.bias is not None:
                layer.bias.zero_()
    for quantizer in codec.quantizer.quantizers:
        quantizer.codebook.embed.normal_(std=0.3)
    return codec
