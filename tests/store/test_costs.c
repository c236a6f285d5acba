/* What recording and reading cost in bytes, files, syncs and descriptors. */
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "rig.h"
#include "tickwood/report.h"

enum { ROW_BYTES = 32 }; /* a position and a velocity; handles take next to nothing */

TW_PROCESSOR(slide, (write, Position, p)) {
    for (size_t i = 0; i < count; i++) {
        p[i].x += 1;
    }
}

TW_WORLD_PROCESSOR(poke) {
    tw_entity chosen = 1 + (tw_entity)tw_tick(world) * 2500 % tw_entity_count(world);
    return tw_set(world, chosen, TW_NEW(Position, .x = 1, .y = (double)tw_tick(world) + 1));
}

static double noise(uint64_t entity, uint64_t field) {
    return (double)(int64_t)twi_mix(entity, field) / 1e15;
}

/* With values that do not compress, if it is `noisy`. */
static tw_world *add_world(rig *r, const char *name, size_t count, const tw_processor *processor,
                           bool noisy) {
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn_copies(world, count, NULL,
                              (tw_value[]){TW_DEFAULT(Position), TW_DEFAULT(Velocity)}, 2));
    for (tw_entity entity = 1; noisy && entity <= count; entity++) {
        *tw_get_mut(world, entity, Position) = (Position){noise(entity, 1), noise(entity, 2)};
        *tw_get_mut(world, entity, Velocity) = (Velocity){noise(entity, 3), noise(entity, 4)};
    }
    assert_ok(tw_add_processor_from(world, processor, 0));
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){name, .backend = r->backend}, NULL));
    return world;
}

static tw_world *add_plain(rig *r, const char *name, size_t count, const tw_processor *processor) {
    return add_world(r, name, count, processor, false);
}

RIG_TEST(size_follows_the_chunks_that_change) {
    enum { COUNT = 100 * TW_CHUNK_ROWS, TICKS = 100 };
    tw_world *world = add_world(r, "w", COUNT, TW_PROCESSOR_OF(poke), true);
    assert_ok(tw_run(world, TICKS));
    assert_ok(tw_store_flush(r->store));
    assert_in_range(disk_size(r->disk, "/archetypes/"), COUNT * ROW_BYTES,
                    (size_t)COUNT * ROW_BYTES * TICKS * 3 / 100);
    tw_destroy(&world);
}

RIG_TEST(size_follows_the_fields_that_change_in_forks_too) {
    enum { COUNT = 10000 };
    tw_world *world = add_world(r, "w", COUNT, TW_PROCESSOR_OF(slide), true), *fork = NULL;
    assert_ok(tw_run(world, 10));
    assert_ok(tw_store_sync(r->store));
    size_t size = disk_size(r->disk, "/archetypes/");
    assert_in_range(size, COUNT * (ROW_BYTES + 10 * 8), COUNT * (ROW_BYTES + 10 * 8 + 2));
    assert_ok(tw_fork(world, NULL, &fork));
    assert_ok(tw_store_add(r->store, fork, &(tw_stored_options){.parent = "w"}, NULL));
    assert_ok(tw_step(fork));
    assert_ok(tw_store_sync(r->store));
    assert_in_range(disk_size(r->disk, "/archetypes/") - size, COUNT * 8, COUNT * 9);
    tw_destroy(&fork);
    tw_destroy(&world);
}

static tw_status keep_file_count(const tw_table_info *table, void *user) {
    *(size_t *)user = table->version ? table->file_count : 0;
    return TW_OK;
}

static size_t published_files(tw_store *store) {
    size_t count = 0;
    assert_ok(tw_store_tables(store, keep_file_count, &count));
    return count;
}

TW_PROCESSOR(grow_older, (write, Age, a)) {
    for (size_t i = 0; i < count; i++) {
        a[i].ticks = (int32_t)(twi_mix(chunk->entities[i], (uint64_t)chunk->tick) % 16);
    }
}

