"""A stick that is lost after an import or a backup gives away no key and no PIN."""

import errno
import os
import shutil
import zipfile
from pathlib import Path

import pytest

from faster_device.appliance.transfer import key_removal
from faster_device.appliance.transfer.sealing import unseal
from faster_device.formats.settings.schema import make_settings
from faster_device.formats.settings.toml_file import load_settings, write_settings
from faster_device.formats.stick.box_folder import zipped
from faster_device.formats.stick.layout import FOLDER, Stick
from tests.support.far_ends import Ingest

SAFE = "Safe to remove"
SECRETS = [Ingest.KEY, "hunter2-pass", "90817263", "WRITEKEY777", "PORTALKEY"]
FROM_DASHBOARD = {
    "device": "box-1",
    "network": "none",
    "machines": [{"id": "mill-a"}],
    "modem": {"apn": "internet", "password": "hunter2-pass", "sim_pin": "90817263"},
    "dashboard": {"key": Ingest.KEY},
}
BY_HAND = {
    "microphone": {"duration_s": 6, "gain_percent": 22},
    "thingspeak": [{"write_key": "WRITEKEY777"}],
    "url_template": [{"name": "portal", "url": "http://a.example/PORTALKEY/{state}"}],
}


def download(folder, **settings):
    """The stick folder's zip is copied into the folder, and unpacked there."""
    folder.mkdir(exist_ok=True)
    made = make_settings(FROM_DASHBOARD | settings)
    files = {Stick(Path(FOLDER)).settings(made.device): write_settings(made)}
    (path := folder / f"{made.device}.zip").write_bytes(zipped(files))
    shutil.unpack_archive(path, folder)
    return folder / "faster" / "settings" / f"{made.device}.toml"


def secrets_on(stick):
    content = b"".join(path.read_bytes() for path in stick.rglob("*") if path.is_file())
    for path in stick.rglob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            content += b"".join(map(archive.read, archive.namelist()))
    return [secret for secret in SECRETS if secret.encode() in content]


def settings_of(box):
    return load_settings(box.card / "faster.toml").model_dump(exclude={"data_dir", "stick_dir"})


def use_stick(box, item):
    return box.choose("USB stick", item, *(["backup?"] if item == "Restore" else []))


@pytest.fixture
def blank(new_box, stick):
    box = new_box("blank", is_blank=True)
    box.bench.stick = stick
    return box


@pytest.fixture
def box(new_box, stick):
    box = new_box(**FROM_DASHBOARD | BY_HAND)
    box.bench.stick = stick
    return box


def test_an_import_removes_the_keys_from_the_file_its_zip_and_its_copies(blank, stick):
    path = download(stick, **BY_HAND)
    download(stick / "unpacked again")
    shutil.copy(path, path.with_name("box-1 (1).toml"))
    shutil.copytree(stick / "faster", stick / "faster - Copy")
    shutil.copy(path, stick / "box-1.toml.bak")
    with zipfile.ZipFile(stick / "box-1.zip", "a") as archive:
        archive.writestr("__MACOSX/._faster", "")
    assert use_stick(blank, "Import")[1] == SAFE
    assert secrets_on(stick) == []
    assert secrets_on(blank.card) == SECRETS
    taken = settings_of(blank)
    path.with_name("box-1 (1).toml").unlink()
    assert (use_stick(blank, "Import")[0], settings_of(blank)) == ("Nothing new", taken)


def test_the_keys_are_written_over_where_they_lie_comments_included(blank, stick, tmp_path):
    path = download(stick)
    path.write_text(f"{path.read_text()}\n# The key is {Ingest.KEY}\n", encoding="utf-16")
    os.link(path, same_clusters := tmp_path / "as undeleting would find it")
    use_stick(blank, "Import")
    assert same_clusters.read_bytes() == path.read_bytes()
    assert Ingest.KEY not in path.read_text()


def test_an_export_removes_keys_that_an_earlier_import_left_but_no_new_one(box, stick):
    path = download(stick, modem={"sim_pin": "1357"})
    use_stick(box, "Export")
    assert (secrets_on(stick), "1357" in path.read_text()) == ([], True)
    assert ("Stick has keys:", "box-1.toml") in box.screens()


def test_keys_stay_for_another_box_and_in_settings_that_were_refused(box, stick):
    others = download(stick, device="box-2")
    own = download(stick, dashboard={"key": "cd" * 32}, modem={})
    own.write_text(f"colour = 1\n{own.read_text()}")
    before = [others.read_bytes(), own.read_bytes()]
    assert use_stick(box, "Import")[0] == "NEXT: 1 failed"
    assert [others.read_bytes(), own.read_bytes()] == before
    assert ("Stick has keys:", "box-2.toml") in box.screens()


def test_other_peoples_zips_and_links_are_left_alone(box, stick):
    path = download(stick)
    with zipfile.ZipFile(stick / "box-1.zip", "a") as archive:
        archive.writestr("holiday.jpg", "sand")
    (stick / "broken.zip").write_text("not a zip")
    path.unlink()
    path.symlink_to(box.card / "faster.toml")
    before = [each.read_bytes() for each in (stick / "box-1.zip", path)]
    assert use_stick(box, "Export") == ("Exported 0", SAFE)
    assert [each.read_bytes() for each in (stick / "box-1.zip", path)] == before
    assert box.press("ok") == ("Stick has keys:", "box-1.zip")


@pytest.mark.parametrize(
    "slip", ["time_zone = Europe\nkey = '{}'", 'simpin = "1357"', "sim_pin = 1357"]
)
def test_a_file_with_a_slip_keeps_its_keys_and_ok_leads_to_the_warning(box, stick, slip):
    (stick / "faster/settings").mkdir(parents=True)
    (stick / "faster/settings/box-1.toml").write_text(slip.format(Ingest.KEY))
    assert use_stick(box, "Import")[0] == "NEXT: 1 failed"
    assert box.press("ok") == ("Stick has keys:", "box-1.toml")


