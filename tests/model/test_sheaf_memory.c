/* Refuses each allocation in the life of a batch whose worlds go side by side. A call that fails
 * for that is made again, and the worlds must end as if none had. */
#include "model/fixture.h"
#include "support/shortage.h"
#include "tickwood/batch.h"

static const char MODEL[] =
    "params: {gain: 0.5}\n"
    "components: {Dot: {x: f64, y: f64}}\n"
    "space: {x: dot.x, y: dot.y}\n"
    "spawn: {count: 4, do: dot.x = random()}\n"
    "processors: {name: p, do: dot.y += gain * sum(dx within 9) + entity(1).dot.y}";

#define INSIST(call)                                                                               \
    do {                                                                                           \
        tw_status first_try = (call);                                                              \
        assert_ok(first_try == TW_NO_MEMORY ? (call) : first_try);                                 \
    } while (0)

static uint64_t live(void) {
    tw_batch *batch;
    tw_batch_options options = {
        .library = library, .file = MODEL, .file_size = sizeof MODEL - 1, .threads = 1};
    INSIST(tw_batch_create(&options, 2, &batch));
    double gains[2] = {1, 2}, seen[2][4][2];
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
    assert_null(tw_batch_why_slow(batch));
    uint64_t hash = 0;
    for (size_t i = 0; i < 2; i++) {
        tw_world *taken;
        INSIST(tw_batch_get(batch, i, &taken));
        hash = hash * 31 + tw_hash(taken);
        tw_destroy(&taken);
    }
    tw_batch_destroy(&batch);
    return hash;
}

TEST(a_call_that_finds_no_memory_changes_nothing) {
    uint64_t expected = live();
    long nth = 0;
    for (bool was_refused = true; was_refused; nth++) {
        shortage_begin(SHORTAGE_OURS, nth, false);
        uint64_t hash = live();
        was_refused = shortage_end();
        assert_int_equal(hash, expected);
    }
    assert_true(nth > 50);
}

int main(void) {
    shortage_install(NULL);
    const struct CMUnitTest tests[] = {WITH_WORLD(a_call_that_finds_no_memory_changes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
