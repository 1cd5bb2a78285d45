"""The operations: their fields, the shapes that they accept, and the room that they need.

The C code checks nothing, so `check` must refuse whatever it could not run safely.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

GROUP = 32
"""Channels are padded to a multiple of this."""
PANEL = 16
MAX_CHANNELS = 2048
MAX_POINTS = 16
MAX_BINS = 32
MAX_ADDENDS = 2
MAX_CONDITIONS = 2**20
_MAX_FIELD = 256
"""For taps, dilations and rates: far above any real one, and far below an overflow."""
_SKEW = 16


class Kind(IntEnum):
    INPUT = 0
    """One of the caller's arrays, with `upsample` steps for each frame and `surplus` at the end."""
    OUTPUT = 1
    CONV = 2
    """Over time, with zero padding that keeps the length. If it upsamples, it is a transposed
    convolution: its output channels are `upsample` steps in a row."""
    DEPTHWISE = 3
    """A convolution of each channel alone. If it upsamples, each step of a row has its taps."""
    MIXDOWN = 4
    """A convolution to one channel, which only an output can read."""
    NORM = 5
    """Layer norm, over each step's channels."""
    ATTENTION = 6
    """Of queries, keys and values, with learned keys and values for the `taps` nearest steps.
    Each head fills whole groups of channels. It needs the whole sequence in one pass."""
    SPLINE = 7
    """Inverts a rational-quadratic spline on plus and minus `bound`. Its second input has the
    logits of the bins' widths and heights, which `scale` multiplies, and of the inner slopes."""
    INSTANCE_NORM = 8
    """Each channel less its mean over time, over its deviation, times a gain, plus a shift. All
    four are the stream's conditions. Snake follows: x + sin(alpha x)**2 / alpha, or x at zero."""
    REFLECT = 9
    """Its input, after a copy of the second step. So it is one step longer. It has three taps."""


class Activation(IntEnum):
    LEAKY_RELU = 0
    """With a slope of 1, none."""
    GELU = 1
    TANH = 2
    EXP = 3
    GATE = 4
    """tanh of one half of a convolution's channels, times the sigmoid of the other."""


HAS_EPILOGUE = (Kind.CONV, Kind.DEPTHWISE, Kind.NORM)
"""These give `(activation(result + bias) + addends) * scale`."""
_INPUT_COUNTS = {Kind.INPUT: 0, Kind.SPLINE: 2, Kind.ATTENTION: 3}
_CONVOLUTIONS = (Kind.CONV, Kind.DEPTHWISE, Kind.MIXDOWN)


def padded(channels: int) -> int:
    return math.ceil(channels / GROUP) * GROUP


