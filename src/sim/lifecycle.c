/* Making, forking and destroying worlds. */
#include "ecs/lineage.h"
#include "ecs/resource.h"
#include "sim/context.h"
#include "sim/history.h"

static tw_world *new_world(twi_family *family, twi_mode mode) {
    tw_world *world = twi_pool_take(&family->pool, sizeof *world, TWI_LINE);
    if (world) {
        *world = (tw_world){.heap.pool = &family->pool, .family = family, .mode = mode};
        twi_family_join(family);
    }
    return world;
}

static tw_status configure(tw_world *world, const tw_world_options *options) {
    world->state.seed = options->seed;
    TW_TRY(twi_set_domain(&world->state, options->domain_bits, options->domain));
    TW_TRY(tw_set_history(world, options->history));
    return options->threads > 1 ? tw_set_threads(world, options->threads) : TW_OK;
}

tw_status tw_create(const tw_world_options *options, tw_world **world) {
    static const tw_world_options defaults;
    options = options ? options : &defaults;
    *world = NULL;
    if (!options->allocator.allocate != !options->allocator.release) {
        return tw_fail(TW_INVALID, "an allocator needs both of its functions");
    }
    twi_family *family = twi_family_new(options);
    if (!family) {
        return TW_NO_MEMORY;
    }
    *world = new_world(family, TWI_LIVE);
    twi_family_leave(family);
    tw_status status = *world ? configure(*world, options) : TW_NO_MEMORY;
    if (status != TW_OK) {
        tw_destroy(world);
    }
    return status;
}

void tw_destroy(tw_world **pointer) {
    tw_world *world = pointer ? *pointer : NULL;
    if (!world) {
        return;
    }
    *pointer = NULL;
    twi_family *family = world->family;
    twi_free_timeline(world);
    twi_close_world(world);
    twi_release(&family->pool, world->context);
    twi_pool_give(&family->pool, world, sizeof *world);
    twi_family_leave(family);
}

/* The copy shares the state, observers, opaque resources and context. */
static tw_status copy_world(const tw_world *world, twi_mode mode, tw_world **copy) {
    *copy = NULL;
    if (world->mode != TWI_SNAPSHOT) {
        TW_TRY(twi_check_closed(world, mode == TWI_LIVE ? "fork" : "take a snapshot"));
        twi_heap_drain(&((tw_world *)world)->heap);
    }
    tw_world *made = *copy = new_world(world->family, mode);
    if (!made) {
        return TW_NO_MEMORY;
    }
    twi_state_copy(&made->state, &world->state);
    if (mode == TWI_SNAPSHOT) {
        made->moment = twi_mark_moment(world);
    } else {
        twi_arrive_from(made, twi_copy_moment(world));
    }
    made->observers = twi_retain(world->observers);
    made->last_observer = world->last_observer;
    made->opaques = twi_retain(world->opaques);
    made->context = twi_retain(world->context);
    return TW_OK;
}

tw_status tw_snapshot(const tw_world *world, tw_world **snapshot) {
    return copy_world(world, TWI_SNAPSHOT, snapshot);
}

static tw_status diverge(tw_world *fork, const tw_world *parent, const tw_fork_options *options) {
    if (options->reseed) {
        fork->state.seed = options->seed;
    }
    if (options->drop_pending) {
        twi_release(fork->heap.pool, fork->state.pending);
        fork->state.pending = NULL;
    }
    TW_TRY(tw_set_history(fork, options->history));
    return twi_inherit_history(fork, parent);
}

tw_status tw_fork(const tw_world *world, const tw_fork_options *options, tw_world **fork) {
    TW_TRY(copy_world(world, TWI_LIVE, fork));
    tw_status status = options ? diverge(*fork, world, options) : TW_OK;
    if (status == TW_OK && (*fork)->opaques) {
        status = twi_clone_opaques(*fork);
    }
    if (status != TW_OK) {
        tw_destroy(fork);
    }
    return status;
}

static void drop_context(twi_pool *pool, void *context) {
    twi_release(pool, ((twi_context *)context)->thread_pool);
}

twi_context *twi_own_context(tw_world *world) {
    twi_context *old = world->context;
    if (old && twi_is_sole(old)) {
        return old;
    }
    twi_context *copy = twi_object_new(world->heap.pool, sizeof *copy, drop_context);
    if (copy && old) {
        copy->host = old->host;
        copy->executor = old->executor;
        copy->thread_pool = twi_retain(old->thread_pool);
        twi_release(world->heap.pool, old);
    }
    return copy ? world->context = copy : NULL;
}

tw_status tw_set_host(tw_world *world, const tw_host *host) {
    TW_TRY(twi_check_writable(world));
    tw_host wanted = host ? *host : (tw_host){0};
    twi_context *context = twi_own_context(world);
    if (!context) {
        return TW_NO_MEMORY;
    }
    context->host = wanted;
    return TW_OK;
}

const tw_host *tw_get_host(const tw_world *world) {
    static const tw_host none;
    return world->context ? &world->context->host : &none;
}
