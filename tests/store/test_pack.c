/* Packs: what arrives is what left, and whatever is wrong with a pack, nothing arrives. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "packing.h"
#include "rig.h"
#include "store/pack/pack.h"
#include "store/pack/unpack.h"
#include "store/read/cursor.h"

TW_SPARSE_COMPONENT(Stunned, (int32_t, left));

enum { MOST_TICKS = 40 };

static rig *another_rig(void) {
    void *made = NULL;
    set_up_lance(&made);
    return made;
}

static void end_rig(rig *r) {
    tear_down_rig(&(void *){r});
}

static void assert_untouched(rig *r) {
    assert_int_equal(world_count(r->store), 0);
    assert_int_equal(disk_count(r->disk, ".unpack-"), 0);
    assert_int_equal(disk_count(r->disk, "/archetypes/"), 0);
}

static void assert_same_world(tw_store *a, const char *a_name, tw_store *b, const char *b_name) {
    tw_stored_info x, y;
    assert_ok(tw_store_find(a, a_name, &x));
    assert_ok(tw_store_find(b, b_name, &y));
    assert_int_equal(x.first_tick, y.first_tick);
    assert_int_equal(x.last_tick, y.last_tick);
    assert_int_equal(x.forked_at, y.forked_at);
    assert_int_equal(x.started, y.started);
    assert_int_equal(x.record_every, y.record_every);
    assert_int_equal(x.entity_count, y.entity_count);
    assert_int_equal(x.dropped_ticks, y.dropped_ticks);
    assert_int_equal(x.hash, y.hash);
    for (int64_t i = x.first_tick; i <= x.last_tick + 1; i++) {
        int64_t tick = i > x.last_tick ? TW_PRESENT : i;
        tw_world *here = NULL, *there = NULL;
        tw_status status = tw_store_read(a, a_name, tick, &here);
        if (status == TW_OK) {
            assert_ok(tw_store_read(b, b_name, tick, &there));
            assert_int_equal(tw_hash(here), tw_hash(there));
            assert_int_equal(tw_schema_hash(here), tw_schema_hash(there));
        } else {
            assert_fails(status, TW_NOT_FOUND, "was dropped");
            assert_fails(tw_store_read(b, b_name, tick, &there), TW_NOT_FOUND, "was dropped");
        }
        tw_destroy(&here);
        tw_destroy(&there);
    }
}

/* Ticks with a command and with edits, among them of a sparse type. */
static void live(tw_world *world, int steps) {
    for (int i = 0; i < steps; i++) {
        if (i % 3 == 1) {
            assert_ok(tw_add(world, 1, TW_NEW(Stunned, .left = i)));
        } else if (tw_has(world, 1, Stunned)) {
            assert_ok(tw_remove(world, 1, Stunned));
        }
        assert_ok(tw_step_with(world, &(tw_command){"push", "1.5"}, i % 2));
    }
}

static tw_world *fork_of(rig *r, const char *parent, int64_t tick, tw_stored_options options) {
    tw_world *fork = NULL;
    tw_fork_options reseeded = {.seed = (uint64_t)tick + 7, .reseed = true};
    assert_ok(tw_store_fork(r->store, parent, tick, &reseeded, &options, &fork));
    return fork;
}

/* "w", its fork "f" with record_every, and that one's fork "g", which has edits saved. */
static void make_family(rig *r, size_t movers) {
    tw_world *world = add_scene(r, "w", movers, 6);
    live(world, 8);
    tw_destroy(&world);
    world = fork_of(r, "w", 4, (tw_stored_options){"f", .record_every = 4, .name_space = "other"});
    live(world, 8);
    tw_destroy(&world);
    world = fork_of(r, "f", 9, (tw_stored_options){"g", .record_every = 3, .note = "mine"});
    live(world, 4);
    assert_ok(tw_despawn(world, 2));
    assert_ok(tw_store_save(r->store, "g", world));
    tw_destroy(&world);
}

static void assert_runs_on_alike(tw_store *a, tw_store *b, const char *name) {
    tw_world *here = NULL, *there = NULL;
    assert_ok(tw_store_resume(a, name, &here));
    assert_ok(tw_store_resume(b, name, &there));
    live(here, 4);
    live(there, 4);
    assert_int_equal(tw_hash(here), tw_hash(there));
    tw_destroy(&here);
    tw_destroy(&there);
    assert_replays(b, name);
}

