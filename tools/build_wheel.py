"""Usage: tools/build_wheel.py PYTHON FOLDER

Builds a wheel with that Python, and puts it in FOLDER with the C libraries that it needs and their
licences. `make wheel` runs this, with the tools of requirements-wheel.txt on the PATH.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DEBIAN_DOCS = Path("/usr/share/doc")
DEBIAN_LICENCES = Path("/usr/share/common-licenses")


def run_into(folder: Path, *command: str | Path) -> Path:
    """Runs a command whose last argument names a folder, and gives the one thing that it made."""
    subprocess.run([*command, folder], check=True)
    (made,) = folder.iterdir()
    return made


def add_licences(information: Path) -> None:
    """Auditwheel lists the system packages whose libraries it has copied."""
    parts = json.loads((information / "sboms/auditwheel.cdx.json").read_text())["components"]
    licences = information / "licenses"
    for package in sorted({part["name"] for part in parts} - {"tickwood"}):
        notice = DEBIAN_DOCS / package / "copyright"
        if notice.exists():
            shutil.copy(notice, licences / f"{package}.copyright")
        else:
            print(f"Add the licence of {package} before you share this wheel.", file=sys.stderr)
    if DEBIAN_LICENCES.exists():  # the notices refer to these texts
        shutil.copytree(DEBIAN_LICENCES, licences / DEBIAN_LICENCES.name)


def build_wheel(python: str, scratch: Path) -> Path:
    pip = python, "-m", "pip", "wheel", "--no-deps", "--disable-pip-version-check"
    plain = run_into(scratch / "plain", *pip, ROOT, "--wheel-dir")
    repaired = run_into(scratch / "repaired", "auditwheel", "repair", plain, "--wheel-dir")
    unpacked = run_into(scratch / "unpacked", "wheel", "unpack", repaired, "--dest")
    add_licences(next(unpacked.glob("*.dist-info")))
    (scratch / "packed").mkdir()
    return run_into(scratch / "packed", "wheel", "pack", unpacked, "--dest-dir")


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        print(shutil.copy(build_wheel(sys.argv[1], Path(scratch)), folder))


if __name__ == "__main__":
    main()
