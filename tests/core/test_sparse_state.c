/* Sparse types as state: hashed, saved and compared. */
#include <stdlib.h>

#include "core/budget.h"
#include "core/sparse_scene.h"
#include "ecs/storage/sparse.h"
#include "ecs/validate.h"
#include "sim/codec.h"

static tw_world *scene_at(int64_t tick, size_t entities) {
    tw_world *world = sparse_scene_new(&(tw_world_options){.seed = 3}, entities);
    assert_ok(tw_run(world, tick));
    return world;
}

static tw_world *new_world(void) {
    tw_world *world;
    assert_ok(tw_create(NULL, &world));
    return world;
}

static tw_world *snapshot_of(const tw_world *world) {
    tw_world *snapshot;
    assert_ok(tw_snapshot(world, &snapshot));
    return snapshot;
}

/* ---- The hash ---- */

TEST(the_hash_covers_members_values_and_order_but_no_empty_set) {
    tw_world *world = new_world();
    assert_ok(tw_spawn_copies(world, 3, NULL, (tw_value[]){TW_DEFAULT(Position)}, 1));
    uint64_t bare = tw_hash(world);
    assert_ok(tw_add(world, 1, TW_DEFAULT(Burning)));
    assert_ok(tw_add(world, 2, TW_DEFAULT(Burning)));
    uint64_t both = tw_hash(world);
    assert_int_not_equal(both, bare);
    tw_get_mut(world, 2, Burning)->flame = 2;
    assert_int_not_equal(tw_hash(world), both);
    tw_get_mut(world, 2, Burning)->flame = 1;
    assert_int_equal(tw_hash(world), both);

    tw_world *before = snapshot_of(world);
    assert_ok(tw_remove(world, 1, Burning));
    assert_ok(tw_add(world, 1, TW_DEFAULT(Burning)));
    assert_int_not_equal(tw_hash(world), both);
    tw_difference difference;
    assert_ok(tw_compare(before, world, &difference));
    assert_string_equal(difference.field, "order");

    assert_ok(tw_remove_all(world, NULL, Burning));
    assert_int_equal(tw_hash(world), bare);
    tw_destroy(&before);
    tw_destroy(&world);
}

static size_t unhashed_blocks(const tw_archetype *set) {
    size_t count = 0;
    for (size_t c = 0; c < set->shape->column_count; c++) {
        for (size_t chunk = 0; chunk < twi_chunk_count(set); chunk++) {
            count += twi_block_of(set->columns[c]->blocks[chunk])->hash == 0;
        }
    }
    return count;
}

TEST(a_hash_and_a_delta_cost_only_what_changed) {
    tw_world *world = new_world();
    tw_value values[] = {TW_DEFAULT(Position), TW_DEFAULT(Burning), TW_DEFAULT(Wet)};
    assert_ok(tw_spawn_copies(world, 20000, NULL, values, 3));
    tw_world *base = snapshot_of(world);
    (void)tw_hash(world);
    tw_get_mut(world, 7777, Burning)->left = 9;
    assert_ok(tw_remove(world, 5, Wet));
    assert_int_equal(unhashed_blocks(twi_find_sparse(&world->state, TW_KEY(Burning))->rows), 1);
    assert_int_equal(unhashed_blocks(twi_find_sparse(&world->state, TW_KEY(Wet))->rows), 2);
    tw_bytes bytes = {0};
    assert_ok(tw_save_delta(base, world, &bytes));
    assert_in_range(bytes.size, 50, 200);
    tw_bytes_free(&bytes);
    tw_destroy(&base);
    tw_destroy(&world);
}

/* ---- Bytes ---- */

