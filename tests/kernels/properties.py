"""Each operation against torch, with sizes, chunkings and threads drawn from a seed.

A check takes the seed, and a function that makes a program run on the build under test.
"""

from random import Random

import numpy as np
import torch
from torch.nn import functional

from tts_service.engines.common.nn.layers import AdaptiveNorm, DepthwiseUpsample, Kernel
from tts_service.engines.common.nn.lowering import Symbol, symbolic
from tts_service.engines.vits.network.durations import InverseSpline
from tts_service.engines.vits.network.text import Band, RelativeAttention
from tts_service.engines.vits.runtimes.native.export import VITS_RULES
from tts_service.kernels.graph import Node, compile_program
from tts_service.kernels.ops import MAX_POINTS, Activation, Kind, Op
from tts_service.kernels.program import MeasuredRun, ProgramState

TORCH_ACTIVATIONS = {
    Activation.GELU: functional.gelu,
    Activation.TANH: torch.tanh,
    Activation.EXP: torch.exp,
    Activation.GATE: lambda x: x.chunk(2, dim=1)[0].tanh() * x.chunk(2, dim=1)[1].sigmoid(),
}


class Draw(Random):
    def __init__(self, seed):
        super().__init__(seed)
        self._generator = torch.Generator().manual_seed(seed)

    def normal(self, *shape, scale=1.0):
        return torch.randn(*shape, generator=self._generator) * scale

    def channels(self):
        return self.choice([1, 3, 17, 31, 32, 33, 64, 70, 130])

    def steps(self):
        return self.choice(
            [1, 2, self.randint(3, 40), self.randint(41, 200), self.randint(201, 900)]
        )


def assert_streams(draw, place, inputs, output, expected, bias_row=0, min_db=100, **stream):
    """`inputs` maps nodes to their values. In any chunks, on any threads, `expected` comes out."""
    program = place(compile_program(list(inputs), [output]))
    arrays = [values.numpy() for values in inputs.values()]
    cuts = sorted(draw.randint(0, len(arrays[0])) for _ in range(draw.randint(1, 5)))
    for edges in [[]] if program.plan.needs_whole_input else [[], cuts]:
        one, two = (
            _stream(ProgramState(program, bias_row, **stream), arrays, edges, threads)
            for threads in (1, 2)
        )
        assert np.array_equal(one, two)
        _assert_close(one, expected, min_db)


def _assert_close(made, expected, min_db=100):
    assert made.shape == expected.shape
    # An output of one or two values can be near zero by chance, so the level has a floor.
    level = max(float(expected.square().mean().sqrt()), 0.5)
    assert np.sqrt(np.mean((made - expected.numpy()) ** 2)) < level * 10 ** (-min_db / 20)


def _stream(state, arrays, edges, threads):
    chunks = enumerate(zip(*(np.split(array, edges) for array in arrays), strict=True))
    return np.concatenate(
        [state.push(*chunk, is_last=n == len(edges), threads=threads)[0] for n, chunk in chunks]
    )


def _check_with_epilogue(draw, place, x, sums, weight, may_gate=False, min_db=100, **fields):
    """`sums` is what the operation should give before its bias, activation, addends and scale."""
    steps, columns = sums.shape
    may_gate = may_gate and columns % 2 == 0
    activation = draw.choice([each for each in Activation if may_gate or each != Activation.GATE])
    channels = columns // 2 if activation == Activation.GATE else columns
    slope, scale = draw.choice([0, 0.1, 1]), draw.choice([1, -1 / 3])
    bias = draw.normal(draw.choice([1, 3]), columns, scale=0.3)
    row = draw.randrange(len(bias))
    addends = {_input(channels): draw.normal(steps, channels) for _ in range(draw.randint(0, 2))}
    activate = TORCH_ACTIVATIONS.get(activation, lambda y: functional.leaky_relu(y, slope))
    expected = (activate(sums + bias[row]) + sum(addends.values())) * scale
    op = Op(channels=channels, activation=activation, slope=slope, scale=scale, **fields)
    source = _input(x.shape[1])
    node = Node(op, (source,), tuple(addends), weight.numpy(), bias.numpy())
    assert_streams(draw, place, {source: x, **addends}, node, expected, row, min_db)


def _input(channels):
    return Node(Op(Kind.INPUT, channels))


def _convolve(x, weight, slope, **settings):
    return functional.conv1d(
        functional.leaky_relu(x, slope).T, weight, padding="same", **settings
    ).T


def _points(draw, taps):
    return draw.choice([0, *(p for p in range(4, MAX_POINTS + 1, 2) if p > taps > 1)])


def _min_db(points):
    return min(100, 140 - 4 * points)


