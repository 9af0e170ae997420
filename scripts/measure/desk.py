"""Times `classify`, `inspect` and `train`, from Python and from the command line."""

import os
import subprocess
import sys
from dataclasses import replace
from itertools import count

import baselines
import diagnosis
import numpy as np
import soundfile
from timing import medians_s, ms, ratio

import faster_device
from faster_device.analysis.batch import in_parallel
from faster_device.analysis.inspection import inspect_file
from faster_device.formats.tables.labels import LabelledRow, write_labels
from faster_device.records.reading import State
from faster_device.simulator.sound.bladed import DESIGNS
from faster_device.simulator.sound.mill import Mill

FASTER = [sys.executable, "-m", "faster_device"]
# Of five minutes, the fine spectra take every sixteenth segment.
SAMPLED_EVERY = 16
# A child's peak memory starts at its parent's, so a small go-between measures it.
PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def write_clips(folder):
    """The paper's amount of sound: 52 clips of five minutes at 48 kHz."""

    def write(day):
        state, path = State(day % 4 + 1), folder / f"day{day}.wav"
        Mill(state, 900 + day, noisy_plant=True).write(path, 300, 48_000)
        return LabelledRow(path, state)

    return list(in_parallel(write, range(52)))


def resized(clip, minutes, rate_hz=48_000):
    path = clip.with_name(f"{minutes}min-{rate_hz}.wav")
    sound, _ = soundfile.read(clip, dtype="int16")
    soundfile.write(path, np.resize(sound, minutes * 60 * rate_hz), rate_hz)
    return path


def time_classify(models, clip, title, repeats):
    paper, literal, simple, auto, mel = medians_s(
        lambda: faster_device.classify(models["paper"], clip),
        lambda: baselines.literal(clip),
        lambda: baselines.best_simple(clip),
        lambda: faster_device.classify(models["auto"], clip),
        lambda: baselines.log_mel(clip),
        repeats=repeats,
    )
    against = f"literal {ms(literal)}; best simple {ms(simple)}"
    ratios = f"{ratio(literal, paper)}; {ratio(simple, paper)}"
    yield f"`classify()`, `paper`, {title}", ms(paper), against, ratios
    yield f"`classify()`, `auto`, {title}", ms(auto), f"librosa {ms(mel)}", ratio(mel, auto)


def time_findings(models, clip):
    mechanics = DESIGNS["fan"].mechanics
    auto, paper, inspect, whole, alike = medians_s(
        lambda: faster_device.classify(models["auto"], clip, mechanics=mechanics),
        lambda: faster_device.classify(models["paper"], clip, mechanics=mechanics),
        lambda: inspect_file(clip, mechanics, None),
        lambda: diagnosis.scipy_spectra(clip),
        lambda: diagnosis.scipy_spectra(clip, SAMPLED_EVERY),
        repeats=3,
    )
    against = f"SciPy's spectra alone: of all {ms(whole)}; of the same segments {ms(alike)}"
    for job, taken in [
        ("`classify()` with findings, `auto`", auto),
        ("`classify()` with findings, `paper`", paper),
        ("`inspect()`", inspect),
    ]:
        yield f"{job}, 5 min", ms(taken), against, f"{ratio(whole, taken)}; {ratio(alike, taken)}"


def time_command(models, clip, title, repeats):
    commands = [[*FASTER, "classify", clip.with_name(f"{name}.json"), clip] for name in models]
    commands.append([sys.executable, baselines.__file__, clip])
    jobs = [lambda each=each: subprocess.check_output(each) for each in commands]
    *ours, literal = medians_s(*jobs, repeats=repeats)
    *ours_mb, literal_mb = (
        float(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *each]))
        for each in commands
    )
    for name, taken, peak_mb in zip(models, ours, ours_mb, strict=True):
        yield (
            f"`faster classify`, `{name}`, {title}",
            f"{ms(taken)}, {peak_mb:.0f} MB",
            f"literal script {ms(literal)}, {literal_mb:.0f} MB",
            ratio(literal, taken),
        )


def time_many_files(folder, labels):
    def classify(some):
        files = [label.path for label in some]
        subprocess.check_output([*FASTER, "classify", folder / "auto.json", *files])

    few, many = medians_s(lambda: classify(labels[:5]), lambda: classify(labels[:50]), repeats=3)
    yield "`faster classify`, `auto`, 5 and 50 files", f"{ms(few)}, {ms(many)}", "", ""


def time_training(folder, labels):
    caches = (folder / f"cache-{number}" for number in count())

    def train(some, cache_dir, **options):
        [taken] = medians_s(
            lambda: faster_device.train(some, cache_dir=cache_dir, **options), repeats=1
        )
        return taken

    for some in (labels[:8], labels):
        for recipe in ("auto", "paper"):
            relabelled, cache_dir = [replace(some[0], state=State.WORN), *some[1:]], next(caches)
            first, again = (train(each, cache_dir, recipe=recipe) for each in (some, relabelled))
            job = f"`train()`, `{recipe}`, {len(some)} clips"
            yield job, f"{ms(first)}; after a label changes {ms(again)}", "", ""

    write_labels(folder / "labels.csv", labels)
    command = [*FASTER, "train", folder / "labels.csv", "-o", folder / "tuned.json"]
    ours, scipy = medians_s(
        lambda: subprocess.run(
            [*command, "--recipe", "paper", "--tune"],
            env=os.environ | {"FASTER_CACHE": str(next(caches))},
            capture_output=True,
            check=True,
        ),
        lambda: baselines.tune(labels),
        repeats=1,
    )
    job = f"`faster train --recipe paper --tune`, {len(labels)} clips"
    yield job, ms(ours), f"SciPy {ms(scipy)}", ratio(scipy, ours)


def rows(folder):
    labels = write_clips(folder)
    models = {name: faster_device.train(labels, recipe=name).model for name in ("paper", "auto")}
    for name, model in models.items():
        model.save(folder / f"{name}.json")
    clip = labels[1].path
    baselines.log_mel(clip)  # Its first call compiles.
    long = resized(clip, 50)
    yield from time_classify(models, resized(clip, 1), "1 min", 15)
    yield from time_classify(models, clip, "5 min", 15)
    yield from time_classify(models, resized(clip, 5, 44_100), "5 min at 44.1 kHz", 5)
    yield from time_classify(models, long, "50 min", 3)
    yield from time_findings(models, clip)
    yield from time_command(models, clip, "5 min", 7)
    yield from time_command(models, long, "50 min", 1)
    yield from time_many_files(folder, labels)
    yield from time_training(folder, labels)
