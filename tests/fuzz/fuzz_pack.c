/* An input is the content of a pack's frames. The frames are made for it, and the checksums and
 * hashes of its states are mended. */
#include "fuzz/fuzz.h"
#include "store/catalog/server_commands.h"
#include "store/packing.h"
#include "store/rig.h"

static ration memory = {.limit = 64 << 20};
static tw_world *latest; /* the last state that was mended */

static void offer(tw_store *store, const char *name) {
    tw_bytes pack = pack_of(store, name), content = {0};
    assert_ok(unframe(&pack, NULL, &content));
    fuzz_offer(&content);
    tw_bytes_free(&pack);
}

static void log_commands(tw_store *store, const char *world_id) {
    tw_bytes staged = {0};
    twi_command_row command = {.number = 1, .type = "spawn", .payload = "{}", .actor = "ann"};
    tw_make_id(&command.id);
    assert_ok(twi_prepare_server_tables(store));
    assert_ok(twi_stage_command(&staged, world_id, &command));
    command.number = 2;
    command.has_applied_tick = true;
    command.result = "{\"entity_id\":1}";
    assert_ok(twi_stage_command(&staged, world_id, &command));
    assert_ok(twi_commit_staged(store, &staged, NULL, NULL));
    tw_bytes_free(&staged);
}

void fuzz_set_up(void) {
    disk *d = disk_create();
    tw_store *store;
    tw_world *world, *fork;
    tw_stored_info info;
    tw_store_options options = scene_store_options();
    assert_ok(open_on(d, &options, &store));
    assert_ok(make_scene(2, 1, NULL, &world));
    assert_ok(tw_store_add(store, world, &(tw_stored_options){"w", .note = "note"}, &info));
    offer(store, "w");
    for (int i = 0; i < 5; i++) {
        assert_ok(tw_set(world, 1, TW_NEW(Position, .x = i)));
        assert_ok(tw_step_with(world, &(tw_command){"push", "2"}, i % 2));
    }
    log_commands(store, info.id.text);
    assert_ok(tw_store_thin(store, "w", TW_PRESENT, 3, false, NULL));
    offer(store, "w");
    assert_ok(tw_store_fork(store, "w", 4, NULL,
                            &(tw_stored_options){"f", .backend = TW_ICEBERG, .record_every = 3},
                            &fork));
    assert_ok(tw_run(fork, 2));
    assert_ok(tw_despawn(fork, 2));
    assert_ok(tw_store_save(store, "f", fork));
    offer(store, "f");
    tw_destroy(&world);
    tw_destroy(&fork);
    assert_ok(tw_store_close(&store));
    disk_destroy(d);
}

static void mend(twi_reader saved) {
    if (saved.left > 0) {
        mend_saved(latest, (uint8_t *)saved.at, saved.left);
    }
}

static bool mend_record(twi_pack_record *record, int place TW_I_UNUSED) {
    if (record->kind == TWI_PACK_TICK) {
        mend(record->tick.edits);
        mend(record->tick.state);
        (void)tw_load(latest, record->tick.state.at, record->tick.state.left);
    } else if (record->kind == TWI_PACK_PRESENT) {
        mend(record->present.edits);
    }
    return true;
}

static tw_bytes pack_from(const uint8_t *data, size_t size) {
    tw_bytes pack = frame_all(&(tw_bytes){.data = (uint8_t *)data, .size = size}, 1000);
    tw_bytes mended = {0};
    assert_ok(tw_create(&(tw_world_options){.allocator = rationed(&memory)}, &latest));
    if (unframe(&pack, mend_record, &mended) == TW_OK) {
        tw_bytes_free(&pack);
        pack = frame_all(&mended, 1000);
    }
    tw_destroy(&latest);
    tw_bytes_free(&mended);
    return pack;
}

/* Packing reads every tick that has rows, and checks its hash. */
static void check_arrival(tw_store *store, const tw_stored_info *info) {
    assert_verifies(store);
    tw_bytes again = pack_of(store, info->id.text);
    tw_stored_info copy;
    assert_ok(tw_store_remove(store, info->id.text));
    assert_ok(unpack(store, &again, NULL, &copy));
    assert_int_equal(copy.hash, info->hash);
    assert_int_equal(copy.first_tick, info->first_tick);
    assert_int_equal(copy.last_tick, info->last_tick);
    assert_int_equal(copy.dropped_ticks, info->dropped_ticks);
    tw_bytes_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    disk *d = disk_create();
    tw_store *store;
    assert_ok(open_on(d, &(tw_store_options){.allocator = rationed(&memory)}, &store));
    tw_bytes pack = pack_from(data, size);
    tw_stored_info info;
    tw_status status = unpack(store, &pack, NULL, &info);
    if (status == TW_OK) {
        check_arrival(store, &info);
    } else {
        assert_true(status == TW_CORRUPT || status == TW_UNSUPPORTED || status == TW_LIMIT);
        assert_int_equal(world_count(store), 0);
        assert_int_equal(disk_count(d, "/data/0"), 0);
    }
    assert_int_equal(disk_count(d, ".unpack-"), 0);
    tw_bytes_free(&pack);
    assert_ok(tw_store_close(&store));
    disk_destroy(d);
    return 0;
}