RIG_TEST(a_fork_arrives_with_its_past_on_the_other_back_end) {
    make_family(r, many_rows(TW_LANCE));
    tw_bytes pack = pack_of(r->store, "g"), note = {0};
    rig *far = another_rig();
    tw_backend other = r->backend == TW_LANCE ? TW_ICEBERG : TW_LANCE;
    tw_stored_info sent, got;
    assert_ok(unpack(far->store, &pack, &(tw_stored_options){.backend = other}, &got));
    cut_power(far);
    assert_ok(tw_store_find(r->store, "g", &sent));
    assert_string_equal(got.id.text, sent.id.text);
    assert_string_equal(got.name_space, "other");
    assert_int_equal(got.backend, other);
    assert_int_equal(world_count(far->store), 3);
    assert_fails(tw_store_find(far->store, "f", &got), TW_NOT_FOUND, "no world");
    assert_ok(tw_store_note(far->store, "g", &note));
    assert_string_equal(note.data, "mine");
    assert_same_world(r->store, "g", far->store, "g");
    assert_runs_on_alike(r->store, far->store, "g");

    tw_world *here = fork_of(r, "g", 2, (tw_stored_options){.name = "h"});
    tw_world *there = fork_of(far, "g", 2, (tw_stored_options){.name = "h"});
    live(here, 2);
    live(there, 2);
    assert_same_world(r->store, "h", far->store, "h");
    tw_destroy(&here);
    tw_destroy(&there);
    assert_ok(tw_store_flush(far->store));
    assert_verifies(far->store);
    assert_int_equal(disk_count(far->disk, ".unpack-"), 0);
    tw_bytes_free(&pack);
    tw_bytes_free(&note);
    end_rig(far);
}

RIG_TEST(worlds_that_never_stepped_arrive_too) {
    tw_world *world = add_scene(r, "new", 3, 2);
    tw_destroy(&world);
    world = fork_of(r, "new", TW_PRESENT, (tw_stored_options){.name = "of-new"});
    live(world, 3);
    tw_destroy(&world);
    world = fork_of(r, "of-new", 1, (tw_stored_options){.name = "waits"});
    tw_destroy(&world);
    world = fork_of(r, "waits", TW_PRESENT, (tw_stored_options){.name = "of-waits"});
    live(world, 2);
    tw_destroy(&world);
    rig *far = another_rig();
    const char *names[] = {"new", "of-new", "waits", "of-waits"};
    for (size_t i = 0; i < TWI_LENGTH(names); i++) {
        assert_ok(twi_copy_world(r->store, names[i], far->store, NULL, NULL));
        assert_same_world(r->store, names[i], far->store, names[i]);
    }
    for (size_t i = 0; i < TWI_LENGTH(names); i++) {
        assert_runs_on_alike(r->store, far->store, names[i]);
    }
    assert_verifies(far->store);
    end_rig(far);
}

RIG_TEST(dropped_ticks_stay_dropped_and_can_be_replayed_across) {
    tw_world *world = add_scene(r, "w", 4, 4);
    live(world, 20);
    tw_destroy(&world);
    world = fork_of(r, "w", 13, (tw_stored_options){.name = "f"});
    live(world, 12);
    tw_destroy(&world);
    assert_ok(tw_store_remove(r->store, "w"));
    assert_ok(tw_store_thin(r->store, "f", 6, 0, false, NULL));
    assert_ok(tw_store_thin(r->store, "f", TW_PRESENT, 5, false, NULL));
    rig *far = another_rig();
    tw_stored_info info;
    assert_ok(twi_copy_world(r->store, "f", far->store, NULL, &info));
    assert_true(info.dropped_ticks > 15 && info.first_tick > 2);
    assert_same_world(r->store, "f", far->store, "f");
    assert_runs_on_alike(r->store, far->store, "f");
    assert_verifies(far->store);
    assert_ok(tw_store_gc(far->store, false, NULL));
    assert_same_world(r->store, "f", far->store, "f");
    end_rig(far);
}

