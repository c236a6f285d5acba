"""Every command, in process and against a server."""

import csv
import io
import json
import re

import pytest

# After stored tick T, entity e is at x = (T + 1) * speed * e.
WALK = {
    "name": "walk",
    "params": {"speed": 1.0},
    "components": {"Position": {"x": "f64"}, "Name": {"text": "text"}, "Frozen": {}},
    "spawn": [{"count": 3, "with": ["Position"]}],
    "processors": [
        {"name": "move", "without": ["Frozen"], "do": ["position.x += speed * entity_id"]}
    ],
    "metrics": {"total": "sum(position.x)"},
}


def create_walk(program):
    program("world", "create", "w", "--model", program.write("walk.json", WALK))
    return program


@pytest.fixture
def walk(cli):
    return create_walk(cli)


def submit(program, kind, payload, *options):
    return program.json("submit", "w", kind, json.dumps(payload), *options)["id"]


def read_csv(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_worlds_are_created_listed_inspected_and_removed(cli):
    assert re.search(r"^drift: .*\n +n=\d+ dt=", cli("models"), re.MULTILINE)
    assert "no worlds" in cli("status")
    seed = 2**63 - 1
    options = ["--set", "n=5", "--set=dt=0.25", "--seed", seed, "--backend", "iceberg"]
    created = cli("world", "create", "w", "--model", "drift", *options, "--namespace", "lab")
    assert created == "Created w, with 5 entities.\n"

    (world,) = cli.json("world", "list")
    assert (int(world["seed"]), world["backend"], world["namespace"]) == (seed, "iceberg", "lab")
    assert re.search(rf"w +drift +0 +5 +durable +{world['world_id']}", cli("status"))
    inspected = cli("world", "inspect", world["world_id"])
    for line in (f"seed +{seed}", r"dt +0\.25", "Position,Velocity +5", "priority +name"):
        assert re.search(line, inspected), inspected
    assert json.loads(cli("world", "model", "w"))["params"] == {"n": 5, "dt": 0.25}

    assert world["world_id"] in cli("world", "remove", "w")
    assert cli.rows("world", "list") == []


def test_runs_stop_at_their_count_or_their_condition(walk):
    assert re.fullmatch(r"Ran 1 tick in .* The next tick of w is 1\.\n", walk("step", "w"))
    ran = walk("run", "w", "--steps", 4, "--threads", 2, "--profile")
    assert re.search(r"^move +\d+ .* 100\.0%$", ran, re.MULTILINE)
    until = walk("run", "w", "--steps", "1_000", "--until", "max(position.x) >= 30")
    assert "until max(position.x) >= 30. The next tick of w is 10." in until
    assert walk("stop", "w") == "w is not running.\n"


def test_queries_filter_and_format(walk):
    submit(walk, "add_component", {"entity_id": 2, "components": [{"Frozen": {}}]}, "--tick", 2)
    walk("run", "w", "--steps", 10)
    assert walk("query", "w").splitlines() == [
        "entity_id  frozen  position__x",
        "        1  false          10.0",
        "        2  true            4.0",
        "        3  false          30.0",
    ]
    assert walk.rows("query", "w", "--tick", 0, "--limit", 2) == [
        {"entity_id": 1, "position__x": 1},
        {"entity_id": 2, "position__x": 2},
    ]
    chosen = ["--with", "Position", "--without", "Frozen", "--where", "position.x % 3 == 0"]
    assert walk("query", "w", *chosen, "--format", "csv") == "entity_id,position__x\n3,30.0\n"
    assert walk("query", "w", "--any", "Frozen,Name", "--count") == "1\n"
    assert walk("query", "w", "--columns", "Frozen", "--limit", 1).split()[:2] == [
        "entity_id",
        "frozen",
    ]
    page = walk.json("query", "w", "--tick", "start")
    assert (page["tick"], [row["position__x"] for row in page["rows"]]) == (-1, [0, 0, 0])


def test_trace_metrics_and_export_cover_a_range(walk):
    walk("run", "w", "--steps", 10)
    span = ["--from", 1, "--to", 7, "--every", 3]
    traced = walk("trace", "w", 2, *span, "--format", "csv")
    assert traced == "tick,entity_id,position__x\n1,2,4.0\n4,2,10.0\n7,2,16.0\n"
    assert walk("export", "w", "-", *span, "--where", "entity_id == 2", "--format", "csv") == traced
    assert walk("metrics", "w", *span).split() == ["tick", "total", "1", "12", "4", "30", "7", "48"]
    expressions = ["--expr", "min(position.x)", "--expr", "max(position.x) + 1"]
    assert walk.rows("metrics", "w", "--from", 9, *expressions) == [
        {"tick": 9, "min(position.x)": 10, "max(position.x) + 1": 31}
    ]

    assert "out.JSONL" in walk("export", "w", "out.JSONL", "--tick", 4)
    lines = (walk.folder / "out.JSONL").read_text().splitlines()
    assert [json.loads(line)["position__x"] for line in lines] == [5, 10, 15]
    size = walk.json("export", "w", "out.parquet")["bytes"]
    parquet = (walk.folder / "out.parquet").read_bytes()
    assert (len(parquet), parquet[:4], parquet[-4:]) == (size, b"PAR1", b"PAR1")


def test_commands_apply_in_order_and_are_remembered(walk):
    def move(x):
        return {"entity_id": 1, "components": [{"type": "Position", "x": x}]}

    walk("submit", "w", "update", f"@{walk.write('move.json', move(100))}", "--priority", 5)
    walk("submit", "w", "update", "-", "--priority", -5, stdin=json.dumps(move(200)))
    doomed = submit(walk, "despawn", {"entity_id": 99})
    assert "Left behind 3 waiting commands" in walk("world", "fork", "w", "--name", "f")
    assert re.search(r"applying 2 commands.*\n1 command failed", walk("step", "w"))
    assert walk.rows("query", "w")[0]["position__x"] == 101

    history = walk.rows("history", "w")
    assert [(c["actor"], c["status"]) for c in history].count(("owner", "applied")) == 2
    assert re.search(rf"{doomed} +0 +despawn +owner +failed .*99", walk("history", "w"))
    assert re.search(r"status +failed", walk("outcome", "w", doomed))
    assert len(walk.rows("history", "w", "--limit", 1)) == 1


def test_import_maps_ignores_and_counts_blanks(walk):
    walk.write("people.csv", "Where & when,Name.text,note\n1.5,Ann,x\n,Bo,y\n")
    options = ["--map", "Where & when=position.x", "--ignore", "note", "--with", "Frozen"]
    assert "Would import 2 rows" in walk("import", "w", "people.csv", *options, "--dry-run")
    assert "1 blank cell took the default" in walk("import", "w", "people.csv", *options)
    many = "position__x\n" + "7\n" * 50_000
    assert walk.json("import", "w", "-", stdin=many)["entity_count"] == 50_005
    assert walk.rows("query", "w", "--with", "Frozen") == [
        {"entity_id": 4, "frozen": True, "name__text": "Ann", "position__x": 1.5},
        {"entity_id": 5, "frozen": True, "name__text": "Bo", "position__x": 0},
    ]


def test_forks_are_compared_and_replayed(walk):
    walk("run", "w", "--steps", 6)
    forked = walk("world", "fork", "w", "--name", "f", "--tick", 2)
    assert "at tick 2 as f, with 3 entities; its next tick is 3" in forked
    walk("run", "f", "--steps", 2)
    assert "are the same" in walk("diff", "w", "f")
    walk("submit", "f", "update", '{"entity_id": 3, "components": [{"Position": {"x": 0.5}}]}')
    walk("step", "f")
    difference = walk("diff", "w", "f", status=1)
    assert re.search(r"first differ at tick 5:\n.*18.*3\.5", difference)
    assert walk.json("diff", "w", "f", "--tick", 5, status=1)["difference"]["entity_id"] == 3
    assert walk("diff", "w", "f", "--tick", 4) == "w and f are the same at tick 4.\n"
    assert "Replayed 2 ticks of f" in walk("replay", "f", "--from", 3)


def test_an_episode_of_a_rollout_is_the_fork_with_its_seed(cli):
    noisy = WALK | {"processors": [{"name": "n", "do": ["position.x += speed * random(0, 1)"]}]}
    cli("world", "create", "w", "--model", cli.write("noisy.json", noisy))
    options = ["--seeds", "1..2,7", "--steps", 4, "--set", "speed=2", "--every", 2]
    rows = cli.rows("rollout", "w", *options)
    assert [(r["seed"], r["tick"]) for r in rows] == [(s, t) for s in (1, 2, 7) for t in (1, 3)]
    assert len({row["total"] for row in rows}) == 6

    cli("rollout", "w", *options, "--out", "futures.csv")
    saved = read_csv((cli.folder / "futures.csv").read_text())
    assert [float(row[2]) for row in saved[1:]] == [row["total"] for row in rows]
    assert [line.split() for line in cli("rollout", "w", *options).splitlines()] == saved

    cli("world", "fork", "w", "--name", "f", "--seed", 7, "--set", "speed=2")
    cli("run", "f", "--steps", 4)
    assert cli.rows("metrics", "f", "--from", 3) == [{"tick": 3, "total": rows[-1]["total"]}]


def test_trajectories_are_ingested_labelled_and_filtered(cli):
    turns = [{"role": "user", "content": "hi", "tokens": 3}, {"role": "tool", "tokens": 4}]
    lines = [
        json.dumps({"trajectory_id": name, "source": source, "tags": [source], "turns": turns})
        for name, source in [("run 1/a?", "ci"), ("b", "ci"), ("c", "desk")]
    ]
    cli("world", "create", "w")
    assert "Queued 3 trajectories" in cli("trajectory", "ingest", "w", "-", stdin="\n".join(lines))
    for name, value, score in [("run 1/a?", "pass", 0.9), ("b", "fail", 0.1)]:
        label = ["--technique", "rubric", "--value", value, "--score", score]
        cli("trajectory", "label", "w", name, *label, "--rationale", "because")
    cli("step", "w")

    def found(*options):
        return [row["trajectory_id"] for row in cli.rows("trajectory", "list", "w", *options)]

    assert found("--technique", "rubric", "--min-score", 0.5) == ["run 1/a?"]
    assert found("--tag", "desk") == ["c"]
    listed = cli("trajectory", "list", "w", "--value", "fail", "--source", "ci").splitlines()
    assert [line.split() for line in listed[1:]] == [
        ["b", "ci", "2", "7", "0", "ci", "rubric=fail"]
    ]
    shown = cli("trajectory", "show", "w", "run 1/a?")
    assert re.search(r"rubric +pass +0\.9 +owner +because", shown)
    assert re.search(r"user +3 .*hi", shown)


def test_tokens_act_with_their_roles_until_revoked(walk):
    printed = walk("token", "create", "ann", "--role", "viewer", "player", "--expires", "2h")
    (token,) = printed.split()
    assert walk("--token", token, "query", "w", "--count") == "3\n"
    assert "admin" in walk.fails("step", "w", "--token", token)
    listed = walk("token", "list")
    assert re.search(r"ann +viewer, player .*Z", listed)
    assert token not in listed
    assert walk("token", "revoke", "ann") == "Revoked ann.\n"
    assert re.search(r"owner +\S*revoke\S* +ann", walk("audit", "--limit", 1))
    assert "token" in walk.fails("query", "w", "--token", token)


def test_the_tables_are_sealed_described_and_verified(walk):
    walk("run", "w", "--steps", 3)
    assert "sealed" in walk("flush")
    assert re.search(r"VIEW \"?position\b", walk("sql-views"), re.IGNORECASE)
    assert walk("verify").endswith(": 0 problems.\n")
    (table,) = (walk.data / "archetypes").glob("a_1c_s*.lance/data/*")
    table.unlink()
    assert table.name in walk("verify", status=1)


def test_bad_input_is_named_and_changes_nothing(walk):
    walk("run", "w", "--steps", 2)
    walk.write("kept.csv", "kept")
    walk.write("number.csv", "position__x\n1\n2..5\n")
    walk.write("column.csv", "position__q\n1\n")
    walk.write("broken.json", '{"name": "x",\n  oops}')
    before = walk.json("world", "list"), sorted(walk.folder.iterdir())
    for line, *words in [
        ("step nowhere", "nowhere"),
        ("step ../w", "../w"),
        ("world create x --model drfit", "drfit", "drift"),
        ("world create x --model broken.json", "broken.json", "line 2"),
        ("world create x --model absent.json", "cannot read absent.json"),
        ("world create x --model drift --set n=many", "many"),
        ("world fork w --name x --tick 77", "77"),
        ("query w --where position.q>0", "position.q"),
        ("export w kept.csv --tick 77", "77"),
        ("import w number.csv", "number.csv", "2..5", "row 3", "position__x"),
        ("import w column.csv", "column.csv", "position__q"),
        ("import w data", "it is a folder"),
        ("submit w spawn {oops", "PAYLOAD", "column"),
    ]:
        result = walk.run(*line.split(), status=1)
        assert all(word in result.stderr for word in words), result.stderr
        assert result.stdout == ""
    assert (walk.json("world", "list"), sorted(walk.folder.iterdir())) == before
    assert (walk.folder / "kept.csv").read_text() == "kept"


def test_text_is_never_an_escape_or_a_formula(walk):
    texts = ["\x1b[2J\x9b\u202e", "=1+1", "+1", "-1", "@A", "\tx", "'q", '"a", b\nc', "日本"]
    for text in texts:
        submit(walk, "spawn", {"components": [{"Name": {"text": text}}]})
    walk("step", "w")
    named = ["query", "w", "--with", "Name"]

    assert [line.split(maxsplit=1)[1] for line in walk(*named).splitlines()[1:]] == [
        *[r"\u001b[2J\u009b\u202e", "=1+1", "+1", "-1", "@A", r"\u0009x", "'q"],
        *[r'"a", b\nc', "日本"],
    ]
    for command in [(*named, "--json"), (*named, "--format", "jsonl"), ("history", "w", "--json")]:
        assert not re.search("[\x1b\x9b\u202e]", walk(*command))
    assert [row["name__text"] for row in walk.rows(*named)] == texts

    guarded = [f"'{text}" if text[0] in "=+-@\t'" else text for text in texts]
    assert [row[1] for row in read_csv(walk(*named, "--format", "csv"))[1:]] == guarded
    for entity in (5, 11):
        traced = read_csv(walk("trace", "w", entity, "--format", "csv"))
        assert traced[1][2] == guarded[entity - 4]
    header = read_csv(walk("metrics", "w", "--expr", "-count(Name)", "--format", "csv"))
    assert header == [["tick", "'-count(Name)"], ["0", "-9"]]
