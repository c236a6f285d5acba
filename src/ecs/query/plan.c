#include "ecs/query/plan.h"

#include "ecs/query/bind.h"

/* With fewer archetypes, finding a plan costs more than it saves. */
enum { LEAST_HITS = 6, MOST_PLANS = 256 };

/* A plan pays for itself in about so many runs. One that did not waits longer the next time. */
enum { RUNS_THAT_PAY = 4, MOST_PATIENCE = 64 };

typedef struct twi_query_plan {
    struct twi_query_plan *next;
    const twi_match *match; /* only compared, since it may be gone */
    twi_epoch epoch;        /* when the query last ran */
    uint64_t runs;          /* in that epoch, after the first */
    uint32_t patience;      /* the run for which the steps are made */
    bool is_made;
    size_t bytes;
    uint8_t *steps;
} twi_query_plan;

void twi_free_plans(tw_world *world) {
    twi_cache *cache = twi_cache_of(world);
    if (!cache || cache->plan_count == 0) {
        return;
    }
    for (size_t i = 0; i < TWI_PLAN_BUCKETS; i++) {
        while (cache->plans[i]) {
            twi_query_plan *plan = cache->plans[i];
            cache->plans[i] = plan->next;
            twi_free(twi_scratch(world), plan->steps, plan->bytes);
            twi_free(twi_scratch(world), plan, sizeof *plan);
        }
    }
    cache->plan_count = 0;
    twi_end_epoch(&world->heap);
}

static twi_query_plan **plans_like(twi_cache *cache, const twi_match *match) {
    return &cache->plans[(uintptr_t)match / TWI_LINE % TWI_PLAN_BUCKETS];
}

static twi_query_plan *find_or_add_plan(tw_world *world, twi_cache *cache, const twi_match *match) {
    twi_query_plan **bucket = plans_like(cache, match);
    for (twi_query_plan *plan = *bucket; plan; plan = plan->next) {
        if (plan->match == match) {
            return plan;
        }
    }
    if (cache->plan_count == MOST_PLANS) {
        twi_free_plans(world);
    }
    twi_query_plan *plan = twi_cache_alloc(world, sizeof *plan);
    if (plan) {
        *plan = (twi_query_plan){.next = *bucket, .match = match, .patience = 1};
        *bucket = plan;
        cache->plan_count++;
    }
    return plan;
}

static bool reserve_steps(tw_world *world, twi_query_plan *plan, const twi_match *match) {
    size_t count = 1;
    for (size_t i = 0; i < match->count; i++) {
        const tw_archetype *archetype =
            twi_archetype_at(&world->state, twi_hit_at(match, i)->number);
        count += twi_max(twi_chunk_count(archetype), 1);
    }
    size_t bytes = count * twi_plan_step_size(match->term_count);
    if (bytes > plan->bytes) {
        twi_free(twi_scratch(world), plan->steps, plan->bytes);
        plan->steps = twi_cache_alloc(world, bytes);
        plan->bytes = plan->steps ? bytes : 0;
    }
    return plan->steps != NULL;
}

/* False if the chunk has no blocks, or if one would have to be copied first. */
static bool bind_step(const twi_state *state, const twi_match *match, const twi_hit *hit,
                      size_t block, twi_plan_step *step) {
    tw_archetype *archetype = twi_archetype_at(state, hit->number);
    for (size_t c = 0; c < archetype->shape->column_count; c++) {
        if (block >= archetype->columns[c]->count || !archetype->columns[c]->blocks[block]) {
            return false;
        }
    }
    tw_chunk chunk;
    if ((match->writes && !twi_is_own_archetype(state, hit->number)) ||
        !twi_bind_columns(NULL, archetype, match, hit, block, 0, NULL, &chunk)) {
        return false;
    }
    step->entities = chunk.entities;
    memcpy((void *)step->columns, (void *)chunk.columns, match->term_count * sizeof(void *));
    return true;
}

/* Writes an archetype's steps and moves `next` past them. An empty one need not be bound. */
static bool add_steps(const twi_state *state, const twi_match *match, size_t index,
                      uint8_t **next) {
    const twi_hit *hit = twi_hit_at(match, index);
    const tw_archetype *archetype = twi_archetype_at(state, hit->number);
    size_t chunks = twi_max(twi_chunk_count(archetype), 1);
    uint16_t full = (uint16_t)(1u << archetype->shape->shift);
    for (size_t block = 0; block < chunks; block++) {
        twi_plan_step *step = (twi_plan_step *)*next;
        *next += twi_plan_step_size(match->term_count);
        *step = (twi_plan_step){.rows = &archetype->rows,
                                .first_row = (int32_t)(block * full),
                                .most_rows = full,
                                .hit = (uint16_t)index};
        if (bind_step(state, match, hit, block, step)) {
            step->most_left = block + 1 < chunks ? INT32_MAX : full;
        } else if (archetype->rows > 0) {
            return false;
        }
    }
    return true;
}

static bool make_steps(tw_world *world, twi_query_plan *plan, const twi_match *match) {
    if (!reserve_steps(world, plan, match)) {
        return false;
    }
    uint8_t *next = plan->steps;
    for (size_t i = 0; i < match->count; i++) {
        if (!add_steps(&world->state, match, i, &next)) {
            return false;
        }
    }
    ((twi_plan_step *)next)->rows = NULL;
    return true;
}

static void start_over(tw_world *world, twi_query_plan *plan) {
    if (plan->runs >= plan->patience) {
        bool has_paid = plan->is_made && plan->runs - plan->patience >= RUNS_THAT_PAY;
        plan->patience =
            has_paid ? 1 : (uint32_t)twi_min(2 * (size_t)plan->patience, MOST_PATIENCE);
    }
    plan->epoch = twi_take_epoch(world);
    plan->runs = 0;
    plan->is_made = false;
}

void twi_outgrow_plan(tw_world *world, const twi_match *match) {
    start_over(world, find_or_add_plan(world, twi_cache_of(world), match));
}

/* It waits for a query's second run in an epoch, as with a history each tick starts a new one. */
const twi_plan_step *twi_plan_for(tw_world *world, const twi_match *match) {
    if (match->count < LEAST_HITS || !match->is_cached) {
        return NULL;
    }
    twi_cache *cache = twi_earn_cache(world);
    twi_query_plan *plan = cache ? find_or_add_plan(world, cache, match) : NULL;
    if (!plan) {
        return NULL;
    }
    if (!twi_is_epoch(world, plan->epoch) || plan->epoch.claim == 0) {
        start_over(world, plan);
    } else if (++plan->runs == plan->patience) {
        plan->is_made = make_steps(world, plan, match);
    }
    return plan->is_made ? (const twi_plan_step *)plan->steps : NULL;
}
