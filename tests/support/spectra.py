import numpy as np

from faster_device.analysis.features.fine_spectra import SegmentSampler


def spectra_of(sound, rate_hz, block_frames=None):
    sound = np.asarray(sound, np.float32).reshape(len(sound), -1)
    sampler, step = SegmentSampler(rate_hz, sound.shape[1]), block_frames or len(sound)
    for start in range(0, len(sound), step):
        sampler.feed(sound[start : start + step])
    return sampler.spectra()


def hum(lines, duration_s, rate_hz=16_000, noise=0.003, seed=0):
    """The lines map each frequency to its amplitude."""
    times_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    sound = np.random.default_rng(seed).normal(0, noise, len(times_s))
    return sound + sum(size * np.sin(2 * np.pi * hz * times_s + hz) for hz, size in lines.items())


def ringing(rate_of_impacts_hz, duration_s, rate_hz=16_000, ring_hz=2800):
    since_s = np.arange(round(duration_s * rate_hz)) / rate_hz % (1 / rate_of_impacts_hz)
    return 0.03 * np.sin(2 * np.pi * ring_hz * since_s) * np.exp(-since_s / 0.001)
