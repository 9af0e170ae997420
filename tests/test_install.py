"""What can be checked without root. scripts/check-install runs the installer itself."""

import re
import shutil
import subprocess
import sys

import pytest

from faster_device.errors import FasterError
from faster_device.formats.settings.schema import DEFAULT_PATH, Settings
from faster_device.hardware import usb_stick


@pytest.fixture
def unit(root):
    return (root / "systemd" / "faster.service").read_text()


def test_systemd_accepts_the_unit_and_finds_it_hardened(unit, tmp_path):
    if not shutil.which("systemd-analyze"):
        pytest.skip("no systemd-analyze")
    path = tmp_path / "faster.service"
    path.write_text(re.sub(r"(?<=ExecStart=)\S+", sys.executable, unit))
    for verb in ("verify --recursive-errors=no", "security --offline=true --threshold=30"):
        result = subprocess.run(["systemd-analyze", *verb.split(), path], capture_output=True)
        assert (result.returncode, result.stderr) == (0, b"")


def test_the_unit_and_the_udev_rules_agree_with_the_default_settings(root, unit):
    keys = dict(line.split("=", 1) for line in unit.splitlines() if re.match(r"\w+=", line))
    rules, defaults = (root / "systemd" / "70-faster.rules").read_text(), Settings()
    assert keys["ExecStart"].endswith(DEFAULT_PATH.as_posix())
    assert keys["WorkingDirectory"] == f"/var/lib/{keys['StateDirectory']}"
    assert keys["WorkingDirectory"] == defaults.data_dir.as_posix()
    assert keys["ReadWritePaths"] == defaults.stick_dir.parent.as_posix()
    assert {f"/dev/{name}" for name in re.findall(r'SYMLINK\+="(.*?)"', rules)} == {
        defaults.modem.port,
        f"/{usb_stick.DEVICE}",
    }


def test_the_sticks_unit_agrees_with_its_driver_and_is_installed_and_allowed(root):
    path = root / "systemd" / usb_stick.MOUNT_UNIT
    keys = dict(re.findall(r"(?m)^(\w+)=(.*)", path.read_text()))
    assert (keys["What"], keys["Where"]) == (
        f"/{usb_stick.DEVICE}",
        Settings().stick_dir.as_posix(),
    )
    assert {"nosuid", "nodev", "noexec", "dirsync"} <= set(keys["Options"].split(","))
    for name in ("systemd/50-faster.rules", "scripts/install"):
        assert path.name in (root / name).read_text()
    if not shutil.which("systemd-analyze"):
        pytest.skip("no systemd-analyze")
    command = ["systemd-analyze", "verify", "--recursive-errors=no", path]
    result = subprocess.run(command, capture_output=True)
    assert (result.returncode, result.stderr) == (0, b"")


def test_the_dashboards_unit_uses_its_own_folder_or_else_the_database_that_is_set(
    root, faster, monkeypatch
):
    unit = (root / "systemd" / "faster-dashboard.service").read_text()
    home = re.search(r"^Environment=HOME=(.*)", unit, re.MULTILINE)[1]
    folder = re.search(r"^StateDirectory=(.*)", unit, re.MULTILINE)[1]
    arguments = re.search(r"^ExecStart=\S+ (.*)", unit, re.MULTILINE)[1].split()
    assert f"--setenv=HOME={home} " in (root / "systemd" / "faster-dashboard").read_text()

    def refuse(place):
        raise FasterError(f"Opening {place}", "Stop here.")

    monkeypatch.setattr("faster_device.cli.dashboard.open_database", refuse)
    monkeypatch.setenv("HOME", home)
    assert f"Opening /var/lib/{folder}." in faster(*arguments).output
    monkeypatch.setenv("FASTER_DATABASE", "postgresql:///faster")
    assert "Opening postgresql:///faster." in faster(*arguments).output
