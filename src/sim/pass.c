/* Planning a pass, and sharing it out. */
#include "sim/pass.h"

#include "base/error.h"
#include "base/platform.h"
#include "ecs/query/bind.h"
#include "ecs/query/loop_status.h"
#include "ecs/storage/cache.h"
#include "sim/context.h"
#include "sim/gather.h"
#include "sim/mail.h"
#include "sim/timeline.h"
#include "tickwood/resource.h"

/* The caller works alone for the first of these, and calls for help if the second is still to do.
 */
enum { TRIAL_NANOSECONDS = 5000, WORTH_SPREADING = 30000, BATCHES_PER_THREAD = 16 };

enum { ROWS_BEYOND_CACHE = 1 << 17, BYTES_BEYOND_CACHE = 24 << 20, SEVERAL = 3 };

enum { PREFETCH_BURST = 4096 }; /* bytes that a core can start loading at once, without a stall */

/* What a small pass plans with, on the stack. */
typedef struct twi_pass_room {
    tw_worker workers[1];
    twi_stage stages[4];
    twi_visit visits[16];
    twi_segment segments[16];
} twi_pass_room;

/* Each of those arrays is sized once. One that lies in the room has no capacity, and is not freed.
 */
#define MAKE_ROOM(pass, array, size)                                                               \
    ((size) <= TWI_LENGTH((pass)->room->array)                                                     \
         ? ((pass)->array.items = (pass)->room->array, TW_OK)                                      \
         : TWI_RESERVE(twi_scratch((pass)->world), &(pass)->array, size))

#define FREE_UNLESS_IN_ROOM(pass, array)                                                           \
    do {                                                                                           \
        if ((pass)->array.capacity > 0) {                                                          \
            TWI_ARRAY_FREE(twi_scratch((pass)->world), &(pass)->array);                            \
        }                                                                                          \
    } while (0)

static tw_status find_resources(const tw_world *world, twi_stage *stage) {
    const tw_query *query = &stage->scheduled->code->processor.query;
    for (size_t i = 0; i < query->term_count; i++) {
        const tw_term *term = &query->terms[i];
        stage->resources[i] = term->match == TW_RESOURCE ? tw_resource_key(world, term->key) : NULL;
        if (term->match == TW_RESOURCE && !stage->resources[i]) {
            TW_TRY(twi_check_agrees(world, term->type));
            return tw_fail(TW_NOT_FOUND, "the world has no resource %s", term->type->name);
        }
    }
    return TW_OK;
}

static tw_status open_stage(twi_pass *pass, twi_stage *stage) {
    const tw_world *world = pass->world;
    const tw_processor *processor = &stage->scheduled->code->processor;
    bool has_avx2 = processor->run_avx2 && !world->family->no_avx2 && twi_has_avx2();
    stage->run = has_avx2 ? processor->run_avx2 : processor->run;
    stage->stream = twi_stream(&world->state, stage->scheduled->name_hash);
    TW_TRY(find_resources(world, stage));
    if (processor->prepare) {
        uint64_t start = pass->is_timed ? twi_nanoseconds() : 0;
        TW_TRY(processor->prepare(world, processor->user, &stage->prepared));
        stage->is_prepared = true;
        stage->nanoseconds = pass->is_timed ? twi_nanoseconds() - start : 0;
    }
    return twi_match_query(world, &processor->query, &stage->match);
}

static tw_status open_stages(twi_pass *pass, void *const *processors, size_t count) {
    TW_TRY(MAKE_ROOM(pass, stages, count));
    for (size_t i = 0; i < count; i++) {
        twi_stage *stage = &pass->stages.items[pass->stages.count++];
        memset(stage, 0, offsetof(twi_stage, resources));
        stage->scheduled = processors[i];
        tw_status status = open_stage(pass, stage);
        if (status != TW_OK) {
            return twi_at(status, "processor %s", stage->scheduled->name);
        }
    }
    return TW_OK;
}

static const twi_hit *next_hit(const twi_stage *stage) {
    return stage->next_hit < stage->match->count ? twi_hit_at(stage->match, stage->next_hit) : NULL;
}

/* The first archetype in order that some stage has yet to visit. */
static const twi_hit *earliest_hit(const twi_pass *pass) {
    const twi_hit *earliest = NULL;
    for (size_t s = 0; s < pass->stages.count; s++) {
        const twi_hit *hit = next_hit(&pass->stages.items[s]);
        if (hit && (!earliest || hit->position < earliest->position)) {
            earliest = hit;
        }
    }
    return earliest;
}

