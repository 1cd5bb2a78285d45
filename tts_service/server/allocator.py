"""Makes glibc's allocator give a voice's memory back. With another C library, it does nothing.

glibc keeps freed blocks of up to 32 MB for reuse, in an arena for each thread. That suits a pass's
arrays. But a voice's weights are that size too, and each reload would leave more of them behind.
"""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_EAGER_BYTES = 2**18
_USUAL_BYTES = 2**25
"""Where glibc's own threshold ends up. Once it has been set, it no longer adapts."""


class Allocator:
    def __init__(self) -> None:
        self._libc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._eager_blocks = 0

    @contextmanager
    def keeping_nothing(self) -> Iterator[None]:
        """Meanwhile, a large block gets a mapping of its own, and a freed one is not kept."""
        self._eager_blocks += 1
        self._keep_up_to(_EAGER_BYTES)
        try:
            yield
        finally:
            self._eager_blocks -= 1
            if not self._eager_blocks:
                self._keep_up_to(_USUAL_BYTES)

    def trim(self) -> None:
        """Gives back the free pages between blocks. It is slow, so call it on a thread."""
        if self._libc:
            self._libc.malloc_trim(0)

    def _keep_up_to(self, size: int) -> None:
        if self._libc:
            self._libc.mallopt(_M_MMAP_THRESHOLD, size)
            self._libc.mallopt(_M_TRIM_THRESHOLD, 2 * size)
