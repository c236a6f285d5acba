"""Publishing and fetching, against a bucket that is made to misbehave. tests/cluster has the same
with a real one, and with the other tools that read it."""

import itertools
import os
import shutil
import signal
import threading

import pytest
import zstandard
from conftest import PATIENCE, ROOT, Program, wait_until
from fake_s3 import HANG_UP, KEY_ID, REGION, SECRET, Object, refusal
from package import tw

URL = "s3://runs/june"
CONTENTS = "june/_tickwood/contents"
BACKENDS = pytest.mark.parametrize("backend", ["lance", "iceberg"])


@pytest.fixture
def store(s3, tmp_path):
    with tw.Store(tmp_path / "store") as opened:
        yield opened


@pytest.fixture
def other(s3, tmp_path):
    with tw.Store(tmp_path / "other") as opened:
        yield opened


def drift(store, name="w", count=20, steps=3, **options):
    world = store.create(name, "drift", {"n": count}, **options)
    world.run(steps)
    return world


def history(world):
    return [(tick, world.past(tick).hash) for tick in world.ticks], world.hash


def assert_fetches(other, world, url=URL):
    copy = other.fetch(url, world.world_id, f"copy{len(other.worlds())}")
    assert history(copy) == history(world)
    return copy


def data_keys(s3):
    return [key for key in s3.objects if "/data/" in key]


def bytes_read(s3):
    return sum(request.reply_size for request in s3.log)


def unpacked(found):
    """An object's bytes, and what its frame holds if it has one."""
    start = found.body.find(b"\x28\xb5\x2f\xfd", 0, 64)
    return found.body + (zstandard.decompress(found.body[start:]) if start >= 0 else b"")


def wait_for_bucket(store):
    wait_until(lambda: not store.buckets()[0].behind, "the bucket to catch up")


# ---- What arrives ----


def test_a_piece_that_is_too_large_to_share_the_memory_comes_alone(s3, store, other):
    world = store.create("w", "drift", {"n": 300_000})
    store.publish(URL)
    pieces = {key: found for key, found in s3.objects.items() if "/_tickwood/" in key}
    assert any(len(unpacked(found)) - len(found.body) > 8 << 20 for found in pieces.values())
    assert other.fetch(URL, "w").hash == world.hash


def test_a_failed_fetch_leaves_no_new_folder(s3, tickwood):
    assert "no data folder was published" in tickwood.fails("world", "fetch", URL, "w")
    assert not tickwood.data.exists()


@BACKENDS
def test_every_kind_of_world_comes_back(store, other, backend):
    root = drift(store, "root", 300, 6, backend=backend)
    child = root.fork("child", tick=2, seed=5, record_every=3, namespace="forks")
    child.run(5)
    unstarted = child.fork("unstarted", tick=4)
    new = store.create("new", "drift", {"n": 5}, backend=backend)
    child.despawn(3)
    child.save()
    store.remove("root")
    store.publish(URL + "/")

    assert tw.published_worlds(URL) == store.worlds()
    for world in (child, unstarted, new):
        copy = assert_fetches(other, world)
        forks = [each.fork(seed=9) for each in (copy, world)]
        assert len({fork.run(2) and fork.hash for fork in forks}) == 1
    assert other.verify() == []
    assert not list(other.path.glob(".*"))


@pytest.mark.parametrize("fixture", ["v1-lance-sparse", "v1-iceberg-sparse"])
def test_a_folder_of_an_earlier_release_is_published(s3, tmp_path, other, fixture):
    shutil.copytree(ROOT / "tests/store/fixtures" / fixture, tmp_path / "old")
    with tw.Store(tmp_path / "old") as old:
        old.publish(URL)
    with tw.Store(old.path, read_only=True) as old:
        for info in old.worlds():
            assert_fetches(other, old.world(info.world_id))
    assert len(other.worlds()) > 1


def test_the_program_publishes_lists_and_fetches(s3, cli):
    cli("world", "create", "w", "--model", "drift", "--set", "n=10")
    cli("run", "w", "--steps", 3)
    assert "It now follows" in cli("publish", URL, "--follow")
    assert f"{URL} is followed, and up to date." in cli("status")
    assert [row["tick"] for row in cli.rows("world", "list", URL)] == [3]
    assert 'there is a world "w" already' in cli.fails("world", "fetch", URL, "w")
    assert "ticks -1 to 2" in cli("world", "fetch", URL, "w", "--name", "x", "--backend", "iceberg")
    cli("diff", "w", "x")
    cli("publish", URL, "--stop")
    actions = [row["action"] for row in cli.rows("audit")]
    assert actions == ["create_world", "follow_bucket", "fetch_world", "stop_following"]