TEST(a_save_and_its_deltas_give_the_same_future_at_another_chunk_size) {
    tw_world *leader = scene_at(4, 3000);
    tw_world *follower = sparse_scene_new(&(tw_world_options){.chunk_bytes = 2048}, 10);
    assert_ok(tw_run(follower, 3));
    tw_bytes bytes = {0};
    assert_ok(tw_save(leader, &bytes));
    for (int i = 0; i < 5; i++) {
        assert_ok(tw_load(follower, bytes.data, bytes.size));
        assert_ok(twi_validate(follower));
        assert_ok(tw_step(leader));
        assert_ok(tw_step(follower));
        assert_int_equal(tw_hash(follower), tw_hash(leader));
        tw_world *base = snapshot_of(leader);
        assert_ok(i == 3 ? tw_remove_all(leader, NULL, Wet) : tw_step(leader));
        bytes.size = 0;
        assert_ok(tw_save_delta(i % 2 ? base : follower, leader, &bytes));
        tw_destroy(&base);
    }
    tw_bytes_free(&bytes);
    tw_destroy(&leader);
    tw_destroy(&follower);
}

TEST(a_load_that_runs_out_of_memory_changes_nothing) {
    tw_world *leader = scene_at(2, 60), *base = snapshot_of(leader);
    assert_ok(tw_run(leader, 2));
    tw_bytes saves[2] = {{0}, {0}};
    assert_ok(tw_save(base, &saves[0]));
    assert_ok(tw_save_delta(base, leader, &saves[1]));
    budget memory = {0};
    tw_world *world;
    assert_ok(tw_create(&(tw_world_options){.allocator = budget_allocator(&memory)}, &world));
    for (size_t i = 0; i < 2; i++) {
        uint64_t hash = tw_hash(world);
        size_t refusals = 0;
        for (tw_status status = TW_NO_MEMORY; status != TW_OK; refusals++) {
            assert_int_equal(status, TW_NO_MEMORY);
            assert_int_equal(tw_hash(world), hash);
            twi_pool_trim(world->heap.pool);
            memory.refused_call = memory.calls + refusals + 1;
            status = tw_load(world, saves[i].data, saves[i].size);
        }
        assert_true(refusals > 20);
        tw_bytes_free(&saves[i]);
    }
    assert_int_equal(tw_hash(world), tw_hash(leader));
    tw_destroy(&world);
    assert_int_equal(memory.bytes, 0);
    tw_destroy(&base);
    tw_destroy(&leader);
}

/* The body of a delta, for the decoder alone: no hash or checksum stands in the way. */
static tw_bytes delta_between(const tw_world *base, const tw_world *world) {
    tw_bytes bytes = {0};
    assert_ok(twi_encode(base, world, true, &bytes));
    return bytes;
}

static tw_status decode_on(const tw_world *base, const tw_bytes *bytes) {
    tw_world *trial;
    assert_ok(tw_fork(base, NULL, &trial));
    tw_status status = twi_decode(trial, bytes->data, bytes->size, true);
    tw_destroy(&trial);
    return status;
}

TEST(a_set_of_the_dead_or_with_one_entity_twice_is_refused) {
    tw_world *world = new_world();
    assert_ok(tw_spawn_copies(world, 3, NULL, (tw_value[]){TW_DEFAULT(Position)}, 1));
    assert_ok(tw_add(world, 1, TW_DEFAULT(Wet)));
    tw_world *base = snapshot_of(world);
    assert_ok(tw_add(world, 2, TW_DEFAULT(Wet)));
    tw_bytes bytes = delta_between(base, world);
    assert_ok(decode_on(base, &bytes));
    uint8_t *handle = bytes.data + bytes.size - 1 - sizeof(tw_entity); /* before the last tag */
    static const tw_entity wrong[] = {1, 0, 4, 2 + (UINT64_C(1) << 31), UINT64_MAX};
    for (size_t i = 0; i < TWI_LENGTH(wrong); i++) {
        memcpy(handle, &wrong[i], sizeof wrong[i]);
        assert_fails(decode_on(base, &bytes), TW_CORRUPT, "in its sparse sets");
    }
    memcpy(handle, &(tw_entity){3}, sizeof(tw_entity));
    assert_ok(decode_on(base, &bytes));
    bytes.data[bytes.size - 1] = 9;
    assert_fails(decode_on(base, &bytes), TW_UNSUPPORTED, "section 9");
    tw_bytes_free(&bytes);

    /* A despawn that says nothing of the set, since its own base was dry. */
    assert_ok(tw_remove_all(world, NULL, Wet));
    tw_world *dry = snapshot_of(world);
    assert_ok(tw_despawn(world, 1));
    bytes = delta_between(dry, world);
    assert_ok(decode_on(dry, &bytes));
    assert_fails(decode_on(base, &bytes), TW_CORRUPT, "in its sparse sets");
    tw_bytes_free(&bytes);
    tw_destroy(&dry);
    tw_destroy(&base);
    tw_destroy(&world);
}

