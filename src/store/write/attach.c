/* Three ways for a live world to be recorded: added, forked or resumed. */
#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "ecs/types/patch.h"
#include "sim/history.h"
#include "sim/timeline.h"
#include "store/catalog/dropped.h"
#include "store/id.h"
#include "store/read/read.h"
#include "store/write/queue.h"

static tw_status check_name(const char *name) {
    size_t size = strlen(name);
    if (size == 0 || size > TW_MAX_WORLD_NAME) {
        return tw_fail(TW_INVALID, "a world's name has 1 to %d bytes, and this one has %zu",
                       TW_MAX_WORLD_NAME, size);
    }
    bool printable = twi_utf8_prefix(name, size) == size;
    for (size_t i = 0; i < size; i++) {
        printable &= (unsigned char)name[i] >= ' ' && name[i] != '\x7f';
    }
    if (!printable) {
        return tw_fail(TW_INVALID, "a world's name must be UTF-8 without control characters");
    }
    return twi_is_id(name) ? tw_fail(TW_INVALID, "the name \"%s\" would be taken for an id", name)
                           : TW_OK;
}

/* It names a folder, on file systems that may ignore case. */
static tw_status check_space(const char *space) {
    size_t size = strspn(space, "abcdefghijklmnopqrstuvwxyz0123456789_-");
    if (space[size] || size > TW_MAX_NAME || space[0] < 'a') {
        return tw_fail(TW_INVALID,
                       "\"%.100s\" cannot be a namespace: use a lower-case letter, then up to %d "
                       "lower-case letters, digits, underscores and hyphens",
                       space, TW_MAX_NAME - 1);
    }
    return TW_OK;
}

tw_status twi_check_stored_options(const tw_stored_options *options) {
    if (options->name) {
        TW_TRY(check_name(options->name));
    }
    if (options->name_space) {
        TW_TRY(check_space(options->name_space));
    }
    if (options->id && !twi_is_id(options->id)) {
        return tw_fail(TW_INVALID, "\"%.100s\" is not a UUID in lower case", options->id);
    }
    if (options->backend != TW_DEFAULT_BACKEND && !twi_backend_of(options->backend)) {
        return tw_fail(TW_INVALID, "there is no back end number %d", (int)options->backend);
    }
    return TW_OK;
}

static tw_status attach(tw_store *store, const twi_stored *stored, const twi_baseline *baseline,
                        tw_world *world) {
    tw_recorder recorder;
    TW_TRY(twi_open_recording(store, stored, baseline, true, &recorder));
    tw_status status = tw_set_recorder(world, &recorder, stored->info.started);
    if (status != TW_OK) {
        recorder.release(recorder.user);
    }
    return status;
}

/* ---- Adding ---- */

typedef struct addition {
    tw_store *store;
    const tw_stored_options *options;
    twi_transaction *also;
    void *user;
    twi_stored stored;
    tw_world *state;
    tw_world *base; /* the parent's tick that it starts from, if there is one */
    tw_bytes staged;
    tw_recorder recorder; /* until the world takes it */
} addition;

static void describe(addition *a, const tw_stored_info *inherited) {
    const tw_stored_options *options = a->options;
    tw_stored_info *info = &a->stored.info;
    int64_t start = tw_tick(a->state) - 1;
    *info = (tw_stored_info){.parent_id = inherited->id,
                             .backend = options->backend ? options->backend : inherited->backend,
                             .record_every = options->record_every ? options->record_every
                                                                   : inherited->record_every,
                             .forked_at = start,
                             .first_tick = start,
                             .last_tick = start - 1,
                             .tick = start + 1,
                             .entity_count = tw_entity_count(a->state),
                             .hash = tw_hash(a->state)};
    snprintf(info->name, sizeof info->name, "%s", options->name ? options->name : "");
    snprintf(info->name_space, sizeof info->name_space, "%s",
             options->name_space ? options->name_space : inherited->name_space);
    tw_make_id(&info->id);
    if (options->id) {
        memcpy(info->id.text, options->id, sizeof info->id.text);
    }
}