/* Each row has four bits of news. The worlds' ticks lie mixed in the same batches. */
RIG_TEST(ticks_of_integers_are_packed_and_take_little_more_than_their_news) {
    enum { COUNT = 700, TICKS = 60 };
    uint64_t hashes[2][TICKS + 1];
    const char *names[] = {"a", "b"};
    tw_world *worlds[2];
    for (int i = 0; i < 2; i++) {
        assert_ok(tw_create(NULL, &worlds[i]));
        assert_ok(tw_spawn_copies(worlds[i], COUNT + i, NULL, (tw_value[]){TW_DEFAULT(Age)}, 1));
        assert_ok(tw_add_processor(worlds[i], grow_older, 0));
        tw_stored_options options = {names[i], .backend = r->backend};
        assert_ok(tw_store_add(r->store, worlds[i], &options, NULL));
    }
    for (int turn = 0; turn < 6; turn++) {
        run_noting(worlds[turn % 2], TICKS / 3, hashes[turn % 2]);
    }
    assert_ok(tw_store_sync(r->store));
    cut_power(r);
    for (int i = 0; i < 2; i++) {
        assert_history(r->store, names[i], -1, TICKS - 1, hashes[i]);
        tw_destroy(&worlds[i]);
    }
    assert_verifies(r->store);
    assert_in_range(disk_size(r->disk, "/data/0"), COUNT * TICKS,
                    2 * COUNT * TICKS * (r->backend == TW_LANCE ? 5 : 12) / 4);
}

RIG_TEST(a_large_file_is_left_as_it_is) {
    tw_world *world = NULL;
    assert_ok(make_scene(200000, 0, NULL, &world));
    assert_ok(tw_remove_processor(world, "churn"));
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){"w", .backend = r->backend}, NULL));
    for (int i = 0; i < 2; i++) {
        assert_ok(tw_step(world));
        assert_ok(tw_store_flush(r->store));
    }
    assert_int_equal(published_files(r->store), 2);
    reopen(r); /* and the starting state, which the catalog held at first, takes no room there */
    assert_in_range(disk_size(r->disk, "catalog.sqlite"), 1, 1 << 20);
    assert_replays(r->store, "w");
    tw_destroy(&world);
}

/* With 200 columns, a file has its 100,000 blocks after 500 ticks. */
RIG_TEST(a_long_run_is_sealed_as_it_goes) {
    enum { FIELDS = 200, TICKS = 600 };
    char names[FIELDS][16];
    tw_field fields[FIELDS];
    for (int i = 0; i < FIELDS; i++) {
        snprintf(names[i], sizeof names[i], "f%d", i);
        fields[i] = (tw_field){.name = names[i], .kind = TW_U8};
    }
    tw_type wide = {.name = "Wide", .fields = fields, .field_count = FIELDS};
    uint64_t hashes[TICKS + 1];
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn_copies(world, 300, NULL, &(tw_value){.type = &wide}, 1));
    assert_ok(tw_store_add(r->store, world, &(tw_stored_options){.name = "w"}, NULL));
    for (int i = 0; i < TICKS / 50; i++) {
        run_noting(world, 50, hashes);
        assert_ok(tw_store_sync(r->store));
    }
    assert_int_equal(published_files(r->store), 1);
    assert_history(r->store, "w", 498, 501, hashes);
    assert_ok(tw_store_flush(r->store));
    assert_int_equal(published_files(r->store), 2);
    assert_verifies(r->store);
    tw_destroy(&world);
}

static uint64_t bytes_to_open_and_read(rig *r, int64_t tick, uint64_t hash) {
    tw_world *past = NULL;
    assert_ok(tw_store_close(&r->store));
    disk_take_counts(r->disk);
    reopen(r);
    assert_ok(tw_store_read(r->store, "w", tick, &past));
    assert_int_equal(tw_hash(past), hash);
    tw_destroy(&past);
    return disk_take_counts(r->disk).bytes_read;
}

