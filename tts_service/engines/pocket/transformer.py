"""A causal transformer over several sequences, each with its own position and KV cache.

Their new rows are packed end to end, so each weight is read once for the whole batch. Only
attention goes a sequence at a time, reading its prefix and its cache where they lie.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import torch
from torch import Tensor

from tts_service.engines.placement import Placement
from tts_service.engines.pocket.linear import linear

_GELU_SCALE = 2 * math.sqrt(2 / math.pi)


@dataclass(frozen=True, slots=True, eq=False)
class KVCache:
    """A sequence's keys and values. Tensors are [layers, 2, KV heads, positions, head size].

    A pass writes only beyond `length`, and returns another `KVCache`. So if it fails, this one
    still stands.
    """

    buffer: Tensor
    length: int
    position: int
    """Of the next row, counted from the start of the prefix."""
    prefix: Tensor | None
    """What comes before the buffer. Many sequences share it, and none writes to it."""


class Transformer:
    def __init__(self, source: Any, placement: Placement) -> None:
        """`source` is the makers' `StreamingTransformer`."""
        attention = source.layers[0].self_attn
        self._device = placement.device
        self._heads: int = attention.num_heads
        self._kv_heads: int = attention.num_kv_heads
        self._head_size: int = attention.dim_per_head
        self.context: int | None = source.context
        """How many positions a row sees, its own included. None: all."""
        self._layers = [_Layer(layer, placement) for layer in source.layers]
        pairs = torch.arange(self._head_size // 2, device=self._device)
        self._frequencies = torch.exp(pairs * (-math.log(source.max_period) * 2 / self._head_size))

    def cache_shape(self, positions: int) -> tuple[int, ...]:
        return len(self._layers), 2, self._kv_heads, positions, self._head_size

    def cache_bytes(self, positions: int) -> int:
        return math.prod(self.cache_shape(positions)) * torch.float32.itemsize

    def new_cache(self, positions: int, prefix: Tensor | None = None) -> KVCache:
        buffer = torch.empty(self.cache_shape(positions), device=self._device)
        return KVCache(buffer, 0, 0 if prefix is None else prefix.shape[3], prefix)

    def __call__(
        self, x: Tensor, counts: Sequence[int], caches: Sequence[KVCache], threads: int = 1
    ) -> tuple[Tensor, list[KVCache]]:
        """`x` is [rows, width], and has `counts[i]` rows that follow `caches[i]`."""
        pairs = [
            (self._with_room(c, count), count) for c, count in zip(caches, counts, strict=True)
        ]
        group, rows = self._heads // self._kv_heads, len(x)
        attentions = [_Attention(cache, count, group, self.context) for cache, count in pairs]
        rotations = self._rotations([range(c.position, c.position + count) for c, count in pairs])
        query_counts = [count * group for count in counts]

        for index, layer in enumerate(self._layers):
            qkv = layer.qkv(layer.attention_norm(x), threads).view(rows, -1, self._head_size)
            rotated = torch.unflatten(qkv[:, : -self._kv_heads], 2, (-1, 2))
            torch.view_as_complex(rotated).mul_(rotations)
            # The query heads that share a KV head count as more rows of it.
            queries = qkv[:, : self._heads].view(rows, self._kv_heads, -1).transpose(0, 1)
            queries = queries.reshape(self._kv_heads, -1, self._head_size)
            kv = qkv[:, self._heads :].split_with_sizes(counts)
            own = zip(attentions, queries.split_with_sizes(query_counts, 1), kv, strict=True)
            attended = torch.cat([attend(index, q, new) for attend, q, new in own], dim=1)
            attended = attended.view(self._kv_heads, rows, -1).transpose(0, 1).flatten(1)
            x = layer.output(attended, threads).add_(x)
            hidden = layer.up(layer.feed_forward_norm(x), threads)
            x = layer.down(_gelu(hidden), threads).add_(x)
        return x, [replace(c, length=c.length + n, position=c.position + n) for c, n in pairs]

    def _with_room(self, cache: KVCache, count: int) -> KVCache:
        """When a sliding window fills its buffer, what is still in sight moves to a new one."""
        if self.context is None or cache.length + count <= cache.buffer.shape[3]:
            return cache
        buffer, kept = torch.empty_like(cache.buffer), self.context - 1
        buffer[:, :, :, :kept] = cache.buffer[:, :, :, cache.length - kept : cache.length]
        return replace(cache, buffer=buffer, length=kept)

    def _rotations(self, positions: Sequence[range]) -> Tensor:
        """Rotary embeddings, as a complex factor for each pair of channels."""
        packed = torch.tensor([*chain(*positions)], device=self._device)
        angles = packed[:, None, None] * self._frequencies
        return torch.complex(angles.cos(), angles.sin())


class _Layer:
    """The makers' weights, with the scales of attention and of each branch folded in."""

    def __init__(self, source: Any, placement: Placement) -> None:
        attention = source.self_attn
        qkv = attention.in_proj.weight.clone()
        qkv[: attention.attn_dim] /= math.sqrt(attention.dim_per_head)
        self.attention_norm, self.feed_forward_norm = source.norm1, source.norm2
        self.qkv = linear(qkv, placement)
        self.output = linear(source.layer_scale_1(attention.out_proj.weight.T).T, placement)
        self.up = linear(source.linear1.weight, placement)
        self.down = linear(source.layer_scale_2(source.linear2.weight.T).T, placement)


class _Attention:
    """One sequence's attention in one pass. It slices the cache once for all layers."""

    def __init__(self, cache: KVCache, count: int, group: int, context: int | None) -> None:
        start, end = cache.length, cache.length + count
        first = max(start - context + 1, 0) if context else 0
        self._new = cache.buffer[:, :, :, start:end].flatten(1, 2).transpose(1, 2).unbind()
        self._own = _by_layer(cache.buffer[:, :, :, first:end])
        self._prefix = None if cache.prefix is None else _by_layer(cache.prefix)
        hidden = cache.buffer.new_full((count, end - first), -math.inf)
        mask = hidden.triu(start - first + 1)
        if context:
            mask += hidden.tril(start - first - context)
        self._mask = mask.repeat_interleave(group, dim=0)

    def __call__(self, layer: int, queries: Tensor, keys_and_values: Tensor) -> Tensor:
        self._new[layer].copy_(keys_and_values)
        keys, values = self._own[layer]
        scores = torch.baddbmm(self._mask, queries, keys)
        if self._prefix is None:
            return scores.softmax(2).bmm(values)
        prefix_keys, prefix_values = self._prefix[layer]
        weights = torch.cat([queries.bmm(prefix_keys), scores], dim=2).softmax(2)
        on_prefix, on_own = weights.tensor_split([prefix_keys.shape[2]], dim=2)
        return on_prefix.bmm(prefix_values).baddbmm_(on_own, values)


def _gelu(x: Tensor) -> Tensor:
    """The tanh form of GELU. Written with a sigmoid, it takes a CPU under half of torch's time."""
    return torch.addcmul(x, x.square(), x, value=0.044715).mul_(_GELU_SCALE).sigmoid_().mul_(x)


def _by_layer(cached: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Views of each layer's keys, transposed, and values."""
    return list(zip(cached[:, 0].mT.unbind(), cached[:, 1].unbind(), strict=True))