static tw_status inherit(addition *a, const twi_stored *parent) {
    describe(a, &parent->info);
    tw_stored_info *info = &a->stored.info;
    if (info->forked_at < parent->began_at || info->forked_at >= parent->info.tick) {
        return tw_fail(TW_INVALID, "world \"%s\" has no tick %" PRId64 " to be forked at",
                       twi_label(parent), info->forked_at);
    }
    a->stored.parent = parent->serial;
    info->first_tick = parent->info.first_tick;
    if (info->forked_at > parent->info.last_tick) {
        return TW_OK; /* the parent has never been stepped */
    }
    info->last_tick = info->forked_at;
    int64_t full = 0;
    TW_TRY(twi_find_full_tick(a->store, parent, info->forked_at, &a->stored.base, &full));
    if (!a->base && a->stored.base == parent->serial) {
        a->base = twi_recent_tick(a->store, parent, info->forked_at);
    }
    tw_status status =
        a->base ? TW_OK : twi_reach_tick(a->store, parent, info->forked_at, &a->base);
    if (status != TW_OK) {
        tw_destroy(&a->base); /* the fork is then saved whole */
    }
    return status == TW_STOPPED ? status : TW_OK;
}

/* It may have been thinned, or removed and forgotten, since it was read. */
static tw_status check_parent(twi_db *db, addition *a) {
    twi_stored parent;
    twi_tick_span gap;
    int64_t tick = a->stored.info.forked_at;
    TW_TRY(twi_world_by_name(db, a->stored.info.parent_id.text, &parent));
    TW_TRY(twi_find_gap(db, a->stored.base, tick, &gap));
    a->stored.info.dropped_ticks = parent.info.dropped_ticks;
    if (gap.first <= tick) {
        return tw_fail(TW_NOT_FOUND, "tick %" PRId64 " of world \"%s\" has just been dropped", tick,
                       twi_label(&parent));
    }
    return TW_OK;
}

static tw_status write_world(twi_db *db, void *user) {
    addition *a = user;
    if (a->stored.parent) {
        TW_TRY(check_parent(db, a));
    }
    TW_TRY(twi_insert_world(db, &a->stored));
    if (a->recorder.user) {
        ((twi_recording *)a->recorder.user)->stored.serial = a->stored.serial;
    }
    if (a->options->note) {
        TW_TRY(twi_write_note(db, a->stored.serial, a->options->note));
    }
    TW_TRY(twi_stage_edits(&a->staged, a->stored.serial, a->base, a->state));
    TW_TRY(twi_run_staged(db, &a->staged));
    return a->also ? a->also(db, a->user) : TW_OK;
}

/* All of attaching that can fail comes before the commit, so that a failure adds no world. */
static tw_status prepare_recorder(addition *a, tw_world *world) {
    twi_timeline *timeline = NULL;
    TW_TRY(twi_check_replaceable(world));
    TW_TRY(twi_own_timeline(world, &timeline));
    twi_baseline baseline = {.last = a->base, .full = a->base, .full_world = a->stored.base};
    tw_status status = twi_open_recording(a->store, &a->stored, &baseline, true, &a->recorder);
    if (status == TW_BUSY) {
        return tw_fail(TW_EXISTS, "there is a world \"%s\" already", a->stored.info.id.text);
    }
    return status;
}

static tw_status add(addition *a, tw_world *world, const char *parent_name) {
    static const tw_stored_info defaults = {
        .backend = TW_LANCE, .record_every = 1, .name_space = "archetypes"};
    TW_TRY(twi_expect_writable(a->store));
    TW_TRY(twi_check_stored_options(a->options));
    if (tw_is_snapshot(world) && !a->options->detached) {
        return tw_fail(TW_READ_ONLY, "a snapshot cannot be recorded: fork it");
    }
    TW_TRY(tw_snapshot(world, &a->state));
    if (parent_name) {
        twi_stored parent;
        TW_TRY(twi_locate(a->store, parent_name, tw_tick(world) - 1, &parent));
        TW_TRY(inherit(a, &parent));
    } else {
        describe(a, &defaults);
    }
    if (a->options->detached) {
        return twi_catalog_write(a->store, write_world, a);
    }
    TW_TRY(prepare_recorder(a, world));
    TW_TRY(twi_catalog_write(a->store, write_world, a));
    TW_TRY(tw_set_recorder(world, &a->recorder, false));
    a->recorder = (tw_recorder){0};
    return TW_OK;
}

static void free_addition(addition *a) {
    if (a->recorder.release) {
        a->recorder.release(a->recorder.user);
    }
    tw_destroy(&a->state);
    tw_destroy(&a->base);
    tw_bytes_free(&a->staged);
}

static const tw_stored_options no_options;

tw_status twi_store_add(tw_store *store, tw_world *world, const tw_stored_options *options,
                        twi_transaction *also, void *user, tw_stored_info *info) {
    addition a = {store, options ? options : &no_options, also, .user = user};
    tw_status status = add(&a, world, a.options->parent);
    free_addition(&a);
    if (status == TW_OK && info) {
        *info = a.stored.info;
    }
    return status;
}

