/* Iterating over a query, a chunk at a time. While a query is open the world defers structural
 * changes, and the outermost query applies them as it closes. */
#include "ecs/change/defer.h"
#include "ecs/query/bind.h"
#include "ecs/query/changed.h"
#include "ecs/query/cursor.h"
#include "ecs/query/join.h"
#include "ecs/query/loop_status.h"
#include "ecs/query/runs.h"
#include "ecs/storage/cache.h"
#include "ecs/types/twin.h"

_Static_assert(sizeof(twi_cursor) <= sizeof((tw_iter *)0)->opaque, "a cursor fits in a tw_iter");

enum { LARGE_ARCHETYPE = 128 }; /* rows, from which prefetching pays */

enum { PREFETCH_BYTES = 512 };

tw_status twi_check_open_queries(const tw_world *world, tw_key key) {
    for (const twi_cursor *cursor = world->open; cursor; cursor = cursor->outer) {
        for (size_t i = 0; i < cursor->match->term_count; i++) {
            const twi_term *term = &cursor->match->terms[i];
            bool is_read = term->key == key && term->access == TW_READ;
            const tw_type *type = is_read ? twi_schema_find(world->state.schema, key) : NULL;
            if (type) {
                return tw_fail(TW_BUSY, "an open query only reads %s; declare it there as written",
                               type->name);
            }
        }
    }
    return TW_OK;
}

static tw_status check_terms(const tw_world *world, const twi_match *match, bool may_write) {
    if (match->writes && !may_write) {
        return tw_fail(TW_READ_ONLY, "a query on a const world cannot write");
    }
    for (size_t i = 0; i < match->term_count; i++) {
        if (match->terms[i].match >= TW_RESOURCE) {
            return tw_fail(TW_INVALID, "resource, lookup and events terms are only for processors");
        }
        if (match->terms[i].access == TW_WRITE) {
            TW_TRY(twi_check_writable(world));
            TW_TRY(twi_check_may_write(world, match->terms[i].key));
        }
    }
    return TW_OK;
}

static tw_status open_cursor(tw_iter *iter, tw_world *world, const tw_query *query,
                             bool may_write) {
    twi_cursor *cursor = twi_cursor_of(iter);
    *cursor = (twi_cursor){.world = world, .changed_since = query ? query->changed_since : NULL};
    memset(&iter->chunk, 0, offsetof(tw_chunk, columns));
    iter->chunk.world = world;
    twi_match *match = NULL;
    cursor->status = twi_match_query(world, query, &match);
    if (cursor->status == TW_OK) {
        cursor->status = check_terms(world, match, may_write);
    }
    if (cursor->status == TW_OK && TWI_UNLIKELY(twi_needs_join(&world->state, match))) {
        cursor->status = twi_open_runs(cursor, match);
    }
    if (cursor->status != TW_OK) {
        twi_match_done(world->heap.pool, match); /* the layout may change before this closes */
        return cursor->status;
    }
    cursor->match = match;
    cursor->gives_whole_chunks = !match->is_scattered && !cursor->changed_since && !cursor->runs;
    if (world->mode == TWI_LIVE) {
        cursor->is_listed = true;
        cursor->writes = match->writes;
        cursor->outer = world->open;
        world->open = cursor;
        twi_forbid_quick_writes(world);
        if (cursor->gives_whole_chunks && (cursor->step = twi_plan_for(world, match))) {
            cursor->epoch = twi_take_epoch(world);
            cursor->step_size = twi_plan_step_size(match->term_count);
        }
    }
    return cursor->status;
}

tw_status tw_iter_open(tw_iter *iter, tw_world *world, const tw_query *query) {
    tw_status status = open_cursor(iter, world, query, true);
    if (TWI_UNLIKELY(status == TW_MISMATCH) && twi_take_up_storage_for(world, query)) {
        status = open_cursor(iter, world, query, true);
    }
    return status;
}

/* A live world has one thread, so noting that a query is open changes nothing that others see. */
tw_status tw_iter_read(tw_iter *iter, const tw_world *world, const tw_query *query) {
    return open_cursor(iter, (tw_world *)world, query, false);
}