RIG_TEST(small_ticks_are_packed_and_read_at_a_flat_cost) {
    tw_world *world = add_plain(r, "w", 5, TW_PROCESSOR_OF(slide));
    assert_ok(tw_run(world, 1000));
    uint64_t early = bytes_to_open_and_read(r, 999, tw_hash(world));
    tw_destroy(&world);
    r->options.processors = (const tw_processor *[]){TW_PROCESSOR_OF(slide), NULL};
    reopen(r);
    assert_ok(tw_store_resume(r->store, "w", &world));
    assert_ok(tw_run(world, 9000));
    assert_ok(tw_store_sync(r->store));
    assert_in_range(disk_take_counts(r->disk).syncs, 1, 1000);
    assert_in_range(bytes_to_open_and_read(r, 9999, tw_hash(world)), 1, 2 * early);
    assert_in_range(disk_size(r->disk, disk_find(r->disk, "/data/00000001", 0)), 1,
                    10000 * 5 * ROW_BYTES / 2);
    tw_destroy(&world);
}

/* Every other table has so many rows, and the rest have one. */
static tw_world *add_tables(rig *r, int tables, size_t rows) {
    tw_world *world = NULL;
    assert_ok(tw_create(NULL, &world));
    for (int i = 0; i < tables; i++) {
        char name[16];
        snprintf(name, sizeof name, "Tag%d", i);
        assert_ok(tw_spawn_copies(world, i % 2 ? 1 : rows, NULL,
                                  &(tw_value){.type = &(tw_type){.name = name}}, 1));
    }
    assert_ok(
        tw_store_add(r->store, world, &(tw_stored_options){"w", .backend = r->backend}, NULL));
    return world;
}

RIG_TEST(many_tables_take_few_descriptors) {
    enum { TABLES = 40 };
    tw_world *world = add_tables(r, TABLES, many_rows(r->backend)), *past = NULL;
    assert_ok(tw_run(world, 2));
    reopen(r);
    assert_int_equal(disk_count(r->disk, "/data/0"), TABLES);
    assert_ok(tw_store_read(r->store, "w", 1, &past));
    assert_int_equal(tw_hash(past), tw_hash(world));
    assert_in_range(disk_take_counts(r->disk).most_open, 1, 30);
    tw_destroy(&past);
    tw_destroy(&world);
}

static uint64_t syncs_of_a_step(rig *r, tw_world **world) {
    tw_destroy(world);
    assert_ok(tw_store_close(&r->store));
    disk_take_counts(r->disk);
    assert_ok(open_on(r->disk, NULL, &r->store));
    assert_ok(tw_store_resume(r->store, "w", world));
    assert_ok(tw_step(*world));
    assert_ok(tw_store_close(&r->store));
    return disk_take_counts(r->disk).syncs;
}

RIG_TEST(many_tables_share_their_syncs) {
    tw_world *world = add_tables(r, 24, 1);
    for (int i = 0; i < 2; i++) {
        assert_in_range(syncs_of_a_step(r, &world), 1, r->backend == TW_LANCE ? 19 : 21);
    }
    cut_power(r);
    assert_verifies(r->store);
    assert_replays(r->store, "w");
    tw_destroy(&world);
}

RIG_TEST(an_idle_store_flushes_by_itself) {
    r->options.idle_seconds = 1;
    reopen(r);
    tw_world *world = add_plain(r, "w", 5, TW_PROCESSOR_OF(slide));
    assert_ok(tw_step(world));
    for (int i = 0; i < 1200 && disk_count(r->disk, ".manifest") == 0; i++) {
        usleep(50000);
    }
    assert_int_equal(disk_count(r->disk, ".manifest"), 1);
    tw_destroy(&world);
}

static tw_status append_to(const void *bytes, size_t size, void *text) {
    return tw_bytes_append(text, bytes, size);
}

/* A filter makes a trace read whole ticks. */
static tw_status trace(rig *r, tw_entity entity, const char *filter, tw_bytes *text) {
    tw_source source;
    text->size = 0;
    assert_ok(tw_source_stored(r->store, "fork", &source));
    TW_TRY(tw_export(&source, &(tw_selection){.entity = entity, .where = filter}, TW_JSON_LINES,
                     append_to, text));
    return tw_bytes_append(text, "", 1);
}

