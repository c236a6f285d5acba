/* An input is a saved state or a delta, for a world that is a few ticks into the sparse scene. */
#include <stdlib.h>

#include "core/sparse_scene.h"
#include "fuzz/fuzz.h"

TW_COMPONENT(Sundry, (bool, flag), (array, int16_t, marks, 3), (list, double, samples),
             (uint64_t, wide, 7));

TW_ENUM(Suit, CLUBS, HEARTS);
typedef struct Card {
    char name[5];
    _Alignas(16) Suit suit;
} Card;
TW_DESCRIBE(Card, (chars, name, 5, "ace"), (enum, Suit, suit, HEARTS));
TW_COMPONENT(Hand, (structs, Card, cards, 2));

/* The format lets a few bytes retire 2^20 ids, and nothing else take much. */
static ration memory = {.limit = 64 << 20};
static tw_world *base;

static void offer(const tw_world *from, const tw_world *world) {
    tw_bytes bytes = {0};
    assert_ok(from ? tw_save_delta(from, world, &bytes) : tw_save(world, &bytes));
    fuzz_offer(&bytes);
}

void fuzz_set_up(void) {
    base = sparse_scene_new(&(tw_world_options){.seed = 3, .allocator = rationed(&memory)}, 8);
    assert_ok(tw_run(base, 3));
    offer(NULL, base);
    offer(base, base);

    tw_world *later;
    assert_ok(tw_fork(base, NULL, &later));
    assert_ok(tw_step(later));
    offer(base, later);
    Sundry sundry = {.flag = true, .marks = {1, 2, 3}};
    assert_ok(tw_make_list(later, TW_F64, (double[]){0.5, 2}, 2, &sundry.samples));
    assert_ok(tw_spawn(later, NULL, TW_VALUE(Sundry, &sundry), TW_DEFAULT(Heat)));
    assert_ok(tw_run(later, 3));
    offer(base, later);
    assert_ok(tw_remove_all(later, NULL, Burning));
    offer(base, later);
    assert_ok(tw_clear(later));
    offer(base, later);
    tw_destroy(&later);

    assert_ok(tw_create(&(tw_world_options){.domain_bits = 2, .domain = 1}, &later));
    assert_ok(tw_spawn(later, NULL, TW_DEFAULT(Position), TW_DEFAULT(Label), TW_DEFAULT(Hand)));
    assert_ok(tw_adopt(later, 5, (tw_value[]){TW_DEFAULT(Scar), TW_DEFAULT(Wet)}, 2));
    offer(NULL, later);
    tw_destroy(&later);
}

static void check_delta(const tw_world *world) {
    tw_bytes delta = {0};
    tw_world *copy;
    assert_ok(tw_fork(base, NULL, &copy));
    assert_ok(tw_save_delta(base, world, &delta));
    assert_ok(tw_load(copy, delta.data, delta.size));
    assert_int_equal(tw_hash(copy), tw_hash(world));
    tw_difference difference;
    assert_ok(tw_compare(copy, world, &difference));
    assert_int_equal(difference.kind, TW_SAME);
    tw_destroy(&copy);
    tw_bytes_free(&delta);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_world *world;
    assert_ok(tw_fork(base, NULL, &world));
    uint8_t *bytes = exact_copy(data, size);
    mend_saved(world, bytes, size);
    tw_status status = tw_load(world, bytes, size);
    free(bytes);
    assert_int_not_equal(status, TW_NO_MEMORY);
    if (status == TW_OK) {
        check_round_trip(world);
        check_delta(world);
        /* A processor may be unknown, or fail on what it finds. */
        if (tw_step(world) == TW_OK && tw_clear(world) == TW_OK) {
            check_round_trip(world);
        }
    } else {
        assert_int_equal(tw_hash(world), tw_hash(base));
    }
    tw_destroy(&world);
    return 0;
}
