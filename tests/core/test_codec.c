#include <stdlib.h>

#include "base/hash.h"
#include "core/sparse_scene.h"
#include "ecs/validate.h"
#include "sim/codec.h"
#include "sim/remainder.h"

enum { VERSION_OFFSET = 4, HASH_OFFSET = 14, HEADER_SIZE = 38 };

static tw_world *scene_at(int64_t tick, size_t entities) {
    tw_world *world = scene_new(&(tw_world_options){.seed = 3}, entities);
    assert_ok(tw_run(world, tick));
    return world;
}

static void reseal(uint8_t *bytes, size_t size) {
    uint64_t checksum = twi_hash(bytes, size - 8);
    memcpy(bytes + size - 8, &checksum, 8);
}

TEST(a_loaded_world_has_the_same_future_at_another_chunk_size) {
    tw_world *original = scene_at(7, 3000);
    tw_world *loaded = scene_new(&(tw_world_options){.chunk_bytes = 4096}, 10);
    tw_bytes bytes = {0};
    assert_ok(tw_save(original, &bytes));
    assert_ok(tw_load(loaded, bytes.data, bytes.size));
    for (int i = 0; i < 8; i++) {
        assert_int_equal(tw_hash(loaded), tw_hash(original));
        assert_ok(tw_step(original));
        assert_ok(tw_step(loaded));
    }
    tw_bytes_free(&bytes);
    tw_destroy(&original);
    tw_destroy(&loaded);
}

TEST(a_loaded_world_needs_the_code_of_its_processors) {
    tw_world *original = scene_at(1, 5);
    tw_world *loaded;
    assert_ok(tw_create(NULL, &loaded));
    assert_ok(tw_restore(loaded, original));
    assert_fails(tw_step(loaded), TW_NOT_FOUND, "processor blow is missing");
    assert_int_equal(tw_hash(loaded), tw_hash(original));
    tw_destroy(&original);
    tw_destroy(&loaded);
}

TEST(deltas_carry_a_follower_along_and_refuse_another_base) {
    tw_world *leader = scene_at(0, 2500);
    tw_world *follower = scene_at(0, 2500);
    for (int i = 0; i < 10; i++) {
        tw_world *base;
        tw_bytes bytes = {0};
        assert_ok(tw_snapshot(leader, &base));
        assert_ok(tw_step(leader));
        assert_ok(tw_save_delta(base, leader, &bytes));
        assert_ok(tw_load(follower, bytes.data, bytes.size));
        assert_int_equal(tw_hash(follower), tw_hash(leader));
        assert_fails(tw_load(follower, bytes.data, bytes.size), TW_OUT_OF_ORDER, "applied already");
        tw_bytes_free(&bytes);
        tw_destroy(&base);
    }
    assert_ok(tw_run(leader, 5));
    assert_ok(tw_run(follower, 5));
    assert_int_equal(tw_hash(follower), tw_hash(leader));
    tw_destroy(&leader);
    tw_destroy(&follower);
}

TEST(a_delta_is_as_small_as_the_change) {
    tw_world *world = scene_at(0, 100000);
    tw_world *base;
    tw_bytes bytes = {0};
    assert_ok(tw_snapshot(world, &base));
    assert_ok(tw_set(world, 77777, TW_NEW(Position, 1, 2)));
    assert_ok(tw_despawn(world, 5));
    assert_ok(tw_save_delta(base, world, &bytes));
    assert_in_range(bytes.size, 50, 300);
    tw_bytes_free(&bytes);
    tw_destroy(&base);
    tw_destroy(&world);
}

TEST(damage_is_refused_and_the_world_is_untouched) {
    tw_world *world = scene_at(4, 12);
    tw_bytes bytes = {0};
    assert_ok(tw_save(world, &bytes));
    assert_ok(tw_step(world));
    uint64_t hash = tw_hash(world);
    for (size_t i = 0; i < bytes.size; i++) {
        assert_int_equal(tw_load(world, bytes.data, i), TW_CORRUPT);
        bytes.data[i] ^= 0x10;
        assert_int_equal(tw_load(world, bytes.data, bytes.size), TW_CORRUPT);
        bytes.data[i] ^= 0x10;
    }
    bytes.data[VERSION_OFFSET]++;
    reseal(bytes.data, bytes.size);
    assert_fails(tw_load(world, bytes.data, bytes.size), TW_UNSUPPORTED, "format 2");
    assert_int_equal(tw_hash(world), hash);
    tw_bytes_free(&bytes);
    tw_destroy(&world);
}