@dataclass(frozen=True, slots=True)
class Op:
    kind: Kind
    channels: int
    """Of each step of its output."""
    inputs: tuple[int, ...] = ()
    """Indexes of earlier operations, like `addends`."""
    addends: tuple[int, ...] = ()
    input_slope: float = 1.0
    """Of a leaky ReLU on a convolution's input."""
    taps: int = 1
    dilation: int = 1
    points: int = 0
    """Of a Winograd tile. Zero: the convolution is plain."""
    upsample: int = 1
    surplus: int = 0
    """Steps by which its output is longer than its inputs, or than whole frames: 0 or 1."""
    bias_rows: int = 1
    """With more than one, each stream chooses its row: a speaker's, say."""
    activation: Activation = Activation.LEAKY_RELU
    slope: float = 1.0
    scale: float = 1.0
    heads: int = 1
    bins: int = 1
    bound: float = 1.0
    first_condition: int = 0
    """The column of the stream's conditions that its first channel takes."""

    @property
    def stride(self) -> int:
        """Floats in each step of its output."""
        return {Kind.OUTPUT: 0, Kind.MIXDOWN: 1}.get(self.kind, padded(self.channels))

    @property
    def columns(self) -> int:
        """The sums that make one row of its output."""
        return self.stride * self.upsample * (2 if self.activation == Activation.GATE else 1)

    @property
    def left(self) -> int:
        """How many steps before its own a row reads."""
        return math.ceil((self.taps - 1) * self.dilation / 2)

    @property
    def right(self) -> int:
        return (self.taps - 1) * self.dilation - self.left

    @property
    def crop(self) -> int:
        """Steps dropped at the start. With even taps, a row lies between two input steps."""
        return 0 if self.taps % 2 else self.upsample // 2

    def weight_floats(self, input_stride: int) -> int:
        match self.kind:
            case Kind.CONV if self.points:
                return MAX_POINTS**2 + self.points * input_stride * self.columns
            case Kind.CONV:
                return self.taps * input_stride * self.columns
            case Kind.DEPTHWISE | Kind.MIXDOWN:
                return self.upsample * self.taps * input_stride
            case Kind.NORM | Kind.INSTANCE_NORM:
                return 2 * input_stride
            case Kind.ATTENTION:
                return 2 * self.taps * input_stride // self.heads
        return 0

    @property
    def bias_floats(self) -> int:
        has_bias = self.kind in HAS_EPILOGUE or self.kind == Kind.MIXDOWN
        return self.bias_rows * self.bias_row_floats if has_bias else 0

    @property
    def bias_row_floats(self) -> int:
        return padded(self.columns if self.kind == Kind.CONV else self.channels)

    def flops_per_step(self, input_stride: int) -> float:
        """Twice the multiplications that a convolution really does, its transforms included."""
        if self.kind != Kind.CONV:
            return 0
        if not self.points:
            return 2 * self.taps * input_stride * self.columns / self.upsample
        rows = self.points - self.taps + 1
        products = 2 * self.points * input_stride * self.columns
        transforms = self.points * (self.points * input_stride + rows * self.columns)
        return (products + transforms) / rows / self.upsample

    def block(self, input_stride: int) -> int:
        """The tiles or steps in one task. Few keep a light layer in the first-level cache, and
        many let a heavy one use each weight often."""
        if self.kind == Kind.CONV:
            return 12 if self.points and input_stride * self.columns <= 64 * 64 else 48
        if self.kind == Kind.ATTENTION:
            return 24
        return max(8192 // input_stride, 1) if input_stride else 256

    def scratch_floats(self, input_stride: int) -> tuple[int, int]:
        """What one thread needs: a fixed part, and a part for each step of the input."""
        block = self.block(input_stride)
        if self.kind == Kind.CONV:
            depth = input_stride if self.points else self.taps * input_stride
            return max(self.points, 1) * (block * (depth + GROUP) + 2 * _SKEW), 0
        if self.kind == Kind.ATTENTION:
            per_step = 2 * input_stride // self.heads + block
            return (self.taps + GROUP) * per_step, per_step
        return input_stride * (4 if self.kind == Kind.INSTANCE_NORM else 1), 0


def check(op: Op, earlier: Sequence[Op]) -> None:
    """Raise ValueError unless the kernels can run `op` after `earlier`."""

    def need(condition: object, what: str) -> None:
        if not condition:
            raise ValueError(f"operation {len(earlier)} ({op.kind.name.lower()}) needs {what}")

    kind, counts = op.kind, (op.taps, op.dilation, op.upsample, op.heads)
    need(1 <= op.channels <= MAX_CHANNELS, f"from 1 to {MAX_CHANNELS} channels")
    need(all(1 <= count <= _MAX_FIELD for count in counts), f"counts from 1 to {_MAX_FIELD}")
    need(len(op.inputs) == _INPUT_COUNTS.get(kind, 1), "another number of inputs")
    need(all(0 <= i < len(earlier) for i in op.inputs + op.addends), "inputs that come before it")
    inputs, addends = ([earlier[i] for i in indexes] for indexes in (op.inputs, op.addends))
    least_stride = 1 if kind == Kind.OUTPUT else GROUP
    need(all(each.stride >= least_stride for each in inputs + addends), "inputs that it can read")
    need(all(each.channels == op.channels for each in addends), "addends with its own channels")
    may_add = kind in HAS_EPILOGUE and op.upsample == 1
    need(len(addends) <= (MAX_ADDENDS if may_add else 0), "fewer addends")
    need(op.bias_rows == 1 or (op.bias_rows > 1 and kind in HAS_EPILOGUE), "one row of biases")
    need(op.taps == 1 or kind in (*_CONVOLUTIONS, Kind.ATTENTION, Kind.REFLECT), "one tap")
    need(kind != Kind.REFLECT or op.taps == 3, "three taps")
    need(op.surplus in {Kind.INPUT: (0, 1), Kind.REFLECT: (1,)}.get(kind, (0,)), "another surplus")
    need(op.dilation == 1 or (kind in _CONVOLUTIONS and op.upsample == 1), "no dilation")
    need(op.upsample == 1 or kind in (Kind.CONV, Kind.DEPTHWISE, Kind.INPUT), "its input's rate")
    need(op.taps % 2 or (kind == Kind.CONV and op.upsample % 2 == 0), "an odd number of taps")
    need(0 <= op.first_condition <= MAX_CONDITIONS, f"a condition from 0 to {MAX_CONDITIONS}")
    need(0 <= op.input_slope <= 1, "an input slope from 0 to 1")
    may_gate = kind == Kind.CONV and op.upsample == 1
    need(op.activation != Activation.GATE or may_gate, "another activation")
    fitting_points = range(max(op.taps + 2 - op.taps % 2, 4), MAX_POINTS + 1, 2)
    need(not op.points or (kind == Kind.CONV and op.points in fitting_points), "other points")

    if kind == Kind.MIXDOWN:
        need(op.channels == 1, "one channel")
        need(op.activation != Activation.LEAKY_RELU or op.slope == 1, "another activation")
    elif kind == Kind.SPLINE:
        need(op.channels == inputs[0].channels == 1, "one channel")
        need(1 <= op.bins <= MAX_BINS and inputs[1].channels == 3 * op.bins - 1, "other knots")
    elif kind != Kind.CONV:
        need(all(each.channels == op.channels for each in inputs), "inputs with its own channels")
    if kind == Kind.ATTENTION:
        need(op.channels % (op.heads * GROUP) == 0, "heads that fill whole groups")
