"""This module works through many recordings on all cores."""

import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[Result, None, None]:
    """The results come in order. Threads suffice: decoding, BLAS, FFT and DWT release the GIL."""
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        # BLAS's own threads would only fight these for the cores.
        with threadpool_limits(1):
            yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)
