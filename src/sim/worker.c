/* One thread's part in a pass, and what a chunk processor may call. */
#include <inttypes.h>
#include <stdio.h>

#include "base/platform.h"
#include "ecs/query/bind.h"
#include "sim/gather.h"
#include "sim/pass.h"
#include "tickwood/accessor.h"

/* On a whole chunk, the first of several fused processors would wait for memory and the rest would
 * leave it idle. So they take turns on this many rows, while the next so many are being loaded. */
enum { TILE_ROWS = 256 };

/* Fused processors take turns, so only the thread knows which of them is running. */
static _Thread_local const tw_worker *current_worker;

const twi_scheduled *twi_running_in_pass(const tw_world *world) {
    const tw_worker *worker = current_worker;
    return worker && worker->pass->world == world ? worker->stage->scheduled : NULL;
}

static void fail_at(tw_worker *worker, uint64_t origin, tw_status status, tw_entity entity,
                    const char *message) {
    worker->has_failed_here = true;
    if (worker->status == TW_OK || origin < worker->failed_at) {
        worker->status = status;
        worker->failed_at = origin;
        snprintf(worker->error, sizeof worker->error, "processor %s, entity %" PRIu64 ": %s",
                 worker->stage->scheduled->name, entity, message);
    }
}

static uint64_t origin_of(const tw_chunk *chunk, size_t row) {
    const tw_worker *worker = chunk->worker;
    size_t offset = worker->picked ? (size_t)(worker->picked[row] - worker->picked[0]) : row;
    return worker->origin + chunk->first_row + offset;
}

void tw_fail_row(const tw_chunk *chunk, size_t row, const char *message) {
    row = twi_min(row, chunk->count - 1);
    fail_at(chunk->worker, origin_of(chunk, row), TW_FAILED, chunk->entities[row],
            message ? message : "failed");
}

tw_buffer *tw_later(const tw_chunk *chunk, size_t row) {
    tw_worker *worker = chunk->worker;
    worker->log.origin = origin_of(chunk, twi_min(row, chunk->count - 1));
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

static void run_visit(tw_worker *worker, tw_archetype *archetype, const twi_visit *visit,
                      size_t row, size_t count, tw_chunk *chunk) {
    const twi_pass *pass = worker->pass;
    twi_stage *stage = visit->stage;
    uint64_t start = TWI_UNLIKELY(pass->is_timed) ? twi_nanoseconds() : 0;
    worker->stage = stage;
    worker->origin = twi_change_origin((size_t)(stage - pass->stages.items),
                                       visit->hit ? visit->hit->position : 0);
    chunk->user = stage->scheduled->code->processor.user;
    chunk->prepared = stage->prepared;
    chunk->stream = stage->stream;
    tw_status status = TWI_UNLIKELY(stage->join)
                           ? twi_run_joined(worker, visit->hit, row, count, chunk)
                           : run_rows(worker, archetype, visit->hit, row, count, chunk);
    if (TWI_UNLIKELY(status != TW_OK)) {
        fail_at(worker, worker->origin + row, status, twi_entity_in_row(archetype, row),
                tw_error());
    }
    if (TWI_UNLIKELY(worker->log.status != TW_OK)) {
        size_t failed =
            twi_min((size_t)(worker->log.failed_origin - worker->origin), row + count - 1);
        fail_at(worker, worker->log.failed_origin, worker->log.status,
                twi_entity_in_row(archetype, failed), worker->log.error);
        worker->log.status = TW_OK;
    }
    if (TWI_UNLIKELY(pass->is_timed)) {
        atomic_fetch_add_explicit(&stage->nanoseconds, twi_nanoseconds() - start,
                                  memory_order_relaxed);
    }
}

/* Starts loading the tile at `row` in the columns that fall to one visit, counted from the last. */
static void prefetch_tile(const twi_segment *segment, size_t visit, size_t row) {
    for (size_t i = segment->visit_count - 1 - visit; i < segment->stream_count;
         i += segment->visit_count) {
        const twi_column *column = segment->archetype->columns[segment->streams[i]];
        const uint8_t *data = twi_column_at(column, row);
        for (size_t at = 0, size = TILE_ROWS * column->format.item_size; at < size;
             at += TWI_LINE) {
            TWI_PREFETCH(data + at);
        }
    }
}

/* After a failure the other chunks still run, since one of them may fail earlier in order. */
static void run_chunk(tw_worker *worker, const twi_segment *segment, size_t number,
                      tw_chunk *chunk) {
    tw_archetype *archetype = segment->archetype;
    const twi_visit *visits = worker->pass->visits.items + segment->first_visit;
    size_t row = number << archetype->shape->shift;
    size_t end = row + twi_chunk_size(archetype, number);
    /* With threads, another may be replacing the next chunk's blocks. */
    size_t horizon = worker->pass->workers.count == 1 ? archetype->rows : end;
    bool is_tiled = segment->stream_count > 0 && end - row > TILE_ROWS;
    for (size_t count; row < end; row += count) {
        count = is_tiled ? twi_min(TILE_ROWS, end - row) : end - row;
        worker->has_failed_here = false;
        for (size_t v = 0; v < segment->visit_count && !worker->has_failed_here; v++) {
            if (TWI_UNLIKELY(worker->pass->may_stop) && should_stop(worker, count)) {
                return;
            }
            if (is_tiled && row + 2 * (size_t)TILE_ROWS <= horizon) {
                prefetch_tile(segment, v, row + TILE_ROWS);
            } else if (!is_tiled && end < horizon && visits[v].hit) {
                twi_prefetch_chunk(archetype, visits[v].stage->match, visits[v].hit, number + 1);
            }
            run_visit(worker, archetype, &visits[v], row, count, chunk);
        }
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
    const tw_worker *outer = current_worker; /* a processor may step another world */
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
}
