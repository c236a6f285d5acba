/* One thread's part in a pass, and what a chunk processor may call. */
#include <inttypes.h>
#include <stdio.h>

#include "base/platform.h"
#include "ecs/query/bind.h"
#include "ecs/query/loop_status.h"
#include "sim/gather.h"
#include "sim/pass.h"
#include "tickwood/accessor.h"

/* Fused processors take turns, so only the thread knows which of them is running. */
static _Thread_local tw_worker *current_worker;

tw_worker *twi_worker_on(const tw_world *world) {
    tw_worker *worker = current_worker;
    return worker && worker->pass->world == world ? worker : NULL;
}

const twi_scheduled *twi_running_in_pass(const tw_world *world) {
    const tw_worker *worker = twi_worker_on(world);
    return worker ? worker->stage->scheduled : NULL;
}

void twi_fail_at(tw_worker *worker, uint64_t origin, tw_status status, tw_entity entity,
                 const char *message) {
    worker->has_failed_here = true;
    if (worker->status == TW_OK || origin < worker->failed_at) {
        worker->status = status;
        worker->failed_at = origin;
        char holder[32] = "";
        if (entity != 0) {
            snprintf(holder, sizeof holder, ", entity %" PRIu64, entity);
        }
        snprintf(worker->error, sizeof worker->error, "processor %s%s: %s",
                 worker->stage->scheduled->name, holder, message);
    }
}

void tw_fail_row(const tw_chunk *chunk, size_t row, const char *message) {
    row = twi_min(row, chunk->count - 1);
    twi_fail_at(chunk->worker, twi_origin_of_row(chunk, row), TW_FAILED, chunk->entities[row],
                message ? message : "failed");
}

tw_buffer *tw_later(const tw_chunk *chunk, size_t row) {
    tw_worker *worker = chunk->worker;
    worker->log.origin = twi_origin_of_row(chunk, twi_min(row, chunk->count - 1));
    return &worker->log;
}

const tw_world *tw_i_lookup_world(const tw_chunk *chunk, tw_key key) {
    static const tw_world empty = {.mode = TWI_SNAPSHOT};
    const twi_match *match = chunk->worker->stage->match;
    for (size_t i = 0; i < match->term_count; i++) {
        if (match->terms[i].key == key && match->terms[i].match == TW_LOOKUP) {
            return chunk->worker->pass->lookups;
        }
    }
    return &empty;
}

const void *tw_lookup_key(const tw_chunk *chunk, tw_entity entity, tw_key key) {
    return tw_get_key(tw_i_lookup_world(chunk, key), entity, key);
}

uint32_t tw_worker_index(const tw_chunk *chunk) {
    return chunk->worker ? chunk->worker->index : 0;
}

static bool should_stop(tw_worker *worker, size_t rows) {
    twi_stop_signal *signal = &worker->pass->stop;
    worker->unchecked_rows += rows;
    if (worker->unchecked_rows < TWI_ITEMS_BETWEEN_CHECKS) {
        return atomic_load_explicit(&signal->is_raised, memory_order_relaxed);
    }
    worker->unchecked_rows = 0;
    return twi_should_stop(signal);
}

static tw_status run_rows(tw_worker *worker, tw_archetype *archetype, const twi_hit *hit,
                          size_t row, size_t count, tw_chunk *chunk) {
    const twi_stage *stage = worker->stage;
    chunk->first_row = row;
    chunk->count = count;
    if (TWI_UNLIKELY(!twi_bind_columns(
            &worker->heap, archetype, stage->match, hit, row >> archetype->shape->shift,
            row & archetype->columns[TWI_HANDLES]->mask, stage->resources, chunk))) {
        return TW_NO_MEMORY;
    }
    if (TWI_UNLIKELY(stage->match->is_scattered)) {
        TW_TRY(twi_bind_gathered(archetype, stage->match, hit, &worker->gathered, chunk));
    }
    stage->run(chunk);
    if (TWI_UNLIKELY(stage->match->is_scattered)) {
        twi_scatter_written(archetype, stage->match, hit, chunk);
    }
    return TW_OK;
}

/* Returns the time, if the pass is timed. */
TW_INLINE uint64_t begin_visit(tw_worker *worker, const twi_visit *visit) {
    const twi_pass *pass = worker->pass;
    worker->stage = visit->stage;
    worker->origin = twi_change_origin((size_t)(visit->stage - pass->stages.items),
                                       visit->hit ? visit->hit->position : 0);
    return TWI_UNLIKELY(pass->is_timed) ? twi_nanoseconds() : 0;
}