def test_a_bucket_is_not_taken_for_an_empty_data_folder(s3, tickwood):
    for command in (["status"], ["world", "list"], ["query", "w"]):
        assert "fetch a world from it" in tickwood.fails("--data", URL, *command)
    sweep = tickwood.run("--data", URL, "sweep", "drift", "--steps", 1, "--seeds", 1)
    assert "stores nothing" in sweep.stderr
    assert s3.log == []


def test_commands_travel_but_tokens_and_keys_do_not(s3, server, other):
    client = tw.Client(data=server.program.data)
    world = client.create("w", "drift", {"n": 3})
    token = client.create_token("somebody-secret", "player")
    for tick in (0, 9):
        command = {"type": "despawn", "payload": {"entity_id": 1 + tick // 9}, "tick": tick}
        server.json("POST", "/worlds/w/commands", command, token=token)
    world.run(2)
    assert client.publish(URL).objects_written == len(s3.objects)
    assert client.published_worlds(URL) == client.worlds()
    [bucket] = client.buckets()
    assert (bucket.url, bucket.followed, bucket.behind, bucket.problem) == (URL, False, False, None)
    assert server.json("GET", "/status", token=client.create_token("v", "viewer"))["buckets"] == []

    copy = client.fetch(URL, "w", "copy")
    for each in (world, copy):
        each.run(10)
    assert copy.info().entity_count == 1 and copy.info().hash == world.info().hash

    sent = b"".join(unpacked(found) for key, found in s3.objects.items() if "_tickwood" in key)
    assert b"despawn" in sent
    for secret in ("somebody", token, server.token, str(server.program.data)):
        assert secret.encode() not in sent
    server.stop()
    kept = [server.log, *(path for path in server.program.data.rglob("*") if path.is_file())]
    for path, secret in itertools.product(
        kept, (KEY_ID, SECRET, REGION, s3.env["AWS_ENDPOINT_URL"])
    ):
        assert secret.encode() not in path.read_bytes()


@BACKENDS
def test_a_fetch_takes_little_more_than_its_world(s3, store, other, backend):
    worlds = [
        store.create(f"w{n}", "drift", {"n": 5000}, seed=n, backend=backend) for n in range(6)
    ]
    for _, world in itertools.product(range(8), worlds):
        world.step()
    early = worlds[0].fork("early", tick=0)
    store.publish(URL)
    total = sum(len(s3.objects[key].body) for key in data_keys(s3))
    for world, share in ((worlds[3], 1 / 6), (early, 1 / 6 * 3 / 9)):
        s3.log.clear()
        assert_fetches(other, world)
        assert bytes_read(s3) < 1.25 * share * total + 150_000
        assert len(s3.log) <= 12


def test_a_long_history_is_sent_and_fetched_in_pieces(s3, store, other):
    world = drift(store, count=1, steps=25_000)
    early = world.fork("early", tick=10)
    store.publish(URL)
    pieces = [key for key in s3.objects if "/_tickwood/1-" in key]
    assert len(pieces) > 2
    world.step()
    s3.log.clear()
    store.publish(URL)
    assert sum(r.method == "PUT" and "/_tickwood/1-" in r.key for r in s3.log) == 1
    s3.log.clear()
    assert_fetches(other, early)
    assert sum("/_tickwood/1-" in request.key for request in s3.log) == 2


def test_only_what_is_missing_is_sent(s3, store, other):
    s3.page = 2
    world = drift(store, backend="iceberg")
    store.publish(URL)
    whole = dict(s3.objects)
    assert store.publish(URL).objects_written == 0
    del s3.objects[data_keys(s3)[0]]
    assert store.publish(URL).objects_written == 2
    s3.objects.clear()
    assert store.publish(URL).objects_written == len(whole)
    assert all(s3.objects[key] == found for key, found in whole.items() if key != CONTENTS)
    assert_fetches(other, world)


@BACKENDS
def test_the_bucket_follows_thinning_and_gc(s3, store, other, backend):
    kept = drift(store, "kept", 300, 9, backend=backend)
    fork = kept.fork("fork", tick=6)
    fork.run(2)
    store.create("gone", "schelling", backend=backend).step()
    store.publish(URL)
    store.remove("gone")
    for name in ("kept", "fork"):
        store.thin(name, keep_every=4)
    store.gc()
    assert store.buckets()[0].behind and store.publish(URL).objects_deleted > 0

    tables = {key.removeprefix("june/") for key in s3.objects if "_tickwood" not in key}
    files = {str(path.relative_to(store.path)) for path in store.path.glob("*/*/*/[!.]*")}
    assert tables == files
    assert tw.published_worlds(URL) == store.worlds()
    copy = other.fetch(URL, "fork")
    assert copy.info().dropped_ticks == fork.info().dropped_ticks > 0
    assert [copy.past(tick).hash for tick in (3, 7, 8)] == [fork.past(t).hash for t in (3, 7, 8)]


def test_a_round_that_gc_overtakes_starts_again(s3, store, other):
    world = drift(store, count=300, steps=9)

    def overtake(request):
        if request.method == "PUT":
            s3.meddle = lambda _: None
            store.thin("w", before=8)

    s3.meddle = overtake
    store.publish(URL)
    assert len(data_keys(s3)) == 1
    assert_fetches(other, world)


# ---- Others under the same prefix ----


def test_another_store_is_refused(s3, store, other):
    drift(store)
    drift(other, steps=5)
    store.publish(URL)
    before = dict(s3.objects)
    with pytest.raises(tw.ExistsError, match="another data folder"):
        other.publish(URL, follow=True)
    assert (s3.objects, other.buckets()) == (before, [])

    del s3.objects[CONTENTS], before[CONTENTS]
    with pytest.raises(tw.ExistsError, match="manifest was written by another"):
        other.publish(URL)
    assert s3.objects == before


def test_of_two_that_race_for_a_prefix_one_wins(s3, store, other):
    winner, _ = drift(store), drift(other, steps=5)

    def overtake(request):
        if request.method == "PUT":
            s3.meddle = lambda _: None
            store.publish(URL)

    s3.meddle = overtake
    with pytest.raises(tw.ExistsError, match="another data folder"):
        other.publish(URL)
    assert_fetches(other, winner)


def test_a_copy_of_the_folder_does_not_take_over(s3, tmp_path):
    with tw.Store(tmp_path / "first") as first:
        drift(first)
        first.publish(URL, follow=True)
    shutil.copytree(first.path, tmp_path / "copy")
    s3.log.clear()
    with pytest.warns(UserWarning, match="moved or copied"), tw.Store(tmp_path / "copy") as copy:
        copy.world("w").run(7)
    assert s3.log == []

    with tw.Store(first.path) as first:
        first.world("w").step()
    with tw.Store(copy.path) as copy:
        with pytest.raises(tw.ExistsError, match="a copy of this one"):
            copy.publish(URL)
        copy.publish(URL, stop=True)
    assert [world.tick for world in tw.published_worlds(URL)] == [4]


def test_what_others_put_there_is_never_deleted_or_replaced(s3, store):
    world = drift(store, backend="iceberg")
    store.publish(URL)
    [piece] = [key for key in s3.objects if "/_tickwood/1-" in key]
    [hint] = [key for key in s3.objects if key.endswith("version-hint.text")]
    theirs = {key: Object(b"theirs") for key in (piece, "june/notes.txt", data_keys(s3)[0] + "x")}
    s3.objects |= theirs
    world.step()
    store.publish(URL)
    assert theirs.items() <= s3.objects.items()

    s3.objects[hint] = Object(b"9")
    with pytest.raises(tw.ExistsError, match=r"version-hint\.text: someone else has written it"):
        store.publish(URL)
    assert s3.objects[hint].body == b"9"


# ---- A bucket that misbehaves ----


def meddle_once(s3, is_it, reply, is_served=False):
    """Gives `reply` to the first such request, after doing what it asks if it `is_served`."""
    seen = []

    def meddle(request):
        if not is_it(request) or seen:
            return None
        seen.append(request)
        if is_served:
            s3.serve(request)
        return reply

    s3.meddle = meddle
    return seen


@pytest.mark.parametrize(
    ("reply", "is_served"),
    [
        (refusal(409, "ConditionalRequestConflict"), False),
        (refusal(503, "SlowDown"), False),
        (HANG_UP, False),
        (HANG_UP, True),
        (refusal(500, "InternalError"), True),
    ],
)
@pytest.mark.parametrize("ending", [".manifest", "contents"])
def test_a_put_is_tried_again(s3, store, other, ending, reply, is_served):
    world = drift(store)
    seen = meddle_once(s3, lambda r: r.method == "PUT" and r.key.endswith(ending), reply, is_served)
    store.publish(URL)
    assert seen
    assert_fetches(other, world)


def test_a_large_file_goes_in_parts(s3, store):
    drift(store, count=100_000, steps=5)

    def is_completion(request):
        return request.method == "POST" and "uploadId" in request.query

    meddle_once(s3, lambda r: r.query.get("partNumber") == "2", refusal(403, "AccessDenied"))
    with pytest.raises(tw.ForbiddenError):
        store.publish(URL)
    assert (s3.uploads, data_keys(s3)) == ({}, [])

    [path] = store.path.glob("*/*/data/*")
    for reply, is_served in ((refusal(200, "InternalError"), False), (HANG_UP, True)):
        seen = meddle_once(s3, is_completion, reply, is_served)
        store.publish(URL)
        assert seen and s3.objects.pop(data_keys(s3)[0]).body == path.read_bytes()


def test_a_round_that_is_cut_off_anywhere_leaves_a_bucket_that_reads(s3, store, other):
    world = drift(store, backend="iceberg")
    store.publish(URL)
    for allowed in itertools.count(2, 1 if "TICKWOOD_EVERY_ALLOCATION" in os.environ else 3):
        tick = world.tick
        world.step()
        count = itertools.count()
        s3.meddle = lambda _, n=count, a=allowed: refusal(403, "No") if next(n) >= a else None
        try:
            store.publish(URL)
            break
        except tw.ForbiddenError:
            s3.meddle = lambda _: None
        copy = other.fetch(URL, "w", f"copy{allowed}")
        assert copy.tick in (tick, tick + 1) and copy.hash == world.past(copy.tick - 1).hash
        assert store.buckets()[0].behind
        store.publish(URL)
        assert sum("/_tickwood/" in key for key in s3.objects) == 2
    assert allowed > 10


def test_failures_say_what_to_check_and_quote_no_setting(s3, store, monkeypatch):
    drift(store)
    for reply, kind, words in [
        (refusal(403, "InvalidAccessKeyId"), tw.ForbiddenError, "check AWS_ACCESS_KEY_ID"),
        (refusal(301, "PermanentRedirect"), tw.StorageError, "AWS_REGION"),
        (refusal(503, "SlowDown"), tw.StorageError, "503 SlowDown"),
        ((200, b"<html>Welcome</html>"), tw.StorageError, "does not answer as S3 does"),
    ]:
        s3.log.clear()
        s3.meddle = lambda _, reply=reply: reply
        with pytest.raises(kind, match=words) as failure:
            store.publish(URL)
        assert len(s3.log) == (5 if reply[0] == 503 else 1)
        assert not any(secret in str(failure.value) for secret in (KEY_ID, REGION, "127.0.0.1"))
    with pytest.raises(tw.InvalidError, match='no bucket "walks"'):
        store.publish("s3://walks")
    with pytest.raises(tw.NotFoundError, match="never published"):
        store.publish(URL, stop=True)
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(tw.InvalidError, match="AWS_SECRET_ACCESS_KEY is not set"):
        tw.published_worlds(URL)
    assert store.buckets() == []


def test_the_session_token_is_signed_and_no_proxy_sees_it(s3, store, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "t0ken+/=\r")
    monkeypatch.setenv("http_proxy", s3.env["AWS_ENDPOINT_URL"])
    monkeypatch.delenv("no_proxy", raising=False)
    monkeypatch.delenv("NO_PROXY", raising=False)
    store.publish(URL)
    for request in s3.log:
        assert request.headers["x-amz-security-token"] == "t0ken+/="
        assert ";x-amz-security-token" in request.headers["authorization"]
        assert "proxy-connection" not in request.headers


@BACKENDS
def test_a_damaged_bucket_adds_nothing(s3, store, other, backend):
    drift(store, count=300, backend=backend)
    store.publish(URL)
    for key in [*data_keys(s3), *(key for key in s3.objects if "/_tickwood/" in key)]:
        good = s3.objects[key]
        third = len(good.body) // 3
        flipped = good.body[:third] + bytes(b ^ 1 for b in good.body[third:])
        for body in (flipped, good.body[:third], b"", None):
            s3.objects[key] = Object(body)
            if body is None:
                del s3.objects[key]
            with pytest.raises((tw.StorageError, tw.NotFoundError), match=URL):
                other.fetch(URL, "w")
        s3.objects[key] = good
    assert other.worlds() == [] and not [path for path in other.path.iterdir() if path.is_dir()]

    s3.objects[CONTENTS] = Object(b"Tickwood 99 ")
    with pytest.raises(tw.Error, match="use a newer Tickwood"):
        tw.published_worlds(URL)


def test_a_fetch_goes_on_if_the_publisher_overtakes_it(s3, store, other):
    world = drift(store)
    store.publish(URL)
    world.step()

    def overtake(request):
        if "/_tickwood/1-" in request.key:
            s3.meddle = lambda _: None
            store.publish(URL)

    s3.meddle = overtake
    assert_fetches(other, world)


# ---- Following ----


def test_a_run_goes_on_while_the_bucket_is_silent(s3, store, other):
    world = drift(store)
    store.publish(URL, follow=True)
    is_asked, may_answer = threading.Event(), threading.Event()
    s3.meddle = lambda _: is_asked.set() or (may_answer.wait(PATIENCE) and None)
    world.step()
    store.flush()
    assert is_asked.wait(PATIENCE)
    world.run(50)
    store.flush()
    assert store.buckets()[0].behind
    may_answer.set()
    wait_for_bucket(store)
    assert_fetches(other, world)


def test_a_failing_bucket_is_told_of_and_catches_up(s3, server, other):
    client = tw.Client(data=server.program.data)
    world = client.create("w", "drift", {"n": 3})
    client.publish(URL, follow=True)
    s3.meddle = lambda _: refusal(403, "AccessDenied")
    world.run(2)
    server.json("POST", "/flush")
    wait_until(lambda: client.buckets()[0].problem, "the bucket to fail")
    assert "followed, and behind: cannot read" in server.program("status")
    wait_until(lambda: server.request("POST", "/flush").headers["Tickwood-Warning"], "a warning")
    with pytest.warns(UserWarning, match=f"{URL} is behind: .* 403"):
        world.run(1)
    assert b"tickwood_buckets_failing 1" in server.request("GET", "/metrics").body
    s3.meddle = lambda _: None
    server.stop()
    assert other.fetch(URL, "w").tick == 3


def test_the_folder_remembers_what_it_follows(s3, tickwood):
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=3")
    tickwood("publish", URL, "--follow")
    keyless = Program(tickwood.path, tickwood.folder)
    del keyless.env["AWS_ACCESS_KEY_ID"]
    assert "is behind: AWS_ACCESS_KEY_ID is not set" in keyless.run("step", "w").stderr
    s3.meddle = lambda _: HANG_UP
    assert f"warning: {URL} is behind: cannot reach" in tickwood.run("step", "w").stderr
    with pytest.warns(UserWarning, match="cannot reach"), tw.Store(tickwood.data) as store:
        store.flush()
    s3.meddle = lambda _: None
    assert tickwood.run("flush").stderr == ""
    assert [world.tick for world in tw.published_worlds(URL)] == [2]
    s3.log.clear()
    tickwood("flush")
    assert s3.log == []


def test_following_sends_nothing_to_a_namesake_of_the_bucket(s3, tickwood):
    tickwood("world", "create", "w", "--model", "drift", "--set", "n=3")
    tickwood("publish", URL, "--follow")
    s3.objects.clear()
    assert "check AWS_ENDPOINT_URL" in tickwood.run("step", "w").stderr
    assert s3.objects == {}
    tickwood("publish", URL)
    assert tickwood.run("step", "w").stderr == ""
    assert [world.tick for world in tw.published_worlds(URL)] == [2]


@pytest.mark.parametrize("command", [("publish", URL), ("step", "w"), ("world", "list", URL)])
def test_ctrl_c_ends_the_wait_for_a_bucket(s3, tickwood, command):
    with tw.Store(tickwood.data) as store:
        drift(store)
        store.publish(URL, follow=True)
    is_asked, is_over = threading.Event(), threading.Event()
    s3.meddle = lambda _: is_asked.set() or (is_over.wait(PATIENCE) and HANG_UP)
    child = tickwood.start(*command)
    assert is_asked.wait(PATIENCE)
    child.send_signal(signal.SIGINT)
    complaint = child.communicate(timeout=PATIENCE)[1]
    is_over.set()
    assert child.returncode == -signal.SIGINT and "stopped" in complaint


# ---- Sweeps ----


@BACKENDS
def test_a_sweep_keeps_its_histories_in_a_bucket(s3, other, backend):
    options = {"seeds": range(2), "steps": 4, "backend": backend, "workers": 3}
    table = tw.sweep("drift", {"n": [5, 9]}, data=URL, **options)
    assert len(set(table["data"])) == 4
    for number, row in enumerate(table.rows()):
        world = other.fetch(row["data"], "episode", f"w{number}")
        assert (world.hash, world.info().backend) == (row["hash"], backend)
    with pytest.raises(tw.NotFoundError, match=f"but one was to {min(table['data'])}$"):
        tw.published_worlds(URL)
    with pytest.raises(tw.InvalidError, match="no bucket"):
        tw.sweep("drift", data="s3://walks", **options)