def convolution(seed, place):
    draw = Draw(seed)
    taps, dilation = draw.choice([1, 3, 3, 5, 7, 11]), draw.choice([1, 1, 2, 5, 12])
    inputs, outputs, slope = draw.channels(), draw.channels(), draw.choice([0, 0.1, 1])
    x = draw.normal(draw.steps(), inputs)
    weight = draw.normal(outputs, inputs, taps, scale=(inputs * taps) ** -0.5)
    sums, points = _convolve(x, weight, slope, dilation=dilation), _points(draw, taps)
    fields = {"taps": taps, "dilation": dilation, "input_slope": slope, "points": points}
    _check_with_epilogue(
        draw, place, x, sums, weight, True, _min_db(points), kind=Kind.CONV, **fields
    )


def transposed_convolution(seed, place):
    """With a plain convolution after it, which reads across the steps that are cropped."""
    draw = Draw(seed)
    rate, taps = draw.choice([(2, 2), (8, 2), (4, 4), (3, 3), (5, 1), (2, 3)])
    inputs, channels, points = draw.channels(), draw.channels(), _points(draw, taps)
    x, bias = draw.normal(draw.steps() // 4 + 1, inputs), draw.normal(channels)
    weight = draw.normal(inputs, channels, taps * rate, scale=(inputs * taps) ** -0.5)
    after = draw.normal(3, channels, 5, scale=(5 * channels) ** -0.5)
    steps = functional.conv_transpose1d(x.T, weight, bias, rate, padding=(taps - 1) * rate // 2).T
    phases = weight.reshape(inputs, channels, taps, rate).permute(3, 1, 0, 2).flip(3).flatten(0, 1)
    op, source = Op(Kind.CONV, channels, taps=taps, points=points, upsample=rate), _input(inputs)
    node = Node(op, (source,), weight=phases.numpy(), bias=bias.repeat(1, rate).numpy())
    node = Node(Op(Kind.CONV, 3, taps=5), (node,), weight=after.numpy(), bias=np.zeros((1, 3)))
    assert_streams(draw, place, {source: x}, node, _convolve(steps, after, 1), 0, _min_db(points))


def depthwise(seed, place):
    draw = Draw(seed)
    taps, dilation, channels = draw.choice([1, 3, 5]), draw.choice([1, 3, 9]), draw.channels()
    x, weight = draw.normal(draw.steps(), channels), draw.normal(channels, taps, scale=0.5)
    sums = _convolve(x, weight[:, None], 0.1, dilation=dilation, groups=channels)
    fields = {"taps": taps, "dilation": dilation, "input_slope": 0.1}
    _check_with_epilogue(draw, place, x, sums, weight, kind=Kind.DEPTHWISE, **fields)


def transposed_depthwise(seed, place):
    draw = Draw(seed)
    rate, taps, channels = draw.choice([2, 3]), draw.choice([1, 3]), draw.channels()
    layer = DepthwiseUpsample(draw.normal(channels, rate, taps), draw.normal(channels))
    x, symbol = draw.normal(1, draw.steps(), channels), Symbol.input(channels)
    expected = layer(functional.pad(x, (0, 0, layer.reach, layer.reach)))[0]
    assert_streams(draw, place, {symbol.node: x[0]}, symbolic(layer, {})(symbol).node, expected)


def reflection(seed, place):
    """With a convolution after it, which adds an input that is as long."""
    draw = Draw(seed)
    channels, steps = draw.channels(), draw.steps() + 1
    x, longer = draw.normal(steps, channels), draw.normal(steps + 1, channels)
    weight = draw.normal(channels, channels, 5, scale=(5 * channels) ** -0.5)
    source, addend = _input(channels), Node(Op(Kind.INPUT, channels, surplus=1))
    node = Node(Op(Kind.REFLECT, channels, taps=3, surplus=1), (source,))
    op = Op(Kind.CONV, channels, taps=5, points=draw.choice([0, 8]))
    node = Node(op, (node,), (addend,), weight.numpy(), np.zeros((1, channels)))
    expected = _convolve(functional.pad(x.T, (1, 0), "reflect").T, weight, 1) + longer
    assert_streams(draw, place, {source: x, addend: longer}, node, expected)


def instance_norm(seed, place):
    """Two in a row, with given statistics in chunks and with measured ones in depth."""
    draw = Draw(seed)
    channels = draw.channels()
    alphas = draw.normal(channels) * draw.choice([1e-4, 1, 3])
    layers = AdaptiveNorm(channels, channels, alphas), AdaptiveNorm(0, channels)
    x, symbol = 10 + draw.normal(1, draw.steps() + 8, channels), Symbol.input(channels)
    styles = 1 + draw.normal(1, 2, 2 * channels, scale=0.2)
    hidden = layers[0](x.double(), styles)
    expected = layers[1](hidden, styles)[0]
    both = torch.cat([hidden, x], dim=2)[0]
    moments = torch.stack([both.mean(0), (both.var(0, correction=0) + 1e-5).sqrt()])
    node = symbolic(layers[1], {})(symbolic(layers[0], {})(symbol, None), None).node
    conditions = torch.cat([styles[0], moments]).float().numpy()
    assert_streams(draw, place, {symbol.node: x[0]}, node, expected, conditions=conditions)

    program = place(compile_program([symbol.node], [node]))
    run = MeasuredRun(program, [x[0].numpy()], styles[0].numpy())
    for end in (draw.randint(0, len(program.ops)), len(program.ops)):
        run.run_to(end, threads=draw.randint(1, 2))
    _assert_close(run.outputs[0], expected)
    _assert_close(run.moments, moments)


def mixdown(seed, place):
    draw = Draw(seed)
    taps, channels = draw.choice([1, 3, 7]), draw.channels()
    x, weight = draw.normal(draw.steps(), channels), draw.normal(channels, taps, scale=0.1)
    op, source = (
        Op(Kind.MIXDOWN, 1, input_slope=0.01, taps=taps, activation=Activation.TANH),
        _input(channels),
    )
    node = Node(op, (source,), weight=weight.numpy(), bias=np.full((1, 1), 0.2))
    assert_streams(draw, place, {source: x}, node, (_convolve(x, weight[None], 0.01) + 0.2).tanh())


def norm(seed, place):
    draw = Draw(seed)
    channels = draw.channels()
    x, gains = 1 + draw.normal(draw.steps(), channels, scale=3), draw.normal(channels, scale=0.5)
    _check_with_epilogue(
        draw, place, x, torch.layer_norm(x, [channels], gains), gains, kind=Kind.NORM
    )


def attention(seed, place):
    draw = Draw(seed)
    heads, size, reach = draw.randint(1, 3), draw.choice([5, 32, 48]), draw.choice([0, 2, 4])
    channels = heads * size
    projections = [
        Kernel(draw.normal(channels, channels, 1, scale=channels**-0.5), draw.normal(channels))
        for _ in range(4)
    ]
    layer = RelativeAttention(*projections, *draw.normal(2, 2 * reach + 1, size))
    x, symbol = draw.normal(1, draw.steps() // 3 + 1, channels), Symbol.input(channels)
    expected = layer(x, *Band(heads, reach)(x), None)[0]
    node = symbolic(layer, VITS_RULES)(symbol).node
    assert_streams(draw, place, {symbol.node: x[0]}, node, expected)


def spline(seed, place):
    draw = Draw(seed)
    layer, steps = InverseSpline(bins=draw.choice([2, 10, 32]), scale=0.3), draw.steps()
    y, knots = draw.normal(1, steps, 1, scale=4), draw.normal(1, steps, 3 * layer.bins - 1)
    symbols = Symbol.input(1), Symbol.input(knots.shape[2])
    inputs = {symbols[0].node: y[0], symbols[1].node: knots[0]}
    node = symbolic(layer, VITS_RULES)(*symbols).node
    assert_streams(draw, place, inputs, node, layer(y, knots)[0])


def network(seed, place):
    """Convolutions wired at random, so that outputs have several lags and share buffers."""
    draw = Draw(seed)
    channels = draw.channels()
    source, x = _input(channels), draw.normal(draw.steps(), channels)
    values = {source: x}
    for _ in range(8):
        taps, dilation = draw.choice([1, 3, 7]), draw.choice([1, 2, 6])
        weight = draw.normal(channels, channels, taps, scale=(channels * taps) ** -0.5)
        given, *addends = draw.choices(list(values)[-4:], k=draw.randint(1, 3))
        op = Op(
            Kind.CONV,
            channels,
            input_slope=0.1,
            taps=taps,
            dilation=dilation,
            points=8 * (taps > 1),
        )
        node = Node(op, (given,), tuple(addends), weight.numpy(), np.zeros((1, channels)))
        change = _convolve(values[given], weight, 0.1, dilation=dilation)
        values[node] = change + sum(values[addend] for addend in addends)
    assert_streams(draw, place, {source: x}, node, values[node], min_db=95)


SEEDS = {
    convolution: 80,
    transposed_convolution: 30,
    depthwise: 15,
    transposed_depthwise: 8,
    reflection: 10,
    instance_norm: 20,
    mixdown: 12,
    norm: 15,
    attention: 15,
    spline: 8,
    network: 15,
}


def check_every_seed(check, place):
    for seed in range(SEEDS[check]):
        try:
            check(seed, place)
        except Exception as error:
            error.add_note(f"The seed was {seed}.")
            raise