RIG_TEST(ancestors_that_were_removed_and_collected_come_along) {
    make_family(r, 3);
    assert_ok(tw_store_remove(r->store, "w"));
    assert_ok(tw_store_remove(r->store, "f"));
    assert_ok(tw_store_gc(r->store, false, NULL));
    rig *far = another_rig();
    assert_ok(twi_copy_world(r->store, "g", far->store, NULL, NULL));
    assert_same_world(r->store, "g", far->store, "g");
    assert_runs_on_alike(r->store, far->store, "g");
    end_rig(far);
}

static tw_status read_to_end(twi_packer *packer, tw_bytes *pack) {
    const void *bytes = NULL;
    for (size_t size = 1; size > 0;) {
        TW_TRY(twi_next_of_pack(packer, &bytes, &size));
        TW_TRY(tw_bytes_append(pack, bytes, size));
    }
    return TW_OK;
}

RIG_TEST(a_world_may_run_on_and_be_thinned_while_it_is_packed) {
    tw_world *world = add_scene(r, "w", 3, 0);
    live(world, 8);
    uint64_t hash = tw_hash(world);
    twi_packer *early = NULL, *late = NULL;
    assert_ok(twi_open_packer(r->store, "w", &early));
    assert_ok(twi_open_packer(r->store, "w", &late));
    live(world, 4);
    tw_destroy(&world);
    assert_ok(tw_store_thin(r->store, "w", 5, 0, false, NULL));
    tw_bytes pack = {0};
    tw_stored_info info;
    assert_ok(read_to_end(early, &pack));
    assert_ok(unpack(r->store, &pack, &(tw_stored_options){.name = "x"}, &info));
    assert_true(info.first_tick == 5 && info.last_tick == 7 && info.hash == hash);
    assert_ok(tw_store_thin(r->store, "w", 10, 0, false, NULL));
    assert_fails(read_to_end(late, &pack), TW_NOT_FOUND, "its last tick, 7, has been dropped");
    twi_close_packer(&early);
    twi_close_packer(&late);
    tw_bytes_free(&pack);
}

RIG_TEST(a_world_that_gc_takes_from_under_a_reader_is_not_called_damaged) {
    tw_world *world = add_scene(r, "w", 3, 0);
    live(world, 4);
    tw_destroy(&world);
    twi_packer *packer = NULL;
    twi_tick_cursor *cursor = NULL;
    assert_ok(twi_open_packer(r->store, "w", &packer));
    assert_ok(twi_open_cursor(r->store, "w", &cursor));
    assert_ok(tw_store_remove(r->store, "w"));
    assert_ok(tw_store_gc(r->store, false, NULL));
    tw_bytes pack = {0};
    assert_fails(read_to_end(packer, &pack), TW_NOT_FOUND, "\"w\" was removed");
    assert_fails(twi_read_at_cursor(cursor, 2, &world), TW_NOT_FOUND, "\"w\" was removed");
    twi_close_packer(&packer);
    twi_close_cursor(&cursor);
    tw_bytes_free(&pack);
}

/* Into the store that it came from, beside a world that is being recorded into the same tables. */
RIG_TEST(no_two_worlds_share_a_name_or_an_id) {
    uint64_t hashes[MOST_TICKS];
    tw_world *world = add_scene(r, "w", many_rows(TW_LANCE), 3);
    run_noting(world, 3, hashes);
    tw_bytes pack = pack_of(r->store, "w");
    run_noting(world, 2, hashes);
    tw_stored_info first, second;
    assert_ok(tw_store_find(r->store, "w", &first));
    assert_fails(unpack(r->store, &pack, NULL, NULL), TW_EXISTS, "another name");
    assert_fails(unpack(r->store, &pack, &(tw_stored_options){"x", .id = first.id.text}, NULL),
                 TW_EXISTS, first.id.text);
    assert_fails(unpack(r->store, &pack, &(tw_stored_options){"x", .record_every = 2}, NULL),
                 TW_INVALID, "record_every");
    assert_int_equal(world_count(r->store), 1);
    assert_ok(unpack(r->store, &pack, &(tw_stored_options){.name = "x"}, &second));
    assert_string_not_equal(first.id.text, second.id.text);
    assert_int_equal(second.last_tick, 2);
    run_noting(world, 2, hashes);
    tw_destroy(&world);

    assert_ok(tw_store_remove(r->store, "w")); /* whose rows stay */
    assert_ok(unpack(r->store, &pack, NULL, &second));
    assert_string_not_equal(first.id.text, second.id.text);
    reopen(r);
    assert_history(r->store, first.id.text, -1, 6, hashes);
    assert_history(r->store, "w", -1, 2, hashes);
    assert_history(r->store, "x", -1, 2, hashes);
    assert_verifies(r->store);
    tw_bytes_free(&pack);
}