/* Makes the bytes claim the hash of whatever they decode to, as a careful forger would. */
static void forge_hash(const tw_world *base, uint8_t *bytes, size_t size) {
    tw_world *trial;
    assert_ok(tw_fork(base, NULL, &trial));
    if (twi_decode(trial, bytes + HEADER_SIZE, size - HEADER_SIZE - 8, true) == TW_OK) {
        uint64_t hash = tw_hash(trial);
        memcpy(bytes + HASH_OFFSET, &hash, sizeof hash);
    }
    tw_destroy(&trial);
}

static void assert_sound(tw_world *world, const uint8_t *loaded, size_t size) {
    tw_saved_info info;
    assert_ok(tw_inspect_saved(loaded, size, &info));
    assert_ok(twi_validate(world));
    tw_world *copy;
    assert_ok(tw_create(NULL, &copy));
    assert_ok(tw_restore(copy, world));
    assert_int_equal(tw_hash(copy), tw_hash(world));
    assert_int_equal(tw_hash(copy), info.hash);
    tw_destroy(&copy);
    assert_ok(tw_clear(world));
    assert_int_equal(tw_entity_count(world), 0);
    assert_ok(twi_validate(world));
}

/* With a good checksum, the bytes reach the decoder. What it accepts must be a sound world. */
static void try_forgeries(const tw_world *base, const tw_bytes *bytes, tw_rng *rng, size_t tries) {
    uint8_t *forged = malloc(bytes->size);
    size_t refused = 0;
    for (size_t i = 0; i < tries; i++) {
        memcpy(forged, bytes->data, bytes->size);
        size_t size = i % 10 ? bytes->size
                             : HEADER_SIZE + 8 +
                                   tw_random_below(rng, (uint32_t)bytes->size - HEADER_SIZE - 8);
        for (size_t flips = 1 + i % 3; flips > 0; flips--) {
            size_t at = HEADER_SIZE + tw_random_below(rng, (uint32_t)size - HEADER_SIZE);
            forged[at] =
                (uint8_t)(i % 2 ? tw_random_bits(rng) : forged[at] + tw_random_below(rng, 3) - 1);
        }
        if (i % 4 < 2) {
            forge_hash(base, forged, size);
        }
        reseal(forged, size);
        tw_world *world;
        assert_ok(tw_fork(base, NULL, &world));
        if (tw_load(world, forged, size) != TW_OK) {
            refused++;
            assert_int_equal(tw_hash(world), tw_hash(base));
        } else {
            assert_sound(world, forged, size);
        }
        tw_destroy(&world);
    }
    assert_in_range(refused, tries / 2, tries * 9 / 10); /* so that both outcomes are well tried */
    free(forged);
}

static void forge_saves_and_deltas(tw_world *base, size_t tries) {
    tw_world *later;
    assert_ok(tw_fork(base, NULL, &later));
    assert_ok(tw_run(later, 2));
    tw_rng rng = tw_rng_for(1, 0);
    tw_bytes bytes = {0};
    assert_ok(tw_save(later, &bytes));
    try_forgeries(base, &bytes, &rng, tries);
    bytes.size = 0;
    assert_ok(tw_save_delta(base, later, &bytes));
    try_forgeries(base, &bytes, &rng, tries);
    tw_bytes_free(&bytes);
    tw_destroy(&base);
    tw_destroy(&later);
}

TEST(forged_bytes_do_no_harm) {
    forge_saves_and_deltas(scene_at(4, 40), 3000);
    tw_world *sparse = sparse_scene_new(&(tw_world_options){.seed = 3}, 16);
    assert_ok(tw_run(sparse, 4));
    forge_saves_and_deltas(sparse, 800);
}

static tw_type version_of_life(const tw_field *fields, uint32_t count) {
    return (tw_type){.name = "Life", .fields = fields, .field_count = count};
}

TEST(an_older_save_loads_into_a_newer_declaration) {
    static const float fresh = 1.5f;
    static const tw_field fields[] = {{.name = "luck", .kind = TW_F32, .initial = &fresh},
                                      {.name = "mother", .kind = TW_ENTITY},
                                      {.name = "left", .kind = TW_I64},
                                      {.name = "stage", .kind = TW_I32}};
    typedef struct {
        float luck;
        tw_entity mother;
        int64_t left;
        int32_t stage;
    } newer_life;
    tw_world *old = scene_at(3, 50);
    tw_world *world;
    const tw_type *life;
    tw_type newer = version_of_life(fields, 4);
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_define(world, &newer, &life));
    assert_ok(tw_restore(world, old));
    assert_ok(tw_apply_pending(world));
    assert_ok(tw_apply_pending(old));
    assert_int_equal(tw_entity_count(world), tw_entity_count(old));
    TW_EACH(old, entity, (read, Life, was)) {
        const newer_life *is = tw_get_key(world, entity, life->key);
        assert_true(is->luck == fresh && is->mother == was->mother && is->left == was->left &&
                    is->stage == was->stage);
    }

    uint64_t hash = tw_hash(old);
    assert_fails(tw_restore(old, world), TW_MISMATCH, "dropping Life.luck");
    static const tw_field narrower[] = {{.name = "stage", .kind = TW_U8},
                                        {.name = "left", .kind = TW_F64}};
    newer = version_of_life(narrower, 2);
    assert_fails(tw_upgrade(old, &newer), TW_MISMATCH, "Life.left from i64 to f64");
    assert_fails(tw_define(old, &newer, NULL), TW_MISMATCH, "left (f64)");
    assert_int_equal(tw_hash(old), hash);
    tw_destroy(&world);
    tw_destroy(&old);
}

