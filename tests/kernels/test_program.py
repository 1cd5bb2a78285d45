"""The binding refuses what the C code could not run safely."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from tts_service.kernels.graph import Node, compile_program
from tts_service.kernels.ops import Activation, Kind, Op
from tts_service.kernels.plan import Plan
from tts_service.kernels.program import MAX_FRAMES, MeasuredRun, Program, ProgramState

INPUT, CONV = Op(Kind.INPUT, 8), Op(Kind.CONV, 8, inputs=(0,), taps=3)


def small_program():
    random, source = np.random.default_rng(0), Node(INPUT)
    weight, bias = random.standard_normal((8, 8, 3)), random.standard_normal((2, 8))
    return compile_program([source], [Node(replace(CONV, points=6), (source,), (), weight, bias)])


def frames(count, channels=8):
    return np.random.default_rng(count).standard_normal((count, channels), np.float32)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"channels": 0}, "channels"),
        ({"channels": 4096}, "channels"),
        ({"taps": 4}, "odd number of taps"),
        ({"taps": -1}, "counts"),
        ({"dilation": 2**40}, "counts"),
        ({"inputs": ()}, "number of inputs"),
        ({"inputs": (1,)}, "come before it"),
        ({"inputs": (-1,)}, "come before it"),
        ({"addends": (0, 0, 0)}, "fewer addends"),
        ({"addends": (0,), "channels": 40}, "its own channels"),
        ({"addends": (0,), "upsample": 2}, "fewer addends"),
        ({"points": 7}, "other points"),
        ({"points": 18}, "other points"),
        ({"points": 4, "taps": 5}, "other points"),
        ({"bias_rows": 0}, "row of biases"),
        ({"input_slope": -1}, "slope"),
        ({"upsample": 2, "activation": Activation.GATE}, "another activation"),
        ({"kind": Kind.DEPTHWISE, "channels": 40}, "its own channels"),
        ({"kind": Kind.MIXDOWN}, "one channel"),
        ({"kind": Kind.NORM}, "one tap"),
        ({"kind": Kind.DEPTHWISE, "taps": 2, "upsample": 2}, "odd number of taps"),
        ({"kind": Kind.REFLECT, "taps": 1, "surplus": 1}, "three taps"),
        ({"kind": Kind.REFLECT}, "another surplus"),
        ({"surplus": 1}, "another surplus"),
        ({"kind": Kind.INSTANCE_NORM, "taps": 1, "first_condition": -1}, "a condition from 0"),
        ({"kind": Kind.ATTENTION, "inputs": (0, 0, 0)}, "whole groups"),
        ({"kind": Kind.SPLINE, "inputs": (0, 0), "taps": 1}, "one channel"),
    ],
)
def test_a_bad_operation_is_refused(changes, cause):
    op = replace(CONV, **changes)
    with pytest.raises(ValueError, match=f"operation 1 .*{cause}"):
        Plan([INPUT, op, Op(Kind.OUTPUT, op.channels, inputs=(1,))])


@pytest.mark.parametrize(
    ("ops", "cause"),
    [
        ([replace(CONV, upsample=2), replace(CONV, addends=(1,))], "one rate"),
        ([Op(Kind.MIXDOWN, 1, inputs=(0,)), replace(CONV, inputs=(1,))], "that it can read"),
        ([Op(Kind.OUTPUT, 8, inputs=(0,)), replace(CONV, inputs=(1,))], "that it can read"),
        ([replace(INPUT, surplus=1), replace(CONV, addends=(1,))], "one length"),
        ([replace(INPUT, surplus=1), replace(CONV, inputs=(1,), upsample=2)], "whole frames"),
        ([CONV], "an output"),
    ],
)
def test_operations_that_do_not_fit_together_are_refused(ops, cause):
    with pytest.raises(ValueError, match=cause):
        Plan([INPUT, *ops])


def test_weights_of_the_wrong_size_are_refused():
    program = small_program()
    with pytest.raises(ValueError, match="weights"):
        Program(program.ops, program.weights[:-1])


@pytest.mark.parametrize(
    "inputs",
    [[], [frames(4, 7)], [frames(4), frames(4)], [frames(4).ravel()], [frames(MAX_FRAMES + 1)]],
)
def test_inputs_of_the_wrong_shape_are_refused_and_the_stream_goes_on(inputs):
    program = small_program()
    state = ProgramState(program)
    with pytest.raises(ValueError, match=r"shapes|at most"):
        state.push(*inputs, is_last=False)
    assert np.array_equal(state.push(frames(9), is_last=True), program.run(frames(9)))
    with pytest.raises(ValueError, match="has ended"):
        state.push(frames(9), is_last=True)


@pytest.mark.parametrize("row", [-1, 2])
def test_a_row_outside_the_table_of_biases_is_refused(row):
    with pytest.raises(ValueError, match="no row"):
        ProgramState(small_program(), row)


def test_attention_cannot_be_streamed():
    ops = [Op(Kind.INPUT, 32), Op(Kind.ATTENTION, 32, (0, 0, 0)), Op(Kind.OUTPUT, 32, (1,))]
    state = ProgramState(Program(ops, np.zeros(64, np.float32)))
    with pytest.raises(ValueError, match="whole input"):
        state.push(frames(4, 32), is_last=False)


def test_an_instance_norm_needs_its_conditions_and_runs_only_forward():
    ops = [INPUT, Op(Kind.INSTANCE_NORM, 8, (0,), first_condition=2), Op(Kind.OUTPUT, 8, (1,))]
    program = Program(ops, np.zeros(64, np.float32))
    with pytest.raises(ValueError, match=r"conditions must be \(4, 10\)"):
        program.run(frames(4))
    run = MeasuredRun(program, [frames(4)], frames(2, 10))
    run.run_to(2)
    for end in (1, 4):
        with pytest.raises(ValueError, match="cannot run from operation 2"):
            run.run_to(end)


def test_strided_and_double_precision_inputs_are_converted():
    program, x = small_program(), frames(8)
    assert np.array_equal(program.run(x.astype(np.float64).T.copy().T), program.run(x))


def test_a_saved_program_loads_and_any_damage_to_it_is_refused(tmp_path):
    program, path = small_program(), tmp_path / "program"
    program.save(path)
    assert np.array_equal(Program.load(path).run(frames(20)), program.run(frames(20)))
    data = path.read_bytes()
    flipped = (data[:n] + bytes([data[n] ^ 1]) + data[n + 1 :] for n in range(0, len(data), 97))
    for damaged in [b"", data[:-4], data[:100], data + bytes(4), *flipped]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="is damaged"):
            Program.load(path)


def test_threads_share_a_program():
    program, barrier = small_program(), threading.Barrier(4)

    def repeats(count):
        (expected,) = program.run(frames(count))
        barrier.wait()
        return all(
            np.array_equal(program.run(frames(count), threads=2)[0], expected) for _ in range(30)
        )

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(repeats, [500, 1001, 2000, 4000]))
