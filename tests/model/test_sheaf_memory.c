/* Refuses each allocation in the life of a batch, whose worlds go side by side or one by one. A
 * call that fails for that is made again, and the worlds must end as if none had. */
#include "model/fixture.h"
#include "support/shortage.h"
#include "tickwood/batch.h"

#define DOTS                                                                                       \
    "params: {gain: 0.5}\n"                                                                        \
    "components: {Dot: {x: f64, y: f64}, Seen: {}}\n"                                              \
    "resources: {Score: {points: i32}}\n"                                                          \
    "space: {x: dot.x, y: dot.y}\n"                                                                \
    "spawn: {count: 5, do: dot.x = random()}\n"                                                    \
    "processors:\n"                                                                                \
    "- {name: score, order: once, do: score.points += count(dot.y > 0)}\n"                         \
    "- {name: p, do: dot.y += gain * sum(dx where entity_id != 2 within 9) + entity(1).dot.y}\n"

static const char SIDE_BY_SIDE[] = DOTS;
static const char ONE_BY_ONE[] = DOTS "- {name: q, do: if dot.x < 0.5 then add Seen}";

/* Any failure of a processor is TW_FAILED. */
static bool lacked_memory(tw_status status) {
    return status == TW_NO_MEMORY || (status == TW_FAILED && strstr(tw_error(), "out of memory"));
}

#define INSIST(call)                                                                               \
    do {                                                                                           \
        tw_status first_try = (call);                                                              \
        assert_ok(lacked_memory(first_try) ? (call) : first_try);                                  \
    } while (0)

static uint64_t live(const char *model) {
    tw_batch *batch;
    tw_batch_options options = {
        .library = library, .file = model, .file_size = strlen(model), .threads = 1};
    INSIST(tw_batch_create(&options, 2, &batch));
    double gains[2] = {1, 2}, seen[2][5][2];
    tw_batch_array action = {.kind = TW_F64, .data = gains},
                   result = {.kind = TW_F64, .data = seen};
    tw_batch_columns in = {.names = (const char *[]){"gain"}, .count = 1};
    tw_batch_columns out = {(const char *[]){"dot.y", "max(dot.y)"}, 2, .where = "dot.x < 1"};
    INSIST(tw_batch_define(batch, &in, &action.group));
    INSIST(tw_batch_define(batch, &out, &result.group));
    INSIST(tw_batch_step(batch, NULL, 2, &action, 1, 2, &result, 1));
    INSIST(tw_batch_reset(batch, NULL, 1, (uint64_t[]){7}));
    INSIST(tw_batch_fork(batch, NULL, 2, batch, (uint32_t[]){1, 0}, NULL));
    INSIST(tw_batch_step(batch, NULL, 2, NULL, 0, 1, &result, 1));
    assert_int_equal(tw_batch_why_slow(batch) == NULL, model == SIDE_BY_SIDE);
    uint64_t hash = 0;
    for (size_t i = 0; i < 2; i++) {
        tw_world *taken;
        INSIST(tw_batch_get(batch, i, &taken));
        hash = hash * 31 + tw_hash(taken);
        INSIST(tw_batch_set(batch, i, taken));
        INSIST(tw_batch_step(batch, NULL, 2, &action, 1, 1, &result, 1));
        tw_destroy(&taken);
    }
    tw_batch_destroy(&batch);
    return hash;
}

static void refuse_each_allocation(const char *model) {
    uint64_t expected = live(model);
    long nth = 0;
    for (bool was_refused = true; was_refused; nth++) {
        shortage_begin(SHORTAGE_OURS, nth, false);
        uint64_t hash = live(model);
        was_refused = shortage_end();
        assert_int_equal(hash, expected);
    }
    assert_true(nth > 50);
}

TEST(a_call_that_finds_no_memory_changes_nothing) {
    refuse_each_allocation(SIDE_BY_SIDE);
    refuse_each_allocation(ONE_BY_ONE);
}

int main(void) {
    shortage_install(NULL);
    const struct CMUnitTest tests[] = {WITH_WORLD(a_call_that_finds_no_memory_changes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
