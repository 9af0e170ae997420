"""The pages that edit the machine list. The dashboard and the studio both mount them."""

import base64
import hashlib
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol
from urllib.parse import urlsplit

from flask import (
    Blueprint,
    abort,
    flash,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.typing import ResponseReturnValue

from faster_device.errors import FasterError, SettingsError, TableError
from faster_device.formats.stick import box_folder
from faster_device.formats.tables.intervals import interval_words
from faster_device.formats.tables.machine_sheet import plant_to_csv, with_sheet
from faster_device.formats.tables.table import Upload
from faster_device.records.machine_list import (
    NETWORKS,
    POWER_KEYS,
    ListedBox,
    Machine,
    MachineList,
    usual_zone,
)
from faster_device.server.layout.transfers import TABLE_READ_BYTES, download, uploaded_table
from faster_device.server.machines import list_forms
from faster_device.server.machines.list_changes import changes
from faster_device.text import folded

_PAGE_SIZE = 200


class Storage(Protocol):
    def load(self) -> MachineList: ...

    def edit(self, change: Callable[[MachineList], MachineList]) -> None:
        """Apply `change` to the stored list with no other edit in between. It may raise."""

    def dashboard_settings(self, box_id: str, /) -> box_folder.DashboardAccess | None: ...

    def models(self, machine_ids: Iterable[str], /) -> Mapping[str, bytes]:
        """The model files to put on a stick, by machine id."""


def blueprint(storage: Storage) -> Blueprint:
    """The app supplies `base.html` and CSRF protection, and guards it with `before_request`."""
    pages = Blueprint("machine_list", __name__, url_prefix="/machine-list")
    views = _Views(storage)
    pages.get("/")(views.index)
    pages.get("/routes")(views.routes)
    pages.get("/boxes")(views.boxes)
    pages.get("/machine-list.csv")(views.export)
    pages.route("/machine", methods=["GET", "POST"])(views.machine)
    pages.route("/route", methods=["GET", "POST"])(views.route)
    pages.route("/box", methods=["GET", "POST"])(views.box)
    pages.route("/import", methods=["GET", "POST"])(views.preview)
    pages.post("/import/apply")(views.apply)
    pages.post("/stick")(views.stick)
    pages.context_processor(
        lambda: {"interval_words": interval_words, "networks": NETWORKS, "power_keys": POWER_KEYS}
    )
    return pages


class _Views:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def index(self) -> str:
        plant, sought = self._storage.load(), folded(request.args.get("q", ""))
        found = [
            each
            for each in plant.machines
            if sought in folded(f"{each.id} {each.name} {each.asset_tag} {each.site}")
        ]
        return _page("machines", plant, machines=found[:_PAGE_SIZE], found=len(found))

    def routes(self) -> str:
        plant = self._storage.load()
        return _page("routes", plant, titles={each.id: each.title for each in plant.machines})

    def boxes(self) -> str:
        plant = self._storage.load()
        return _page("boxes", plant, boxes=[self._facts(plant, box) for box in plant.boxes])

    def export(self) -> ResponseReturnValue:
        return download(plant_to_csv(self._storage.load()), "machine-list.csv", "text/csv")

    def machine(self) -> ResponseReturnValue:
        plant, id_ = self._storage.load(), request.args.get("id")
        old = None if id_ is None else plant.machine(id_) or abort(404)
        values = list_forms.machine_values(
            old or Machine.model_construct(id="", time_zone=usual_zone(plant.machines))
        )
        return self._form(
            lambda now: list_forms.with_machine(now, request.form, id_),
            back=".index",
            page=lambda: _page(
                "machine",
                plant,
                old=old,
                values=request.form or values,
                zones=list_forms.zones(),
            ),
        )

    def route(self) -> ResponseReturnValue:
        plant, name = self._storage.load(), request.args.get("name")
        old = None if name is None else plant.route(name) or abort(404)
        chosen = request.form.getlist("machines") if request.form else old.machines if old else ()
        stops = {id_: stop for stop, id_ in enumerate(chosen, start=1)}
        machines = sorted(plant.machines, key=lambda each: stops.get(each.id, len(stops) + 1))
        return self._form(
            lambda now: list_forms.with_route(now, request.form, old and old.name),
            back=".routes",
            page=lambda: _page("route", plant, old=old, stops=stops, machines=machines),
        )

    def box(self) -> ResponseReturnValue:
        plant, id_ = self._storage.load(), request.args.get("id")
        old = None if id_ is None else plant.box(id_) or abort(404)
        # Whether there is a dashboard decides what a box needs. Its key plays no part in that.
        access = self._storage.dashboard_settings(id_ or "")
        values = request.form or list_forms.box_values(old or list_forms.next_box(plant))
        return self._form(
            lambda now: list_forms.with_box(now, request.form, id_, access),
            back=".boxes",
            page=lambda: _page("box", plant, old=old, values=values, address=access and access[0]),
        )

    def preview(self) -> ResponseReturnValue:
        plant = self._storage.load()
        if not (file := request.files.get("sheet")):
            return _page("import", plant)
        try:
            new = with_sheet(plant, uploaded_table(file), (notes := list[str]()).append)
        except FasterError as error:
            faults = error.faults if isinstance(error, TableError) else ()
            return _page("import", plant, name=file.filename, error=error, faults=faults), 422
        # The page carries the outcome to the next request, so the server keeps nothing meanwhile.
        sheet = base64.urlsafe_b64encode(zlib.compress(plant_to_csv(new))).decode()
        hidden = {"sheet": sheet, "based_on": _fingerprint(plant)}
        return _page(
            "import",
            plant,
            name=file.filename,
            changes=changes(plant, new),
            hidden=hidden,
            notes=notes,
        )

    def apply(self) -> ResponseReturnValue:
        try:
            packed = base64.urlsafe_b64decode(request.form["sheet"])
            sheet = Upload("The sheet", zlib.decompressobj().decompress(packed, TABLE_READ_BYTES))
        except (ValueError, zlib.error):
            abort(400)

        def change(plant: MachineList) -> MachineList:
            if _fingerprint(plant) != request.form["based_on"]:
                raise SettingsError("The list has changed since the preview", "Import it again.")
            return with_sheet(plant, sheet)

        return self._form(change, ".index", lambda: _page("import", self._storage.load()))

    def stick(self) -> ResponseReturnValue:
        plant = self._storage.load()
        box = plant.box(request.form["id"]) or abort(404)
        try:
            settings = box_folder.box_settings(plant, box, self._storage.dashboard_settings(box.id))
            models = self._storage.models([machine.id for machine in settings.machines])
        except FasterError as error:
            flash(str(error), "error")
            return redirect(url_for(".boxes"))
        content = box_folder.zipped(box_folder.stick_files(settings, models))
        return download(content, f"{box.id}-stick.zip", "application/zip")

    def _form(
        self, change: Callable[[MachineList], MachineList], back: str, page: Callable[[], str]
    ) -> ResponseReturnValue:
        if request.method != "POST":
            return page()
        try:
            self._storage.edit(change)
        except FasterError as error:
            flash(str(error), "error")
            return page(), 422
        flash("Saved. Boxes learn of a change from their next stick.", "good")
        return redirect(url_for(back))

    def _facts(self, plant: MachineList, box: ListedBox) -> dict[str, Any]:
        access = self._storage.dashboard_settings(box.id)
        address = (box.dashboard_url or access[0]) if access and box.network != "none" else None
        return {
            "box": box,
            "machines": len(box_folder.machines_of(plant, box)),
            "address": address,
            "is_unreachable": address and _is_loopback(urlsplit(address).hostname or ""),
            "has_secrets": bool(box.sim_pin or box.apn_password or (access and access[1])),
        }


def _page(template: str, plant: MachineList, /, **context: Any) -> str:
    return render_template(f"machine_list/{template}.html", plant=plant, **context)


def _fingerprint(plant: MachineList) -> str:
    return hashlib.sha256(plant_to_csv(plant)).hexdigest()


def _is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or host.startswith("127.")
