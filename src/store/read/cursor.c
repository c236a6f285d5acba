#include "store/read/cursor.h"

#include <inttypes.h>

#include "base/error.h"
#include "store/read/kept.h"
#include "store/read/lineage.h"
#include "store/read/loader.h"
#include "store/read/replay.h"

enum {
    READ_ATTEMPTS = 3, /* as a flush or gc can move rows while they are being looked for */
    WIDEST_WINDOW = 1024,
    NEAR = 8 /* ticks, within which reading ahead pays */
};

struct twi_tick_cursor {
    tw_store *store;
    twi_stored stored;
    twi_loader loader;
    int64_t width;      /* of the window, which doubles while the ticks come in order */
    twi_tick_span kept; /* a run of ticks that were last seen not to be dropped */
    tw_world *world;    /* the last tick that was reached, */
    bool is_whole;      /* and so can be replayed from */
    bool can_step;      /* it has been given all of its code */
    twi_tick_inputs inputs;
};

static void start_cursor(twi_tick_cursor *cursor, tw_store *store, const twi_stored *stored) {
    *cursor = (twi_tick_cursor){.store = store, .stored = *stored, .kept = {0, -1}};
    twi_start_loader(&cursor->loader, store);
}

static void free_cursor(twi_tick_cursor *cursor) {
    tw_destroy(&cursor->world);
    twi_free_loader(&cursor->loader);
    twi_free_inputs(&cursor->inputs);
}

tw_status twi_open_cursor(tw_store *store, const char *name, twi_tick_cursor **cursor) {
    twi_stored stored;
    TW_TRY(twi_locate(store, name, TW_EARLIEST, &stored));
    *cursor = twi_alloc(NULL, sizeof **cursor);
    if (!*cursor) {
        return TW_NO_MEMORY;
    }
    start_cursor(*cursor, store, &stored);
    return TW_OK;
}

void twi_close_cursor(twi_tick_cursor **cursor) {
    if (*cursor) {
        free_cursor(*cursor);
        twi_free(NULL, *cursor, sizeof **cursor);
        *cursor = NULL;
    }
}

tw_status twi_narrow_cursor(twi_tick_cursor *cursor, tw_entity entity, const char *columns) {
    return twi_narrow_loader(&cursor->loader, entity, columns);
}

/* ---- The window ---- */

static tw_status move_window(twi_tick_cursor *c, twi_db *db, int64_t tick, int64_t until) {
    const twi_tick_window *window = &c->loader.window;
    bool is_near = c->width > 0 && tick >= window->first - NEAR && tick <= window->end + NEAR;
    int64_t width = is_near ? 2 * c->width : 1;
    width = until - tick < width ? width : until - tick + 1;
    c->width = width < WIDEST_WINDOW ? width : WIDEST_WINDOW;
    twi_tick_owner owner;
    TW_TRY(twi_find_owner(c->store, db, &c->stored, tick, &owner));
    TW_TRY(twi_expect_kept(c->store, db, &c->stored, tick));
    int64_t last = owner.until - tick < c->width ? owner.until : tick + c->width - 1;
    return twi_move_loader(&c->loader, db, owner.serial, tick, last);
}

/* The ticks through `until` are sure to be wanted too. `found` lasts until the next call. */
static tw_status look_up(twi_tick_cursor *c, int64_t tick, int64_t until,
                         const twi_window_tick **found) {
    TW_TRY(tw_check_interrupt());
    *found = twi_loadable_tick(&c->loader, tick);
    if (!*found) {
        twi_db *db = NULL;
        TW_TRY(twi_begin_read(c->store, &db));
        TW_TRY(twi_end_read(c->store, db, move_window(c, db, tick, until)));
        *found = twi_window_from(&c->loader.window, tick);
    }
    return TW_OK;
}

/* ---- Reaching a tick ---- */

static tw_status load(twi_tick_cursor *c, const twi_window_tick *tick, bool must_be_whole) {
    tw_destroy(&c->world);
    c->is_whole = must_be_whole;
    c->can_step = false;
    TW_TRY(twi_load_tick(&c->loader, tick, &c->world, &c->is_whole));
    return twi_bind_world(c->store, &c->stored, c->world, false);
}

/* Edits are rare and may be large, so they are not in the window. */
static tw_status take_inputs(twi_tick_cursor *c, const twi_window_tick *tick) {
    if (tick->has_edits || tick->is_damaged) {
        return twi_read_inputs(c->store, &c->stored, tick->tick, &c->inputs);
    }
    c->inputs.edits.size = 0;
    return twi_keep_commands(&c->inputs, twi_read_window(&c->loader.window, tick->commands));
}

