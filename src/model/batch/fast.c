/* Carries out a batch's calls on a sheaf. Threads take a tile each, and a tile saves its stalks
 * before it changes them, so that a call which fails or is stopped can put all of them back. */
#include "model/batch/fast.h"

#include "model/batch/sheaf/columns.h"
#include "model/batch/sheaf/rules.h"

/* A step of a program has a fixed cost for each entity, which only enough worlds pay back. */
enum { FEW_ENTITIES = 8, ENTITIES_FOR_EACH_WORLD = 2 };

struct twi_fast {
    const twi_batch_origin *origin;
    twi_crew *crew;
    twi_sheaf sheaf;
    twi_sheaf_rules processors, spawn_rules;
    TWI_ARRAY(twi_sheaf_group *) groups; /* by their indexes */
    TWI_ARRAY(uint8_t) saved;            /* a stalk for each of a call's worlds */
    TWI_ARRAY(bool) is_saved;            /* for each of its tiles */
    twi_pace step_pace, copy_pace, reset_pace;
};

static tw_status fill(twi_fast *fast, size_t count) {
    TW_TRY(twi_open_sheaf(&fast->sheaf, fast->origin->first, count));
    TW_TRY(twi_unroll_processors(&fast->processors, &fast->sheaf));
    size_t entities = fast->sheaf.entities.count;
    if (entities > FEW_ENTITIES && entities > ENTITIES_FOR_EACH_WORLD * count) {
        return tw_fail(TW_UNSUPPORTED, "there are too few worlds for their %zu entities", entities);
    }
    return TW_OK;
}

tw_status twi_fast_open(const twi_batch_origin *origin, size_t count, twi_crew *crew,
                        twi_fast **fast) {
    if (!(*fast = twi_alloc_zeroed(NULL, sizeof **fast))) {
        return TW_NO_MEMORY;
    }
    (*fast)->origin = origin;
    (*fast)->crew = crew;
    tw_status status = fill(*fast, count);
    if (status != TW_OK) {
        twi_fast_close(*fast);
        *fast = NULL;
    }
    return status;
}

void twi_fast_close(twi_fast *fast) {
    for (size_t i = 0; i < fast->groups.count; i++) {
        twi_free_sheaf_group(fast->groups.items[i]);
        twi_free(NULL, fast->groups.items[i], sizeof(twi_sheaf_group));
    }
    TWI_ARRAY_FREE(NULL, &fast->groups);
    TWI_ARRAY_FREE(NULL, &fast->saved);
    TWI_ARRAY_FREE(NULL, &fast->is_saved);
    twi_free_sheaf_rules(&fast->processors);
    twi_free_sheaf_rules(&fast->spawn_rules);
    twi_close_sheaf(&fast->sheaf);
    twi_free(NULL, fast, sizeof *fast);
}

tw_status twi_fast_put(twi_fast *fast, uint32_t slot, const tw_world *world) {
    return twi_put_in_sheaf(&fast->sheaf, slot, world);
}

tw_status twi_fast_get(twi_fast *fast, uint32_t slot, tw_world **world) {
    return twi_take_from_sheaf(&fast->sheaf, slot, world);
}

uint64_t twi_fast_seed(const twi_fast *fast, uint32_t slot) {
    return twi_stalk_at(&fast->sheaf, slot)->seed;
}

tw_status twi_fast_serves(twi_fast *fast, const twi_batch_group *group) {
    while (fast->groups.count <= group->index) {
        TW_TRY(TWI_RESERVE(NULL, &fast->groups, 1));
        twi_sheaf_group *empty = twi_alloc_zeroed(NULL, sizeof *empty);
        if (!empty) {
            return TW_NO_MEMORY;
        }
        fast->groups.items[fast->groups.count++] = empty;
    }
    return twi_lay_out_group(fast->groups.items[group->index], &fast->sheaf, group);
}

/* ---- Tiles ---- */

/* A step or a reset. */
typedef struct call {
    twi_fast *fast;
    const twi_batch_job *job;
    const uint64_t *seeds; /* for a reset */
    bool changes_worlds;
} call;

static uint8_t *saved_stalk(const twi_fast *fast, size_t index) {
    return fast->saved.items + index * fast->sheaf.stalk_size;
}

static tw_status make_room_to_save(twi_fast *fast, size_t count) {
    if (count > SIZE_MAX / fast->sheaf.stalk_size) {
        return twi_no_memory();
    }
    return TWI_RESERVE(NULL, &fast->saved, count * fast->sheaf.stalk_size);
}

static void save_tile(const call *self, const twi_sheaf_tile *tile) {
    twi_fast *fast = self->fast;
    size_t size = fast->sheaf.stalk_size;
    uint8_t *saved = saved_stalk(fast, tile->first);
    if (self->job->is_in_order) {
        memcpy(saved, tile->stalks[0], tile->count * size);
    } else {
        for (size_t i = 0; i < tile->count; i++) {
            twi_copy_stalk(saved + i * size, tile->stalks[i], size);
        }
    }
    fast->is_saved.items[tile->first / TWI_TILE_WORLDS] = true;
}

