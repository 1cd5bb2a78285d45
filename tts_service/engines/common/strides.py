"""Where a chunk ends."""


def stride_end(start: int, stride: int, total: int) -> int:
    # A scrap left at the end would cost a pass of its own.
    return total if total - start <= stride * 1.25 else start + stride
