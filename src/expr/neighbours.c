/* Aggregates over neighbours. The members are copied into a spatial index first. Then each tile
 * of entities looks for its neighbours, and the pairs so found fill tiles of their own. */
#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

#include "expr/survey.h"

/* ---- Indexing ---- */

typedef struct collection {
    const twi_aggregate *aggregate;
    twi_tally *tally;
} collection;

static tw_status collect_members(twi_run *run, void *user) {
    const collection *into = user;
    twi_tally *tally = into->tally;
    size_t width = into->aggregate->member_outputs;
    twi_operand passes = twi_output_of(run, into->aggregate->passes);
    for (size_t i = 0; i < run->count; i++) {
        for (twi_output k = 0; k < width && twi_cell_at(passes, i).u; k++) {
            tally->members.items[tally->members.count++] = twi_cell_at(twi_output_of(run, k), i);
        }
    }
    return TW_OK;
}

/* The size of the space is among the uniform values of the program that searches it. */
static tw_status read_options(const twi_aggregate *aggregate, const twi_expr_context *context,
                              tw_space_options *options) {
    twi_run run;
    twi_open_run(&run, aggregate->outer, context);
    if (run.status == TW_OK) {
        twi_operand radius = twi_output_of(&run, aggregate->radius);
        if (!radius.mask && radius.cells->f > 0 && isfinite(radius.cells->f)) {
            options->radius = radius.cells->f;
        }
        options->period_x = twi_output_of(&run, aggregate->width).cells->f;
        options->period_y = twi_output_of(&run, aggregate->height).cells->f;
    }
    return twi_close_run(&run);
}

/* A count must leave out the entity that asks, if it is a member. Where ids are too sparse for a
 * set of bits, there are no marks, and the count looks at each pair. */
static tw_status mark_members(const twi_aggregate *aggregate, const twi_expr_context *context,
                              twi_tally *tally) {
    const twi_expr_cell *entities = tally->members.items + aggregate->entity;
    size_t words = 0;
    for (size_t i = 0; i < tally->members.count; i += aggregate->member_outputs) {
        words = twi_max(words, tw_entity_id(entities[i].u) / 64 + 1);
    }
    if (words > tw_entity_count(context->world)) {
        return TW_OK;
    }
    TW_TRY(TWI_RESERVE(tw_world_allocator(context->world), &tally->marks, words));
    tally->marks.count = words;
    memset(tally->marks.items, 0, words * sizeof *tally->marks.items);
    for (size_t i = 0; i < tally->members.count; i += aggregate->member_outputs) {
        uint32_t id = tw_entity_id(entities[i].u);
        tally->marks.items[id / 64] |= UINT64_C(1) << id % 64;
    }
    return TW_OK;
}

static bool is_marked(const twi_tally *tally, tw_entity entity) {
    uint32_t id = tw_entity_id(entity);
    return id / 64 < tally->marks.count && (tally->marks.items[id / 64] >> id % 64 & 1);
}

tw_status twi_index_neighbours(const twi_aggregate *aggregate, const twi_expr_context *context,
                               twi_tally *tally) {
    tw_space_options options = {0};
    TW_TRY(read_options(aggregate, context, &options));
    TW_TRY(tw_space_create(tw_world_allocator(context->world), &options, &tally->space));
    size_t most;
    TW_TRY(tw_count(context->world, &aggregate->members->query, &most));
    TW_TRY(TWI_RESERVE(tw_world_allocator(context->world), &tally->members,
                       most * aggregate->member_outputs));
    TW_TRY(twi_run_query(aggregate->members, context, &aggregate->members->query, collect_members,
                         &(collection){aggregate, tally}));
    if (tally->members.count == 0) {
        return TW_OK;
    }
    const twi_expr_cell *members = tally->members.items;
    size_t width = aggregate->member_outputs;
    if (aggregate->counts_all) {
        TW_TRY(mark_members(aggregate, context, tally));
    }
    return tw_space_fill(tally->space, &members[aggregate->x].f, &members[aggregate->y].f,
                         width * sizeof *members, tally->members.count / width);
}

/* ---- Searching ---- */

