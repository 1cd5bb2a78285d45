"""VITS in torch, batched across turns: the runtime for a GPU. The same code runs on a CPU.

A GPU is fastest when it does the same large thing again and again, so every pass has one of a few
fixed shapes. Texts are padded and masked. The flow and the decoder take a fixed number of frames
from each turn, wherever in its segment that turn is, and find their carried state in a pool.

    runtime        the runtime protocol, on a thread of its own
    runner         a batch of texts or chunks, to arrays and back
    buckets        fixed shapes, their buffers, and running out of memory
    pool           where the streams' state is kept
    modes          the precisions and sizes for each device
    self_check     chooses the fastest mode that still sounds right, by `sameness`
    cuda_graphs    the only code that needs CUDA
"""
