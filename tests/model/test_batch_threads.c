/* Random calls on two batches, beside worlds that get the same alone. */
#include <stdio.h>

#include "base/common.h"
#include "fixture.h"
#include "tickwood/batch.h"

enum { WORLDS = 12, CALLS = 60 };

typedef struct subject {
    const char *model, *params;
    const char *param; /* which is the action, from 0 to 3 */
    const char *output;
} subject;

typedef struct twins {
    tw_batch *batch;
    const tw_batch_group *action, *output;
    tw_world *alone[WORLDS];
} twins;

static uint64_t random_state;

static uint32_t below(uint32_t limit) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(random_state >> 33) % limit;
}

/* `parent` is NULL for a new world of the model. */
static tw_world *make_alone(const subject *tested, const tw_world *parent, uint64_t seed) {
    tw_world *made;
    if (parent) {
        assert_ok(tw_fork(parent, &(tw_fork_options){.seed = seed, .reseed = true}, &made));
    } else {
        assert_ok(tw_create(&(tw_world_options){.seed = seed}, &made));
        assert_ok(tw_start_model(made, library, tested->model, json(tested->params)));
    }
    return made;
}

static void open_twins(twins *self, const subject *tested, const tw_world *parent,
                       uint32_t threads) {
    uint64_t seeds[WORLDS];
    for (size_t i = 0; i < WORLDS; i++) {
        self->alone[i] = make_alone(tested, parent, seeds[i] = below(1000));
    }
    tw_batch_options options = {.world = parent, .seeds = seeds, .threads = threads};
    if (!parent) {
        options.library = library;
        options.model = tested->model;
        options.params = json(tested->params);
    }
    assert_ok(tw_batch_create(&options, WORLDS, &self->batch));
    assert_ok(tw_batch_define(self->batch, &(tw_batch_columns){.names = &tested->param, .count = 1},
                              &self->action));
    assert_ok(tw_batch_define(
        self->batch, &(tw_batch_columns){.names = &tested->output, .count = 1}, &self->output));
}

/* Some of the worlds, in any order. */
static size_t choose(uint32_t chosen[WORLDS]) {
    for (uint32_t i = 0; i < WORLDS; i++) {
        uint32_t other = below(i + 1);
        chosen[i] = i;
        chosen[i] = chosen[other];
        chosen[other] = i;
    }
    return 1 + below(WORLDS);
}

static void step_some(twins *self, const subject *tested) {
    uint32_t chosen[WORLDS];
    size_t count = choose(chosen);
    int32_t actions[WORLDS];
    double outputs[WORLDS];
    int64_t steps = below(4);
    for (size_t i = 0; i < count; i++) {
        actions[i] = (int32_t)below(4);
    }
    assert_ok(tw_batch_step(self->batch, chosen, count,
                            &(tw_batch_array){self->action, TW_I32, actions}, 1, steps,
                            &(tw_batch_array){self->output, TW_F64, outputs}, 1));
    for (size_t i = 0; i < count; i++) {
        char params[100];
        snprintf(params, sizeof params, "{\"%s\": %d}", tested->param, actions[i]);
        assert_ok(tw_set_params(self->alone[chosen[i]], params));
        assert_ok(tw_run(self->alone[chosen[i]], steps));
        assert_true(outputs[i] == metric(self->alone[chosen[i]], tested->output));
    }
}

static void replace_some(twins *self, twins *source, const subject *tested,
                         const tw_world *parent) {
    uint32_t chosen[WORLDS], parents[WORLDS];
    uint64_t seeds[WORLDS];
    tw_world *made[WORLDS];
    size_t count = choose(chosen);
    bool has_seeds = below(2);
    for (size_t i = 0; i < count; i++) {
        parents[i] = below(WORLDS);
        const tw_world *from = source ? source->alone[parents[i]] : parent;
        seeds[i] = has_seeds ? below(1000) : tw_seed(source ? from : self->alone[chosen[i]]);
        made[i] = make_alone(tested, from, seeds[i]);
    }
    const uint64_t *given = has_seeds ? seeds : NULL;
    assert_ok(source ? tw_batch_fork(self->batch, chosen, count, source->batch, parents, given)
                     : tw_batch_reset(self->batch, chosen, count, given));
    for (size_t i = 0; i < count; i++) {
        tw_destroy(&self->alone[chosen[i]]);
        self->alone[chosen[i]] = made[i];
    }
}

static void put_one_in(twins *self) {
    size_t index = below(WORLDS);
    assert_ok(tw_step(self->alone[index]));
    assert_ok(tw_batch_set(self->batch, index, self->alone[index]));
}

static void compare(twins *self) {
    for (size_t i = 0; i < WORLDS; i++) {
        tw_world *taken;
        assert_ok(tw_batch_get(self->batch, i, &taken));
        assert_int_equal(tw_hash(taken), tw_hash(self->alone[i]));
        tw_destroy(&taken);
    }
}

static void try_subject(const subject *tested) {
    tw_world *parent = make_alone(tested, NULL, 5);
    assert_ok(tw_run(parent, 2));
    twins both[2];
    open_twins(&both[0], tested, NULL, 3);
    open_twins(&both[1], tested, parent, 2);
    for (size_t call = 0; call < CALLS; call++) {
        size_t which = below(2), kind = below(8);
        if (kind < 4) {
            step_some(&both[which], tested);
        } else if (kind < 7) {
            replace_some(&both[which], kind < 6 ? &both[below(2)] : NULL, tested,
                         which ? parent : NULL);
        } else {
            put_one_in(&both[which]);
        }
        compare(&both[which]);
    }
    tw_destroy(&parent);
    for (size_t which = 0; which < 2; which++) {
        tw_batch_destroy(&both[which].batch);
        for (size_t i = 0; i < WORLDS; i++) {
            tw_destroy(&both[which].alone[i]);
        }
    }
}

TEST(worlds_in_a_batch_are_as_they_would_be_alone) {
    static const subject subjects[] = {
        {"cartpole", NULL, "force", "sum(cart.spin)"},
        {"drift", "{'n': 3}", "dt", "sum(position.x)"},
        {"wolfsheep", "{'width': 5, 'height': 5, 'sheep': 6, 'wolves': 3}", "sheep_gain",
         "count(Sheep)"},
        {"predators", "{'width': 5, 'height': 5, 'sheep': 8, 'wolves': 3}", "wolf_gain",
         "count(Wolf)"},
        {"diffusion", "{'width': 6, 'height': 4, 'hot_spots': 0.3}", "rate", "max(heat)"},
        {"virus", NULL, "spread", "tick"},
    };
    for (size_t i = 0; i < TWI_LENGTH(subjects); i++) {
        random_state = i;
        try_subject(&subjects[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {WITH_WORLD(worlds_in_a_batch_are_as_they_would_be_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
