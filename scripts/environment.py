"""Makes or reuses .venv for the scripts beside this file, with nothing but Python."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def prepare(*extras):
    """Install the project with those extras, unless that was done for today's requirements."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("FASTER needs Python 3.11 or later. Run this script with a newer Python.")
    if not PYTHON.with_stem("pip").exists() or not PYTHON.exists():  # pip is the last part made.
        print("Creating .venv", file=sys.stderr)
        if call([sys.executable, "-m", "venv", "--clear", VENV]):
            sys.exit("Could not create .venv. On Debian or Ubuntu, install python3-venv.")
    if not try_install(*extras):
        sys.exit("Could not install into .venv; the reason is above. Delete it to start afresh.")


def try_install(*extras, output=None):
    requirements = b"".join(
        (ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt")
    )
    digest = hashlib.sha256(requirements + os.fsencode(ROOT)).hexdigest()[:16]
    stamps = [VENV / f"installed-{extra}-{digest}" for extra in ("base", *extras)]
    if all(stamp.exists() for stamp in stamps):
        return True
    target = f".[{','.join(extras)}]" if extras else "."
    print(f"Installing {target} into .venv; this takes a minute the first time.", file=sys.stderr)
    if pip(PYTHON, "install", "-e", target, stdout=output, stderr=output):
        return False
    for stamp in stamps:
        stamp.touch()
    return True


def pip(python, *arguments, **options):
    """Only the environment's variables also pin the tools that build a package."""
    pins = (ROOT / "constraints.txt").as_uri()
    variables = os.environ | {"PIP_CONSTRAINT": pins, "PIP_BUILD_CONSTRAINT": pins}
    return call([python, "-m", "pip", "--quiet", *arguments], cwd=ROOT, env=variables, **options)


def call(command, **options):
    try:
        return subprocess.call(command, **options)
    except KeyboardInterrupt:
        sys.exit(130)


def run(*arguments):
    """Hand over to .venv's Python."""
    command = [str(PYTHON), *map(str, arguments)]
    if os.name == "posix":
        os.execv(command[0], command)
    sys.exit(call(command))
