/* Where two features meet, and saved bytes that no honest world would write. */
#include <stdio.h>

#include "base/hash.h"
#include "core/budget.h"
#include "sim/codec.h"
#include "sim/remainder.h"
#include "support/check.h"

TW_COMPONENT(Streams, (uint64_t, named), (uint64_t, given));
TW_STABLE_COMPONENT(Tile, (array, uint8_t, pixels, 1 << 16));
TW_COMPONENT(Command, (tw_text, type), (tw_text, payload));
TW_TAG(Mark);

static tw_world *new_world(const tw_world_options *options) {
    tw_world *world;
    assert_ok(tw_create(options, &world));
    return world;
}

static tw_entity new_entity(tw_world *world) {
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_DEFAULT(Mark)));
    return entity;
}

TW_PROCESSOR(idle, (with, Streams)) {
}

TW_PROCESSOR(note_streams, (write, Streams, streams)) {
    streams[0] = (Streams){tw_stream(chunk->world, NULL), chunk->stream};
}

TEST(a_fused_processor_finds_its_own_stream) {
    tw_world *world = new_world(NULL);
    tw_entity entity;
    assert_ok(tw_spawn(world, &entity, TW_DEFAULT(Streams)));
    assert_ok(tw_add_processor(world, idle, 0));
    assert_ok(tw_add_processor(world, note_streams, 1));
    assert_ok(tw_step(world));
    assert_int_equal(tw_get(world, entity, Streams)->named, tw_get(world, entity, Streams)->given);
    assert_ok(tw_apply(world, note_streams));
    assert_int_equal(tw_get(world, entity, Streams)->named, tw_get(world, entity, Streams)->given);
    tw_destroy(&world);
}

TEST(the_last_parent_set_inside_a_query_stands) {
    tw_world *world = new_world(NULL);
    tw_entity parents[] = {0, new_entity(world), new_entity(world)};
    tw_entity child = new_entity(world);
    for (int i = 0; i < 27; i++) {
        assert_ok(tw_set_parent(world, child, parents[i % 3]));
        tw_iter iter;
        assert_ok(tw_iter_open(&iter, world, NULL));
        assert_ok(tw_set_parent(world, child, parents[i / 3 % 3]));
        assert_ok(tw_set_parent(world, child, parents[i / 9]));
        assert_ok(tw_iter_close(&iter));
        assert_int_equal(tw_parent(world, child), parents[i / 9]);
    }
    tw_stats stats;
    tw_read_stats(world, &stats);
    assert_int_equal(stats.skipped_changes, 0);
    tw_destroy(&world);
}

TEST(a_buffer_with_more_spawns_than_ids_changes_nothing) {
    tw_world *world = new_world(&(tw_world_options){.domain_bits = TW_MAX_DOMAIN_BITS});
    assert_ok(tw_spawn_copies(world, (1 << 20) - 2, NULL, NULL, 0));
    tw_buffer *buffer;
    assert_ok(tw_buffer_create(NULL, &buffer));
    tw_buffer_spawn(buffer, NULL, TW_DEFAULT(Mark));
    tw_buffer_spawn(buffer, NULL, TW_DEFAULT(Mark));
    uint64_t hash = tw_hash(world);
    assert_fails(tw_play(world, buffer), TW_LIMIT, "entity ids");
    assert_int_equal(tw_hash(world), hash);
    tw_buffer_destroy(&buffer);
    tw_destroy(&world);
}

TEST(two_saved_processors_cannot_share_a_name) {
    tw_world *world = new_world(NULL);
    tw_processor twin = *TW_PROCESSOR_OF(idle);
    twin.name = "idlf";
    assert_ok(tw_add_processor(world, idle, 0));
    assert_ok(tw_add_processor_from(world, &twin, 0));
    tw_bytes bytes = {0};
    assert_ok(twi_save_remainder(NULL, world, &bytes));
    uint8_t *last_letter = bytes.data + bytes.size - 4; /* before a terminator, source, priority */
    assert_int_equal(*last_letter, 'f');
    *last_letter = 'e';
    tw_world *loaded = new_world(NULL);
    assert_fails(twi_load_remainder(loaded, bytes.data, bytes.size), TW_CORRUPT, "processors");
    tw_bytes_free(&bytes);
    tw_destroy(&loaded);
    tw_destroy(&world);
}

TEST(a_few_bytes_cannot_claim_a_large_stable_page) {
    tw_world *world = new_world(NULL);
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Tile)));
    tw_bytes bytes = {0};
    assert_ok(tw_save(world, &bytes));
    size_t size = 200;
    uint64_t checksum = twi_hash(bytes.data, size);
    memcpy(bytes.data + size, &checksum, sizeof checksum);

    budget used = {0};
    tw_world *loaded = new_world(&(tw_world_options){.allocator = budget_allocator(&used)});
    assert_fails(tw_load(loaded, bytes.data, size + sizeof checksum), TW_CORRUPT, "values");
    assert_true(used.bytes < sizeof(Tile));
    tw_bytes_free(&bytes);
    tw_destroy(&loaded);
    tw_destroy(&world);
}

TEST(ids_that_no_row_bears_out_take_no_memory) {
    tw_bytes bytes = {0};
    twi_writer out = {.bytes = &bytes};
    twi_put_u8(&out, TWI_PART_IDS);
    twi_put_zigzag(&out, 0);
    twi_put_varint(&out, INT32_MAX); /* issued */
    twi_put(&out, "\0\0", 2);        /* none free, and no patch */
    tw_world *world = new_world(NULL);
    assert_ok(twi_load_remainder(world, bytes.data, bytes.size));
    assert_fails(twi_finish_rows(world), TW_CORRUPT, "ids");
    tw_destroy(&world);
    tw_bytes_free(&bytes);
}