static void restore_tiles(const call *self) {
    const twi_fast *fast = self->fast;
    for (size_t i = 0; i < self->job->count; i++) {
        if (fast->is_saved.items[i / TWI_TILE_WORLDS]) {
            memcpy(twi_stalk_at(&fast->sheaf, self->job->slots[i]), saved_stalk(fast, i),
                   fast->sheaf.stalk_size);
        }
    }
}

static const twi_sheaf_group *laid_out(const twi_fast *fast, const twi_staged *staged) {
    return fast->groups.items[staged->group->index];
}

static tw_status do_job(const twi_fast *fast, const twi_batch_job *job, twi_sheaf_tile *tile) {
    for (size_t i = 0; i < job->action_count; i++) {
        TW_TRY(twi_write_tile(tile, laid_out(fast, &job->actions[i]), &job->actions[i]));
    }
    TW_TRY(twi_step_tile(tile, &fast->processors, job->steps));
    for (size_t i = 0; i < job->output_count; i++) {
        TW_TRY(twi_read_tile(tile, laid_out(fast, &job->outputs[i]), &job->outputs[i]));
    }
    return TW_OK;
}

static tw_status run_tile(size_t index, void *user) {
    const call *self = user;
    const twi_fast *fast = self->fast;
    TW_TRY(tw_check_interrupt());
    twi_sheaf_tile tile;
    twi_open_tile(&tile, &fast->sheaf, self->job->slots, index * TWI_TILE_WORLDS, self->job->count);
    if (self->changes_worlds) {
        save_tile(self, &tile);
    }
    tw_status status = self->seeds ? twi_reset_tile(&tile, &fast->spawn_rules, self->seeds)
                                   : do_job(fast, self->job, &tile);
    twi_close_tile(&tile);
    return status;
}

static tw_status run_tiles(call *self, twi_pace *pace) {
    twi_fast *fast = self->fast;
    const twi_batch_job *job = self->job;
    size_t tiles = (job->count + TWI_TILE_WORLDS - 1) / TWI_TILE_WORLDS, failed;
    TW_TRY(make_room_to_save(fast, self->changes_worlds ? job->count : 0));
    TW_TRY(TWI_RESERVE(NULL, &fast->is_saved, tiles));
    memset(fast->is_saved.items, 0, tiles * sizeof(bool));
    twi_spread_loop loop = {run_tile, self, tiles, pace, job->steps > 0 ? (double)job->steps : 1};
    tw_status status = twi_spread(fast->crew, &loop, &failed);
    if (status != TW_OK) {
        restore_tiles(self);
    }
    return status;
}

/* ---- Calls ---- */

static tw_status lay_out_all(twi_fast *fast, const twi_staged *staged, size_t count) {
    for (size_t i = 0; i < count; i++) {
        TW_TRY(twi_fast_serves(fast, staged[i].group));
    }
    return TW_OK;
}

tw_status twi_fast_step(twi_fast *fast, const twi_batch_job *job) {
    for (size_t i = 0; i < job->action_count; i++) {
        TW_TRY(twi_unshare_group(&fast->sheaf, job->actions[i].group));
    }
    TW_TRY(twi_unroll_processors(&fast->processors, &fast->sheaf));
    TW_TRY(lay_out_all(fast, job->actions, job->action_count));
    TW_TRY(lay_out_all(fast, job->outputs, job->output_count));
    call step = {fast, job, .changes_worlds = job->action_count > 0 || job->steps > 0};
    return run_tiles(&step, job->steps > 0 ? &fast->step_pace : &fast->copy_pace);
}

tw_status twi_fast_reset(twi_fast *fast, const uint32_t *slots, size_t count,
                         const uint64_t *seeds) {
    TW_TRY(twi_unroll_spawn_rules(&fast->spawn_rules, &fast->sheaf, fast->origin));
    twi_batch_job job = {.slots = slots, .count = count};
    return run_tiles(&(call){fast, &job, seeds, .changes_worlds = true}, &fast->reset_pace);
}

/* By way of the saved stalks, since a parent may be among those that are replaced. */
static tw_status fork_within(twi_fast *fast, const uint32_t *slots, size_t count,
                             const uint32_t *parents) {
    TW_TRY(make_room_to_save(fast, count));
    const twi_sheaf sheaf = fast->sheaf;
    uint8_t *saved = fast->saved.items;
    for (size_t i = 0; i < count; i++) {
        twi_copy_stalk(saved + i * sheaf.stalk_size, twi_stalk_at(&sheaf, parents[i]),
                       sheaf.stalk_size);
    }
    for (size_t i = 0; i < count; i++) {
        twi_copy_stalk(twi_stalk_at(&sheaf, slots[i]), saved + i * sheaf.stalk_size,
                       sheaf.stalk_size);
    }
    return TW_OK;
}

tw_status twi_fast_fork(twi_fast *fast, const uint32_t *slots, size_t count, twi_fast *source,
                        const uint32_t *parents, const uint64_t *seeds) {
    TW_TRY(source == fast
               ? fork_within(fast, slots, count, parents)
               : twi_copy_between_sheaves(&fast->sheaf, slots, &source->sheaf, parents, count));
    for (size_t i = 0; seeds && i < count; i++) {
        twi_stalk_at(&fast->sheaf, slots[i])->seed = seeds[i];
    }
    return TW_OK;
}
