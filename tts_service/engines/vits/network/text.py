"""The text encoder: a transformer that gives each token a Gaussian over latent frames."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tts_service.engines.common.nn.layers import Conv, Kernel, Linear, Norm, frozen, masked


class Band(nn.Module):
    """The positions around each token, and 1 for those that exist or 0 for those that don't."""

    def __init__(self, heads: int, reach: int) -> None:
        super().__init__()
        self.heads, self.reach = heads, reach

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        batch, tokens, _ = x.shape
        offsets = torch.arange(-self.reach, self.reach + 1, device=x.device)
        wanted = torch.arange(tokens, device=x.device).unsqueeze(1) + offsets
        nearby = wanted.clamp(0, tokens - 1)
        return nearby.expand(batch, self.heads, -1, -1), (nearby == wanted).to(x.dtype)


class RelativeAttention(nn.Module):
    """Self-attention with learned keys and values for the few positions around each token."""

    def __init__(
        self,
        query: Kernel,
        key: Kernel,
        value: Kernel,
        output: Kernel,
        nearby_keys: Tensor,
        nearby_values: Tensor,
    ) -> None:
        super().__init__()
        positions, self.head_size = nearby_keys.shape
        self.heads = len(query.bias) // self.head_size
        self.reach = positions // 2
        scale = self.head_size**-0.5
        self.query = Linear(Kernel(query.weight * scale, query.bias * scale))
        self.key = Linear(key)
        self.value = Linear(value)
        self.output = Linear(output)
        self.nearby_keys = frozen(nearby_keys.T)
        self.nearby_values = frozen(nearby_values)

    def forward(self, x: Tensor, nearby: Tensor, exists: Tensor, absent: Tensor | None) -> Tensor:
        query, key, value = (self._by_head(part(x)) for part in (self.query, self.key, self.value))
        scores = query @ key.transpose(2, 3)
        if absent is not None:
            scores = scores.masked_fill(absent.transpose(1, 2).unsqueeze(1), -torch.inf)
        weights = scores.scatter_add(3, nearby, query @ self.nearby_keys * exists).softmax(3)
        mixed = weights @ value + (weights.gather(3, nearby) * exists) @ self.nearby_values
        result: Tensor = self.output(mixed.transpose(1, 2).reshape(x.shape))
        return result

    def _by_head(self, x: Tensor) -> Tensor:
        return x.reshape(x.shape[0], -1, self.heads, self.head_size).transpose(1, 2)


class EncoderLayer(nn.Module):
    def __init__(
        self,
        attention: RelativeAttention,
        attention_norm: Norm,
        widen: Kernel,
        narrow: Kernel,
        output_norm: Norm,
    ) -> None:
        super().__init__()
        self.attention = attention
        self.attention_norm = attention_norm
        self.widen = Conv(widen, nn.ReLU(), padded=True)
        self.narrow = Conv(narrow, padded=True)
        self.output_norm = output_norm

    def forward(self, x: Tensor, nearby: Tensor, exists: Tensor, absent: Tensor | None) -> Tensor:
        x = self.attention_norm(x + self.attention(x, nearby, exists, absent))
        wide = self.widen(masked(x, absent))
        result: Tensor = self.output_norm(x + self.narrow(masked(wide, absent)))
        return result


class TextEncoder(nn.Module):
    def __init__(self, embedding: Tensor, layers: Sequence[EncoderLayer], prior: Kernel) -> None:
        super().__init__()
        self.embedding = frozen(embedding * embedding.shape[1] ** 0.5)
        self.layers = nn.ModuleList(layers)
        self.band = Band(layers[0].attention.heads, layers[0].attention.reach)
        self.latent_channels = len(prior.bias) // 2
        self.mean = Linear(prior.outputs(slice(self.latent_channels)))
        self.log_deviation = Linear(prior.outputs(slice(self.latent_channels, None)))

    def forward(self, ids: Tensor, absent: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        """Each token's hidden state, and the mean and standard deviation of its frames.

        `absent` is [batch, tokens, 1], and true after the end of each text in a padded batch.
        """
        return self.transform(self.embedding[ids], absent)

    def transform(self, x: Tensor, absent: Tensor | None = None) -> tuple[Tensor, Tensor, Tensor]:
        nearby, exists = self.band(x)
        for layer in self.layers:
            x = layer(x, nearby, exists, absent)
        return x, self.mean(x), self.log_deviation(x).exp()
