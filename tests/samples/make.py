"""Make this release's sample of each stored format: `python -m tests.samples.make`.

Earlier releases' folders stay, so that the tests show that their files still open.
All sound is simulated, and every key is a run of zeros.
"""

import shutil
import sqlite3
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import soundfile
import soxr
from sqlalchemy import update

from faster_device import train
from faster_device.appliance.transfer.sealing import seal, unseal
from faster_device.formats.tables.labels import read_labels
from faster_device.formats.wire import protocol
from faster_device.records.types import Work
from faster_device.server.store import tables
from faster_device.server.store.database import FILE_NAME
from faster_device.simulator.sound.samples import MACHINE, write_samples
from faster_device.training.matlab.config_file import write_mat
from tests.support.box import Box
from tests.support.fakes import FakeClock
from tests.support.far_ends import Ingest
from tests.support.servers import PASSWORD
from tests.support.staff import Works
from tests.support.studio import RunningStudio

KEY = "0" * 64
SERIAL_NUMBER = b"0" * 16
SETTINGS = {
    "device": "sample-box",
    "time_zone": "Europe/Podgorica",
    "machines": [{"id": "mill-a", "name": "Mlin Č", "interval_h": 24}, {"id": "fan-1"}],
    "routes": [{"name": "Morning", "machines": ["fan-1", "mill-a"]}],
}

_SMALL_RATE_HZ = 2000
_MADE_AGAIN_ON_OPENING = "*.lock", "ballast", "health.json"


def make_models(folder, scratch):
    folder.mkdir()
    labels = read_labels(write_samples(scratch / "mill", per_state=6, duration_s=8))
    usual = {"window_s": 4, "shift_s": 2, "simulated": True, "cache_dir": scratch}
    models = {
        "auto": train(labels, **usual).model,
        "paper": train(labels, recipe="paper", **usual).model,
        "healthy-only": train([each for each in labels if each.state == 1], **usual).model,
    }
    for name, model in models.items():
        model.save(folder / f"{name}.json")
    write_mat(models["paper"], folder / "paper.mat")
    return models["paper"]


def make_box(card, stick, model):
    clock = FakeClock()
    with patch.object(Ingest, "KEY", KEY):
        box = Box(card, clock, Ingest(clock), **SETTINGS)
        box.bench.serial_number = SERIAL_NUMBER
        with box:
            box.load(model)
            box.measure(wear=4)
            box.choose("This machine", "Parts replaced", "Today", "> Worn out")
            box.measure(wear=1)
            stick.mkdir()
            box.bench.stick = stick
            box.choose("USB stick", "Back up")


def make_dashboard(folder):
    with ExitStack() as stack, patch.object(protocol, "new_key", lambda: KEY):
        works = Works(folder, stack)
        works.list_machine(name="Mlin Č")
        works.accounts.set_password("admin", PASSWORD, works.admin)
        works.measure(1.2, 2.4, 3.8, 3.9)
        works.log(Work.PARTS_REPLACED)
        works.measure(1.1)
        works.beat()
        with works.database.writing() as connection:
            connection.execute(update(tables.site).values(session_key=KEY))


def make_studio(folder, scratch):
    write_samples(scratch / "short", per_state=2, duration_s=2)
    for path in scratch.glob("short/*.wav"):
        samples, rate_hz = soundfile.read(path)
        soundfile.write(path, soxr.resample(samples, rate_hz, _SMALL_RATE_HZ), _SMALL_RATE_HZ)
    with ExitStack() as stack:
        studio = RunningStudio(folder, stack)
        studio.open(scratch / "short")
        studio.post(f"/machines/{MACHINE}/train")
        studio.post(f"/machines/{MACHINE}/models/1/use")
        studio.set_state(MACHINE, "simulated_day002.wav", 1)
        shutil.rmtree(studio.catalogue(MACHINE).cache_dir)


def hide_own_path(folder):
    def hidden(content):
        return content.replace(bytes(folder), b"/elsewhere")

    with closing(sqlite3.connect(folder / "studio" / FILE_NAME, isolation_level=None)) as database:
        change = "UPDATE models SET training = replace(training, ?, '/elsewhere')"
        database.execute(change, [str(folder)])
        database.executescript("DELETE FROM jobs; VACUUM")
    for path in folder.rglob("settings.toml"):
        path.write_bytes(hidden(path.read_bytes()))
    for path in folder.rglob("keys.sealed"):
        path.write_bytes(seal(hidden(unseal(path.read_bytes(), KEY.encode())), KEY.encode()))


def main():
    target = Path(__file__).with_name(version("faster-device"))
    if target.exists():
        raise SystemExit(f"{target} is what that release wrote. Raise the version first.")
    with TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        (made := scratch / "made").mkdir()
        make_box(made / "card", made / "stick", make_models(made / "models", scratch))
        make_dashboard(made / "dashboard")
        make_studio(made / "studio", scratch)
        for sound in (*made.glob("card/**/*.wav"), *made.glob("stick/**/*.wav")):
            sound.unlink()  # Each is larger than all else together.
        hide_own_path(made)
        shutil.copytree(made, target, ignore=shutil.ignore_patterns(*_MADE_AGAIN_ON_OPENING))


if __name__ == "__main__":
    main()