tw_status tw_store_add(tw_store *store, tw_world *world, const tw_stored_options *options,
                       tw_stored_info *info) {
    return twi_store_add(store, world, options, NULL, NULL, info);
}

/* ---- Forking and resuming ---- */

static tw_status bring_up_to_date(tw_store *store, const twi_stored *stored, tw_world *world) {
    TW_TRY(twi_at(twi_apply_patch(world, store->options.types, store->options.migrations),
                  "world \"%s\" does not fit this program", twi_label(stored)));
    return twi_bind_world(store, stored, world, true);
}

tw_status tw_store_fork(tw_store *store, const char *name, int64_t tick,
                        const tw_fork_options *fork_options, const tw_stored_options *options,
                        tw_world **fork) {
    twi_stored parent;
    if (tick == TW_PRESENT) { /* and not an older tick, if the newest cannot be written */
        TW_TRY(twi_store_sync_world(store, name));
    }
    TW_TRY(twi_locate(store, name, tick, &parent));
    addition a = {.store = store, .options = options ? options : &no_options};
    tw_world *source = NULL, *made = NULL;
    TW_TRY(tw_store_read(store, parent.info.id.text, tick, &source));
    tw_status status = tw_fork(source, fork_options, &made);
    status = status == TW_OK ? bring_up_to_date(store, &parent, made) : status;
    /* A parent that has not started may do so at any moment, and its tick then has other rows. */
    if (status == TW_OK && tick != TW_PRESENT && parent.info.started) {
        a.base = source;
        source = NULL;
    }
    status = status == TW_OK ? add(&a, made, parent.info.id.text) : status;
    free_addition(&a);
    tw_destroy(&source);
    if (status != TW_OK) {
        tw_destroy(&made);
        return status;
    }
    *fork = made;
    return TW_OK;
}

typedef struct resumption {
    twi_stored stored;
    twi_stored_present present;
    tw_world *full; /* if that is not the present's last tick */
    twi_baseline baseline;
} resumption;

static tw_status load_baseline(tw_store *store, const char *name, resumption *r) {
    TW_TRY(twi_expect_writable(store));
    TW_TRY(twi_store_sync_world(store, name)); /* an earlier recorder's ticks may still be queued */
    TW_TRY(twi_locate(store, name, TW_EARLIEST, &r->stored));
    if (r->stored.info.removed) {
        return tw_fail(TW_NOT_FOUND, "world \"%s\" has been removed", twi_label(&r->stored));
    }
    TW_TRY(twi_load_present(store, &r->stored, &r->present));
    if (!r->present.has_tick) {
        return TW_OK;
    }
    int64_t last = r->stored.info.tick - 1, full = 0;
    TW_TRY(twi_find_full_tick(store, &r->stored, last, &r->baseline.full_world, &full));
    if (full != last) {
        TW_TRY(twi_reach_tick(store, &r->stored, full, &r->full));
    }
    r->baseline.last = r->present.world;
    r->baseline.full = r->full ? r->full : r->present.world;
    return TW_OK;
}

/* Edits go in after the recorder, so that the next step reports them along with any more. A whole
 * state goes in before it, since a recorded world may not change its tick. */
static tw_status resume(tw_store *store, const char *name, resumption *r) {
    TW_TRY(load_baseline(store, name, r));
    const twi_stored_present *present = &r->present;
    if (present->has_tick) {
        TW_TRY(attach(store, &r->stored, &r->baseline, present->world));
        TW_TRY(twi_apply_edits(&r->stored, &present->edits, present->world));
    } else {
        TW_TRY(twi_apply_edits(&r->stored, &present->edits, present->world));
        TW_TRY(attach(store, &r->stored, &r->baseline, present->world));
    }
    return bring_up_to_date(store, &r->stored, present->world);
}

tw_status tw_store_resume(tw_store *store, const char *name, tw_world **world) {
    resumption r = {0};
    tw_status status = resume(store, name, &r);
    if (status == TW_OK) {
        *world = r.present.world;
        r.present.world = NULL;
    }
    twi_free_present(&r.present);
    tw_destroy(&r.full);
    return status;
}

tw_status tw_store_recorder(tw_store *store, const char *name, tw_recorder *recorder) {
    resumption r = {0};
    tw_status status = load_baseline(store, name, &r);
    if (status == TW_OK) {
        status = twi_open_recording(store, &r.stored, &r.baseline, false, recorder);
    }
    twi_free_present(&r.present);
    tw_destroy(&r.full);
    return status;
}