/* `end` is that of the rows that were run. */
TW_INLINE void end_visit(tw_worker *worker, const tw_archetype *archetype, const twi_visit *visit,
                         size_t end, uint64_t began) {
    if (TWI_UNLIKELY(worker->log.status != TW_OK)) {
        size_t failed = twi_min((size_t)(worker->log.failed_origin - worker->origin), end - 1);
        twi_fail_at(worker, worker->log.failed_origin, worker->log.status,
                    twi_entity_in_row(archetype, failed), worker->log.error);
        worker->log.status = TW_OK;
    }
    if (TWI_UNLIKELY(began != 0)) {
        atomic_fetch_add_explicit(&visit->stage->nanoseconds, twi_nanoseconds() - began,
                                  memory_order_relaxed);
    }
}

static void describe_stage(const twi_stage *stage, tw_chunk *chunk) {
    chunk->user = stage->scheduled->code->processor.user;
    chunk->prepared = stage->prepared;
    chunk->stream = stage->stream;
}

/* With threads, another may be replacing the next chunk's blocks, so they cannot be prefetched. */
static size_t horizon_of(const tw_worker *worker, const tw_archetype *archetype, size_t end) {
    return worker->pass->workers.count == 1 ? archetype->rows : end;
}

/* After a failure the other chunks still run, since one of them may fail earlier in order. */
static void run_whole(tw_worker *worker, const twi_segment *segment, size_t number,
                      tw_chunk *chunk) {
    tw_archetype *archetype = segment->archetype;
    const twi_visit *visit = worker->pass->visits.items + segment->first_visit;
    size_t row = number << archetype->shape->shift;
    size_t count = twi_chunk_size(archetype, number);
    bool has_next = row + count < horizon_of(worker, archetype, row + count);
    worker->has_failed_here = false;
    for (size_t left = segment->visit_count; left > 0 && !worker->has_failed_here;
         left--, visit++) {
        if (TWI_UNLIKELY(worker->pass->may_stop) && should_stop(worker, count)) {
            return;
        }
        if (has_next && visit->hit) {
            twi_prefetch_chunk(archetype, visit->stage->match, visit->hit, number + 1);
        }
        uint64_t began = begin_visit(worker, visit);
        describe_stage(visit->stage, chunk);
        tw_status status = TWI_UNLIKELY(visit->stage->join)
                               ? twi_run_joined(worker, visit->hit, row, count, chunk)
                               : run_rows(worker, archetype, visit->hit, row, count, chunk);
        if (TWI_UNLIKELY(status != TW_OK)) {
            twi_fail_at(worker, worker->origin + row, status, twi_entity_in_row(archetype, row),
                        tw_error());
        }
        end_visit(worker, archetype, visit, row + count, began);
    }
}

/* ---- A chunk in tiles ---- */

/* On a whole chunk, the first of several fused processors would wait for memory and the rest would
 * leave it idle. So they take turns on a tile of rows, while one this far ahead is being loaded. */
enum { ROWS_AHEAD = TWI_LONGEST_TILE };

/* One visit's place in a chunk. It is bound once, and then moves on by a tile at a time. */
typedef struct tile {
    tw_chunk chunk;
    size_t steps[TW_MAX_TERMS]; /* bytes, in each term's column */
} tile;

/* A visit that only reads may be left with a block that a later one replaces. The old block stays
 * readable, and has just what the visit would have found. NULL when out of memory. */
static tile *bind_tiles(tw_worker *worker, const twi_segment *segment, size_t number,
                        const tw_chunk *model) {
    tw_archetype *archetype = segment->archetype;
    const twi_visit *visits = worker->pass->visits.items + segment->first_visit;
    worker->gathered.size = 0;
    tile *tiles = (tile *)twi_put_space(&(twi_writer){.bytes = &worker->gathered},
                                        segment->visit_count * sizeof(tile));
    for (size_t v = 0; tiles && v < segment->visit_count; v++) {
        const twi_stage *stage = visits[v].stage;
        tw_chunk *chunk = &tiles[v].chunk;
        chunk->world = model->world;
        chunk->tick = model->tick;
        chunk->worker = worker;
        describe_stage(stage, chunk);
        if (!twi_bind_columns(&worker->heap, archetype, stage->match, visits[v].hit, number, 0,
                              stage->resources, chunk)) {
            return NULL;
        }
        for (size_t i = 0; i < stage->match->term_count; i++) {
            const twi_type_place *place = &visits[v].hit->places[i];
            tiles[v].steps[i] =
                place->storage == TWI_STORAGE_COLUMN
                    ? segment->tile_rows * archetype->columns[place->column]->format.item_size
                    : 0;
        }
    }
    return tiles;
}