def test_a_transfer_that_fails_still_removes_the_keys(box, stick):
    download(stick).write_text(f"# The key was {Ingest.KEY}")
    assert (use_stick(box, "Restore")[0], secrets_on(stick)) == ("No backup here", [])


def test_the_example_settings_are_not_taken_for_keys(box, stick, root):
    shutil.copy(root / "config/faster.toml", stick)
    assert (use_stick(box, "Export"), box.press("ok")[0]) == (("Exported 0", SAFE), "mill-a")


def test_a_second_card_is_told_that_the_first_took_the_keys(box, blank, stick):
    download(stick)
    use_stick(box, "Import")
    assert use_stick(blank, "Import") == ("Imported 1", SAFE)
    assert blank.press("ok")[0] == "Keys are missing"


@pytest.mark.parametrize("then", ["Import", "Back up"])
def test_a_key_from_another_stick_opens_the_backup_when_that_is_back(
    box, blank, stick, tmp_path, then
):
    use_stick(box, "Back up")
    use_stick(blank, "Restore")
    download(other := tmp_path / "other")
    blank.bench.stick = other
    use_stick(blank, "Import")
    blank.bench.stick = stick
    use_stick(blank, then)
    assert settings_of(blank) == settings_of(box)


def test_keys_that_cannot_be_removed_are_a_failure(blank, stick, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    download(stick)
    monkeypatch.setattr(key_removal, "overwrite", refuse)
    assert use_stick(blank, "Import")[0].endswith("failed")
    assert blank.press("next") == ("Keys not removed", "box-1.zip")


def test_nothing_in_a_backup_opens_with_the_serial_number(box, stick, caplog):
    caplog.set_level("DEBUG")
    box.measure()
    assert use_stick(box, "Back up") == ("Backed up", SAFE)
    assert (secrets_on(stick), [each for each in SECRETS if each in caplog.text]) == ([], [])
    backup = sorted(stick.glob("faster/backups/box-1/*"))
    assert [unseal(path.read_bytes(), box.bench.serial_number) for path in backup] == [None] * 2


@pytest.mark.parametrize(
    "steps",
    [
        ("download", "Restore"),
        ("download", "Import", "Restore"),
        ("Restore", "download", "Import"),
        ("Restore", "Back up", "download", "Import"),
    ],
    ids=", ".join,
)
def test_the_stick_folder_and_the_backup_bring_back_every_setting(box, blank, stick, steps):
    use_stick(box, "Back up")
    for step in steps:
        download(stick) if step == "download" else use_stick(blank, step)
    assert (settings_of(blank), secrets_on(stick)) == (settings_of(box), [])


@pytest.mark.parametrize("has_key", [True, False])
def test_a_restore_without_the_keys_leads_to_a_screen_that_asks_for_them(
    new_box, blank, stick, caplog, has_key
):
    box = new_box(**FROM_DASHBOARD | BY_HAND | ({} if has_key else {"dashboard": None}))
    box.bench.stick = stick
    box.measure()
    use_stick(box, "Back up")
    caplog.set_level("INFO")
    assert use_stick(blank, "Restore") == ("Restored 1", SAFE)
    assert blank.press("ok") == ("Keys are missing", "Import settings")
    assert "modem.password, modem.sim_pin, thingspeak, url_template" in caplog.text
    assert settings_of(blank)["microphone"]["gain_percent"] == 22


def test_a_restore_replaces_no_setting_that_the_card_has(box, stick):
    use_stick(box, "Back up")
    download(stick, time_zone="Europe/Podgorica", modem={"sim_pin": "1357"}, thingspeak=[])
    use_stick(box, "Import")
    before = settings_of(box)
    assert use_stick(box, "Restore") == ("Restored 0", SAFE)
    assert settings_of(box) == before


def test_damaged_sealed_keys_leave_the_rest_of_a_backup_usable(box, blank, stick):
    use_stick(box, "Back up")
    [sealed] = stick.glob("**/keys.sealed")
    sealed.write_bytes(sealed.read_bytes()[:100])
    download(stick)
    assert use_stick(blank, "Restore") == ("Restored 0", SAFE)
    assert blank.press("ok")[0] == "Keys are missing"
    assert secrets_on(blank.card) == SECRETS[:3]


@pytest.mark.parametrize("then", ["Import", "Back up"])
def test_sealed_keys_that_no_longer_fit_hold_up_nothing_else(new_box, blank, stick, tmp_path, then):
    channel = {"thingspeak": [{"write_key": "WRITEKEY777", "machine": "mill-a"}]}
    box = new_box(**FROM_DASHBOARD | BY_HAND | channel)
    box.bench.stick = stick
    box.measure()
    use_stick(box, "Back up")
    use_stick(blank, "Restore")
    download(other := tmp_path / "other", machines=[{"id": "mill-b"}])
    blank.bench.stick = other
    use_stick(blank, "Import")
    [sealed] = stick.glob("**/keys.sealed")
    before = sealed.read_bytes()
    (stick / "faster/models").mkdir(exist_ok=True)
    (stick / "faster/models/mill-b.json").write_text("not a model")
    (history := stick / "faster/boxes/box-1/history.csv").unlink()

    blank.bench.stick = stick
    assert use_stick(blank, then)[0] == f"NEXT: {2 if then == 'Import' else 1} failed"
    assert blank.press("next")[0] == "Settings refused"
    assert sealed.read_bytes() == before
    assert history.exists() == (then == "Back up")