/* Gives the bytes that this adds for each row. */
static size_t add_stream(twi_segment *segment, const twi_type_place *place) {
    size_t item_size = segment->archetype->columns[place->column]->format.item_size;
    bool is_new = place->storage == TWI_STORAGE_COLUMN && item_size >= 4 && item_size <= 32;
    for (size_t i = 0; i < segment->stream_count; i++) {
        is_new &= segment->streams[i] != place->column;
    }
    if (!is_new || segment->stream_count == TWI_MOST_STREAMS) {
        return 0;
    }
    segment->streams[segment->stream_count++] = place->column;
    return item_size;
}

/* Gives the bytes in a row of them; 0 unless every processor is a loop that is cheap to call. One
 * with a source has a program to set up, which is too much for the short tiles of a few. */
static size_t add_streams(const twi_pass *pass, twi_segment *segment) {
    const twi_visit *visits = pass->visits.items + segment->first_visit;
    size_t row_bytes = 0;
    for (size_t v = 0; v < segment->visit_count; v++) {
        const twi_stage *stage = visits[v].stage;
        const tw_processor *processor = &stage->scheduled->code->processor;
        if (!processor->run_avx2 || stage->join || stage->match->is_scattered ||
            (processor->source && segment->visit_count < SEVERAL)) {
            return 0;
        }
        for (size_t i = 0; i < stage->match->term_count; i++) {
            row_bytes += add_stream(segment, &visits[v].hit->places[i]);
        }
    }
    return row_bytes;
}

/* Tiles pay when the rows are out of the near caches, and there are several processors for the
 * loads to hide behind. With fewer, they pay only if one thread streams the rows from main memory,
 * and must be shorter. */
static void plan_tiles(const twi_pass *pass, twi_segment *segment) {
    size_t rows = segment->archetype->rows;
    bool is_forced = pass->world->family->always_spread;
    size_t row_bytes = rows >= ROWS_BEYOND_CACHE || is_forced ? add_streams(pass, segment) : 0;
    if (row_bytes == 0) {
        return;
    }
    if (segment->visit_count >= SEVERAL) {
        segment->tile_rows = TWI_LONGEST_TILE;
    } else if (is_forced || ((uint64_t)rows * row_bytes >= BYTES_BEYOND_CACHE &&
                             tw_thread_count(pass->world) == 1)) {
        segment->tile_rows = TWI_LONGEST_TILE;
        while (segment->tile_rows > 1 << TWI_LEAST_SHIFT &&
               segment->tile_rows * row_bytes > segment->visit_count * PREFETCH_BURST) {
            segment->tile_rows /= 2;
        }
    }
}

static tw_status plan_segment(twi_pass *pass, uint32_t number) {
    tw_world *world = pass->world;
    bool has_rows = twi_archetype_at(&world->state, number)->rows > 0;
    twi_segment segment = {.first_chunk = pass->chunk_count, .first_visit = pass->visits.count};
    for (size_t s = 0; s < pass->stages.count; s++) {
        twi_stage *stage = &pass->stages.items[s];
        const twi_hit *hit = next_hit(stage);
        if (!hit || hit->number != number) {
            continue;
        }
        stage->next_hit++;
        if (has_rows && stage->match->writes) {
            TW_TRY(twi_own_written(world, stage->match, hit));
        }
        if (has_rows) {
            pass->visits.items[segment.first_visit + segment.visit_count++] =
                (twi_visit){stage, hit};
        }
    }
    if (has_rows) {
        segment.archetype = twi_archetype_at(&world->state, number);
        plan_tiles(pass, &segment);
        pass->segments.items[pass->segments.count++] = segment;
        pass->visits.count += segment.visit_count;
        pass->chunk_count += twi_chunk_count(segment.archetype);
    }
    return TW_OK;
}

static tw_status plan_archetypes(twi_pass *pass) {
    size_t hits = 0;
    for (size_t s = 0; s < pass->stages.count; s++) {
        hits += pass->stages.items[s].match->count;
    }
    TW_TRY(MAKE_ROOM(pass, visits, hits));
    TW_TRY(MAKE_ROOM(pass, segments, hits));
    for (const twi_hit *hit; (hit = earliest_hit(pass)) != NULL;) {
        TW_TRY(plan_segment(pass, hit->number));
    }
    return TW_OK;
}

/* A stage that a set leads is the only one in its pass, and the set is its only segment. */
static tw_status plan_leader(twi_pass *pass, twi_stage *stage) {
    tw_world *world = pass->world;
    twi_sparse_set *set = twi_find_sparse(&world->state, stage->join->leader);
    if (!set || set->rows->rows == 0) {
        return TW_OK;
    }
    if (stage->match->writes) { /* now, so that the segment's archetype is not replaced later */
        TW_TRY(twi_own_sparse(world, set->type, &set));
    }
    TW_TRY(MAKE_ROOM(pass, visits, 1));
    TW_TRY(MAKE_ROOM(pass, segments, 1));
    pass->visits.items[pass->visits.count++] = (twi_visit){stage, NULL};
    pass->segments.items[pass->segments.count++] =
        (twi_segment){.archetype = set->rows, .visit_count = 1};
    pass->chunk_count = twi_chunk_count(set->rows);
    return TW_OK;
}

