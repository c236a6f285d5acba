"""The README's program and commands work as printed, and no link in the docs is broken."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = ROOT / os.environ.get("TICKWOOD_OPTIMISED_BUILD", os.environ.get("TICKWOOD_BUILD", "build"))
README = (ROOT / "README.md").read_text()


def shell(script, folder):
    (folder / "build").symlink_to(BUILD)
    (folder / "include").symlink_to(ROOT / "include")
    clean = {name: value for name, value in os.environ.items() if not name.startswith("TICKWOOD_")}
    done = subprocess.run(
        ["sh", "-ec", script], cwd=folder, env=clean, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_program_builds_with_the_printed_command(tmp_path):
    (tmp_path / "game.c").write_text(re.search(r"```c\n(.*?)```", README, re.S)[1])
    command = re.search(r"`(cc .*?)`", README)[1]
    assert shell(f"{command} && ./a.out", tmp_path) == "after 50 ticks, x was 57\n"


def test_the_commands_make_two_worlds_of_the_same_length(tmp_path):
    commands = re.findall(r"^build/tickwood (?!view).*", README, re.M)
    listing = shell("\n".join([*commands, "build/tickwood world list --json"]), tmp_path)
    assert re.findall(r'"tick": ?(\d+)', listing) == ["300", "300"]


def test_the_model_file_runs(tmp_path):
    (tmp_path / "m.yaml").write_text(re.search(r"```yaml\n(.*?)```", README, re.S)[1])
    table = shell("build/tickwood sweep m.yaml --seeds 1 --steps 100 --format csv", tmp_path)
    assert 0.5 < float(table.splitlines()[1].split(",")[2]) < 0.8


def without_code(text):
    """A C++ lambda looks like a link."""
    return re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.S)


def test_links_lead_to_files():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")]
    links = [
        (page, target)
        for page in pages
        for target in re.findall(r"\]\((?!https?:)([^)#\s]+)", without_code(page.read_text()))
    ]
    assert links
    assert [
        (page.name, target) for page, target in links if not (page.parent / target).exists()
    ] == []