static bool tries_everything(void) {
    return getenv("TICKWOOD_EVERY_CRASH") != NULL;
}

RIG_TEST(damage_at_any_byte_is_refused_and_adds_nothing) {
    tw_world *world = add_scene(r, "w", 2, 0);
    live(world, 2);
    tw_destroy(&world);
    tw_bytes pack = pack_of(r->store, "w");
    rig *far = another_rig();
    for (size_t at = 0; at < pack.size; at++) {
        assert_fails(unpack(far->store, &(tw_bytes){.data = pack.data, .size = at}, NULL, NULL),
                     TW_CORRUPT, at ? "cut short" : "empty");
        pack.data[at] ^= (uint8_t)(1 << at % 8);
        assert_fails(unpack(far->store, &pack, NULL, NULL), TW_CORRUPT, "damaged");
        pack.data[at] ^= (uint8_t)(1 << at % 8);
    }
    assert_ok(tw_bytes_append(&pack, "\n", 1));
    assert_fails(unpack(far->store, &pack, NULL, NULL), TW_CORRUPT, "more follows its end");
    assert_untouched(far);
    tw_bytes_free(&pack);
    end_rig(far);
}

/* ---- Packs with sound frames, and records that lie ---- */

static tw_bytes forge(const tw_bytes *pack, forgery *change, size_t frame_size) {
    tw_bytes content = {0};
    assert_ok(unframe(pack, change, &content));
    tw_bytes forged = frame_all(&content, frame_size);
    tw_bytes_free(&content);
    return forged;
}

#define FORGERY(name, condition, change)                                                           \
    static bool name(twi_pack_record *record TW_I_UNUSED, int place TW_I_UNUSED) {                 \
        if (condition) {                                                                           \
            change;                                                                                \
        }                                                                                          \
        return true;                                                                               \
    }
#define IS(what) (record->kind == TWI_PACK_##what)

FORGERY(lose_head, IS(HEAD), return false)
FORGERY(lose_generation, place == 1, return false)
FORGERY(lose_tick, IS(TICK) && record->tick.tick == 2, return false)
FORGERY(lose_present, IS(PRESENT), return false)
FORGERY(lose_start, place == 2, record->tick.state.left = 0)
FORGERY(lose_state, IS(TICK) && record->tick.tick == 2, record->tick.state.left = 0)
FORGERY(cut_state, place == 2, record->tick.state.left--)
FORGERY(cut_edits, IS(TICK) && record->tick.edits.left, record->tick.edits.left--)
FORGERY(cut_commands, IS(TICK) && record->tick.commands.left, record->tick.commands.left--)
FORGERY(climb_out, IS(GENERATION), record->generation.name_space = "../../x")
FORGERY(misname, IS(HEAD), record->head.name = "a\nb")
FORGERY(move_fork, IS(GENERATION) && place > 1, record->generation.forked_at++)
FORGERY(only_ancestors, IS(GENERATION), record->generation.is_ancestor = true)
FORGERY(no_ancestors, IS(GENERATION), record->generation.is_ancestor = false)
FORGERY(change_present, IS(PRESENT), record->present.hash++)
FORGERY(never_record, IS(GENERATION), record->generation.record_every = 0)
FORGERY(add_command, place == 3,
        (*record = (twi_pack_record){TWI_PACK_COMMAND,
                                     .command = {.id = {"01890000-0000-7000-8000-000000000001"},
                                                 .type = "spawn",
                                                 .payload = "{}, \"status\": 1"}}))
FORGERY(garble_error, place == 3,
        (*record = (twi_pack_record){TWI_PACK_COMMAND,
                                     .command = {.id = {"01890000-0000-7000-8000-000000000001"},
                                                 .type = "spawn",
                                                 .payload = "{}",
                                                 .error = "\xff"}}))

