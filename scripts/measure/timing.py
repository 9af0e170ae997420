"""Timing jobs side by side."""

import time
from statistics import median


def medians_s(*jobs, repeats=9):
    """The jobs take turns, so that a busy moment costs them all alike."""
    times = [[] for _ in jobs]
    for _ in range(repeats):
        for job, taken in zip(jobs, times, strict=True):
            started = time.perf_counter()
            job()
            taken.append(time.perf_counter() - started)
    return [median(taken) for taken in times]


def ms(seconds):
    if seconds >= 2:
        return f"{seconds:.1f} s"
    return f"{seconds * 1000:.1f} ms" if seconds < 0.01 else f"{seconds * 1000:.0f} ms"


def ratio(baseline_s, ours_s):
    return f"{baseline_s / ours_s:.1f}x"
