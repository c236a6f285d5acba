/* Running stored ticks again, and finding where two worlds part. */
#include "store/read/replay.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "store/read/kept.h"
#include "store/read/lineage.h"

tw_status twi_keep_commands(twi_tick_inputs *inputs, twi_reader commands) {
    inputs->text.size = inputs->commands.count = 0;
    TW_TRY(tw_bytes_append(&inputs->text, commands.at, commands.left));
    const char *text = (const char *)inputs->text.data;
    for (size_t at = 0; at < commands.left;) {
        size_t payload = twi_min(at + strlen(text + at) + 1, commands.left - 1);
        TW_TRY(TWI_RESERVE(NULL, &inputs->commands, 1));
        inputs->commands.items[inputs->commands.count++] = (tw_command){text + at, text + payload};
        at = payload + strlen(text + payload) + 1;
    }
    return TW_OK;
}

/* Reads the row of `inputs->owner`. */
static tw_status read_row(tw_store *store, twi_db *db, const twi_stored *stored, int64_t tick,
                          twi_tick_inputs *inputs) {
    twi_query query = {.db = db};
    twi_tick_row row;
    if (twi_next_tick(&query, TWI_ONE_TICK, inputs->owner, tick, &row) && !row.is_damaged) {
        inputs->hash = row.hash;
        inputs->has_rows = row.has_rows;
        inputs->can_run = !row.is_start;
        query.status = twi_keep_commands(inputs, row.commands);
    } else if (query.status == TW_OK) {
        query.status = tw_fail(TW_CORRUPT, "%s is damaged at tick %" PRId64 " of world \"%s\"",
                               store->catalog.path.text, tick, twi_label(stored));
    }
    return twi_end_query(&query);
}

static tw_status read_own_row(tw_store *store, twi_db *db, const twi_stored *stored, int64_t tick,
                              twi_tick_inputs *inputs) {
    twi_tick_owner owner;
    TW_TRY(twi_expect_kept(store, db, stored, tick));
    TW_TRY(twi_find_owner(store, db, stored, tick, &owner));
    inputs->owner = owner.serial;
    return read_row(store, db, stored, tick, inputs);
}

/* A fork's start did not run, so the inputs are those of the ancestor that had the tick before. */
static tw_status read_inputs(tw_store *store, twi_db *db, const twi_stored *stored, int64_t tick,
                             twi_tick_inputs *inputs) {
    TW_TRY(read_own_row(store, db, stored, tick, inputs));
    inputs->is_start = !inputs->can_run;
    while (!inputs->can_run) {
        twi_stored fork;
        TW_TRY(twi_world_by_serial(db, inputs->owner, &fork));
        twi_tick_span gap;
        TW_TRY(twi_find_gap(db, fork.base, tick, &gap));
        if (fork.base == 0 || fork.base >= inputs->owner || gap.first <= tick) {
            break;
        }
        inputs->owner = fork.base;
        TW_TRY(read_row(store, db, stored, tick, inputs));
    }
    inputs->edits.size = 0;
    return twi_read_edits(db, inputs->owner, tick, &inputs->edits);
}

tw_status twi_read_inputs(tw_store *store, const twi_stored *stored, int64_t tick,
                          twi_tick_inputs *inputs) {
    twi_db *db = NULL;
    TW_TRY(tw_check_interrupt());
    TW_TRY(twi_begin_read(store, &db));
    return twi_end_read(store, db, read_inputs(store, db, stored, tick, inputs));
}

void twi_free_inputs(twi_tick_inputs *inputs) {
    tw_bytes_free(&inputs->edits);
    tw_bytes_free(&inputs->text);
    TWI_ARRAY_FREE(NULL, &inputs->commands);
}

tw_status twi_run_inputs(tw_store *store, const twi_stored *stored, const twi_tick_inputs *inputs,
                         tw_world *world, tw_world **before) {
    if (inputs->edits.size > 0) {
        TW_TRY(twi_apply_edits(stored, &inputs->edits, world));
        TW_TRY(twi_bind_world(store, stored, world, true));
    }
    if (before) {
        TW_TRY(tw_snapshot(world, before));
    }
    return tw_step_with(world, inputs->commands.items, inputs->commands.count);
}

tw_status tw_store_hash(tw_store *store, const char *name, int64_t tick, uint64_t *hash) {
    twi_stored stored;
    TW_TRY(twi_locate(store, name, tick, &stored));
    if (tick == TW_PRESENT) {
        *hash = stored.info.hash;
        return TW_OK;
    }
    TW_TRY(twi_expect_tick(&stored, tick));
    twi_tick_inputs inputs = {0};
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(store, &db));
    tw_status status = twi_end_read(store, db, read_own_row(store, db, &stored, tick, &inputs));
    *hash = inputs.hash;
    twi_free_inputs(&inputs);
    return status;
}

/* ---- Replay ---- */

typedef struct replay {
    tw_store *store;
    twi_stored stored;
    twi_tick_inputs inputs;
    tw_world *world;
    tw_world *before;
    tw_world *expected;
} replay;