/* ---- Twins: two worlds that differ only in how their types are declared ---- */

enum { TYPES = 5, IDS = 600 };

typedef struct twin {
    tw_world *world;
    const tw_type *types[TYPES];
} twin;

static twin new_twin(unsigned sparse_types) {
    static const tw_field number = {.name = "n", .kind = TW_I32};
    static const char *const names[TYPES] = {"A", "b", "C", "D", "E"};
    twin made;
    assert_ok(tw_create(&(tw_world_options){.chunk_bytes = 1024}, &made.world));
    for (unsigned i = 0; i < TYPES; i++) {
        tw_type type = {names[i], &number, i % 2 == 0,
                        .storage = sparse_types >> i & 1 ? TW_SPARSE : TW_CHUNKED};
        assert_ok(tw_define(made.world, &type, &made.types[i]));
    }
    return made;
}

/* The generator is a copy, so both twins draw the same. */
static void change_at_random(const twin *self, tw_rng rng, size_t changes) {
    tw_entity alive[IDS];
    for (; changes > 0; changes--) {
        size_t count = 0;
        assert_ok(tw_list_entities(self->world, NULL, alive, IDS, &count));
        qsort(alive, count, sizeof *alive, twi_compare_u64);
        tw_entity entity = count ? alive[tw_random_below(&rng, (uint32_t)count)] : 0;
        const tw_type *type = self->types[tw_random_below(&rng, TYPES)];
        int32_t number = (int32_t)tw_random_below(&rng, 3);
        tw_value value = {type->key, type, type->size ? &number : NULL};
        uint32_t action = tw_random_below(&rng, 10);
        if (!entity || (action < 2 && count < IDS)) {
            assert_ok(tw_spawn_values(self->world, NULL, &value, 1));
        } else if (action == 2) {
            assert_ok(tw_despawn(self->world, entity));
        } else if (action < 5) {
            assert_ok(tw_remove_key(self->world, entity, type->key));
        } else {
            assert_ok(tw_add_values(self->world, entity, &value, 1));
        }
    }
}

typedef struct heard {
    uint64_t changes[2 * IDS]; /* each an entity and its tw_change */
    size_t count;
} heard;

static tw_status hear(tw_entity entity, tw_change change, void *user) {
    heard *all = user;
    assert_true(all->count < TWI_LENGTH(all->changes));
    all->changes[all->count++] = entity << 4 | change;
    return TW_OK;
}

/* Returns how many there are. */
static size_t assert_same_changes(tw_world *const before[2], const twin twins[2], unsigned wanted) {
    static heard lists[2];
    for (size_t t = 0; t < 2; t++) {
        lists[t].count = 0;
        assert_ok(tw_each_change(before[t], twins[t].world, wanted, hear, &lists[t]));
        qsort(lists[t].changes, lists[t].count, sizeof(uint64_t), twi_compare_u64);
    }
    assert_int_equal(lists[0].count, lists[1].count);
    assert_memory_equal(lists[0].changes, lists[1].changes, lists[0].count * sizeof(uint64_t));
    return lists[0].count;
}

static void assert_same_first_difference(tw_world *const before[2], const twin twins[2]) {
    char texts[2][256];
    for (size_t t = 0; t < 2; t++) {
        tw_difference difference;
        assert_ok(tw_compare(before[t], twins[t].world, &difference));
        tw_describe_difference(&difference, texts[t], sizeof texts[t]);
    }
    assert_string_equal(texts[0], texts[1]);
}

