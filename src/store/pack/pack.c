/* A tick with rows is loaded, and saved as a delta from the last such tick, so a pack knows nothing
 * of tables. The inputs of all ticks are copied as they are. */
#include "store/pack/pack.h"

#include <inttypes.h>

#include "base/error.h"
#include "store/pack/records.h"
#include "store/read/loader.h"
#include "store/read/read.h"

/* A flush can move rows to a new file while they are being looked for in the old. */
enum { READ_ATTEMPTS = 3 };

enum { READ_AHEAD = 1024 }; /* ticks */

struct twi_packer {
    tw_store *store;
    twi_stored stored; /* as it was when packing began, as are its edits */
    tw_bytes present_edits;
    twi_query commands; /* open, in the transaction that read those two, until all are packed */

    TWI_ARRAY(int64_t) generations; /* serials, youngest first, of those that are yet to begin */
    int64_t owner;                  /* the generation at hand, */
    int64_t tick, last_tick;        /* and the ticks that are left of it */
    int64_t gap_last;               /* the ticks up to this one are dropped */
    bool is_in_gap;                 /* the latest tick was dropped */
    bool has_ended;
    twi_loader loader;
    tw_world *previous; /* the last tick that had rows */
    tw_world *current;
    tw_bytes edits;
    tw_bytes state;

    tw_bytes content; /* records, of which `framed` bytes have gone into frames */
    size_t framed;
    twi_frame_writer frames;
    tw_bytes frame;
    twi_reader unread; /* of the frame */
};

static twi_reader reader_of(const tw_bytes *bytes) {
    return (twi_reader){bytes->data, bytes->size, false};
}

/* ---- The head and the commands ---- */

/* Each generation's `base` is the ancestor that has its earlier ticks. */
static tw_status list_generations(twi_packer *p, twi_db *db) {
    for (twi_stored at = p->stored;;) {
        TW_TRY(TWI_RESERVE(NULL, &p->generations, 1));
        p->generations.items[p->generations.count++] = at.serial;
        if (at.base == 0) {
            return TW_OK;
        }
        TW_TRY(twi_move_to_base(db, &at));
    }
}

static tw_status put_head(twi_packer *p, twi_db *db) {
    twi_stored *stored = &p->stored;
    TW_TRY(twi_world_by_serial(db, stored->serial, stored));
    TW_TRY(twi_read_edits(db, stored->serial, stored->info.tick, &p->present_edits));
    TW_TRY(list_generations(p, db));
    TW_TRY(twi_read_note(db, stored->serial, &p->state));
    twi_pack_record record = {TWI_PACK_HEAD, .head = {stored->info.id.text, stored->info.name,
                                                      (const char *)p->state.data, stored->began_at,
                                                      stored->info.last_tick}};
    return twi_put_pack_record(&p->content, &record);
}

static tw_status end_commands(twi_packer *p) {
    twi_query commands = p->commands;
    p->commands = (twi_query){0};
    return twi_end_read(p->store, commands.db, twi_end_query(&commands));
}

static tw_status put_command(twi_packer *p) {
    twi_pack_record record = {.kind = TWI_PACK_COMMAND};
    if (!twi_next_command(&p->commands, p->stored.info.id.text, &record.command)) {
        return end_commands(p);
    }
    return twi_put_pack_record(&p->content, &record);
}

tw_status twi_open_packer(tw_store *store, const char *name, twi_packer **packer) {
    twi_packer *p = *packer = twi_alloc_zeroed(NULL, sizeof *p);
    if (!p) {
        return TW_NO_MEMORY;
    }
    p->store = store;
    twi_start_loader(&p->loader, store);
    TW_TRY(twi_store_sync_world(store, name));
    TW_TRY(twi_locate(store, name, TW_EARLIEST, &p->stored));
    p->tick = p->stored.began_at;
    p->last_tick = p->tick - 1;
    TW_TRY(twi_put_pack_header(&p->frames, &p->frame));
    p->unread = reader_of(&p->frame);
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(store, &db));
    p->commands.db = db;
    TW_TRY(put_head(p, db));
    bool has_commands = false;
    TW_TRY(twi_has_server_tables(db, &has_commands));
    return has_commands ? TW_OK : end_commands(p);
}

