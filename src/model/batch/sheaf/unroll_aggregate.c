/* Unrolls aggregates. Each member's program is written out once, and each question then folds the
 * members that it lets through: all, those of its group, or those that are near. */
#include "model/batch/sheaf/kernels.h"
#include "model/batch/sheaf/unroller.h"
#include "space/plane.h"
#include "tickwood/archetype.h"

/* Past this, a real world's index or sorted values are quicker than a look at each pair. */
enum { MOST_PAIRS = 16 * 16 };

/* What each member gives to one question. */
typedef struct offers {
    twi_id passes[TWI_MOST_STALK_ENTITIES];
    twi_id values[TWI_MOST_STALK_ENTITIES];
} offers;

/* A survey refuses a space of a wrong size, even if nobody then searches it. */
static void check_space(twi_unroller *self, const twi_aggregate *aggregate) {
    twi_instance outer = {aggregate->outer, .is_only_uniform = true};
    twi_unroll_instance(self, &outer);
    TWI_UNROLL(self, PERFORM,
               .in = {twi_instance_output(&outer, aggregate->width),
                      twi_instance_output(&outer, aggregate->height)});
}

void twi_unroll_survey(twi_unroller *self) {
    const tw_expr *unit = self->what->unit;
    twi_draft *draft = &self->draft;
    self->surveyed =
        twi_draft_alloc(draft, &draft->arena, unit->aggregates.count * sizeof *self->surveyed);
    for (size_t a = 0; a < unit->aggregates.count && draft->status == TW_OK; a++) {
        const twi_program *program = unit->aggregates.items[a]->members;
        twi_surveyed *surveyed = &self->surveyed[a];
        twi_entity_list matches = {0};
        twi_draft_note(draft, twi_match_in_sheaf(self->sheaf, &program->query, &matches));
        for (size_t i = 0; i < matches.count; i++) {
            if (!self->what->newest || matches.items[i] <= self->what->newest) {
                size_t m = surveyed->entities.count++;
                surveyed->entities.items[m] = matches.items[i];
                surveyed->members[m] = (twi_instance){program, .entity = matches.items[i]};
                twi_unroll_instance(self, &surveyed->members[m]);
            }
        }
    }
    for (size_t a = 0; a < unit->aggregates.count; a++) {
        if (unit->aggregates.items[a]->pairs) {
            check_space(self, unit->aggregates.items[a]);
        }
    }
}

static void count_pairs(twi_unroller *self, twi_surveyed *surveyed) {
    surveyed->pairs += surveyed->entities.count;
    if (surveyed->pairs > MOST_PAIRS && self->draft.status == TW_OK) {
        self->draft.status = tw_fail(
            TW_UNSUPPORTED, "has an aggregate over more than %d pairs of entities", MOST_PAIRS);
    }
}

static void keep(twi_unroller *self, size_t row, twi_id first, twi_id second) {
    self->unrolled->kept_rows = twi_max(self->unrolled->kept_rows, row + 1);
    TWI_UNROLL(self, KEEP, .in = {first, second},
               .detail = {.column.term = ++self->clock, .number = row});
}

/* A count needs no kernel of its own, as true is -1. */
static twi_id count_members(twi_unroller *self, const offers *given, size_t count) {
    twi_id total = twi_unroll_constant(self, 0);
    for (size_t m = 0; m < count; m++) {
        total = TWI_UNROLL(self, SUBTRACT_I, .in = {total, given->passes[m]});
    }
    return total;
}

static twi_id fold(twi_unroller *self, const twi_aggregate *aggregate, const offers *given,
                   twi_id if_empty, twi_id argument) {
    const twi_entity_list *members = &self->surveyed[aggregate->index].entities;
    if (aggregate->fold == TWI_FOLD_COUNT) {
        return count_members(self, given, members->count);
    }
    twi_folding *folding = twi_draft_alloc(&self->draft, self->arena, sizeof *folding);
    if (!folding) {
        return 0;
    }
    *folding = (twi_folding){aggregate->fold, aggregate->reach, .members = *members};
    for (size_t m = 0; m < members->count; m++) {
        size_t row;
        tw_archetype_of(self->sheaf->pattern, members->items[m], &row);
        folding->starts_run[m] = aggregate->reach == TWI_OVER_WORLD && row == 0;
        keep(self, m, given->passes[m], given->values[m]);
    }
    return TWI_UNROLL(self, AGGREGATE, .in = {twi_unroll_stalk(self), if_empty, argument},
                      .detail.data = folding);
}

static twi_id over_members(twi_unroller *self, const twi_aggregate *aggregate,
                           const twi_id *question) {
    twi_surveyed *surveyed = &self->surveyed[aggregate->index];
    if (surveyed->answer && memcmp(surveyed->question, question, sizeof surveyed->question) == 0) {
        return surveyed->answer;
    }
    count_pairs(self, surveyed);
    offers given;
    for (size_t m = 0; m < surveyed->entities.count; m++) {
        const twi_instance *member = &surveyed->members[m];
        given.passes[m] = twi_instance_output(member, aggregate->passes);
        given.values[m] = twi_instance_output(member, aggregate->value);
        if (aggregate->reach == TWI_OVER_GROUPS) {
            twi_id key = twi_instance_output(member, aggregate->key);
            twi_id is_in_group = TWI_UNROLL(self, EQUAL_I, .in = {key, question[0]});
            given.passes[m] = TWI_UNROLL(self, AND, .in = {given.passes[m], is_in_group});
        }
    }
    memcpy(surveyed->question, question, sizeof surveyed->question);
    surveyed->answer = fold(self, aggregate, &given, question[1], question[2]);
    return surveyed->answer;
}

