import io
import re
import zipfile

import pytest
from jinja2 import ChoiceLoader, DictLoader
from playwright.sync_api import expect

from faster_device.formats.settings.toml_file import load_settings
from faster_device.formats.stick.layout import Stick
from faster_device.records.machine_list import ListedBox, Machine, MachineList, Route
from faster_device.server.machines import list_pages
from faster_device.web.serving import serving_in_background
from faster_device.web.site import new_app, protect_forms

KEY = "ab" * 32
SHEET = "Machine;Asset tag;Site;Time zone;Interval (days);Route\n" + "".join(
    f"{kind} {number};10H{kind[0]}C{number:02};Unit {number % 2 + 1};Podgorica;{days};{kind}s\n"
    for kind, count, days in [("Mill", 8, 2), ("Fan", 12, 7)]
    for number in range(1, count + 1)
)


class MemoryStorage:
    def __init__(self):
        self.plant = MachineList()

    def load(self):
        return self.plant

    def edit(self, change):
        self.plant = change(self.plant)

    def dashboard_settings(self, box_id):
        return "http://dashboard.example", KEY

    def models(self, machine_ids):
        return {id_: b"{}" for id_ in machine_ids if id_.endswith("-1")}


@pytest.fixture
def storage():
    return MemoryStorage()


@pytest.fixture
def app(storage):
    app = new_app(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 1_000_000
    base = DictLoader({"base.html": '{% extends "layout.html" %}'})
    app.jinja_env.loader = ChoiceLoader([base, app.jinja_env.loader])
    protect_forms(app, "secret", "session")
    app.register_blueprint(list_pages.blueprint(storage))
    return app


@pytest.fixture
def post(app, storage):
    storage.plant = MachineList(
        machines=[Machine(id=id_) for id_ in "abc"],
        routes=[Route(name="Round", machines=["a", "b", "c"])],
        boxes=[ListedBox(id="box-1", apn="internet", sim_pin="4711", routes=["Round"])],
    )
    app.config["WTF_CSRF_ENABLED"] = False
    client = app.test_client()
    return lambda path, **data: client.post(f"/machine-list/{path}", data=data)


@pytest.mark.parametrize("width", [360, 1280])
def test_a_spreadsheet_becomes_a_stick_folder(app, page, stack, tmp_path, width):
    def look(name):
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.screenshot(path=tmp_path / f"{name}-{width}.png", full_page=True)

    def upload(text):
        file = {"name": "plant.csv", "mimeType": "text/csv", "buffer": text.encode("cp1252")}
        page.get_by_label("CSV file").set_input_files(file)
        page.get_by_role("button", name="Show what would change").click()

    page.set_viewport_size({"width": width, "height": 740})
    page.goto(stack.enter_context(serving_in_background(app)) + "/machine-list/")
    page.get_by_role("link", name="Import").click()
    upload("x" * 1_000_000)
    assert "under 1 MB" in page.get_by_label("CSV file").evaluate(
        "input => input.validationMessage"
    )
    upload(SHEET.replace("Podgorica;2", "Podgoriza;2", 1))
    expect(page.get_by_role("alert")).to_contain_text("row 2: time zone should be a name such as")
    look("faults")
    upload(SHEET)
    expect(page.get_by_role("heading", name="would make 22 changes")).to_be_visible()
    look("preview")
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="Mill 2").click()
    page.get_by_label("Name", exact=False).first.fill('<b>"Mühle"</b>')
    look("machine")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("link", name='<b>"Mühle"</b>')).to_be_visible()
    look("machines")

    page.get_by_role("link", name="Routes").click()
    page.get_by_role("link", name="Edit Mills").click()
    page.get_by_label("Stop for Mill 8").fill("1")
    page.get_by_label("Fan 3", exact=True).check()
    look("route")
    page.get_by_role("button", name="Save").click()
    look("routes")

    page.get_by_role("link", name="Boxes").click()
    page.get_by_role("link", name="Add a box").click()
    page.get_by_label("Mills").check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("the APN is missing")
    page.locator("[name=apn]").fill("internet")
    page.get_by_label("Modem power key").select_option("sim868")
    page.get_by_label("Microphone gain").fill("40")
    look("box")
    page.get_by_role("button", name="Save").click()
    look("boxes")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the stick folder").click()

    zipfile.ZipFile(download.value.path()).extractall(tmp_path / "stick" / "box-1-stick")
    stick = Stick.at(tmp_path / "stick")
    settings = load_settings(stick.settings("box-1"))
    assert settings.routes[0].machines == ("mill-8", *(f"mill-{n}" for n in range(1, 8)), "fan-3")
    assert (settings.machines[1].name, settings.machines[1].interval_h) == ('<b>"Mühle"</b>', 48)
    assert (settings.time_zone, settings.modem.apn) == ("Europe/Podgorica", "internet")
    assert (settings.modem.power_pin, settings.microphone.gain_percent) == (4, 40)
    assert settings.dashboard.key.get_secret_value() == KEY
    assert not stick.model("fan-1").exists()
    assert [each.id for each in settings.machines if stick.model(each.id).exists()] == ["mill-1"]