static tw_status replay_to(twi_tick_cursor *c, int64_t wanted) {
    if (!c->can_step) {
        TW_TRY(twi_bind_world(c->store, &c->stored, c->world, true));
        c->can_step = true;
    }
    for (int64_t tick = tw_tick(c->world); tick <= wanted; tick++) {
        const twi_window_tick *found = NULL;
        TW_TRY(look_up(c, tick, wanted, &found));
        TW_TRY(take_inputs(c, found));
        TW_TRY(twi_run_inputs(c->store, &c->stored, &c->inputs, c->world, NULL));
        if (tw_hash(c->world) != found->hash) {
            return tw_fail(TW_MISMATCH,
                           "it has no stored rows, and replay gave another state at tick %" PRId64,
                           tick);
        }
    }
    return TW_OK;
}

static tw_status reach_once(twi_tick_cursor *c, int64_t wanted) {
    const twi_window_tick *found = NULL;
    TW_TRY(look_up(c, wanted, wanted, &found));
    int64_t full = found->full;
    if (full == wanted) {
        return load(c, found, false);
    }
    bool is_on_the_way =
        c->world && c->is_whole && tw_tick(c->world) > full && tw_tick(c->world) <= wanted;
    if (!is_on_the_way) {
        TW_TRY(look_up(c, full, wanted, &found));
        TW_TRY(load(c, found, true));
    }
    return replay_to(c, wanted);
}

/* After a failure nothing is kept, and nothing is read ahead: a later tick may have been to blame.
 */
static tw_status reach(twi_tick_cursor *c, int64_t tick) {
    TW_TRY(twi_expect_tick(&c->stored, tick));
    tw_status status = TW_CORRUPT;
    for (int attempt = 0; attempt < READ_ATTEMPTS && status == TW_CORRUPT; attempt++) {
        status = reach_once(c, tick);
        if (status == TW_OK) {
            return TW_OK;
        }
        tw_destroy(&c->world);
        twi_reset_loader(&c->loader);
        c->width = 0;
    }
    if (status == TW_CORRUPT) { /* files also go missing when the folder does */
        TW_TRY(twi_expect_in_place(c->store));
    }
    twi_error failure; /* perhaps since it was dropped, even while it was being read */
    twi_keep_error(status, &failure);
    if (twi_check_kept(c->store, &c->stored, tick) == TW_NOT_FOUND) {
        return TW_NOT_FOUND;
    }
    status = twi_at(twi_restore_error(&failure), "cannot read tick %" PRId64 " of world \"%s\"",
                    tick, twi_label(&c->stored));
    return twi_explain_loss(c->store, &c->stored, status);
}

tw_status twi_reach_tick(tw_store *store, const twi_stored *stored, int64_t tick,
                         tw_world **world) {
    twi_tick_cursor cursor;
    start_cursor(&cursor, store, stored);
    cursor.world = *world;
    cursor.is_whole = true;
    tw_status status = reach(&cursor, tick);
    *world = cursor.world;
    cursor.world = NULL;
    free_cursor(&cursor);
    return status;
}

/* The world may have run on since it was last looked for. */
static tw_status catch_up(twi_tick_cursor *c, int64_t tick) {
    const tw_stored_info *info = &c->stored.info;
    if (tick <= info->last_tick && (info->started || tick != info->forked_at)) {
        return twi_expect_own_process(c->store);
    }
    tw_id id = info->id;
    twi_stored stored;
    TW_TRY(twi_locate(c->store, id.text, tick, &stored));
    if (stored.info.started != info->started) { /* so the tick that it was forked at is another */
        tw_destroy(&c->world);
        twi_reset_loader(&c->loader);
    }
    c->stored = stored;
    return TW_OK;
}

tw_status twi_read_at_cursor(twi_tick_cursor *cursor, int64_t tick, tw_world **snapshot) {
    TW_TRY(catch_up(cursor, tick));
    TW_TRY(reach(cursor, tick));
    return tw_snapshot(cursor->world, snapshot);
}

tw_status twi_skip_dropped(twi_tick_cursor *cursor, int64_t *tick) {
    if (*tick < cursor->stored.began_at ||
        (*tick >= cursor->kept.first && *tick <= cursor->kept.last)) {
        return TW_OK;
    }
    const twi_window_tick *next = twi_window_from(&cursor->loader.window, *tick);
    if (next) {
        *tick = next->tick;
        return TW_OK;
    }
    TW_TRY(catch_up(cursor, *tick));
    TW_TRY(twi_load_kept(cursor->store, &cursor->stored, *tick, &cursor->kept));
    *tick = cursor->kept.first;
    return TW_OK;
}