static tw_status open_join(twi_pass *pass, twi_stage *stage) {
    tw_world *world = pass->world;
    if (!(stage->join = twi_alloc(twi_scratch(world), sizeof *stage->join))) {
        return TW_NO_MEMORY;
    }
    twi_open_join(stage->join, world, stage->match, NULL);
    for (size_t i = 0; !stage->join->is_whole && i < stage->match->term_count; i++) {
        if (stage->match->terms[i].access == TW_WRITE) {
            TW_TRY(TWI_RESERVE(twi_scratch(world), &pass->copied, 1));
            pass->copied.items[pass->copied.count++] = stage->match->terms[i].key;
        }
    }
    return twi_mark_members(stage->join);
}

static tw_status plan(twi_pass *pass) {
    tw_world *world = pass->world;
    twi_stage *stages = pass->stages.items;
    for (size_t s = 0; s < pass->stages.count; s++) {
        if (twi_needs_join(&world->state, stages[s].match)) {
            TW_TRY(open_join(pass, &stages[s]));
        }
    }
    TW_TRY(stages->join && stages->join->leader ? plan_leader(pass, stages)
                                                : plan_archetypes(pass));

    size_t threads = twi_min(tw_thread_count(world), pass->chunk_count);
    for (size_t s = 0; threads > 1 && s < pass->stages.count; s++) {
        if (stages[s].join) {
            TW_TRY(twi_own_pointed(stages[s].join));
        }
    }
    TW_TRY(MAKE_ROOM(pass, workers, threads));
    for (; pass->workers.count < threads; pass->workers.count++) {
        tw_worker *worker = &pass->workers.items[pass->workers.count];
        memset(worker, 0, offsetof(tw_worker, error));
        worker->pass = pass;
        worker->heap.pool = world->heap.pool;
        worker->gathered.allocator = twi_scratch(world);
        twi_buffer_init(&worker->log, world->heap.pool);
        worker->log.schema = world->state.schema;
        worker->index = worker->log.owner = (uint32_t)pass->workers.count;
    }
    return TW_OK;
}

static void take_batches(void *argument, uint32_t index) {
    twi_pass *pass = argument;
    tw_interrupt outer;
    twi_hear_stop_signal(&pass->stop, &outer);
    size_t first;
    while ((first = atomic_fetch_add_explicit(&pass->next_chunk, pass->batch,
                                              memory_order_relaxed)) < pass->chunk_count) {
        twi_run_chunks(&pass->workers.items[index], first,
                       twi_min(first + pass->batch, pass->chunk_count));
    }
    tw_set_interrupt(&outer, NULL);
}

/* Results do not depend on who runs a chunk, so the clock may decide whether threads would pay. */
static size_t run_while_small(twi_pass *pass) {
    uint64_t start = twi_nanoseconds();
    size_t done = 0;
    for (size_t stride = 1; done < pass->chunk_count; stride *= 2) {
        size_t end = twi_min(done + stride, pass->chunk_count);
        twi_run_chunks(pass->workers.items, done, end);
        done = end;
        uint64_t spent = twi_nanoseconds() - start;
        if (spent > TRIAL_NANOSECONDS &&
            spent * (pass->chunk_count - done) > WORTH_SPREADING * done) {
            break;
        }
    }
    return done;
}

static void share_out(twi_pass *pass) {
    size_t threads = pass->workers.count;
    if (threads <= 1) {
        twi_run_chunks(pass->workers.items, 0, pass->chunk_count);
        return;
    }
    size_t done = pass->world->family->always_spread ? 0 : run_while_small(pass);
    if (done < pass->chunk_count) {
        const tw_executor *executor = &pass->world->context->executor;
        atomic_init(&pass->next_chunk, done);
        pass->batch = twi_max(1, pass->chunk_count / (threads * BATCHES_PER_THREAD));
        executor->run(executor->user, take_batches, pass, (uint32_t)threads);
    }
}

static tw_status first_failure(const twi_pass *pass) {
    const tw_worker *first = NULL;
    for (size_t i = 0; i < pass->workers.count; i++) {
        const tw_worker *worker = &pass->workers.items[i];
        if (worker->status != TW_OK && (!first || worker->failed_at < first->failed_at)) {
            first = worker;
        }
    }
    return first ? tw_set_error(first->status, first->error) : TW_OK;
}