def test_a_preview_changes_nothing_and_cannot_undo_a_later_edit(post, storage):
    before = storage.plant
    page = post("import", sheet=(io.BytesIO(b"id,site\na,North\n"), "a.csv")).text
    assert "site from none to North" in page
    assert storage.plant == before
    post("machine?id=b", name="Renamed")
    answer = post("import/apply", **dict(re.findall(r'name="(\w+)" value="([^"]*)"', page)))
    assert "changed since the preview" in answer.text
    assert (storage.plant.machine("a").site, storage.plant.machine("b").name) == ("", "Renamed")


@pytest.mark.parametrize(
    ("path", "fields", "message"),
    [
        ("machine", {"name": "A"}, "already a machine with the id a"),
        ("machine", {"name": "Мельница"}, "Id should be up to 32 lower-case letters"),
        ("machine", {"name": "d", "interval": "7"}, "like 7 days or 12 hours"),
        ("route", {"name": "round"}, "already a route called round"),
        ("route", {"name": "New", "machines": "gone"}, "needs the machine gone"),
        ("route?name=Round", {"remove": "yes"}, "The box box-1 needs the route Round"),
        ("box", {"id": "Box 1"}, "already a box with the id box-1"),
        ("box?id=box-1", {"apn": 'a"b'}, "the APN should be plain ASCII"),
        ("box?id=box-1", {"apn": "a", "sim_pin": "12"}, "the SIM PIN should be 4 to 8 digits"),
        ("box?id=box-1", {"apn": "a", "sms_numbers": "067 1"}, "SMS number 1 should start with +"),
        ("box?id=box-1", {"apn": "a", "dashboard_url": "https://a"}, "should start with http://"),
    ],
)
def test_a_refused_form_says_why_and_changes_nothing(post, storage, path, fields, message):
    before = storage.plant
    answer = post(path, **fields)
    assert answer.status_code == 422
    assert message in answer.text
    assert storage.plant == before


@pytest.mark.parametrize(("stops", "order"), [("323", "bca"), ("121", "cab"), ("223", "bac")])
def test_a_machine_moves_to_the_stop_typed_for_it(post, storage, stops, order):
    fields = {f"stop-{id_}": stop for id_, stop in zip("abc", stops, strict=True)}
    post("route?name=Round", name="Renamed", machines=list("abc"), **fields)
    assert storage.plant.routes == (Route(name="Renamed", machines=list(order)),)
    assert storage.plant.box("box-1").routes == ("Renamed",)


def test_a_removed_machine_leaves_its_routes(post, storage):
    post("machine?id=b", remove="yes")
    assert (storage.plant.machine("b"), storage.plant.routes[0].machines) == (None, ("a", "c"))


def test_a_pin_is_kept_but_never_shown(app, post, storage):
    for path in ["boxes", "box?id=box-1", "machine-list.csv"]:
        page = app.test_client().get(f"/machine-list/{path}")
        assert page.status_code == 200
        assert "4711" not in page.text
        assert KEY not in page.text
    post("box?id=box-1", apn="other", sim_pin="")
    assert (storage.plant.boxes[0].apn, storage.plant.boxes[0].sim_pin) == ("other", "4711")
    post("box?id=box-1", apn="other", forget_secrets="yes")
    assert storage.plant.boxes[0].sim_pin == ""
