"""Whatever is dropped, merged or left unread, a kept tick gives what it gave when it was run."""

import os
import random
from pathlib import Path

import pytest
from package import tw

pytestmark = pytest.mark.optimised

IO_COUNTS = Path("/proc/self/io")
POINT = {"fields": {"x": "f32", "y": "f64"}}
ZOO = {
    "params": {"n": 30, "gain": 1.5},
    "resources": {"Weather": {"rain": "f64"}},
    "components": {
        "TwDisabled": {},
        "Spot": {"x": "f64", "y": "f64"},
        "Beast": {
            "herd": "i32",
            "weight": "f64",
            "friend": "entity",
            "word": "text",
            "name": "char[8]",
            "team": {"type": "u8", "labels": ["red", "green", "blue"]},
            "pose": {"fields": {"at": POINT, "moving": "bool"}},
            "route": POINT | {"length": 2},
            "traits": "i16[3]",
            "meals": "i32[]",
        },
        "Asleep": {"depth": "i32"},
        "Tame": {},
    },
    "sparse": ["Asleep"],
    "space": {"x": "spot.x", "y": "spot.y"},
    "networks": {"Contact": {"fields": {"strength": "f64"}}},
    "spawn": [
        {"count": "n", "with": ["Beast", "Spot"], "do": "beast.herd = index % 4"},
        {"network": "Contact", "among": "Beast", "small_world": {"degree": 2, "rewire": 0.3}},
        {"each": "Contact", "do": "contact.strength = random()"},
    ],
    "processors": [
        {
            "name": "live",
            "order": "entity_id",
            "do": """
                spot.x = random() * n; spot.y = random() * 3
                beast.weight += random(); beast.friend = pick(Beast)
                beast.word = if random() < 0.5 then "hum" else "a word of some length"
                beast.name = if random() < 0.5 then "Argo" else "Io"
                beast.team = if random() < 0.5 then "green" else "blue"
                beast.pose.at.y += 1; beast.pose.moving = random() < 0.5
                beast.route[tick % 2].x += 2; beast.traits[tick % 3] += beast.herd
                weather.rain += 0.25
                let fate = random()
                if fate < 0.2 { add Asleep(depth = tick + 1) }
                else if fate < 0.3 { remove Asleep }
                else if fate < 0.35 { add Tame }
                else if fate < 0.37 { add TwDisabled }
                else if fate < 0.39 { spawn Beast(herd = 5), Spot; despawn }
            """,
        }
    ],
}
QUESTIONS = [
    "count(Beast) + count(Tame) + count(TwDisabled)",
    "sum(beast.weight * gain + weather.rain)",
    "median(beast.weight) + gini(spot.x) + sd(spot.y)",
    "sum(mean(beast.weight by beast.herd))",
    "sum(sum(beast.weight by beast.herd for 2) * spot.x)",
    "max(count(Beast by beast.traits))",
    "sum(count(Beast within 2))",
    "sum(sum(beast.weight * distance within 2) * beast.herd)",
    "sum(sum(contact.strength * beast.weight via Contact) where Beast)",
    "sum(pick(via Contact weighted contact.strength).spot.x where Beast)",
    "pick(Beast weighted beast.weight).spot.y",
    "argmax(beast.weight).spot.x",
    "sum(beast.friend.spot.x + beast.friend.beast.friend.beast.weight)",
    "sum(beast.meals[1] + len(beast.meals))",
    "sum(beast.traits[beast.herd % 3])",
    'sum(len(beast.word)) + count(contains(beast.word, "of"))',
    'count(beast.name == "Argo")',
    'count(beast.team == "blue")',
    "sum(beast.pose.at.y where beast.pose.moving)",
    "sum(beast.route[beast.herd % 2].x)",
    "sum(asleep.depth)",
    "sum(beast.weight where not Asleep)",
    "sum(beast.friend.asleep.depth)",
    "sum(beast.weight where TwDisabled)",
    "mean(contact.strength)",
]


@pytest.mark.parametrize(("backend", "count"), [("lance", 30), ("iceberg", 30), ("lance", 2500)])
def test_a_metric_over_a_range_is_that_of_whole_ticks(tmp_path, backend, count):
    with tw.Store(tmp_path) as store:
        world = store.create("w", ZOO, {"n": count}, backend=backend)
        world.spawn({"Beast": {"meals": [4, 5]}, "Spot": {}})
        whole = []
        for _ in range(6):
            world.step()
            whole.append(world.measure(*QUESTIONS))
        assert all(whole[-1].values())
        store.flush()
        for kept in (range(6), range(1, 6, 2)):
            store.thin("w", keep_every=kept.step)
            for question in QUESTIONS:
                found = world.metrics(question)[question].tolist()
                assert found == [whole[tick][question] for tick in kept], question