/* Returns how many times less it read than the whole ticks have. */
static uint64_t check_trace(rig *r, tw_entity entity) {
    tw_bytes whole = {0}, alone = {0};
    disk_take_counts(r->disk);
    assert_ok(trace(r, entity, "true", &whole));
    uint64_t whole_bytes = disk_take_counts(r->disk).bytes_read;
    assert_ok(trace(r, entity, NULL, &alone));
    assert_string_equal((char *)alone.data, (char *)whole.data);
    tw_bytes_free(&whole);
    tw_bytes_free(&alone);
    return whole_bytes / disk_take_counts(r->disk).bytes_read;
}

RIG_TEST(a_trace_reads_only_its_entity_of_a_large_tick) {
    enum { COUNT = 10 * TW_CHUNK_ROWS, STEADY = 9000, DOOMED = 7, FROZEN = 5000, MANY_LATE = 4100 };
    tw_world *world = add_plain(r, "w", COUNT, TW_PROCESSOR_OF(slide)), *fork = NULL;
    assert_ok(tw_run(world, 4));
    assert_ok(tw_fork(world, NULL, &fork));
    assert_ok(tw_store_add(r->store, fork, &(tw_stored_options){"fork", .parent = "w"}, NULL));
    assert_ok(tw_despawn(fork, DOOMED));
    assert_ok(tw_add(fork, FROZEN, TW_DEFAULT(Frozen)));
    tw_entity late[MANY_LATE];
    assert_ok(tw_spawn_copies(fork, MANY_LATE, late,
                              (tw_value[]){TW_NEW(Age, 3), TW_DEFAULT(Things)}, 2));
    assert_ok(tw_run(fork, 4));
    reopen(r);

    assert_true(check_trace(r, STEADY) >= 4);
    const tw_entity restless[] = {DOOMED, FROZEN, COUNT, late[0], late[MANY_LATE - 1]};
    for (size_t i = 0; i < TWI_LENGTH(restless); i++) {
        check_trace(r, restless[i]);
    }
    tw_destroy(&fork);
    tw_destroy(&world);
}

RIG_TEST(a_trace_reports_damage_to_its_entity) {
    tw_world *world = add_plain(r, "fork", 2 * (size_t)TW_CHUNK_ROWS, TW_PROCESSOR_OF(slide));
    assert_ok(tw_step(world));
    reopen(r);
    const char *file = disk_find(r->disk, "/data/0", 0);
    size_t size = disk_size(r->disk, file), refusals = 0;
    tw_bytes sound = {0}, read = {0};
    assert_ok(trace(r, 1, NULL, &sound));
    for (size_t at = 0; at < size; at += size / 50 + 1) {
        disk_flip(r->disk, file, at);
        tw_status status = trace(r, 1, NULL, &read);
        assert_true(status == TW_OK ? !strcmp((char *)read.data, (char *)sound.data)
                                    : status == TW_CORRUPT);
        refusals += status == TW_CORRUPT;
        disk_flip(r->disk, file, at);
    }
    assert_true(refusals > 0);
    tw_bytes_free(&sound);
    tw_bytes_free(&read);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_LANCE(size_follows_the_chunks_that_change),
        ON_LANCE(size_follows_the_fields_that_change_in_forks_too),
        ON_BOTH(ticks_of_integers_are_packed_and_take_little_more_than_their_news),
        ON_BOTH(a_large_file_is_left_as_it_is),
        ON_LANCE(a_long_run_is_sealed_as_it_goes),
        ON_BOTH(small_ticks_are_packed_and_read_at_a_flat_cost),
        ON_BOTH(many_tables_take_few_descriptors),
        ON_BOTH(many_tables_share_their_syncs),
        ON_LANCE(an_idle_store_flushes_by_itself),
        ON_BOTH(a_trace_reads_only_its_entity_of_a_large_tick),
        ON_BOTH(a_trace_reports_damage_to_its_entity),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
