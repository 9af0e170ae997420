"""This measures severity on baselines, beside release 0.1.0 and a five-line rival."""

from dataclasses import replace
from functools import cache

import disturbances as plant
import numpy as np
from folds import labels_of

from faster_device.analysis.baseline import learn_baseline
from faster_device.analysis.batch import in_parallel
from faster_device.analysis.familiarity.examples import Example, kinds_of
from faster_device.analysis.familiarity.limits import learn_familiarity
from faster_device.analysis.features.extractor import FeatureExtractor, profile_file
from faster_device.analysis.features.file_profile import profile_for_training
from faster_device.analysis.judging.model import Model
from faster_device.analysis.judging.verdicts import decide
from faster_device.records.findings import Severity
from faster_device.records.machine_facts import DEFAULT_DANGER_DB, SeverityLimits
from faster_device.records.reading import State

FIRST = 10
METHODS = ("FASTER", "release 0.1.0", "the rival")


class Trial:
    """It holds each method's baseline of a machine's first ten recordings."""

    def __init__(self, labels):
        first = [label for label in labels if label.state is State.HEALTHY][:FIRST]
        self.rest = [label for label in labels if label not in first]
        self.model = learn_baseline([(label.path, None) for label in first], machine="trial")
        self._released = as_released(first, self.model.features)
        self._rows = np.array([sixth_octaves_db(*plant.read(label.path)) for label in first])
        left_out = (score(row, np.delete(self._rows, at, 0)) for at, row in enumerate(self._rows))
        self._limit = 1.3 * max(left_out)

    def judge(self, labels, change=plant.unchanged):
        """This gives our verdicts, and a row for each that says which `METHODS` saw a change."""
        verdicts, changed = zip(
            *in_parallel(lambda each: self._judge(each, change), labels), strict=True
        )
        return verdicts, np.array(changed)

    def _judge(self, label, change):
        sound, rate_hz = plant.read(label.path)
        sound = change(sound, rate_hz, np.random.default_rng(len(sound))).astype(np.float32)
        extractor = FeatureExtractor(self.model.features, rate_hz, sound.shape[1])
        extractor.feed(sound)
        profile = extractor.finish()
        now = decide(self.model, profile)
        released = decide(self._released, replace(profile, fine_spectra=None))
        rival = score(sixth_octaves_db(sound, rate_hz), self._rows) > self._limit
        return now, (not now.state, not released.state, rival)


def as_released(labels, settings):
    """Release 0.1.0 learnt familiarity alone, and left no recording out."""
    files = [profile_for_training(label.path, [settings])[0] for label in labels]
    examples = [
        Example(each.fingerprint, State.HEALTHY, "", each.fingerprint, None, settings, each.profile)
        for each in sorted(files, key=lambda each: each.fingerprint)
    ]
    familiarity = learn_familiarity(examples)
    return Model(
        recipe="auto", kinds=kinds_of(examples), features=settings, familiarity=familiarity
    )