static void assert_differs(const tw_world *a, const tw_world *b, const char *expected) {
    tw_difference difference;
    char text[256];
    assert_ok(tw_compare(a, b, &difference));
    assert_string_equal(tw_describe_difference(&difference, text, sizeof text), expected);
    assert_int_equal(tw_hash(a) == tw_hash(b), difference.kind == TW_SAME);
}

TEST(the_first_difference_is_named) {
    tw_world *a = scene_at(0, 10);
    tw_world *b = scene_at(0, 10);
    assert_differs(a, b, "no difference");
    tw_resource_mut(b, Census)->wind = 0.1;
    assert_differs(a, b, "resource Census.wind: 0.25 against 0.1");
    assert_ok(tw_despawn(a, 9));
    assert_differs(a, b, "entity 9: absent against alive");
    assert_ok(tw_add(b, 8, TW_DEFAULT(Frozen)));
    assert_differs(a, b, "entity 8, Frozen: absent against present");
    tw_get_mut(b, 7, Velocity)->vy = -0.0f;
    assert_differs(a, b, "entity 7, Velocity.vy: 0 against -0");
    assert_ok(tw_add(a, 2, TW_DEFAULT(Label)));
    assert_ok(tw_add(b, 2, TW_DEFAULT(Label)));
    assert_ok(tw_make_list(b, TW_ENTITY, (tw_entity[]){4}, 1, &tw_get_mut(b, 2, Label)->kin));
    assert_differs(a, b, "entity 2, Label.kin[0]: absent against 4");
    tw_destroy(&a);
    tw_destroy(&b);
}

TEST(the_content_hash_ignores_how_a_position_was_reached) {
    tw_world *a;
    tw_world *b;
    assert_ok(tw_create(NULL, &a));
    assert_ok(tw_create(&(tw_world_options){.seed = 9}, &b));
    assert_ok(tw_spawn(a, NULL, TW_NEW(Position, 1, 1)));
    assert_ok(tw_spawn(a, NULL, TW_NEW(Position, 2, 2)));
    assert_ok(tw_spawn(b, NULL, TW_DEFAULT(Frozen)));
    assert_ok(tw_spawn(b, NULL, TW_NEW(Position, 2, 2)));
    assert_ok(tw_spawn(b, NULL, TW_NEW(Position, 1, 1)));
    assert_int_not_equal(tw_content_hash(a), tw_content_hash(b));
    assert_ok(tw_despawn(b, 1));
    assert_ok(tw_step(b));
    assert_int_equal(tw_content_hash(a), tw_content_hash(b));
    assert_int_not_equal(tw_hash(a), tw_hash(b));
    tw_destroy(&a);
    tw_destroy(&b);
}

TEST(the_remainder_of_a_quiet_tick_is_two_bytes) {
    tw_world *world;
    tw_world *base;
    tw_bytes bytes = {0};
    assert_ok(tw_create(NULL, &world));
    assert_ok(tw_spawn(world, NULL, TW_DEFAULT(Position)));
    assert_ok(tw_snapshot(world, &base));
    assert_true(twi_shares_state(base, world));
    tw_get_mut(world, 1, Position)->x = 1;
    assert_false(twi_shares_state(base, world));
    assert_ok(tw_step(world));
    assert_ok(twi_save_remainder(base, world, &bytes));
    assert_int_equal(bytes.size, 2);
    tw_bytes_free(&bytes);
    tw_destroy(&base);
    tw_destroy(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_world_has_the_same_future_at_another_chunk_size),
        cmocka_unit_test(a_loaded_world_needs_the_code_of_its_processors),
        cmocka_unit_test(deltas_carry_a_follower_along_and_refuse_another_base),
        cmocka_unit_test(a_delta_is_as_small_as_the_change),
        cmocka_unit_test(damage_is_refused_and_the_world_is_untouched),
        cmocka_unit_test(forged_bytes_do_no_harm),
        cmocka_unit_test(an_older_save_loads_into_a_newer_declaration),
        cmocka_unit_test(the_first_difference_is_named),
        cmocka_unit_test(the_content_hash_ignores_how_a_position_was_reached),
        cmocka_unit_test(the_remainder_of_a_quiet_tick_is_two_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
