/* Reading many ticks: the same as reading each alone, for a fraction of the work. */
#include <stdio.h>

#include "rig.h"
#include "store/read/cursor.h"
#include "store/store.h"
#include "tickwood/report.h"

enum { MOST_TICKS = 200 };

typedef struct visits {
    const uint64_t *hashes;
    int64_t ticks[MOST_TICKS];
    size_t count;
} visits;

static tw_status note_visit(int64_t tick, const tw_world *snapshot, void *user) {
    visits *seen = user;
    assert_int_equal(tw_hash(snapshot), seen->hashes[tick + 1]);
    seen->ticks[seen->count++] = tick;
    return TW_OK;
}

/* With commands and edits, and a flush halfway, so that some rows are still in the journal. */
static void live(rig *r, tw_world *world, int64_t until, uint64_t *hashes) {
    int64_t halfway = (tw_tick(world) + until) / 2;
    hashes[tw_tick(world)] = tw_hash(world);
    for (int64_t tick = tw_tick(world); tick < until; tick++) {
        if (tick % 7 == 3) {
            assert_ok(tw_set(world, 1, TW_NEW(Position, .x = (double)tick)));
        }
        assert_ok(tw_step_with(world, &(tw_command){"push", "2"}, tick % 5 == 0));
        hashes[tick + 1] = tw_hash(world);
        if (tick == halfway) {
            assert_ok(tw_store_flush(r->store));
        }
    }
    tw_destroy(&world);
}

static void make_lineage(rig *r, uint64_t *hashes) {
    live(r, add_scene(r, "w", 3, 3), 80, hashes);
    tw_world *fork = NULL;
    assert_ok(tw_store_fork(r->store, "w", 70, &(tw_fork_options){.seed = 5, .reseed = true},
                            &(tw_stored_options){"f", .record_every = 16}, &fork));
    live(r, fork, 130, hashes);
}

RIG_TEST(a_cursor_gives_any_tick_in_any_order) {
    uint64_t hashes[MOST_TICKS];
    make_lineage(r, hashes);
    for (uint64_t every = 1; every < 40; every *= 3) {
        visits seen = {.hashes = hashes};
        assert_ok(
            tw_store_each_tick(r->store, "f", TW_EARLIEST, TW_PRESENT, every, note_visit, &seen));
        assert_int_equal(seen.count, 130 / every + 1);
    }
    twi_tick_cursor *cursor = NULL;
    assert_ok(twi_open_cursor(r->store, "f", &cursor));
    uint64_t random = 1;
    int64_t tick = 0;
    for (int i = 0; i < 150; i++) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        int64_t jump = i % 10 == 0 ? (int64_t)(random >> 56) : (int64_t)(random >> 61) - 2;
        tick = (tick + jump + 130) % 130;
        tw_world *past = NULL;
        assert_ok(twi_read_at_cursor(cursor, tick, &past));
        assert_int_equal(tw_hash(past), hashes[tick + 1]);
        tw_destroy(&past);
        if (i == 70) { /* which moves rows from under it */
            assert_ok(tw_store_flush(r->store));
            assert_ok(tw_store_gc(r->store, false, NULL));
        }
    }
    twi_close_cursor(&cursor);
}

static tw_status append(const void *bytes, size_t size, void *text) {
    return tw_bytes_append(text, bytes, size);
}

static tw_status report(rig *r, const char *name, tw_selection selection, tw_bytes *text) {
    tw_source source;
    text->size = 0;
    assert_ok(tw_source_stored(r->store, name, &source));
    TW_TRY(tw_export(&source, &selection, TW_CSV, append, text));
    return tw_bytes_append(text, "", 1);
}

