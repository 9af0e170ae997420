"""Times each finished feature through each interface, on simulated sound. For Linux."""

import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import baselines
import soundfile

import faster_device
from faster_device.cli.demo_plant import running_plant
from faster_device.dashboard.accounts import Accounts
from faster_device.dashboard.app import create_app
from faster_device.dashboard.database import open_database
from faster_device.formats import protocol
from faster_device.reading import Outcome, Reading, State, Verdict, new_id
from faster_device.simulator.capture import Sound
from faster_device.simulator.mill import Mill
from faster_device.simulator.samples import write_samples

# A child's peak memory starts at its parent's, so a small go-between measures it.
PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def row(job, ours, baseline="", ratio=""):
    print(f"| {job} | {ours} | {baseline} | {ratio} |", flush=True)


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
    return f"{seconds * 1000:.1f} ms" if seconds < 0.01 else f"{seconds * 1000:.0f} ms"


def write_clip(folder, minutes):
    path = folder / f"{minutes}.wav"
    minute = Mill(2.5, day=900).sound(60, 48_000)
    with soundfile.SoundFile(path, "w", 48_000, 1, "PCM_16") as file:
        for _ in range(minutes):
            file.write(minute)
    return path


def time_classify(model, clip, minutes):
    ours, literal, simple = medians_s(
        lambda: faster_device.classify(model, clip),
        lambda: baselines.literal(clip),
        lambda: baselines.best_simple(clip),
        repeats=9 if minutes < 10 else 3,
    )
    job = f"`classify()`, {minutes} min"
    row(job, ms(ours), f"literal {ms(literal)}", f"{literal / ours:.1f}x")
    row(job, ms(ours), f"best simple {ms(simple)}", f"{simple / ours:.1f}x")


def time_command(model_path, clip, minutes):
    commands = [
        [sys.executable, "-m", "faster_device", "classify", model_path, clip],
        [sys.executable, baselines.__file__, clip],
    ]
    jobs = [lambda each=each: subprocess.check_output(each) for each in commands]
    ours, literal = medians_s(*jobs, repeats=5 if minutes < 10 else 3)
    ours_mb, literal_mb = (
        float(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, *each]))
        for each in commands
    )
    row(
        f"`faster classify`, whole process, {minutes} min",
        f"{ms(ours)}, {ours_mb:.0f} MB",
        f"literal script {ms(literal)}, {literal_mb:.0f} MB",
        f"{literal / ours:.1f}x",
    )


def time_training(folder, per_state):
    table = write_samples(folder / f"samples-{per_state}", per_state=per_state, duration_s=300)
    [taken] = medians_s(lambda: faster_device.train(table), repeats=3)
    row(f"`train()`, {4 * per_state} five-minute clips at 12 kHz", ms(taken))


def time_presses(folder, model):
    with running_plant(folder, model) as plant:
        bench, pin = plant.bench, plant.bench.button_pins["next"]
        bench.sound = Sound(speed=1)
        bench.wait_for(lambda frame: frame[1] == "> Measure")
        bench.press("ok")
        bench.wait_for(lambda frame: "#" in frame[1])
        delays_s = []
        for wanted in ["Stop measuring?", "Measuring"] * 15:
            bench.pins.set_contact(pin, closed=True)
            started = time.perf_counter()
            while not bench.lcd.frame[0].startswith(wanted):
                time.sleep(0.001)
            delays_s.append(time.perf_counter() - started)
            bench.pins.set_contact(pin, closed=False)
            time.sleep(0.107)
    row("Press to LCD while measuring", f"{ms(median(delays_s))}, worst {ms(max(delays_s))}")


def time_dashboard(folder, counts):
    engine = open_database(folder / "timed-dashboard")
    accounts = Accounts(engine)
    key, user = accounts.add_device("box"), accounts.set_password("timer", new_id())
    client = create_app(engine).test_client()
    with client.session_transaction() as session:
        session["_user_id"] = user.get_id()
    verdict = Verdict(Outcome.OK, State.WORN, wear=3.0, confidence=0.9)
    counter = iter(range(10**9))

    def ingest():
        id_, count = new_id(), next(counter)
        when = datetime.fromtimestamp(1.7e9 + 600 * count, UTC)
        reading = Reading(id_, id_, "box", f"mill-{count % 10}", count, when, None, verdict)
        fetch(f"/ingest?{protocol.write_reading(reading, key, protocol.new_nonce())}")

    def fetch(path):
        if client.get(path).status_code != 200:
            sys.exit(f"The dashboard did not serve {path}")

    for stored, count in zip([0, *counts], counts, strict=False):
        for _ in range(count - stored):
            ingest()
        taken = medians_s(ingest, lambda: fetch("/"), lambda: fetch("/machines/mill-1"))
        figures = "ingest {}, list {}, chart page {}".format(*map(ms, taken))
        row(f"Dashboard, 10 machines, {count:,} readings", figures)


def main():
    row("Job", "FASTER", "Baseline", "Ratio")
    row(*["---"] * 4)
    with TemporaryDirectory() as name:
        folder = Path(name)
        model = faster_device.train(write_samples(folder / "samples"), simulated=True).model
        model.save(folder / "timed.json")
        clips = {minutes: write_clip(folder, minutes) for minutes in (1, 5, 50)}
        for minutes, clip in clips.items():
            time_classify(model, clip, minutes)
        for minutes in (5, 50):
            time_command(folder / "timed.json", clips[minutes], minutes)
        for per_state in (2, 13):
            time_training(folder, per_state)
        time_presses(folder, model)
        time_dashboard(folder, [1000, 10_000])


if __name__ == "__main__":
    main()