void twi_close_packer(twi_packer **packer) {
    twi_packer *p = *packer;
    if (!p) {
        return;
    }
    if (p->commands.db) {
        (void)end_commands(p);
    }
    tw_destroy(&p->previous);
    tw_destroy(&p->current);
    twi_free_loader(&p->loader);
    tw_bytes_free(&p->present_edits);
    tw_bytes_free(&p->edits);
    tw_bytes_free(&p->state);
    tw_bytes_free(&p->content);
    tw_bytes_free(&p->frame);
    twi_free_frame_writer(&p->frames);
    TWI_ARRAY_FREE(NULL, &p->generations);
    twi_free(NULL, p, sizeof *p);
    *packer = NULL;
}

/* ---- The ticks ---- */

/* An ancestor is packed through the tick that its heir was forked at, which replay runs. */
static tw_status put_generation(twi_packer *p, twi_db *db) {
    twi_stored own = p->stored, heir = p->stored;
    size_t heirs = p->generations.count - 1;
    if (heirs > 0) {
        TW_TRY(twi_world_by_serial(db, p->generations.items[heirs], &own));
        TW_TRY(twi_world_by_serial(db, p->generations.items[heirs - 1], &heir));
    }
    const tw_stored_info *info = &own.info;
    twi_pack_record record = {TWI_PACK_GENERATION,
                              .generation = {heirs > 0, info->forked_at, info->name_space,
                                             info->backend, info->record_every}};
    TW_TRY(twi_put_pack_record(&p->content, &record));
    p->generations.count--;
    p->owner = own.serial;
    p->tick = info->forked_at;
    p->gap_last = p->tick - 1;
    p->last_tick = heirs > 0 ? heir.info.forked_at : info->started ? info->last_tick : p->tick - 1;
    return TW_OK;
}

/* A delta would leave the types of the tick before in the state, so other types start afresh. */
static tw_status save_state(twi_packer *p, twi_db *db) {
    tw_destroy(&p->current);
    if (p->loader.window.owner != p->owner || !twi_loadable_tick(&p->loader, p->tick)) {
        int64_t last = p->last_tick - p->tick < READ_AHEAD ? p->last_tick : p->tick + READ_AHEAD;
        TW_TRY(twi_move_loader(&p->loader, db, p->owner, p->tick, last));
    }
    const twi_window_tick *tick = twi_window_from(&p->loader.window, p->tick);
    TW_TRY(twi_load_tick(&p->loader, tick, &p->current, &(bool){true}));
    if (p->previous && tw_schema_hash(p->previous) == tw_schema_hash(p->current)) {
        return tw_save_delta(p->previous, p->current, &p->state);
    }
    return tw_save(p->current, &p->state);
}

/* `row` is NULL if the tick has none. */
static tw_status put_tick_of(twi_packer *p, twi_db *db, const twi_tick_row *row) {
    bool is_kept = p->tick > p->gap_last;
    if (row ? row->is_damaged : is_kept) {
        return tw_fail(TW_CORRUPT, "%s is damaged", p->store->catalog.path.text);
    }
    p->edits.size = p->state.size = 0;
    TW_TRY(twi_read_edits(db, p->owner, p->tick, &p->edits));
    if (is_kept && row->has_rows) {
        TW_TRY(save_state(p, db));
    }
    twi_pack_record record = {TWI_PACK_TICK, .tick = {.tick = p->tick,
                                                      .has_only_edits = !row,
                                                      .hash = row ? row->hash : 0,
                                                      .edits = reader_of(&p->edits),
                                                      .state = reader_of(&p->state)}};
    if (row) {
        record.tick.commands = row->commands;
    }
    TW_TRY(twi_put_pack_record(&p->content, &record));
    if (p->state.size > 0) {
        tw_destroy(&p->previous);
        p->previous = p->current;
        p->current = NULL;
    }
    p->tick++;
    return TW_OK;
}

static tw_status put_tick(twi_packer *p, twi_db *db) {
    twi_query query = {.db = db};
    twi_tick_row row;
    bool has_row = twi_next_tick(&query, TWI_ONE_TICK, p->owner, p->tick, &row);
    if (query.status == TW_OK) {
        query.status = put_tick_of(p, db, has_row ? &row : NULL);
    }
    return twi_at(twi_end_query(&query), "cannot pack tick %" PRId64 " of world \"%s\"", p->tick,
                  twi_label(&p->stored));
}