static void assert_delta_leads_there(const tw_world *before, const tw_world *after) {
    tw_world *follower;
    tw_bytes bytes = {0};
    assert_ok(tw_fork(before, NULL, &follower));
    assert_ok(tw_save_delta(before, after, &bytes));
    assert_ok(tw_load(follower, bytes.data, bytes.size));
    assert_ok(twi_validate(follower));
    assert_int_equal(tw_hash(follower), tw_hash(after));
    tw_bytes_free(&bytes);
    tw_destroy(&follower);
}

TEST(twins_have_the_same_content_and_the_same_changes) {
    static const unsigned choices[] = {0x1f, 0x0d, 0x12};
    size_t modified = 0;
    for (size_t c = 0; c < TWI_LENGTH(choices); c++) {
        twin twins[2] = {new_twin(0), new_twin(choices[c])};
        for (size_t t = 0; t < 2; t++) {
            const tw_type *first = twins[t].types[0];
            assert_ok(tw_spawn_copies(twins[t].world, 300, NULL, &(tw_value){.type = first}, 1));
        }
        for (tw_entity round = 0; round < 12; round++) {
            tw_world *before[2];
            for (size_t t = 0; t < 2; t++) {
                before[t] = snapshot_of(twins[t].world);
                change_at_random(&twins[t], tw_rng_for(c, round), round % 2 ? 8 : 150);
            }
            assert_int_equal(tw_content_hash(twins[0].world), tw_content_hash(twins[1].world));
            for (unsigned wanted = 1; wanted < 2 * TW_MODIFIED; wanted++) {
                size_t count = assert_same_changes(before, twins, wanted);
                modified += wanted == TW_MODIFIED ? count : 0;
            }
            assert_same_first_difference(before, twins);
            assert_delta_leads_there(before[1], twins[1].world);
            tw_destroy(&before[0]);
            tw_destroy(&before[1]);
        }
        tw_destroy(&twins[0].world);
        tw_destroy(&twins[1].world);
    }
    assert_true(modified > 50);
}

TEST(a_save_loads_into_the_other_declaration) {
    for (unsigned from = 0; from < 2; from++) {
        twin old = new_twin(from ? 0x1f : 0);
        twin newer = new_twin(from ? 0 : 0x1f);
        change_at_random(&old, tw_rng_for(5, 0), 200);
        tw_bytes bytes = {0};
        assert_ok(tw_save(old.world, &bytes));
        assert_ok(tw_load(newer.world, bytes.data, bytes.size));
        assert_int_equal(tw_find_type(newer.world, "A")->storage, from ? TW_CHUNKED : TW_SPARSE);
        assert_int_equal(tw_content_hash(newer.world), tw_content_hash(old.world));
        tw_bytes_free(&bytes);
        tw_destroy(&old.world);
        tw_destroy(&newer.world);
    }
}

TW_PROCESSOR(fan, (write, Burning, fire)) {
    for (size_t i = 0; i < count; i++) {
        fire[i].flame *= 2;
    }
}

TEST(blame_names_the_processor_that_wrote_a_sparse_field) {
    tw_world *world = new_world();
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Burning)));
    assert_ok(tw_add_processor(world, fan, 0));
    tw_world *before = snapshot_of(world);
    assert_ok(tw_step(world));
    tw_difference difference;
    char text[256];
    assert_ok(tw_compare(before, world, &difference));
    assert_ok(tw_find_writer(before, NULL, 0, &difference));
    assert_string_equal(tw_describe_difference(&difference, text, sizeof text),
                        "entity 1, Burning.flame: 1 against 2, last written by processor fan");
    tw_destroy(&before);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hash_covers_members_values_and_order_but_no_empty_set),
        cmocka_unit_test(a_hash_and_a_delta_cost_only_what_changed),
        cmocka_unit_test(a_save_and_its_deltas_give_the_same_future_at_another_chunk_size),
        cmocka_unit_test(a_load_that_runs_out_of_memory_changes_nothing),
        cmocka_unit_test(a_set_of_the_dead_or_with_one_entity_twice_is_refused),
        cmocka_unit_test(twins_have_the_same_content_and_the_same_changes),
        cmocka_unit_test(a_save_loads_into_the_other_declaration),
        cmocka_unit_test(blame_names_the_processor_that_wrote_a_sparse_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
