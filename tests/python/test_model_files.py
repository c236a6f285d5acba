"""Model files, rollouts and imports, from the command line."""

import pytest
from conftest import ROOT

DRIFT = (ROOT / "examples/models/drift.json").read_text()


def world_hash(tickwood, name):
    return next(w["hash"] for w in tickwood.json("world", "list") if w["name"] == name)


def test_a_model_file_runs_forks_and_replays_without_the_file(cli):
    path = cli.write("drift.json", DRIFT.replace("\n", "\r\n").encode("utf-16"))
    cli("world", "create", "w", "--model", path, "--set", "n=200")
    path.unlink()
    speeds = [abs(row["velocity__vx"]) for row in cli.rows("query", "w")]
    cli("run", "w", "--steps", 200)

    # One dies 100 ticks after it passes 5, and is gone a tick later.
    survivors = sum(speed * 0.1 * 100 <= 5 for speed in speeds)
    assert 50 < survivors < 150
    assert cli.rows("metrics", "w", "--from", 199)[0]["alive"] == survivors

    cli("world", "fork", "w", "--name", "same", "--tick", 99)
    cli("world", "fork", "w", "--name", "faster", "--tick", 99, "--set", "dt=1")
    for name in ("same", "faster"):
        cli("run", name, "--steps", 100)
        cli("replay", name)
    assert world_hash(cli, "same") == world_hash(cli, "w") != world_hash(cli, "faster")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_error_in_a_model_file_has_its_line(cli, encoding):
    text = '{"name": "café",\r\n"metrics": {\r\n"one": "1",\r\n"mean": "mean(ghost.x)"}}'
    cli.write("m.json", text.encode(encoding))
    assert "m.json:4: metrics.mean: " in cli.fails("world", "create", "w", "--model", "m.json")


def test_every_file_can_be_in_a_named_encoding(cli):
    def write(name, text):
        return cli.write(name, text.encode("cp1251"))

    named = "--encoding", "CP1251"
    model = '{"components": {"P": {"a": "text", "b": {"type": "text", "default": "Щи"}}}}'
    cli("world", "create", "w", "--model", write("m.json", model), *named)
    cli("import", "w", write("p.csv", "a\nАнна\n"), *named)
    write("spawn.json", '{"components": [{"P": {"a": "Яна"}}]}')
    cli("submit", "w", "spawn", "@spawn.json", *named)
    runs = write("runs.jsonl", '\n{"trajectory_id": "Юг", "turns": []}\n')
    assert "line 2: the text is not UTF-8" in cli.fails("trajectory", "ingest", "w", runs)
    cli("trajectory", "ingest", "w", runs, *named)
    cli("step", "w")
    rows = cli.rows("query", "w", "--with", "P")
    assert [(row["p__a"], row["p__b"]) for row in rows] == [("Анна", "Щи"), ("Яна", "Щи")]
    assert [row["trajectory_id"] for row in cli.json("trajectory", "list", "w")] == ["Юг"]


def test_a_reply_points_at_the_wrong_part_of_a_model(server):
    model = {"processors": [{"name": "p", "do": ["despawn", "ghost.x = 1"]}]}
    assert (
        server.json("POST", "/worlds", {"model": model}, 400)["pointer"]
        == "/model/processors/0/do/1"
    )
    assert "pointer" not in server.json("POST", "/worlds", {"model": {}, "params": {"n": 1}}, 400)


def test_a_syntax_error_is_placed_only_once(tickwood):
    tickwood.write("space.json", '{\n"space": {},\n}')
    error = tickwood.fails("world", "create", "w", "--model", "space.json")
    assert error.startswith("tickwood: space.json: line 3, column 1 ")


@pytest.mark.parametrize("model", ["drift", ROOT / "examples/models/drift.json"], ids=["c", "file"])
def test_a_parameter_that_only_spawn_rules_read_gets_a_warning(cli, model):
    assert cli.run("world", "create", "w", "--model", model, "--set", "n=5").stderr == ""
    fork = "world", "fork", "w", "--name", "f"
    rollout = "rollout", "w", "--seeds", 1, "--steps", 1
    for command in fork, rollout, (*rollout, "--out", "rows.csv"):
        said = cli.run(*command, "--set", "dt=1", "--set", "n=9").stderr
        assert said.startswith('tickwood: warning: setting "n" changes no entity')
        assert "create a world with it" in said
    assert "warning" not in cli.run(*rollout, "--set", "dt=1").stderr
    assert 'setting "n"' in cli.run("submit", "w", "set_params", '{"params": {"n": 9}}').stderr


def test_a_reply_has_its_warning_in_a_header_and_a_member(server):
    server.json("POST", "/worlds", {"name": "w", "model": "drift"})
    for route, body in ("fork", {}), ("rollout", {"seeds": [1], "num_steps": 1}):
        reply = server.request("POST", f"/worlds/w/{route}", body | {"params": {"n": 9}})
        assert reply.json()["warning"] == reply.headers["Tickwood-Warning"]
        assert '"n"' in reply.json()["warning"]
        assert "warning" not in server.json(
            "POST", f"/worlds/w/{route}", body | {"params": {"dt": 1}}
        )