TEST(a_refused_load_leaves_room_for_types) {
    tw_world *greedy = new_world(NULL);
    tw_field field = {"bytes", TW_U8, TW_ARRAY, TW_MAX_TYPE_SIZE, 0, &(uint8_t){1}};
    for (int i = 0; field.length > 0; i++) {
        char name[16];
        snprintf(name, sizeof name, "Large%d", i);
        if (tw_define(greedy, &(tw_type){name, &field, 1, .size = 0}, NULL) != TW_OK) {
            field.length /= 2;
        }
    }
    tw_bytes bytes = {0};
    assert_ok(twi_save_remainder(NULL, greedy, &bytes));
    tw_destroy(&greedy);

    tw_world *world = new_world(NULL);
    tw_world *fork;
    assert_ok(tw_fork(world, NULL, &fork));
    assert_ok(tw_bytes_append(&bytes, "?", 1));
    assert_fails(twi_load_remainder(fork, bytes.data, bytes.size), TW_CORRUPT, "length");
    assert_ok(tw_define(world, TW_TYPE(Streams), NULL));
    tw_bytes_free(&bytes);
    tw_destroy(&fork);
    tw_destroy(&world);
}

TEST(an_upgrade_cannot_make_a_cycle_of_parents) {
    tw_world *world = new_world(NULL);
    tw_type lookalike = {.name = "TwChildOf", .storage = TW_STABLE};
    tw_entity entity = new_entity(world);
    assert_ok(tw_link(world, NULL, entity, entity, TW_CASCADE, ((tw_value){0, &lookalike, NULL})));
    assert_fails(tw_upgrade(world, TW_TYPE(TwChildOf)), TW_MISMATCH, "TwChildOf");
    assert_int_equal(tw_parent(world, entity), 0);
    tw_destroy(&world);
}

static tw_status expect_ping(tw_world *world, const tw_command *command, void *result, void *user) {
    (void)world;
    (void)result;
    *(bool *)user = strcmp(command->type, "ping") == 0;
    return TW_OK;
}

TEST(upgrading_a_type_named_command_leaves_sent_commands_alone) {
    tw_world *world = new_world(NULL);
    bool heard = false;
    assert_ok(tw_set_host(world, &(tw_host){.apply = expect_ping, .user = &heard}));
    assert_ok(tw_define(world, TW_TYPE(Command), NULL));
    assert_ok(tw_send_command(world, &(tw_command){"ping", "{}"}));
    tw_field swapped[] = {{.name = "payload", .kind = TW_TEXT}, {.name = "type", .kind = TW_TEXT}};
    assert_ok(tw_upgrade(world, &(tw_type){"Command", swapped, 2, .size = 0}));
    assert_ok(tw_step(world));
    assert_true(heard);
    tw_destroy(&world);
}

static tw_status nest(tw_world *world, const tw_command *command, void *result, void *user) {
    if (strcmp(command->type, "outer") == 0) {
        *(tw_status *)user = tw_apply_command(world, &(tw_command){"inner", ""}, result);
    }
    return TW_OK;
}

/* It would be recorded beside its parent, and so be replayed twice. */
TEST(a_command_cannot_apply_another) {
    tw_world *world = new_world(NULL);
    tw_status inner = TW_OK;
    assert_ok(tw_set_host(world, &(tw_host){.apply = nest, .user = &inner}));
    assert_ok(tw_step_with(world, (tw_command[]){{"outer", ""}, {"plain", ""}}, 2));
    assert_int_equal(inner, TW_BUSY);
    tw_destroy(&world);
}

TEST(an_iterator_that_did_not_open_may_close_late) {
    tw_world *world;
    tw_iter iter;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Streams)));
    assert_fails(tw_iter_read(&iter, world, &(tw_query)TW_QUERY((write, Streams, s))), TW_READ_ONLY,
                 "const");
    assert_ok(tw_trim(world));
    assert_false(tw_iter_next(&iter));
    assert_int_equal(tw_iter_close(&iter), TW_READ_ONLY);
    tw_destroy(&world);
}

TEST(adding_a_type_twice_is_refused_whatever_archetypes_exist) {
    tw_world *world;
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Streams)));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Streams), TW_DEFAULT(Mark)));
    assert_fails(tw_add(world, 1, TW_DEFAULT(Streams), TW_DEFAULT(Streams), TW_DEFAULT(Mark)),
                 TW_INVALID, "Streams is given twice");
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fused_processor_finds_its_own_stream),
        cmocka_unit_test(the_last_parent_set_inside_a_query_stands),
        cmocka_unit_test(a_buffer_with_more_spawns_than_ids_changes_nothing),
        cmocka_unit_test(two_saved_processors_cannot_share_a_name),
        cmocka_unit_test(a_few_bytes_cannot_claim_a_large_stable_page),
        cmocka_unit_test(ids_that_no_row_bears_out_take_no_memory),
        cmocka_unit_test(a_refused_load_leaves_room_for_types),
        cmocka_unit_test(an_upgrade_cannot_make_a_cycle_of_parents),
        cmocka_unit_test(upgrading_a_type_named_command_leaves_sent_commands_alone),
        cmocka_unit_test(a_command_cannot_apply_another),
        cmocka_unit_test(an_iterator_that_did_not_open_may_close_late),
        cmocka_unit_test(adding_a_type_twice_is_refused_whatever_archetypes_exist),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