def sixth_octaves_db(sound, rate_hz):
    """The rival takes the median level of each sixth of an octave, over frames of 1/8 s."""
    length = rate_hz // 8
    frames = sound[: len(sound) // length * length, 0].reshape(-1, length)
    powers = np.median(abs(np.fft.rfft(frames * np.hanning(length))) ** 2, axis=0)
    edges = np.unique(np.rint(2 ** np.arange(1.5, np.log2(0.45 * length), 1 / 6)).astype(int))
    return 10 * np.log10(np.add.reduceat(powers, edges)[:-1] + 1e-20)


def score(row_db, rows_db):
    """It scores them in units of their own scatter."""
    return np.sqrt(np.mean(((row_db - rows_db.mean(0)) / rows_db.std(0, ddof=1)) ** 2))


def hiss(sound, rate_hz, rng):
    """White noise above 2.5 kHz lifts that part of the sound by 15 dB."""
    is_high = np.fft.rfftfreq(len(sound), 1 / rate_hz)[:, None] > 2500
    own, noise = (
        np.fft.irfft(np.fft.rfft(each, axis=0) * is_high, len(sound), axis=0)
        for each in (sound, rng.normal(size=sound.shape))
    )
    return sound + plant.at_level(noise, own, 10 * np.log10(10**1.5 - 1))


def warns(verdict):
    return (verdict.severity or Severity.NONE).rank >= Severity.WARNING.rank


def by_name(name):
    return sorted(labels_of(name, "group"), key=lambda label: label.path.name)


@cache
def trial(name):
    return Trial(by_name(name))


def counts(verdicts, changed):
    """This gives how many there are, how many each method calls changed, and how many warn."""
    return len(verdicts), *changed.sum(axis=0).tolist(), sum(map(warns, verdicts))


def first_ten(name, *, healthy, change=plant.unchanged):
    labels = [each for each in trial(name).rest if (each.state is State.HEALTHY) == healthy]
    return counts(*trial(name).judge(labels, change))


@cache
def lives():
    """This gives each bearing's verdicts and changes, from its eleventh recording to its last."""
    labels = by_name("bearing-lives")
    groups = sorted({label.group for label in labels})
    trials = (Trial([label for label in labels if label.group == group]) for group in groups)
    return {group: each.judge(each.rest) for group, each in zip(groups, trials, strict=True)}


def in_lives(part):
    verdicts = [verdict for life, _ in lives().values() for verdict in life[part]]
    return counts(verdicts, np.vstack([changed[part] for _, changed in lives().values()]))


LAST, BEFORE_HALF_LIFE = slice(-1, None), slice(20 - FIRST)


def rows():
    yield "`gear`, faulty", first_ten("gear", healthy=False)
    yield "`propellers`, damaged", first_ten("propellers", healthy=False)
    yield "`bearing-lives`, last recording", in_lives(LAST)
    for title, change in [("16 dB louder", plant.louder(16)), ("15 dB of hiss", hiss)]:
        yield f"Healthy flights, {title}", first_ten("propellers", healthy=True, change=change)
    for name in ("gear", "compressor", "propellers"):
        yield f"`{name}`, healthy", first_ten(name, healthy=True)
    yield "`bearing-lives`, before half-life", in_lives(BEFORE_HALF_LIFE)
    for title, change in [
        ("noise bursts", plant.bursts),
        ("6 dB quieter", plant.louder(-6)),
        ("2% faster", plant.faster(1.02)),
    ]:
        yield f"Healthy flights, {title}", first_ten("propellers", healthy=True, change=change)


def danger_dates():
    """This back-tests a line through the last five levels, made from `watch` until `danger`.

    It gives each forecast's time left over the true one, which is infinite if no rise was seen.
    """
    ratios = []
    for verdicts, _ in lives().values():
        severities = [verdict.severity for verdict in verdicts]
        if Severity.DANGER not in severities:
            continue
        end = severities.index(Severity.DANGER)
        for now in range(4, end):
            if severities[now] is not Severity.NONE:
                levels_db = [verdict.level_db for verdict in verdicts[now - 4 : now + 1]]
                slope, level_db = np.polyfit(range(-4, 1), levels_db, 1)
                left = (DEFAULT_DANGER_DB - level_db) / slope if slope > 0 else np.inf
                ratios.append(left / (end - now))
    return np.array(ratios)


def first_cycle(learning, unseen):
    """This gives a baseline of the mill, with its severities at each state, for both facts."""
    healthy = [label for label in learning if label.state is State.HEALTHY][:FIRST]
    model = learn_baseline([(label.path, None) for label in healthy], machine="mill")
    profiles = list(in_parallel(lambda label: profile_file(label.path, model.features), unseen))
    for has_wear_parts in (False, True):
        limits = SeverityLimits(has_wear_parts=has_wear_parts)
        said = [decide(model, profile, limits=limits) for profile in profiles]
        pairs = list(zip(unseen, said, strict=True))
        yield has_wear_parts, [[v for each, v in pairs if each.state is state] for state in State]