def test_an_episode_is_the_fork_with_its_seed(tickwood):
    tickwood("world", "create", "w", "--model", "wolfsheep")
    tickwood("run", "w", "--steps", 5)
    rows = tickwood.rows("rollout", "w", "--tick", 2, "--seeds", "1..3", "--steps", 10)
    tickwood("world", "fork", "w", "--name", "f", "--tick", 2, "--seed", 2)
    tickwood("run", "f", "--steps", 10)
    measured = tickwood.rows("metrics", "f", "--from", 3)
    assert [row for row in rows if row["seed"] == 2] == [{"seed": 2} | row for row in measured]


@pytest.mark.parametrize("how", ["export", "query"])
def test_our_own_csv_imports_to_the_same_entities(tickwood, how):
    fields = {"t": "text", "u": "u64", "f": "f32", "a": "f64[2]", "l": "entity[]", "b": "bool"}
    model = tickwood.write("m.json", {"components": {"A": fields, "B": {"t": "text"}, "Tag": {}}})
    for name in ("from", "to"):
        tickwood("world", "create", name, "--model", model)
    texts = ["=1+1", "'x", "-", "\tx", "\rx", " pad ", 'a "b",\r\nc', "", "NA", "é😀", "\xa0"]
    values = {"u": 2**64 - 1, "f": 0.1, "a": ["NaN", -1e-300], "l": [2, 1], "b": True}
    for i, text in enumerate(texts):
        components = [{"A": values | {"t": text}}] if i % 2 == 0 else []
        components += [{"B": {"t": text}}] if i % 3 != 0 or not components else ["Tag"]
        tickwood(
            "submit", "from", "spawn", "@" + str(tickwood.write("c", {"components": components}))
        )
    tickwood("step", "from")

    if how == "export":
        tickwood("export", "from", "out.csv")
    else:
        with (tickwood.folder / "out.csv").open("wb") as file:
            assert tickwood.start("query", "from", "--format", "csv", stdout=file).wait() == 0
    tickwood("import", "to", "out.csv")

    def entities(name):
        """Each entity without its id, and with what it refers to in place of the references."""
        rows = {row.pop("entity_id"): row for row in tickwood.rows("query", name)}
        for row in rows.values():
            row["a__l"] = [rows[e].get("b__t") for e in row.get("a__l") or []]
        return sorted(repr(sorted(row.items())) for row in rows.values())

    assert entities("to") == entities("from")
    assert len(entities("to")) == len(texts)
    if how == "export":
        assert tickwood("query", "to", "--with", "Tag", "--count").strip() == "2"


def test_a_reply_gives_the_line_and_the_column_in_a_models_text(server):
    texts = [  # ¦ is where the fault is
        "name: é\nparams: {a: 1, ¦a: 2}",
        "name: x\n¦procesors: []",
        "processors:\n  - name: p\n    do: |  # é\n      let a = 1\n\n        let b = ¦ghost",
        "processors:\n  - name: p\n    do: |\n      let a = (1 +¦\nname: x",
        'processors: {name: p, do: \'let a = "é" == "b" or ¦ghost\'}',
        'processors: {name: p, do: "let a = 1\\nlet b = ¦ghost"}',
        "grid: {width: 2, height: 2}\nlayers: {heat: {type: u8, fill: 1 + ¦ghost}}",
        "processors: {name: p, do: &rule let a = ¦ghost}",
        "name: x\nmetrics:\n  m: 1 + ¦ghost",
        '{"name": "é",\n "processors": [{"name": "p",\n  "do": ["despawn", "let a = ¦ghost"]}]}',
        '{"processors": {"name": "p", "do": "# \\ud83d\\ude00\\nlet a = \\u0031 + ¦ghost"}}',
        '{"name": "x",\n  ¦"procesors": []}',
    ]
    for text in texts:
        lines = text.partition("¦")[0].split("\n")
        reply = server.json("POST", "/worlds", {"model_text": text.replace("¦", "")}, 400)
        place = reply["pointer"], reply["line"], reply["column"]
        assert place == ("/model_text", len(lines), len(lines[-1]) + 1), text


def test_a_reply_points_at_the_wrong_part_of_a_processor(server):
    reply = server.json("POST", "/worlds", {"model_text": "name: x", "params": {"n": 1}}, 400)
    assert "pointer" not in reply
    server.json("POST", "/worlds", {"name": "w"})
    processor = {"name": "p", "do": "despawn\nlet a = ghost"}
    command = {"type": "add_processor", "payload": {"processor": processor}}
    for route, body, start in [
        ("", command, ""),
        ("/batch", {"commands": [command]}, "/commands/0"),
    ]:
        reply = server.json("POST", f"/worlds/w/commands{route}", body, 400)
        place = reply["pointer"], reply["line"], reply["column"]
        assert place == (f"{start}/payload/processor/do/0", 2, 9)