static tw_status put_tick_or_gap(twi_packer *p, twi_db *db) {
    if (p->tick <= p->gap_last) {
        TW_TRY(twi_skip_bare_ticks(db, p->owner, p->gap_last, &p->tick));
        return p->tick <= p->gap_last ? put_tick(p, db) : TW_OK;
    }
    twi_tick_span gap;
    TW_TRY(twi_find_gap(db, p->owner, p->tick, &gap));
    p->is_in_gap = gap.first <= p->tick;
    if (!p->is_in_gap) {
        return put_tick(p, db);
    }
    gap = (twi_tick_span){p->tick, gap.last < p->last_tick ? gap.last : p->last_tick};
    TW_TRY(twi_put_pack_record(&p->content, &(twi_pack_record){TWI_PACK_GAP, .gap = gap}));
    p->gap_last = gap.last;
    return TW_OK;
}

static tw_status put_present(twi_packer *p) {
    const tw_stored_info *info = &p->stored.info;
    if (p->is_in_gap) {
        return tw_fail(TW_NOT_FOUND,
                       "cannot pack world \"%s\": its last tick, %" PRId64 ", has been dropped",
                       twi_label(&p->stored), info->last_tick);
    }
    twi_pack_record record = {TWI_PACK_PRESENT, .present = {info->entity_count, info->hash,
                                                            reader_of(&p->present_edits)}};
    p->has_ended = true;
    return twi_put_pack_record(&p->content, &record);
}

/* ---- The stream ---- */

static bool wants_content(const twi_packer *p) {
    return !p->has_ended && p->content.size < TWI_FRAME_CONTENT;
}

/* A step that fails has changed nothing, so it can be tried again in a new transaction. */
static tw_status put_history(twi_db *db, void *user) {
    twi_packer *p = user;
    while (wants_content(p)) {
        TW_TRY(tw_check_interrupt());
        if (p->tick <= p->last_tick) {
            TW_TRY(put_tick_or_gap(p, db));
        } else {
            TW_TRY(p->generations.count > 0 ? put_generation(p, db) : put_present(p));
        }
    }
    return TW_OK;
}

static tw_status make_content(twi_packer *p) {
    twi_drop_front(&p->content, p->framed);
    p->framed = 0;
    while (p->commands.db && wants_content(p)) {
        TW_TRY(put_command(p));
    }
    tw_status status = wants_content(p) ? TW_CORRUPT : TW_OK;
    for (int attempt = 0; attempt < READ_ATTEMPTS && status == TW_CORRUPT; attempt++) {
        status = twi_catalog_read(p->store, put_history, p);
        if (status != TW_OK) {
            twi_reset_loader(&p->loader);
        }
    }
    return twi_explain_loss(p->store, &p->stored, status);
}

/* Leaves nothing unread only at the end. */
static tw_status make_frame(twi_packer *p) {
    if (p->content.size - p->framed < TWI_FRAME_CONTENT) {
        TW_TRY(make_content(p));
    }
    size_t size = twi_min(p->content.size - p->framed, TWI_FRAME_CONTENT);
    if (size > 0) {
        TW_TRY(tw_check_interrupt());
        TW_TRY(twi_put_frame(&p->frames, p->content.data + p->framed, size, &p->frame));
        p->framed += size;
        p->unread = reader_of(&p->frame);
    }
    return TW_OK;
}

static tw_status take_some(twi_packer *p, size_t most, const void **bytes, size_t *size) {
    if (p->unread.left == 0) {
        TW_TRY(make_frame(p));
    }
    *size = twi_min(most, p->unread.left);
    *bytes = twi_take(&p->unread, *size);
    return TW_OK;
}

tw_status twi_next_of_pack(twi_packer *packer, const void **bytes, size_t *size) {
    return take_some(packer, SIZE_MAX, bytes, size);
}

tw_status twi_read_packer(void *bytes, size_t size, size_t *got, void *packer) {
    const void *piece = NULL;
    TW_TRY(take_some(packer, size, &piece, got));
    memcpy(bytes, piece, *got);
    return TW_OK;
}

void twi_packing_progress(const twi_packer *packer, int64_t *done, int64_t *total) {
    *done = packer->tick - packer->stored.began_at;
    *total = packer->stored.info.last_tick + 1 - packer->stored.began_at;
}

tw_status tw_store_pack(tw_store *store, const char *name,
                        tw_status (*write)(const void *bytes, size_t size, void *user),
                        void *user) {
    twi_packer *packer = NULL;
    tw_status status = twi_open_packer(store, name, &packer);
    const void *bytes = NULL;
    size_t size = 0;
    while (status == TW_OK && (status = twi_next_of_pack(packer, &bytes, &size)) == TW_OK &&
           size > 0) {
        status = write(bytes, size, user);
    }
    twi_close_packer(&packer);
    return status;
}
