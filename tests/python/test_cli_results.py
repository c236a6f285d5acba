"""Published results, forks and replay, through the program. Each command is a new process."""

import itertools
import math
import subprocess

import pytest
from conftest import ROOT

DATA = ROOT / "examples/data"

# Built as a user's would be. With FAULT, it gives entity 2 one unit too many in the eighth step.
PLUGIN = """
#include <tickwood/plugin.h>
#include <tickwood/tickwood.h>

TW_COMPONENT(Counter, (int32_t, value), (int32_t, id));

TW_PROCESSOR(count_up, (write, Counter, c)) {
    for (size_t i = 0; i < count; i++) {
        c[i].value += 1 + (FAULT && c[i].id == 2 && c[i].value == 7);
    }
}

static tw_status populate(tw_world *world) {
    for (int32_t id = 1; id <= 3; id++) {
        tw_entity entity;
        TW_TRY(tw_spawn(world, &entity, TW_NEW(Counter, .id = id)));
    }
    return TW_OK;
}

static const tw_native_model model = {
    .name = "counting",
    .description = "Counts",
    .components = (const tw_type *const[]){TW_TYPE(Counter), NULL},
    .processors = (const tw_native_processor[]){{TW_PROCESSOR_OF(count_up), 0, false}, {0}},
    .populate = populate,
};

TW_PLUGIN(&model);
"""


def energy(bodies):
    def vector(body, component):
        return [body[f"{component}__{axis}"] for axis in "xyz"]

    kinetic = sum(b["mass__value"] * math.hypot(*vector(b, "velocity")) ** 2 / 2 for b in bodies)
    return kinetic - sum(
        a["mass__value"]
        * b["mass__value"]
        / math.dist(vector(a, "position"), vector(b, "position"))
        for a, b in itertools.combinations(bodies, 2)
    )


@pytest.mark.parametrize("backend", ["lance", "iceberg"])
@pytest.mark.optimised
def test_the_outer_planets_have_their_published_energies(cli, backend):
    cli("world", "create", "planets", "--model", "nbody", "--backend", backend)
    cli("import", "planets", DATA / "outer-planets.csv")
    cli("run", "planets", "--steps", 1010)
    assert f"{energy(cli.rows('query', 'planets', '--tick', 'start')):.9f}" == "-0.169075164"
    assert f"{energy(cli.rows('query', 'planets', '--tick', 999)):.9f}" == "-0.169087605"


@pytest.mark.optimised
def test_the_r_pentomino_has_its_published_populations(cli):
    cli("world", "create", "life", "--model", "life")
    cli("import", "life", DATA / "r-pentomino.csv")
    cli("run", "life", "--steps", 1110)
    for generation, cells in [(0, 5), (100, 121), (500, 174), (1103, 116)]:
        assert cli("query", "life", "--tick", generation - 1, "--count") == f"{cells}\n"


def test_a_fork_has_its_parents_hash_at_every_later_tick(tickwood):
    tickwood("world", "create", "parent", "--model", "wolfsheep", "--seed", 5)
    tickwood("run", "parent", "--steps", 20)
    tickwood("world", "fork", "parent", "--name", "fork", "--tick", 7)
    tickwood("run", "fork", "--steps", 12)
    with tickwood.serve() as server:
        parent, fork = (
            [server.json("GET", f"/worlds/{name}/state?tick={t}")["hash"] for t in range(20)]
            for name in ("parent", "fork")
        )
    assert fork == parent
    assert len(set(parent)) == 20


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    (folder / "counting.c").write_text(PLUGIN)
    for fault, name in enumerate(["sound.so", "faulty.so"]):
        options = ["-shared", "-fPIC", "-O2", "-ffp-contract=off", f"-DFAULT={fault}"]
        command = ["gcc", *options, "-I", ROOT / "include", "counting.c", "-o", name]
        subprocess.run(command, cwd=folder, check=True)
    return ["--plugin", folder / "sound.so"], ["--plugin", folder / "faulty.so"]


def test_replay_catches_a_plugin_that_misbehaves(tickwood, plugins):
    sound, faulty = plugins
    assert "counting: Counts" in tickwood("models", *sound)
    tickwood("world", "create", "w", "--model", "counting", *sound)
    tickwood("run", "w", "--steps", 12, *sound)
    assert "Replayed 12 ticks" in tickwood("replay", "w", *sound)

    shown = tickwood("replay", "w", *faulty, status=1)
    assert all(words in shown for words in ("tick 7", "entity 2", "count_up")), shown
    with tickwood.serve(*faulty):
        found = tickwood.json("replay", "w", status=1)["difference"]
    keys = ["tick", "entity_id", "field", "a", "b", "processor"]
    assert [found[key] for key in keys] == [7, 2, "value", "8", "9", "count_up"]

    # Without its plug-in the world can be read, but not run.
    assert [row["counter__value"] for row in tickwood.rows("query", "w", "--tick", 7)] == [8] * 3
    assert 'counting" is not loaded' in tickwood.fails("step", "w")