static tw_status run_planned(twi_pass *pass, tw_buffer *log) {
    tw_world *world = pass->world;
    TW_TRY(plan(pass));
    twi_forbid_quick_writes(world);
    if (pass->copied.count > 0) {
        TW_TRY(twi_hide_directories(world, pass->copied.items, pass->copied.count));
    }
    world->mode = TWI_IN_PASS;
    share_out(pass);
    world->mode = TWI_LIVE;
    if (pass->copied.count > 0) {
        TW_TRY(twi_hide_directories(world, NULL, 0));
    }
    TW_TRY(twi_unless_stopped(&pass->stop, first_failure(pass)));
    for (size_t s = 0; pass->is_timed && s < pass->stages.count; s++) {
        const twi_stage *stage = &pass->stages.items[s];
        TW_TRY(twi_add_timing(world, stage->scheduled->name_hash, stage->nanoseconds));
    }
    for (size_t i = 0; i < pass->workers.count; i++) {
        if (pass->workers.items[i].raised.count > 0) {
            TW_TRY(twi_merge_events(&pass->workers.items[i]));
        }
    }
    return twi_merge_logs(pass, log);
}

static void close_pass(twi_pass *pass) {
    const tw_allocator *scratch = twi_scratch(pass->world);
    for (size_t i = 0; i < pass->workers.count; i++) {
        pass->world->heap.moves += pass->workers.items[i].heap.moves;
        twi_heap_drain(&pass->workers.items[i].heap);
        twi_buffer_free(&pass->workers.items[i].log);
        if (pass->workers.items[i].raised.items) {
            twi_free_raised(&pass->workers.items[i]);
        }
        tw_bytes_free(&pass->workers.items[i].gathered);
    }
    for (size_t s = 0; s < pass->stages.count; s++) {
        const twi_stage *stage = &pass->stages.items[s];
        const tw_processor *processor = &stage->scheduled->code->processor;
        if (stage->is_prepared && processor->finish) {
            processor->finish(stage->prepared);
        }
        if (stage->join) {
            twi_close_join(stage->join);
            twi_free(scratch, stage->join, sizeof *stage->join);
        }
    }
    TWI_ARRAY_FREE(scratch, &pass->copied);
    FREE_UNLESS_IN_ROOM(pass, stages);
    FREE_UNLESS_IN_ROOM(pass, visits);
    FREE_UNLESS_IN_ROOM(pass, segments);
    FREE_UNLESS_IN_ROOM(pass, workers);
}

tw_status twi_run_pass(tw_world *world, void *const *processors, size_t count, tw_buffer *log) {
    twi_pass_room room;
    twi_pass pass = {.world = world,
                     .lookups = world,
                     .room = &room,
                     .is_timed = !log && twi_is_profiling(world)};
    pass.may_stop = twi_open_stop_signal(&pass.stop);
    tw_status status = open_stages(&pass, processors, count);
    tw_world before;
    const twi_code *code = ((const twi_scheduled *)processors[0])->code;
    if (code->writes_what_it_looks_up) {
        twi_open_view(&before, world);
        pass.lookups = &before;
    }
    if (status == TW_OK) {
        status = run_planned(&pass, log);
    }
    for (size_t s = 0; s < pass.stages.count; s++) {
        twi_match_done(world->heap.pool, pass.stages.items[s].match);
    }
    if (pass.lookups != world) {
        twi_close_world(&before);
    }
    close_pass(&pass);
    if (pass.may_stop) {
        tw_set_interrupt(&pass.stop.outer, NULL);
        if (world->step && (pass.stop.was_asked || code->processor.prepare)) {
            world->step->may_be_long = true;
        }
    }
    return status;
}

static tw_status apply_now(tw_world *world, twi_scheduled *scheduled) {
    tw_buffer log;
    twi_buffer_init(&log, world->heap.pool);
    void *processors[] = {scheduled};
    tw_status status = twi_run_pass(world, processors, 1, &log);
    if (status == TW_OK && log.changes.count > 0) {
        status = twi_play_and_send(world, &log);
    }
    twi_buffer_free(&log);
    return status;
}

tw_status tw_apply_processor(tw_world *world, const tw_processor *processor) {
    TW_TRY(twi_check_closed(world, "apply a processor"));
    if (processor && processor->run_world) {
        return twi_after_callback(processor->run_world(world, processor->user));
    }
    twi_code *code;
    TW_TRY(twi_code_new(world, processor, &code));
    twi_scheduled *scheduled = twi_scheduled_new(world->heap.pool, processor->name, NULL, 0, code);
    tw_status status = scheduled ? apply_now(world, scheduled) : TW_NO_MEMORY;
    twi_release(world->heap.pool, scheduled);
    twi_release(world->heap.pool, code);
    return twi_settle(world, status);
}