enum { USUAL_NEIGHBOURS = 128, NEIGHBOURS_IN_ANY_WORLD = 1 << 27, NEIGHBOURS_PER_ENTITY = 1024 };

/* A search may read every member, however few it finds. */
enum { SEARCH_WORK = TWI_WORK_BETWEEN_CHECKS / 16 };

typedef struct twi_pairs {
    const twi_aggregate *aggregate;
    twi_tally *tally;
    const twi_run *outer;
    size_t found;                         /* neighbours of the outer rows so far */
    twi_total totals[TWI_MOST_TILE_ROWS]; /* for each outer row */

    /* The tile of pairs that is being filled. */
    size_t count;
    uint32_t rows[TWI_MOST_TILE_ROWS];
    const twi_expr_cell *members[TWI_MOST_TILE_ROWS];
    double offsets[2][TWI_MOST_TILE_ROWS];

    /* One row's neighbours: in `usual`, or on the heap once there have been more. */
    tw_neighbour usual[USUAL_NEIGHBOURS];
    TWI_ARRAY(tw_neighbour) many;
} twi_pairs;

static void fold_pairs(twi_run *run, twi_pairs *pairs) {
    const twi_aggregate *aggregate = pairs->aggregate;
    if (pairs->count > 0 && twi_run_tile(run, 0, pairs->count)) {
        twi_operand passes = twi_output_of(run, aggregate->pair_passes);
        twi_operand values = twi_output_of(run, aggregate->value);
        for (size_t i = 0; i < pairs->count; i++) {
            if (twi_cell_at(passes, i).u) {
                twi_fold_in(aggregate->fold, &pairs->totals[pairs->rows[i]], twi_cell_at(values, i),
                            pairs->members[i][aggregate->entity].u);
            }
        }
    }
    pairs->count = 0;
}

/* Without a limit, one careless radius would take a large world hours. */
tw_status twi_refuse_crowd(size_t count, double radius) {
    return tw_fail(TW_LIMIT, "\"within %g\" finds %zu entities at once, past the limit of %d",
                   radius, count, TW_MAX_NEIGHBOURS);
}

/* Crowds that are each within the limit can still make the work grow as the square of the world. */
static tw_status check_total(const twi_pairs *pairs, const tw_world *world) {
    uint64_t total = atomic_fetch_add(&pairs->tally->found, pairs->found) + pairs->found;
    uint64_t limit =
        NEIGHBOURS_IN_ANY_WORLD + (uint64_t)NEIGHBOURS_PER_ENTITY * tw_entity_count(world);
    if (total > limit) {
        return tw_fail(TW_LIMIT,
                       "a \"within\" finds more than %" PRIu64
                       " neighbours in all; use a smaller radius",
                       limit);
    }
    return TW_OK;
}

static const tw_neighbour *search(twi_run *run, twi_pairs *pairs, double x, double y, double radius,
                                  size_t *count) {
    for (;;) {
        tw_neighbour *found = pairs->many.items ? pairs->many.items : pairs->usual;
        size_t capacity =
            pairs->many.items ? twi_min(pairs->many.capacity, TW_MAX_NEIGHBOURS) : USUAL_NEIGHBOURS;
        *count = tw_space_near(pairs->tally->space, x, y, radius, found, capacity);
        if (*count <= capacity) {
            return found;
        }
        run->status = twi_check_crowd(*count, radius);
        if (run->status == TW_OK) {
            run->status =
                TWI_RESERVE(tw_world_allocator(run->context->world), &pairs->many, *count);
        }
        if (run->status != TW_OK) {
            *count = 0;
            return found;
        }
    }
}