/* ---- Neighbours ---- */

typedef struct search {
    const twi_aggregate *aggregate;
    const twi_instance *asker;
    twi_id centre[2], periods[2], radius;
} search;

/* Where a tw_space files a coordinate. */
static double filed_at(double coordinate, double period) {
    return isfinite(coordinate) ? twi_wrap(coordinate, period) : NAN;
}

static double shortest(double difference, double period) {
    twi_axis axis = twi_axis_with(period);
    return twi_shortest(&axis, difference);
}

static twi_id offset_between(twi_unroller *self, twi_id from, twi_id to, twi_id period) {
    from = TWI_UNROLL(self, MATHS_2, .in = {from, period}, .detail.maths_2 = filed_at);
    to = TWI_UNROLL(self, MATHS_2, .in = {to, period}, .detail.maths_2 = filed_at);
    twi_id difference = TWI_UNROLL(self, SUBTRACT_F, .in = {to, from});
    if (period == twi_unroll_constant(self, 0)) {
        return difference;
    }
    return TWI_UNROLL(self, MATHS_2, .in = {difference, period}, .detail.maths_2 = shortest);
}

static twi_id square(twi_unroller *self, twi_id value) {
    return TWI_UNROLL(self, MULTIPLY_F, .in = {value, value});
}

/* The test of tw_space_near. */
static twi_id is_near(twi_unroller *self, const twi_id offsets[2], twi_id radius) {
    twi_id across = square(self, offsets[0]);
    twi_id sum = TWI_UNROLL(self, ADD_PRODUCT, .in = {across, offsets[1], offsets[1]});
    twi_id is_within = TWI_UNROLL(self, AT_MOST_F, .in = {sum, square(self, radius)});
    twi_id is_radius = TWI_UNROLL(self, AT_MOST_F, .in = {twi_unroll_constant(self, 0), radius});
    return TWI_UNROLL(self, AND, .in = {is_within, is_radius});
}

static void offer_pair(twi_unroller *self, const search *s, const twi_instance *member,
                       twi_id *passes, twi_id *value) {
    const twi_aggregate *aggregate = s->aggregate;
    if (member->entity == s->asker->entity) {
        *passes = *value = twi_unroll_constant(self, 0);
        return;
    }
    twi_instance pair = {aggregate->pairs, .asker = s->asker, .member = member};
    for (size_t axis = 0; axis < 2; axis++) {
        twi_id place = twi_instance_output(member, axis == 0 ? aggregate->x : aggregate->y);
        pair.offsets[axis] = offset_between(self, s->centre[axis], place, s->periods[axis]);
    }
    twi_id is_member = twi_instance_output(member, aggregate->passes);
    twi_id is_neighbour =
        TWI_UNROLL(self, AND, .in = {is_member, is_near(self, pair.offsets, s->radius)});
    twi_unroll_instance(self, &pair);
    *passes = TWI_UNROLL(self, AND,
                         .in = {is_neighbour, twi_instance_output(&pair, aggregate->pair_passes)});
    *value = twi_instance_output(&pair, aggregate->value);
}

static void keep_space(twi_unroller *self, const search *s, const twi_surveyed *surveyed) {
    const twi_aggregate *aggregate = s->aggregate;
    size_t count = surveyed->entities.count;
    bool is_same_for_all = aggregate->outer->outputs[aggregate->radius].mask == 0;
    keep(self, count + TWI_KEPT_CENTRE, s->centre[0], s->centre[1]);
    keep(self, count + TWI_KEPT_RADIUS_AND_HINT, s->radius,
         is_same_for_all ? s->radius : twi_unroll_constant(self, 0));
    keep(self, count + TWI_KEPT_PERIODS, s->periods[0], s->periods[1]);
    for (size_t m = 0; m < count; m++) {
        const twi_instance *member = &surveyed->members[m];
        size_t row = count + TWI_KEPT_POINTS + 2 * m;
        twi_id is_member = twi_instance_output(member, aggregate->passes);
        keep(self, row, twi_instance_output(member, aggregate->x),
             twi_instance_output(member, aggregate->y));
        keep(self, row + 1, is_member, is_member);
    }
}

static twi_id over_neighbours(twi_unroller *self, const twi_instance *asker,
                              const twi_aggregate *aggregate, const twi_id *question) {
    twi_surveyed *surveyed = &self->surveyed[aggregate->index];
    search s = {aggregate,
                asker,
                {question[0], question[1]},
                {twi_instance_output(asker, aggregate->width),
                 twi_instance_output(asker, aggregate->height)},
                twi_instance_output(asker, aggregate->radius)};
    count_pairs(self, surveyed);
    offers given;
    for (size_t m = 0; m < surveyed->entities.count; m++) {
        offer_pair(self, &s, &surveyed->members[m], &given.passes[m], &given.values[m]);
    }
    if (aggregate->fold == TWI_FOLD_SUM_F || aggregate->fold == TWI_FOLD_MEAN) {
        keep_space(self, &s, surveyed);
    }
    return fold(self, aggregate, &given, question[2], 0);
}

twi_id twi_unroll_aggregate(twi_unroller *self, const twi_instance *asker,
                            const twi_instruction *question) {
    const twi_aggregate *aggregate = question->detail.aggregate;
    if (question->op == TWI_OP_NEIGHBOURS) {
        return over_neighbours(self, asker, aggregate, question->in);
    }
    return over_members(self, aggregate, question->in);
}