static void move_on(tile *self, size_t rows, size_t term_count) {
    self->chunk.entities += rows;
    for (size_t i = 0; i < term_count; i++) {
        if (self->steps[i] > 0) {
            self->chunk.columns[i] = (uint8_t *)self->chunk.columns[i] + self->steps[i];
        }
    }
}

/* Starts loading one visit's share of the tile at `row`. The shares are even, since a core can
 * wait for only so many lines at a time, and a longer burst would stall it. */
static void prefetch_tile(const twi_segment *segment, size_t visit, size_t share, size_t row) {
    size_t first = share * visit;
    size_t end = twi_min(first + share, segment->tile_rows);
    for (size_t i = 0; i < segment->stream_count; i++) {
        const twi_column *column = segment->archetype->columns[segment->streams[i]];
        const uint8_t *items = twi_column_at(column, row);
        size_t size = column->format.item_size;
        for (size_t at = twi_round_up(first * size, TWI_LINE); at < end * size; at += TWI_LINE) {
            TWI_PREFETCH(items + at);
        }
    }
}

static void run_tiles(tw_worker *worker, const twi_segment *segment, size_t number, tile *tiles) {
    const tw_archetype *archetype = segment->archetype;
    const twi_visit *visits = worker->pass->visits.items + segment->first_visit;
    size_t first = number << archetype->shape->shift;
    size_t end = first + twi_chunk_size(archetype, number);
    size_t horizon = horizon_of(worker, archetype, end);
    size_t share = (segment->tile_rows + segment->visit_count - 1) / segment->visit_count;
    for (size_t row = first; row < end; row += segment->tile_rows) {
        size_t count = twi_min(segment->tile_rows, end - row);
        worker->has_failed_here = false;
        for (size_t v = 0; v < segment->visit_count; v++) {
            if (TWI_UNLIKELY(worker->pass->may_stop) && should_stop(worker, count)) {
                return;
            }
            if (row + ROWS_AHEAD + segment->tile_rows <= horizon) {
                prefetch_tile(segment, v, share, row + ROWS_AHEAD);
            }
            if (row > first) {
                move_on(&tiles[v], segment->tile_rows, visits[v].stage->match->term_count);
            }
            if (TWI_LIKELY(!worker->has_failed_here)) {
                uint64_t began = begin_visit(worker, &visits[v]);
                tiles[v].chunk.first_row = row;
                tiles[v].chunk.count = count;
                visits[v].stage->run(&tiles[v].chunk);
                end_visit(worker, archetype, &visits[v], row + count, began);
            }
        }
    }
}

/* If there is no memory for tiles, running the chunk whole reports that, or does without. */
static void run_chunk(tw_worker *worker, const twi_segment *segment, size_t number,
                      tw_chunk *chunk) {
    bool is_tiled =
        segment->tile_rows > 0 && twi_chunk_size(segment->archetype, number) > segment->tile_rows;
    tile *tiles = is_tiled ? bind_tiles(worker, segment, number, chunk) : NULL;
    if (tiles) {
        run_tiles(worker, segment, number, tiles);
    } else {
        run_whole(worker, segment, number, chunk);
    }
}

void twi_run_chunks(tw_worker *worker, size_t first, size_t end) {
    if (first == end) {
        return;
    }
    const twi_pass *pass = worker->pass;
    tw_chunk chunk;
    chunk.world = pass->world;
    chunk.tick = pass->world->state.tick;
    chunk.worker = worker;
    tw_worker *outer = current_worker; /* a processor may step another world */
    current_worker = worker;
    for (size_t at = first; at < end; at++) {
        while (worker->segment + 1 < pass->segments.count &&
               pass->segments.items[worker->segment + 1].first_chunk <= at) {
            worker->segment++;
        }
        const twi_segment *segment = &pass->segments.items[worker->segment];
        run_chunk(worker, segment, at - segment->first_chunk, &chunk);
    }
    current_worker = outer;
    tw_status status = twi_take_loop_failure();
    if (TWI_UNLIKELY(status != TW_OK) && worker->status == TW_OK) {
        worker->status = status;
        worker->failed_at = UINT64_MAX;
        snprintf(worker->error, sizeof worker->error, "in a chunk processor, %s", tw_error());
    }
}