RIG_TEST(records_that_do_not_fit_are_refused) {
    static const struct {
        forgery *change;
        const char *words;
    } cases[] = {
        {lose_head, "no head"},
        {lose_generation, "out of order"},
        {lose_tick, "out of order"},
        {lose_present, "cut short"},
        {lose_start, "has no state"},
        {lose_state, "another state"},
        {cut_state, "checksum"},
        {cut_edits, "checksum"},
        {cut_commands, "wrong form"},
        {climb_out, "namespace"},
        {misname, "a name"},
        {move_fork, "where its parent ends"},
        {only_ancestors, "before its world begins"},
        {no_ancestors, "where its parent ends"},
        {change_present, "not what it says"},
        {never_record, "wrong form"},
        {add_command, "not JSON"},
        {garble_error, "wrong form"},
    };
    make_family(r, 3);
    tw_bytes pack = pack_of(r->store, "g");
    rig *far = another_rig();
    for (size_t i = 0; i < TWI_LENGTH(cases); i++) {
        tw_bytes forged = forge(&pack, cases[i].change, TWI_FRAME_CONTENT);
        assert_fails(unpack(far->store, &forged, NULL, NULL), TW_CORRUPT, cases[i].words);
        tw_bytes_free(&forged);
    }
    tw_bytes framed = forge(&pack, NULL, 300); /* so that damage comes after work has begun */
    for (size_t at = 100; at < framed.size; at += framed.size / 8) {
        framed.data[at]++;
        assert_fails(unpack(far->store, &framed, NULL, NULL), TW_CORRUPT, "damaged");
        framed.data[at]--;
    }
    assert_untouched(far);
    assert_ok(unpack(far->store, &framed, NULL, NULL));
    assert_same_world(r->store, "g", far->store, "g");
    tw_bytes_free(&framed);
    tw_bytes_free(&pack);
    end_rig(far);
}

static void *allocate_little(void *most, size_t size, size_t align TW_I_UNUSED) {
    *(size_t *)most = twi_max(*(size_t *)most, size);
    return malloc(size);
}

static void release_little(void *most TW_I_UNUSED, void *memory, size_t size TW_I_UNUSED) {
    free(memory);
}

RIG_TEST(a_small_pack_cannot_ask_for_much) {
    size_t most = 0;
    r->options.allocator = (tw_allocator){allocate_little, release_little, &most};
    reopen(r);
    tw_bytes content = {0};
    twi_writer out = {.bytes = &content};
    twi_put_u8(&out, TWI_PACK_HEAD);
    twi_put_u64(&out, UINT64_MAX);
    assert_ok(twi_append_copies(&content, 0, (size_t)3 * TWI_FRAME_CONTENT));
    tw_bytes pack = frame_all(&content, TWI_FRAME_CONTENT);
    assert_true(pack.size >= content.size / TWI_FRAME_RATIO);
    assert_fails(unpack(r->store, &pack, NULL, NULL), TW_CORRUPT, "cut short");
    assert_in_range(most, content.size / 2, 2 * content.size);
    assert_ok(tw_store_close(&r->store));
    tw_bytes_free(&content);
    tw_bytes_free(&pack);
}

/* ---- Crashes, and disks that fail ---- */

typedef struct trial {
    uint64_t hashes[MOST_TICKS];
    tw_bytes pack;
    unsigned points, whole, absent;
    int countdown;
    twi_error failure;
} trial;

static tw_status refuse(const tw_damage *damage, void *user TW_I_UNUSED) {
    return tw_fail(TW_CORRUPT, "%s %s", damage->file, damage->problem);
}

static tw_status check_tick(int64_t tick, const tw_world *snapshot, void *user) {
    const trial *t = user;
    return tw_hash(snapshot) == t->hashes[tick + 1] ? TW_OK : tw_fail(TW_MISMATCH, "another hash");
}