static void differ_in_hash(uint64_t a, uint64_t b, tw_difference *difference) {
    *difference = (tw_difference){.kind = TW_DIFFERENT_OTHER, .field = "hash"};
    snprintf(difference->a, sizeof difference->a, "%016" PRIx64, a);
    snprintf(difference->b, sizeof difference->b, "%016" PRIx64, b);
}

static tw_status explain(replay *r, int64_t tick, tw_difference *difference) {
    if (r->inputs.has_rows) {
        twi_stored owner;
        TW_TRY(twi_load_world(r->store, r->inputs.owner, &owner));
        TW_TRY(twi_reach_tick(r->store, &owner, tick, &r->expected));
        TW_TRY(tw_compare(r->expected, r->world, difference));
    }
    if (difference->kind == TW_SAME) {
        differ_in_hash(r->inputs.hash, tw_hash(r->world), difference);
        return TW_OK;
    }
    return tw_find_writer(r->before, r->inputs.commands.items, r->inputs.commands.count,
                          difference);
}

static tw_status start_at(replay *r, int64_t tick) {
    tw_destroy(&r->world);
    TW_TRY(twi_reach_tick(r->store, &r->stored, tick, &r->world));
    return twi_bind_world(r->store, &r->stored, r->world, true);
}

static tw_status replay_tick(replay *r, int64_t tick, tw_difference *difference) {
    TW_TRY(twi_read_inputs(r->store, &r->stored, tick, &r->inputs));
    if (r->inputs.can_run) {
        tw_destroy(&r->before);
        tw_status status = twi_run_inputs(r->store, &r->stored, &r->inputs, r->world, &r->before);
        TW_TRY(twi_at(status, "cannot replay tick %" PRId64 " on a copy of world \"%s\"", tick,
                      twi_label(&r->stored)));
        if (tw_hash(r->world) != r->inputs.hash) {
            return explain(r, tick, difference);
        }
    }
    return r->inputs.is_start ? start_at(r, tick) : TW_OK;
}

/* What a dropped tick has left: its commands, if it had any, and its edits. */
static tw_status read_dropped_inputs(twi_db *db, int64_t tick, twi_tick_inputs *inputs) {
    twi_query query = {.db = db};
    twi_tick_row row;
    inputs->commands.count = inputs->edits.size = 0;
    if (twi_next_tick(&query, TWI_ONE_TICK, inputs->owner, tick, &row)) {
        query.status = row.is_damaged ? tw_fail(TW_CORRUPT, "%s is damaged", db->path.text)
                                      : twi_keep_commands(inputs, row.commands);
    }
    TW_TRY(twi_end_query(&query));
    return twi_read_edits(db, inputs->owner, tick, &inputs->edits);
}

/* A gap's inputs are kept only while its owner keeps a tick on each side of it. */
static tw_status read_within_gap(replay *r, twi_db *db, twi_tick_span gap, bool *is_crossable) {
    twi_tick_owner before;
    TW_TRY(twi_expect_kept(r->store, db, &r->stored, gap.first - 1));
    TW_TRY(twi_expect_kept(r->store, db, &r->stored, gap.last + 1));
    TW_TRY(twi_find_owner(r->store, db, &r->stored, gap.first - 1, &before));
    *is_crossable = before.until > gap.last;
    r->inputs.owner = before.serial;
    return read_dropped_inputs(db, tw_tick(r->world), &r->inputs);
}

/* Runs the dropped ticks, which have nothing to be compared with, and replays the next. If a fork
 * began in the gap, the replay starts anew after it. */
static tw_status replay_across(replay *r, twi_tick_span gap, tw_difference *difference) {
    for (int64_t tick = gap.first; tick <= gap.last; tick++) {
        twi_db *db = NULL;
        bool is_crossable = false;
        TW_TRY(tw_check_interrupt());
        TW_TRY(twi_begin_read(r->store, &db));
        TW_TRY(twi_end_read(r->store, db, read_within_gap(r, db, gap, &is_crossable)));
        if (!is_crossable) {
            return start_at(r, gap.last + 1);
        }
        TW_TRY(twi_at(twi_run_inputs(r->store, &r->stored, &r->inputs, r->world, NULL),
                      "cannot replay tick %" PRId64 " on a copy of world \"%s\"", tick,
                      twi_label(&r->stored)));
    }
    return replay_tick(r, gap.last + 1, difference);
}

/* The kept tick at or before `from`, so that replays of a range's parts miss nothing; or else the
 * first that there is. */
static tw_status find_start(replay *r, twi_db *db, int64_t to, int64_t *from) {
    int64_t asked = *from;
    twi_tick_span kept;
    TW_TRY(twi_find_kept_before(r->store, db, &r->stored, asked, from));
    if (*from >= r->stored.began_at) {
        return TW_OK;
    }
    TW_TRY(twi_find_kept(r->store, db, &r->stored, asked, &kept));
    *from = kept.first;
    return *from <= to ? TW_OK : twi_expect_kept(r->store, db, &r->stored, asked);
}