RIG_TEST(ranges_pass_over_dropped_ticks) {
    uint64_t hashes[MOST_TICKS];
    live(r, add_scene(r, "w", 3, 0), 50, hashes);
    assert_ok(tw_store_thin(r->store, "w", 5, 0, false, NULL));
    assert_ok(tw_store_thin(r->store, "w", 45, 10, false, NULL));
    visits all = {.hashes = hashes}, some = {.hashes = hashes};
    assert_ok(tw_store_each_tick(r->store, "w", TW_EARLIEST, TW_PRESENT, 1, note_visit, &all));
    assert_int_equal(all.count, 9);
    assert_memory_equal(all.ticks, ((int64_t[]){9, 19, 29, 39, 45, 46, 47, 48, 49}),
                        9 * sizeof(int64_t));
    assert_ok(tw_store_each_tick(r->store, "w", 12, 48, 4, note_visit, &some));
    assert_int_equal(some.count, 5);
    assert_memory_equal(some.ticks, ((int64_t[]){19, 29, 39, 45, 48}), 5 * sizeof(int64_t));
    assert_fails(tw_store_each_tick(r->store, "w", 20, 28, 1, note_visit, &some), TW_NOT_FOUND,
                 "the nearest kept ticks are 19 and 29");

    tw_bytes text = {0};
    tw_selection range = {.entity = 1, .columns = "Frozen", .has_from = true, .has_to = true};
    range.from = 12;
    range.to = 43;
    assert_ok(report(r, "w", range, &text));
    assert_string_equal(text.data, "tick,entity_id,frozen\n19,1,false\n29,1,false\n39,1,false\n");
    range.to = 18;
    assert_fails(report(r, "w", range, &text), TW_NOT_FOUND, "tick 12 of world \"w\" was dropped");
    tw_bytes_free(&text);
}

static int steps_run;

TW_WORLD_PROCESSOR(count_steps) {
    steps_run++;
    return tw_set(world, 1, TW_NEW(Position, .x = (double)tw_tick(world)));
}

RIG_TEST(ticks_without_rows_are_replayed_once_each) {
    static const tw_processor *const processors[] = {TW_PROCESSOR_OF(count_steps), NULL};
    r->options.processors = processors;
    reopen(r);
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Position)));
    assert_ok(tw_add_processor(world, count_steps, 0));
    assert_ok(tw_store_add(r->store, world, &(tw_stored_options){"w", .record_every = 100}, NULL));
    assert_ok(tw_run(world, 200));
    tw_destroy(&world);
    tw_bytes text = {0};
    steps_run = 0;
    assert_ok(report(r, "w", (tw_selection){.entity = 1, .columns = "Position"}, &text));
    assert_in_range(steps_run, 198, 200);
    assert_non_null(strstr((char *)text.data, "\n150,1,150"));
    tw_bytes_free(&text);
}

/* ---- Some of the columns ---- */

TW_COMPONENT(Wide, (double, a), (double, b), (double, c), (double, d), (double, e), (double, f),
             (double, g), (double, h));

TW_PROCESSOR(scramble, (write, Wide, w)) {
    for (size_t i = 0; i < count; i++) {
        double *fields = &w[i].a;
        for (int f = 0; f < 8; f++) {
            fields[f] =
                1 / (fields[f] + (double)chunk->entities[i] + f + 0.1 * (double)chunk->tick);
        }
    }
}

static void add_wide(rig *r, const char *name, size_t count, int64_t ticks) {
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn_copies(world, count, NULL, (tw_value[]){TW_DEFAULT(Wide)}, 1));
    assert_ok(tw_add_processor(world, scramble, 0));
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){name, .backend = r->backend}, NULL));
    assert_ok(tw_run(world, ticks / 2));
    assert_ok(tw_despawn(world, 2));
    assert_ok(tw_run(world, ticks / 2));
    tw_destroy(&world);
    reopen(r);
}

/* A filter makes a report read whole ticks. The catalog is read once before anything is counted. */
static void assert_reads_a_part(rig *r, const char *name, tw_entity entity) {
    tw_bytes whole = {0}, part = {0};
    tw_selection selection = {.entity = entity, .columns = "wide__c", .where = "true"};
    assert_ok(report(r, name, selection, &whole));
    disk_take_counts(r->disk);
    assert_ok(report(r, name, selection, &whole));
    uint64_t whole_bytes = disk_take_counts(r->disk).bytes_read;
    selection.where = NULL;
    assert_ok(report(r, name, selection, &part));
    assert_in_range(disk_take_counts(r->disk).bytes_read, whole_bytes / 16, whole_bytes * 2 / 5);
    assert_string_equal((char *)part.data, (char *)whole.data);
    assert_true(whole_bytes < disk_size(r->disk, "/data/0") * 3 / 2); /* so no block twice */
    tw_bytes_free(&whole);
    tw_bytes_free(&part);
}

RIG_TEST(only_the_chosen_columns_of_packed_ticks_are_read) {
    add_wide(r, "w", 200, 190);
    assert_reads_a_part(r, "w", 0);
    assert_reads_a_part(r, "w", 7);
}

