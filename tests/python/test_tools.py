"""The checks under tools/ can fail."""

import subprocess

import pytest
from conftest import ROOT


def check_layers(root, path, line):
    for name, text in {"src/net/wire.h": "", path: f"/* A file. */\n{line}\n"}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return subprocess.run([ROOT / "tools/check-layers", root], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("path", "line", "words"),
    [
        ("src/ecs/a.c", '#include "sim/tick.h"', ":2: layer ecs includes sim/tick.h"),
        ("src/ecs/a.c", '#include "../sim/tick.h"', "higher layer sim"),
        ("src/base/a.h", "#  include <net/wire.h>", "higher layer net"),
        ("src/store/lance/a.c", '#include "tickwood/service.h"', "higher layer service"),
        ("src/stray/a.c", "", "src/stray is not in the list of layers"),
        ("models/a.c", '#include "base/common.h"', "not a public header"),
        ("examples/a.c", '#include "../src/ecs/world.h"', "not a public header"),
        ("include/tickwood/a.h", '#include "ecs/world.h"', "not a public header"),
    ],
)
def test_the_layer_check_names_a_forbidden_include(tmp_path, path, line, words):
    result = check_layers(tmp_path, path, line)
    assert result.returncode != 0
    assert result.stdout.startswith(path)
    assert words in result.stdout


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("src/sim/a.c", '#include "ecs/world.h"'),
        ("src/base/a.c", "#include <net/if.h>"),
        ("src/service/a.c", '#include "tickwood/store.h"'),
        ("models/a.c", '#include "tickwood/space.h"'),
    ],
)
def test_the_layer_check_allows_lower_layers(tmp_path, path, line):
    assert check_layers(tmp_path, path, line).returncode == 0
