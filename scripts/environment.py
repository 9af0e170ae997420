"""Makes or reuses .venv for the scripts beside this file, with nothing but Python."""

import hashlib
import os
import shutil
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
    if not PYTHON.exists():
        print("Creating .venv", file=sys.stderr)
        if subprocess.call([sys.executable, "-m", "venv", "--clear", str(VENV)]):
            shutil.rmtree(VENV, ignore_errors=True)  # Half made, it would be reused next time.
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
    command = [PYTHON, "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", target]
    if subprocess.call(command, cwd=ROOT, stdout=output, stderr=output):
        return False
    for stamp in stamps:
        stamp.touch()
    return True


def run(*arguments):
    """Hand over to .venv's Python."""
    command = [str(PYTHON), *map(str, arguments)]
    if os.name == "posix":
        os.execv(command[0], command)
    sys.exit(subprocess.call(command))