static void pair_row(twi_run *run, twi_pairs *pairs, size_t row, double x, double y) {
    const twi_aggregate *aggregate = pairs->aggregate;
    tw_entity self = twi_cell_at(twi_output_of(pairs->outer, aggregate->self), row).u;
    double radius = twi_cell_at(twi_output_of(pairs->outer, aggregate->radius), row).f;
    if (pairs->tally->marks.count > 0) {
        size_t all = tw_space_count(pairs->tally->space, x, y, radius);
        run->status = twi_check_crowd(all, radius);
        pairs->found += all;
        pairs->totals[row].count = (int64_t)all - (all > 0 && is_marked(pairs->tally, self));
        return;
    }
    size_t count;
    const tw_neighbour *found = search(run, pairs, x, y, radius, &count);
    pairs->found += count;
    for (size_t i = 0; i < count; i++) {
        const twi_expr_cell *member =
            pairs->tally->members.items + found[i].point * aggregate->member_outputs;
        pairs->rows[pairs->count] = (uint32_t)row;
        pairs->members[pairs->count] = member;
        pairs->offsets[0][pairs->count] = found[i].dx;
        pairs->offsets[1][pairs->count] = found[i].dy;
        pairs->count += member[aggregate->entity].u != self;
        if (pairs->count == aggregate->pairs->tile_rows) {
            fold_pairs(run, pairs);
        }
    }
}

static void aggregate_neighbours(const twi_expr_step *step, twi_run *outer) {
    const twi_aggregate *aggregate = step->detail.aggregate;
    twi_pairs pairs;
    pairs.aggregate = aggregate;
    pairs.tally = &outer->context->tallies[aggregate->index];
    pairs.outer = outer;
    pairs.found = 0;
    pairs.count = 0;
    memset(pairs.totals, 0, outer->count * sizeof *pairs.totals);
    memset(&pairs.many, 0, sizeof pairs.many);

    twi_run run;
    twi_open_run(&run, aggregate->pairs, outer->context);
    run.pairs = &pairs;
    twi_operand x = twi_operand_of(outer, step->in[0]);
    twi_operand y = twi_operand_of(outer, step->in[1]);
    twi_operand if_empty = twi_operand_of(outer, step->in[2]);
    twi_operand guard = twi_operand_of(outer, step->in[TWI_GUARD]);
    if (run.status == TW_OK) { /* other chunks still run after a failure */
        run.status = check_total(&pairs, outer->context->world);
    }
    for (size_t row = 0; row < outer->count && run.status == TW_OK; row++) {
        if (!step->in[TWI_GUARD].offset || twi_cell_at(guard, row).u) {
            pair_row(&run, &pairs, row, twi_cell_at(x, row).f, twi_cell_at(y, row).f);
            twi_count_work(&run, SEARCH_WORK);
        }
    }
    fold_pairs(&run, &pairs);
    if (run.status == TW_OK) {
        run.status = check_total(&pairs, outer->context->world);
    }
    for (size_t row = 0; row < outer->count; row++) {
        outer->frame[step->out.offset + row] =
            twi_total_result(aggregate->fold, &pairs.totals[row], twi_cell_at(if_empty, row));
    }
    TWI_ARRAY_FREE(tw_world_allocator(outer->context->world), &pairs.many);
    outer->status = twi_close_run(&run);
    outer->is_skipped = outer->status != TW_OK;
    twi_count_work(outer, run.work);
}

/* ---- Inside a program over pairs ---- */

static void of_self(const twi_expr_step *step, twi_run *run) {
    twi_operand values = twi_output_of(run->pairs->outer, (twi_output)step->detail.number);
    twi_expr_cell *out = run->frame + step->out.offset;
    for (size_t i = 0, count = run->count; i < count; i++) {
        out[i] = twi_cell_at(values, run->pairs->rows[i]);
    }
}

static void of_neighbour(const twi_expr_step *step, twi_run *run) {
    const twi_expr_cell *const *members = run->pairs->members;
    twi_expr_cell *out = run->frame + step->out.offset;
    for (size_t i = 0, count = run->count, output = step->detail.number; i < count; i++) {
        out[i] = members[i][output];
    }
}

static void offset(const twi_expr_step *step, twi_run *run) {
    memcpy(run->frame + step->out.offset, run->pairs->offsets[step->detail.number],
           run->count * sizeof(double));
}

twi_kernel *twi_neighbour_kernel(twi_op op) {
    return op == TWI_OP_NEIGHBOURS     ? aggregate_neighbours
           : op == TWI_OP_OF_SELF      ? of_self
           : op == TWI_OP_OF_NEIGHBOUR ? of_neighbour
           : op == TWI_OP_OFFSET       ? offset
                                       : NULL;
}