RIG_TEST(only_the_chosen_columns_of_large_ticks_are_read) {
    add_wide(r, "w", many_rows(r->backend), 8);
    assert_reads_a_part(r, "w", 0);
}

/* The damage is done to a copy of the folder. */
static void assert_noticed(rig *r, const char *damage, tw_selection selection) {
    tw_bytes text = {0};
    rig copy = {.disk = disk_after_crash(r->disk, CRASH_KEEPS, 0)};
    assert_ok(open_on(copy.disk, NULL, &copy.store));
    assert_ok(twi_db_script(copy.store->catalog.writer, damage));
    for (selection.entity = 0; selection.entity <= 10; selection.entity += 10) {
        assert_fails(report(&copy, "w", selection, &text), TW_CORRUPT, "cannot read tick");
    }
    assert_ok(tw_store_close(&copy.store));
    disk_destroy(copy.disk);
    tw_bytes_free(&text);
}

RIG_TEST(a_part_notices_a_slice_that_is_lost_or_is_another_ticks) {
    static const tw_type mark = {.name = "Mark", .storage = TW_SPARSE};
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    assert_ok(
        tw_spawn_copies(world, many_rows(r->backend), NULL, (tw_value[]){TW_DEFAULT(Wide)}, 1));
    assert_ok(tw_add(world, 10, ((tw_value){.type = &mark})));
    assert_ok(tw_add_processor(world, scramble, 0));
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){"w", .backend = r->backend}, NULL));
    assert_ok(tw_run(world, 6));
    tw_destroy(&world);
    reopen(r);
    tw_selection selection = {.columns = "wide__c,mark"};
    assert_noticed(r, "DELETE FROM store_slices WHERE tick = 2 AND rows = 1", selection);
    assert_noticed(r, "UPDATE store_slices SET rows = 0 WHERE tick = 2 AND rows = 1", selection);
    assert_noticed(r, "DELETE FROM store_slices WHERE tick = 2 AND rows > 1", selection);
    for (int tick = 1; tick < 5; tick++) {
        char damage[200];
        snprintf(damage, sizeof damage,
                 "UPDATE store_slices SET batch = (SELECT batch FROM store_slices"
                 " WHERE tick = %d AND rows > 1) WHERE tick = %d AND rows > 1",
                 tick - 1, tick);
        assert_noticed(r, damage, selection);
    }
}

RIG_TEST(damage_to_a_part_is_never_passed_on) {
    static const char *const damages[] = {
        "UPDATE store_slices SET first_row = first_row + 1 WHERE tick = 3",
        "UPDATE store_slices SET first_row = first_row - 10 WHERE tick = 3",
        "UPDATE store_slices SET rows = rows - 1 WHERE tick = 3",
        "UPDATE store_slices SET rows = rows + 1 WHERE tick = 5",
        "DELETE FROM store_ticks WHERE tick = 3",
    };
    add_wide(r, "w", 10, 10);
    tw_bytes sound = {0}, text = {0};
    tw_selection selection = {.columns = "wide__c"};
    assert_ok(report(r, "w", selection, &sound));
    const char *file = disk_find(r->disk, "/data/0", 0);
    size_t size = disk_size(r->disk, file), refusals = 0;
    for (size_t at = 0; at < size; at += size / 60 + 1) {
        disk_flip(r->disk, file, at);
        tw_status status = report(r, "w", selection, &text);
        assert_true(status == TW_OK ? !strcmp((char *)text.data, (char *)sound.data)
                                    : status == TW_CORRUPT);
        refusals += status == TW_CORRUPT;
        disk_flip(r->disk, file, at);
    }
    assert_true(refusals > 0);

    for (size_t i = 0; i < TWI_LENGTH(damages); i++) {
        assert_noticed(r, damages[i], selection);
    }
    tw_bytes_free(&sound);
    tw_bytes_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_BOTH(a_cursor_gives_any_tick_in_any_order),
        ON_LANCE(ranges_pass_over_dropped_ticks),
        ON_LANCE(ticks_without_rows_are_replayed_once_each),
        ON_BOTH(only_the_chosen_columns_of_packed_ticks_are_read),
        ON_BOTH(only_the_chosen_columns_of_large_ticks_are_read),
        ON_LANCE(a_part_notices_a_slice_that_is_lost_or_is_another_ticks),
        ON_BOTH(damage_to_a_part_is_never_passed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