/* The host has "w" throughout, and "x" whole or not at all. This may run in the disk's hook. */
static tw_status check_host(trial *t, tw_store *store, disk *d) {
    size_t count = 0;
    TW_TRY(tw_store_list(store, true, count_world, &count));
    if (count == 1) {
        t->absent++;
        TW_TRY(unpack(store, &t->pack, &(tw_stored_options){.name = "x"}, NULL));
    } else {
        t->whole++;
    }
    TW_TRY(tw_store_each_tick(store, "w", TW_EARLIEST, 1, 1, check_tick, t));
    TW_TRY(tw_store_each_tick(store, "x", TW_EARLIEST, 1, 1, check_tick, t));
    TW_TRY(tw_store_flush(store));
    TW_TRY(tw_store_verify(store, refuse, NULL, &(tw_verified){0}));
    return disk_count(d, ".unpack-") == 0 ? TW_OK : tw_fail(TW_MISMATCH, "an annex is left");
}

static int crash(const disk *d, const char *verb TW_I_UNUSED, void *user) {
    trial *t = user;
    if (++t->points % 11 != 0 && !tries_everything()) {
        return 0;
    }
    disk *after = disk_after_crash(d, (crash_kind)(t->points % 3), t->points);
    tw_store *store = NULL;
    tw_status status = open_on(after, NULL, &store);
    status = status == TW_OK ? check_host(t, store, after) : status;
    if (status != TW_OK && t->failure.status == TW_OK) {
        twi_keep_error(twi_at(status, "crash %u", t->points), &t->failure);
    }
    (void)tw_store_close(&store);
    disk_destroy(after);
    return 0;
}

static void prepare(trial *t, rig *r) {
    *t = (trial){0};
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn(world, NULL, TW_NEW(Position, .x = 1)));
    assert_ok(tw_spawn(world, NULL, TW_NEW(Velocity, .vx = 1)));
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){"w", .backend = r->backend}, NULL));
    run_noting(world, 2, t->hashes);
    tw_destroy(&world);
    t->pack = pack_of(r->store, "w");
}

RIG_TEST(a_crash_leaves_the_whole_world_or_none) {
    trial t;
    prepare(&t, r);
    disk_set_hook(r->disk, crash, &t);
    assert_ok(unpack(r->store, &t.pack, &(tw_stored_options){.name = "x"}, NULL));
    disk_set_hook(r->disk, NULL, NULL);
    assert_ok(twi_restore_error(&t.failure));
    assert_true(t.whole > 0 && t.absent > 0);
    tw_bytes_free(&t.pack);
}

static int fail_once(const disk *d TW_I_UNUSED, const char *verb, void *user) {
    trial *t = user;
    return strcmp(verb, "remove") != 0 && t->countdown-- == 0 ? ENOSPC : 0;
}

RIG_TEST(a_failed_write_adds_nothing) {
    trial t;
    prepare(&t, r);
    for (int point = 0; t.countdown <= 0; point += tries_everything() ? 1 : 17) {
        disk *d = disk_after_crash(r->disk, CRASH_KEEPS, 0);
        tw_store *store = NULL;
        assert_ok(open_on(d, NULL, &store));
        t.countdown = point;
        disk_set_hook(d, fail_once, &t);
        tw_status status = unpack(store, &t.pack, &(tw_stored_options){.name = "x"}, NULL);
        disk_set_hook(d, NULL, NULL);
        assert_int_equal(world_count(store), status == TW_OK ? 2 : 1);
        assert_ok(check_host(&t, store, d));
        assert_ok(tw_store_close(&store));
        disk_destroy(d);
    }
    assert_true(t.whole > 0 && t.absent > 0);
    tw_bytes_free(&t.pack);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_fork_arrives_with_its_past_on_the_other_back_end),
        ON_LANCE(worlds_that_never_stepped_arrive_too),
        ON_LANCE(dropped_ticks_stay_dropped_and_can_be_replayed_across),
        ON_LANCE(ancestors_that_were_removed_and_collected_come_along),
        ON_LANCE(a_world_may_run_on_and_be_thinned_while_it_is_packed),
        ON_LANCE(a_world_that_gc_takes_from_under_a_reader_is_not_called_damaged),
        ON_BOTH(no_two_worlds_share_a_name_or_an_id),
        ON_LANCE(damage_at_any_byte_is_refused_and_adds_nothing),
        ON_LANCE(records_that_do_not_fit_are_refused),
        ON_LANCE(a_small_pack_cannot_ask_for_much),
        ON_BOTH(a_crash_leaves_the_whole_world_or_none),
        ON_BOTH(a_failed_write_adds_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
