import re
import subprocess
import sys


def modules_after(code):
    output = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    )
    return set(output.decode().split())


def test_the_verbs_load_on_first_use():
    assert "numpy" not in modules_after("import faster_device, faster_device.cli")
    assert "numpy" in modules_after("from faster_device import train, classify, evaluate")


def test_the_service_loads_no_desk_library_and_touches_no_hardware_at_import():
    unwanted = {"scipy", "flask", "sqlalchemy", "plotly", "pyaudio", "RPi", "RPLCD"}
    assert not unwanted & modules_after("import faster_device.cli.run, faster_device.cli.classify")


def test_the_desk_commands_import_nothing_of_ours_that_needs_posix():
    commands = ", ".join(f"faster_device.cli.{name}" for name in ("demo", "train", "dashboard"))
    assert not {"faster_device.appliance.system", "smbus2", "tty"} & modules_after(
        f"import {commands}"
    )


def test_links_in_the_manual_lead_somewhere(root):
    pages = [root / "README.md", *(root / "docs").glob("*.md")]
    links = [
        page.parent / target
        for page in pages
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