@pytest.mark.skipif(not IO_COUNTS.exists(), reason="the system does not count what is read")
def test_a_metric_leaves_other_columns_unread(tmp_path):
    def bytes_read(metric):
        before = int(IO_COUNTS.read_text().split()[1])
        world.metrics(metric)
        return int(IO_COUNTS.read_text().split()[1]) - before

    with tw.Store(tmp_path) as store:
        world = store.create("w", "drift", {"n": 5000})
        world.run(20)
        store.flush()
        both = bytes_read("sum(position.x + position.y)")
        assert bytes_read("sum(position.x)") < 0.7 * both


def assert_kept(store, hashes, given_up):
    for name, expected in hashes.items():
        world = store.world(name)
        for tick, hash in expected.items():
            if tick not in given_up[name]:
                assert world.past(tick).hash == hash
        assert world.replay() is None
    assert store.verify() == []


@pytest.mark.parametrize("seed", range(int(os.environ.get("TICKWOOD_SEEDS", "4"))))
def test_a_random_family_keeps_what_was_not_given_up(tmp_path, seed):
    chance = random.Random(seed)
    count = 2500 if seed % 8 == 7 else 12
    store = tw.Store(tmp_path)
    first = store.create("w", ZOO, {"n": count}, backend=("lance", "iceberg")[seed % 2])
    hashes, given_up = {"w": {-1: first.hash}}, {"w": set()}
    first.step()
    hashes["w"][0] = first.hash
    for turn in range(40):
        name = chance.choice(sorted(hashes))
        world, ticks = store.world(name), hashes[name]
        match chance.choice(["run"] * 4 + ["fork", "thin"] * 2 + ["remove", "gc", "reopen"]):
            case "run":
                for step in range(chance.randrange(1, 6)):
                    if step == 2:  # before a fork's first step, it would change the starting tick
                        world.spawn({"Beast": {"meals": [turn]}})
                    world.step()
                    ticks[world.tick - 1] = world.hash
            case "fork":
                at = chance.choice(sorted(ticks.keys() - given_up[name]))
                fork = f"f{turn}"
                world.fork(fork, tick=at, record_every=chance.choice([1, 1, 3]))
                hashes[fork] = {tick: hash for tick, hash in ticks.items() if tick <= at}
                given_up[fork] = given_up[name] & set(range(-1, at))
            case "thin":
                before, every = chance.randint(0, world.tick), chance.choice([None, 2, 3])
                store.thin(name, before=before, keep_every=every)
                early = range(-1, min(before, world.tick - 1))
                given_up[name] |= {tick for tick in early if not every or (tick + 1) % every}
            case "remove" if len(hashes) > 1:
                store.remove(name)
                del hashes[name]
            case "gc":
                store.gc()
                assert_kept(store, hashes, given_up)
            case "reopen":
                store.close()
                store = tw.Store(tmp_path)
    assert_kept(store, hashes, given_up)
    store.close()


@pytest.mark.parametrize("history", ["memory", "none"])
def test_a_fork_that_is_not_durable_outlives_its_parents_ticks(server, history):
    def rows(name, path):
        reply = server.json("GET", f"/worlds/{name}/{path}")
        return reply["rows"] if isinstance(reply, dict) else reply

    paths = ["metrics?expr=sum(position.x)", "entities/1/trace", "export?format=json"]
    server.json("POST", "/worlds", {"name": "w", "model": "drift", "params": {"n": 2}})
    server.json("POST", "/worlds/w/run", {"num_steps": 12})
    server.json("POST", "/worlds/w/fork", {"name": "m", "tick": 7, "history": history})
    server.json("POST", "/worlds/m/run", {"num_steps": 4})
    whole = [rows("m", path) for path in paths]

    def assert_has(kept, child):
        kept = [11] if history == "none" else [*kept, *range(7, 12)]
        for path, before in zip(paths, whole, strict=True):
            assert rows("m", path) == [row for row in before if row["tick"] in kept]
        for tick in range(12):
            reply = server.request("GET", f"/worlds/m/export?format=json&tick={tick}")
            assert reply.status == (200 if tick in kept else 404)
        assert server.request("POST", "/worlds/m/replay", {}).status < 500
        for tick in (kept[0], 11):
            for kind in ("memory", "durable"):
                name = f"{child}{tick}{kind}{len(server.json('GET', '/worlds'))}"
                server.json("POST", "/worlds/m/fork", {"name": name, "tick": tick, "history": kind})
                server.json("POST", f"/worlds/{name}/run", {"num_steps": 12 - tick})
                assert rows(name, paths[0])[-2] == whole[0][-1]
                assert server.json("POST", f"/worlds/{name}/replay", {})["ok"]
                server.json("DELETE", f"/worlds/{name}")

    server.json("POST", "/worlds/w/thin", {"keep_every": 3})
    assert_has([2, 5], "a")
    server.json("POST", "/worlds/w/thin", {"before": 10})
    assert_has([], "b")
    server.json("DELETE", "/worlds/w")
    server.json("POST", "/gc", {})
    assert_has([], "c")
