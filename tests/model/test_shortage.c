/* A server keeps a command waiting if it failed for want of memory or was stopped, and drops it if
 * it is wrong. So neither cause may ever be reported as the other. */
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

#include "fixture.h"
#include "space/counting.h"

static const char model[] =
    "{'params': {'t': 'a', 'l': {'type': 'f64[]'}}, 'spawn': {'count': 2, 'with': 'P'},"
    " 'components': {'P': {'x': 'f64', 't': 'text', 'l': 'i32[]'}, 'Tag': {}},"
    " 'processors': {'name': 'old', 'do': 'p.x += 1'}}";

static const char *const commands[][2] = {
    {"spawn", "{'components': [{'P': {'t': 'some text', 'l': [1, 2]}}, 'Tag']}"},
    {"update", "{'entity_id': 1, 'components': {'P': {'x': 18446744073709551615}}}"},
    {"add_component", "{'entity_id': 1, 'components': ['Tag']}"},
    {"remove_component", "{'entity_id': 1, 'component_types': ['Tag', 'P']}"},
    {"despawn", "{'entity_id': 2}"},
    {"define_component", "{'name': 'Q', 'fields': {'y': {'type': 'i8', 'default': 1}}}"},
    {"add_processor", "{'processor': {'name': 'new', 'with': 'Q', 'do': 'q.y = count(P)'}}"},
    {"remove_processor", "{'name': 'old'}"},
    {"set_params", "{'params': {'t': 'other', 'l': '[1, 2]'}}"},
    {"message", "{'content': 'hello'}"},
    {"ingest_trajectory", "{'trajectory_id': 'a', 'tags': ['b'], 'metadata': {'c': 1}}"},
    {"label_trajectory", "{'trajectory_id': 'a', 'technique': 't'}"},
};

static counter allocations; /* the world's and Jansson's, in one sequence */

/* Jansson 2.14 does not survive a refusal to grow its token buffer, so those sizes are spared. */
static void *allocate_for_json(size_t size) {
    if (size != 32 && size != 64 && ++allocations.calls == allocations.refused) {
        errno = ENOMEM;
        return NULL;
    }
    return malloc(size);
}

/* Refuses each allocation in turn, until the command gets through. */
static tw_status persist(tw_world *stepping, int64_t tick, void *user) {
    size_t *refusals = user;
    tw_command command = {commands[tick][0], json(commands[tick][1])};
    uint64_t before = tw_hash(stepping);
    for (size_t nth = 1;; nth++, ++*refusals) {
        allocations.refused = allocations.calls + nth;
        tw_status status = tw_apply_command(stepping, &command, fresh());
        allocations.refused = 0;
        if (status == TW_OK) {
            return TW_OK;
        }
        if (status != TW_NO_MEMORY) {
            fail_msg("%s, at allocation %zu: %s", command.type, nth, tw_error());
        }
        assert_int_equal(tw_hash(stepping), before);
    }
}

TEST(a_command_without_memory_says_so_and_applies_later) {
    tw_world *short_of_memory;
    size_t refusals = 0;
    assert_ok(start(model, NULL));
    assert_ok(tw_create(&(tw_world_options){.seed = 7, .allocator = counting(&allocations)},
                        &short_of_memory));
    assert_ok(tw_start_model_file(short_of_memory, library, json(model), strlen(model), NULL));
    assert_ok(tw_set_inputs(short_of_memory, persist, &refusals));
    json_set_alloc_funcs(allocate_for_json, free);
    for (size_t i = 0; i < TWI_LENGTH(commands); i++) {
        assert_ok(apply(commands[i][0], commands[i][1]));
        assert_ok(tw_step(short_of_memory));
        assert_int_equal(tw_hash(short_of_memory), tw_hash(world));
    }
    json_set_alloc_funcs(malloc, free);
    assert_true(refusals > 5 * TWI_LENGTH(commands));
    tw_destroy(&short_of_memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_WORLD(a_command_without_memory_says_so_and_applies_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