/* Points the chunk at its rows, and may shorten it. */
static bool bind_rows(const twi_cursor *cursor, tw_chunk *chunk) {
    tw_world *world = cursor->world;
    const twi_match *match = cursor->match;
    const twi_hit *hit = cursor->hit;
    tw_archetype *archetype = match->writes ? twi_own_archetype(world, hit->number)
                                            : twi_archetype_at(&world->state, hit->number);
    return archetype &&
           twi_bind_columns(
               &world->heap, archetype, match, hit, chunk->first_row >> archetype->shape->shift,
               chunk->first_row & archetype->columns[TWI_HANDLES]->mask, NULL, chunk) &&
           (!match->is_scattered ||
            twi_bind_in_place(world, archetype, match, hit, chunk) == TW_OK);
}

/* The archetype of the next row, or NULL at the end. */
TW_INLINE tw_archetype *next_archetype(twi_cursor *cursor) {
    const twi_state *state = &cursor->world->state;
    if (cursor->next_row < cursor->rows) {
        return twi_archetype_at(state, cursor->hit->number);
    }
    while (cursor->next_hit < cursor->match->count) {
        cursor->hit = twi_hit_at(cursor->match, cursor->next_hit++);
        tw_archetype *archetype = twi_archetype_at(state, cursor->hit->number);
        if (TWI_LIKELY(archetype->rows > 0)) {
            cursor->next_row = 0;
            cursor->rows = archetype->rows;
            return archetype;
        }
    }
    return NULL;
}

static TWI_NOINLINE bool next_general(twi_cursor *cursor, tw_chunk *chunk) {
    if (cursor->runs) {
        return twi_next_run(cursor, chunk);
    }
    const tw_archetype *archetype;
    while (cursor->status == TW_OK && cursor->world && (archetype = next_archetype(cursor))) {
        size_t row = chunk->first_row = cursor->next_row;
        chunk->count = twi_column_run(archetype->columns[TWI_HANDLES], row, cursor->rows - row);
        cursor->next_row += chunk->count;
        if (cursor->changed_since && !twi_narrow_to_changed(cursor, chunk)) {
            continue;
        }
        if (!bind_rows(cursor, chunk)) {
            cursor->status = TW_NO_MEMORY;
            cursor->gives_whole_chunks = false;
            return false;
        }
        cursor->next_row = chunk->first_row + chunk->count;
        return true;
    }
    return false;
}

/* Streaming a large chunk pushes the way to the next out of cache, and that way is three pointers
 * long. So each of the next three archetypes is brought one step nearer. */
static TWI_NOINLINE bool prefetch_ahead(const twi_cursor *cursor, const tw_archetype *archetype,
                                        size_t block) {
    const twi_match *match = cursor->match;
    if (cursor->next_row < cursor->rows) {
        twi_prefetch_chunk(archetype, match, cursor->hit, block + 1);
        return true;
    }
    for (size_t ahead = 0; ahead < 3 && cursor->next_hit + ahead < match->count; ahead++) {
        const twi_hit *hit = twi_hit_at(match, cursor->next_hit + ahead);
        const tw_archetype *next = twi_archetype_at(&cursor->world->state, hit->number);
        if (ahead == 0) {
            twi_prefetch_chunk(next, match, hit, 0);
        } else if (ahead == 1) {
            TWI_PREFETCH(next->columns[TWI_HANDLES]);
            for (size_t i = 0; i < match->term_count; i++) {
                TWI_PREFETCH(next->columns[hit->places[i].column]);
            }
        } else {
            TWI_PREFETCH(next);
            TWI_PREFETCH((const char *)next + TWI_LINE);
        }
    }
    return true;
}

/* Handles a whole chunk with nothing to unshare, and leaves the rest to a tail call. */
static TWI_NOINLINE bool next_unplanned(twi_cursor *cursor, tw_chunk *chunk) {
    tw_archetype *archetype =
        TWI_LIKELY(cursor->gives_whole_chunks) ? next_archetype(cursor) : NULL;
    if (TWI_UNLIKELY(!archetype) ||
        (cursor->writes && !twi_is_own_archetype(&cursor->world->state, cursor->hit->number))) {
        return next_general(cursor, chunk);
    }
    size_t shift = archetype->columns[TWI_HANDLES]->format.shift;
    size_t block = cursor->next_row >> shift;
    if (TWI_UNLIKELY(!twi_bind_columns(NULL, archetype, cursor->match, cursor->hit, block, 0, NULL,
                                       chunk))) {
        return next_general(cursor, chunk);
    }
    chunk->first_row = cursor->next_row;
    chunk->count = twi_min(cursor->rows - cursor->next_row, (size_t)1 << shift);
    cursor->next_row += chunk->count;
    return cursor->rows < LARGE_ARCHETYPE || prefetch_ahead(cursor, archetype, block);
}