static tw_status replay_range(replay *r, int64_t to, tw_divergence *result) {
    twi_tick_span kept = {0, INT64_MIN};
    bool has_started = false;
    while (result->tick < to && result->difference.kind == TW_SAME) {
        int64_t next = result->tick + 1;
        if (next > kept.last) {
            TW_TRY(twi_load_kept(r->store, &r->stored, next, &kept));
        }
        if (kept.first > to) {
            break;
        }
        if (!has_started) {
            TW_TRY(start_at(r, result->tick));
            has_started = true;
        }
        result->tick = next > kept.first ? next : kept.first;
        TW_TRY(replay_across(r, (twi_tick_span){next, result->tick - 1}, &result->difference));
    }
    return TW_OK;
}

tw_status tw_store_replay(tw_store *store, const char *name, int64_t from, int64_t to,
                          tw_divergence *result) {
    replay r = {.store = store};
    twi_db *db = NULL;
    TW_TRY(twi_locate(store, name, to, &r.stored));
    TW_TRY(twi_settle_range(&r.stored, &from, &to));
    TW_TRY(twi_begin_read(store, &db));
    TW_TRY(twi_end_read(store, db, find_start(&r, db, to, &from)));
    *result = (tw_divergence){.first_tick = from + 1, .tick = from};
    tw_status status = from == to ? start_at(&r, from) : replay_range(&r, to, result);
    twi_free_inputs(&r.inputs);
    tw_destroy(&r.world);
    tw_destroy(&r.before);
    tw_destroy(&r.expected);
    return status;
}

/* ---- Diff ---- */

typedef struct pair {
    tw_store *store;
    twi_stored sides[2];
    twi_tick_span range;
    int64_t first_tick; /* that was compared; INT64_MAX if none was */
    int64_t tick;       /* the first that differs, or else the last that was compared */
    bool differs;
} pair;

static tw_status compare_hashes(pair *p, twi_db *db, int64_t first, int64_t last) {
    twi_tick_owner a, b;
    TW_TRY(twi_find_owner(p->store, db, &p->sides[0], first, &a));
    TW_TRY(twi_find_owner(p->store, db, &p->sides[1], first, &b));
    p->first_tick = first < p->first_tick ? first : p->first_tick;
    TW_TRY(twi_skip_equal_ticks(db, a.serial, b.serial, last, &first));
    p->differs = first <= last;
    p->tick = p->differs ? first : last;
    return TW_OK;
}

/* Goes by runs of ticks that both have kept. Those of one ancestor are passed over whole. */
static tw_status find_first_difference(twi_db *db, void *user) {
    pair *p = user;
    for (int64_t tick = p->range.first; tick <= p->range.last && !p->differs;) {
        twi_tick_span a, b;
        TW_TRY(tw_check_interrupt());
        TW_TRY(twi_find_kept(p->store, db, &p->sides[0], tick, &a));
        TW_TRY(twi_find_kept(p->store, db, &p->sides[1], tick, &b));
        if (a.first > tick || b.first > tick) {
            tick = a.first > b.first ? a.first : b.first;
            continue;
        }
        int64_t until = a.last < b.last ? a.last : b.last;
        TW_TRY(compare_hashes(p, db, tick, until < p->range.last ? until : p->range.last));
        tick = until + 1;
    }
    return TW_OK;
}

static tw_status compare_tick(const pair *p, tw_world *worlds[2], tw_difference *difference) {
    TW_TRY(twi_reach_tick(p->store, &p->sides[0], p->tick, &worlds[0]));
    TW_TRY(twi_reach_tick(p->store, &p->sides[1], p->tick, &worlds[1]));
    TW_TRY(tw_compare(worlds[0], worlds[1], difference));
    if (difference->kind == TW_SAME) {
        differ_in_hash(tw_hash(worlds[0]), tw_hash(worlds[1]), difference);
    }
    return TW_OK;
}

tw_status tw_store_diff(tw_store *store, const char *a, const char *b, int64_t from, int64_t to,
                        tw_divergence *result) {
    pair p = {.store = store, .first_tick = INT64_MAX};
    TW_TRY(twi_locate(store, a, to, &p.sides[0]));
    TW_TRY(twi_locate(store, b, to, &p.sides[1]));
    int64_t starts[2] = {from, from}, ends[2] = {to, to};
    TW_TRY(twi_settle_range(&p.sides[0], &starts[0], &ends[0]));
    TW_TRY(twi_settle_range(&p.sides[1], &starts[1], &ends[1]));
    p.range.first = starts[0] > starts[1] ? starts[0] : starts[1];
    p.range.last = ends[0] < ends[1] ? ends[0] : ends[1];
    TW_TRY(twi_catalog_read(store, find_first_difference, &p));
    if (p.first_tick == INT64_MAX) {
        return tw_fail(TW_NOT_FOUND, "worlds \"%s\" and \"%s\" have no stored tick in common",
                       twi_label(&p.sides[0]), twi_label(&p.sides[1]));
    }
    *result = (tw_divergence){.first_tick = p.first_tick, .tick = p.tick};
    tw_world *worlds[2] = {NULL, NULL};
    tw_status status = p.differs ? compare_tick(&p, worlds, &result->difference) : TW_OK;
    tw_destroy(&worlds[0]);
    tw_destroy(&worlds[1]);
    return status;
}
