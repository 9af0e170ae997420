"""The studio's folder: the machine list, and for each machine its workspace and files."""

import json
import re
import secrets
import shutil
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from faster_device.analysis.judging.model import Model, load_model
from faster_device.errors import FasterError, StorageError
from faster_device.files import make_directory, version_of, write_atomically
from faster_device.formats.source import read_bytes
from faster_device.records.machine_list import (
    Machine,
    MachineList,
    make,
    read_machine_list,
    usual_zone,
)
from faster_device.studio.workspace import FORMAT_VERSION, Recording, Workspace

_LARGEST_MB = 200

_Content = TypeVar("_Content")


class _Files:
    """Each file is parsed once for each version of it."""

    def __init__(self) -> None:
        # Readers take it too: Windows cannot replace a file that is open.
        self.lock = threading.RLock()
        self._parsed: dict[Path, tuple[object, Any]] = {}

    def read(self, path: Path, parse: Callable[..., _Content], *arguments: object) -> _Content:
        with self.lock:
            version = version_of(path), arguments
            if path not in self._parsed or self._parsed[path][0] != version:
                self._parsed[path] = version, parse(path, *arguments)
            content: _Content = self._parsed[path][1]
            return content


class Shelf:
    """One machine's folder."""

    def __init__(
        self, folder: Path, machine: Machine, files: _Files, load_plant: Callable[[], MachineList]
    ) -> None:
        self.folder, self.machine, self._files = folder, machine, files
        self.load_plant = load_plant
        self.cache_dir = folder / "cache"
        self._index = folder / "workspace.json"

    def load(self) -> Workspace:
        """Shared between requests: change it only through `editing`."""
        return self._files.read(self._index, _read_workspace, self.machine.zone)

    @contextmanager
    def editing(self) -> Iterator[Workspace]:
        """All of the block's changes are saved, or after an error none."""
        with self._files.lock:
            workspace = self.load().copy_for_editing()
            yield workspace
            make_directory(self.folder)
            write_atomically(self._index, workspace.model_dump_json().encode())

    def folder_of(self, key: str) -> Path:
        return self.folder / "recordings" / key

    def path_of(self, recording: Recording) -> Path:
        return self.folder_of(recording.key) / recording.file_name

    def without_folders(self, text: str) -> str:
        """A message that names our copies as their user knows them."""
        return re.sub(re.escape(str(self.folder_of(""))) + r"[/\\]\w+[/\\]", "", text)

    def run_file(self, number: int, name: str) -> Path:
        return self.folder / "models" / str(number) / name

    def model(self, number: int) -> Model:
        return self.read_run_file(number, "model.json", load_model)

    def read_run_file(self, number: int, name: str, parse: Callable[[Path], _Content]) -> _Content:
        return self._files.read(self.run_file(number, name), parse)


class Store:
    """Also the `Storage` of the machine list's pages."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.incoming = folder / ".studio-uploads"
        """Uploads on their way in. Nothing here outlives a restart."""
        self._list = folder / "machine-list.json"
        self._files = _Files()

    @property
    def session_key(self) -> str:
        """Kept, so that a page left open still works after a restart."""
        if not (path := self.folder / "session.key").exists():
            write_atomically(path, secrets.token_hex(32).encode(), mode=0o600)
        return path.read_bytes().hex()

    def shelf(self, machine: Machine) -> Shelf:
        return Shelf(self.folder / "machines" / machine.id, machine, self._files, self.load)

    def shelf_for(self, id_: str, time_zone: str, name: str = "") -> Shelf:
        """Adds the machine if the list lacks it."""
        if not (machine := self.load().machine(id_)):
            zone = self.zone_for_new_machine(time_zone).key
            machine = new = make(Machine, {"id": id_, "name": name, "time_zone": zone})
            self.edit(lambda plant: plant if plant.machine(id_) else plant.with_machine(new))
        return self.shelf(machine)

    def zone_for_new_machine(self, browsers_zone: str) -> ZoneInfo:
        machines = self.load().machines
        return ZoneInfo(usual_zone(machines) if machines else browsers_zone)

    def load(self) -> MachineList:
        return self._files.read(self._list, _read_plant)

    def edit(self, change: Callable[[MachineList], MachineList]) -> None:
        with self._files.lock:
            write_atomically(self._list, change(self.load()).model_dump_json().encode())

    def dashboard_settings(self, box_id: str, /) -> None:
        return None

    def models(self, machine_ids: Iterable[str], /) -> dict[str, bytes]:
        wanted = set(machine_ids)
        shelves = (self.shelf(each) for each in self.load().machines if each.id in wanted)
        return {
            shelf.machine.id: shelf.model(number).to_bytes()
            for shelf in shelves
            if (number := shelf.load().in_use)
        }


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """For one studio at a time. SQLite's is the one file lock that Python has on every system."""
    store = Store(folder.expanduser().resolve())
    make_directory(store.folder, mode=0o700)
    try:
        lock = sqlite3.connect(store.folder / "studio.lock", timeout=0, isolation_level=None)
    except sqlite3.Error as error:
        raise StorageError(f"Cannot write in {store.folder}", "Choose another folder.") from error
    with closing(lock):
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            raise FasterError(
                f"Another studio is using {store.folder}", "Use that one, or stop it first."
            ) from error
        shutil.rmtree(store.incoming, ignore_errors=True)
        yield store


def _read_workspace(path: Path, zone: ZoneInfo) -> Workspace:
    if version_of(path) is None:
        return Workspace()
    try:
        content = json.loads(read_bytes(path, "workspace", _LARGEST_MB, StorageError))
        if content["format_version"] != FORMAT_VERSION:
            raise StorageError(f"{path} is from another release", "Update FASTER.")
        return Workspace.model_validate(content, context=zone)
    except (ValueError, KeyError, TypeError):
        raise StorageError(
            f"{path} is damaged",
            "Restore it from a backup, or move it away and add the recordings again.",
        ) from None


def _read_plant(path: Path) -> MachineList:
    if version_of(path) is None:
        return MachineList()
    return read_machine_list(read_bytes(path, "machine list", _LARGEST_MB, StorageError))
