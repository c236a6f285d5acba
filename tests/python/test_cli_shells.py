"""The man page under groff, and completion in the real shells."""

import os
import pty
import select
import subprocess

import pytest
from conftest import PATIENCE

pytestmark = pytest.mark.optimised


def test_the_man_page_renders_cleanly_and_says_what_the_help_does(tickwood):
    groff = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=500n"]
    page = subprocess.run(groff, input=tickwood("manual"), capture_output=True, text=True)
    assert (page.returncode, page.stderr) == (0, "")
    for words in (
        "tickwood world fork W\n",
        "--backend lance|iceberg",
        ".|,",
        "tickwood run meadow --steps 5000 --until 'count(Wolf) == 0' --profile",
        "(or $TICKWOOD_DATA)",
        "2 wrong usage",
    ):
        assert words in page.stdout


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("tickwood wo", "world"),
        ("tickwood --data d st", "status step stop"),
        ("tickwood token ", "create list revoke"),
        ("tickwood run w --st", "--steps"),
        ("tickwood run w --t", "--threads --token"),
        ("tickwood world create w --backend ", "lance iceberg"),
        ("tickwood completion z", "zsh"),
        ("tickwood import w ", ""),
        ("tickwood --data ", ""),
        ("tickwood", ""),
        ("tickwood " + "x " * 5000, ""),
    ],
    ids=lambda text: text[:40],
)
def test_what_may_come_next(tickwood, line, offers):
    assert tickwood("completion", "bash", "--line", line).split() == offers.split()
    assert not list(tickwood.folder.iterdir())


SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source ./script"),
    "zsh": (["zsh", "-f", "-i"], "autoload compinit; compinit -D -u; source ./script"),
    "fish": (["fish", "--no-config", "-i"], "source ./script"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_options_choices_and_files(tickwood, shell):
    command, setup = SHELLS[shell]
    tickwood.write("script", tickwood("completion", shell))
    tickwood.write("people.csv", "Age\n")
    env = tickwood.env | {"HOME": str(tickwood.folder), "TERM": "xterm"}
    env["PATH"] = f"{tickwood.path.parent}:{env['PATH']}"
    typed = [
        setup,
        "tickwood wor\tcre\tw --back\tice\t",
        "tickwood impo\tw peo\t 2> complaint",
        "exit",
    ]

    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen(
        ["setsid", "--ctty", "--wait", *command], cwd=tickwood.folder, env=env, **streams
    ) as child:
        os.write(keyboard, "".join(f"{line}\n" for line in typed).encode())
        for _ in range(PATIENCE * 10):
            while select.select([keyboard], [], [], 0.1)[0]:
                os.read(keyboard, 4096)
            if child.poll() is not None:
                break
        child.kill()
    os.close(keyboard)
    os.close(terminal)

    assert "iceberg" in tickwood("world", "inspect", "w")
    assert "Age" in (tickwood.folder / "complaint").read_text()