/* Goes on without the plan, from the chunk after the last that it gave. */
static TWI_NOINLINE bool leave_plan(twi_cursor *cursor, tw_chunk *chunk) {
    tw_world *world = cursor->world;
    bool is_only_query = world->open == cursor && !cursor->outer;
    if (is_only_query && twi_is_epoch(world, cursor->epoch)) {
        twi_outgrow_plan(world, cursor->match);
    } else if (twi_is_epoch(world, cursor->epoch)) {
        twi_end_epoch(&world->heap);
    }
    cursor->step = NULL;
    if (cursor->next_hit > 0) {
        cursor->hit = twi_hit_at(cursor->match, cursor->next_hit - 1);
        cursor->rows = twi_archetype_at(&cursor->world->state, cursor->hit->number)->rows;
    }
    return next_unplanned(cursor, chunk);
}

/* Starts the streams of the next chunk, which lies elsewhere. */
static TWI_NOINLINE bool prefetch_step(const twi_cursor *cursor) {
    const twi_plan_step *step = cursor->step;
    TWI_PREFETCH(step->rows);
    for (size_t i = 0; step->rows && i < cursor->match->term_count; i++) {
        for (size_t at = 0; step->columns[i] && at < PREFETCH_BYTES; at += TWI_LINE) {
            twi_prefetch_past(step->columns[i], at);
        }
    }
    return true;
}

bool tw_iter_next(tw_iter *iter) {
    twi_cursor *cursor = twi_cursor_of(iter);
    tw_chunk *chunk = &iter->chunk;
    const twi_plan_step *step = cursor->step;
    if (!step) {
        return next_unplanned(cursor, chunk);
    }
    if (TWI_UNLIKELY(!twi_is_epoch(cursor->world, cursor->epoch))) {
        return leave_plan(cursor, chunk);
    }
    size_t step_size = cursor->step_size;
    int32_t left = 0;
    while (TWI_LIKELY(step->rows) &&
           TWI_UNLIKELY((left = (int32_t)*step->rows - step->first_row) <= 0)) {
        step = twi_step_after(step, step_size);
    }
    if (TWI_UNLIKELY(!step->rows)) {
        return false;
    }
    if (TWI_UNLIKELY(left > step->most_left)) {
        return leave_plan(cursor, chunk);
    }
    size_t first_row = (size_t)step->first_row;
    size_t count = twi_min((size_t)left, step->most_rows);
    cursor->step = twi_step_after(step, step_size);
    cursor->next_hit = step->hit + 1u;
    cursor->next_row = first_row + count;
    chunk->count = count;
    chunk->first_row = first_row;
    chunk->entities = step->entities;
    size_t i = 0;
    do {
        memcpy((void *)&chunk->columns[i], (void *)&step->columns[i], 2 * sizeof(void *));
        i += 2;
    } while (TWI_UNLIKELY(sizeof *step + i * sizeof(void *) < step_size));
    return count < LARGE_ARCHETYPE || prefetch_step(cursor);
}

tw_status tw_iter_close(tw_iter *iter) {
    twi_cursor *cursor = twi_cursor_of(iter);
    tw_world *world = cursor->world;
    if (!world) {
        return cursor->status;
    }
    cursor->world = NULL;
    cursor->step = NULL;
    cursor->gives_whole_chunks = false;
    if (TWI_UNLIKELY(cursor->runs)) {
        twi_close_runs(world->heap.pool, cursor);
    }
    twi_match_done(world->heap.pool, cursor->match);
    if (cursor->is_listed) {
        twi_cursor **link = &world->open;
        while (*link != cursor) {
            link = &(*link)->outer;
        }
        *link = cursor->outer;
        if (!world->open && world->deferral) {
            cursor->status = twi_end_deferral(world, cursor->status);
        }
        if (cursor->writes) {
            twi_heap_drain(&world->heap);
        }
    }
    twi_note_closed_query(cursor->status);
    return cursor->status;
}
