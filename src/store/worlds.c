#include "store/worlds.h"

#include <inttypes.h>

#include "base/utf8.h"
#include "store/id.h"
#include "store/layout.h"
#include "store/write/queue.h"

#define SELECT_WORLDS                                                                              \
    "SELECT w.serial, w.parent, w.base, w.id, p.id, w.name, w.space, w.backend, w.every,"          \
    " w.removed, w.started, w.forked_at, w.first_tick, w.last_tick, w.entities, w.hash"            \
    " FROM store_worlds w LEFT JOIN store_worlds p ON p.serial = w.parent"

static tw_status read_world(const twi_query *row, twi_stored *stored) {
    TW_TRY(twi_expect_counts(row, 7, 14));
    *stored =
        (twi_stored){.serial = twi_int_at(row, 0),
                     .parent = twi_int_at(row, 1),
                     .base = twi_int_at(row, 2),
                     .info = {.backend = (tw_backend)twi_int_at(row, 7),
                              .record_every = (uint32_t)twi_max(1, (uint32_t)twi_int_at(row, 8)),
                              .removed = twi_int_at(row, 9) != 0,
                              .started = twi_int_at(row, 10) != 0,
                              .forked_at = twi_int_at(row, 11),
                              .first_tick = twi_int_at(row, 12),
                              .last_tick = twi_int_at(row, 13),
                              .entity_count = (uint64_t)twi_int_at(row, 14),
                              .hash = (uint64_t)twi_int_at(row, 15)}};
    tw_stored_info *info = &stored->info;
    twi_copy_text_at(row, 3, info->id.text, sizeof info->id.text);
    twi_copy_text_at(row, 4, info->parent_id.text, sizeof info->parent_id.text);
    twi_copy_text_at(row, 5, info->name, sizeof info->name);
    twi_copy_text_at(row, 6, info->name_space, sizeof info->name_space);
    info->tick = (info->started ? info->last_tick : info->forked_at) + 1;
    return TW_OK;
}

/* Leaves the serial 0 if there is no such world. */
static tw_status read_first(twi_query row, twi_stored *stored) {
    stored->serial = 0;
    if (twi_next_row(&row)) {
        row.status = read_world(&row, stored);
    }
    return twi_end_query(&row);
}

tw_status twi_world_by_serial(twi_db *db, int64_t serial, twi_stored *stored) {
    TW_TRY(read_first(TWI_QUERY(db, SELECT_WORLDS " WHERE w.serial = ?", twi_int(serial)), stored));
    return stored->serial ? TW_OK : tw_fail(TW_CORRUPT, "the catalog has lost a world's record");
}

static tw_status no_such_world(twi_db *db, const char *name) {
    char best[TW_MAX_WORLD_NAME + 1] = "";
    twi_nearest nearest = {.wanted = name};
    twi_query row =
        TWI_QUERY(db, "SELECT name FROM store_worlds WHERE NOT removed AND name NOT NULL"
                      " ORDER BY serial DESC LIMIT 1000");
    while (twi_next_row(&row)) {
        twi_nearest_offer(&nearest, twi_text_at(&row, 0));
        if (nearest.best && nearest.best != best) {
            twi_copy_text_at(&row, 0, best, sizeof best);
            nearest.best = best;
        }
    }
    TW_TRY(twi_end_query(&row));
    return tw_fail(TW_NOT_FOUND, "there is no world \"%.200s\"%s%s%s", name,
                   *best ? "; did you mean \"" : "", best, *best ? "\"?" : "");
}

typedef struct search {
    const char *name;
    twi_stored *stored;
} search;

static tw_status find_world(twi_db *db, void *user) {
    const search *s = user;
    const char *sql = twi_is_id(s->name) ? SELECT_WORLDS " WHERE w.id = ?"
                                         : SELECT_WORLDS " WHERE w.name = ? AND NOT w.removed";
    TW_TRY(read_first(TWI_QUERY(db, sql, twi_text(s->name)), s->stored));
    return s->stored->serial ? TW_OK : no_such_world(db, s->name);
}

tw_status twi_locate(tw_store *store, const char *name, int64_t needed, twi_stored *stored) {
    TW_TRY(twi_catalog_read(store, find_world, &(search){name ? name : "", stored}));
    bool has_it = needed <= stored->info.last_tick &&
                  (stored->info.started || needed != stored->info.forked_at);
    if (has_it) {
        return TW_OK;
    }
    twi_catch_up(store, stored->serial);
    tw_id id = stored->info.id;
    return twi_catalog_read(store, find_world, &(search){id.text, stored});
}

const char *twi_label(const twi_stored *stored) {
    return stored->info.name[0] ? stored->info.name : stored->info.id.text;
}

tw_status twi_expect_tick(const twi_stored *stored, int64_t tick) {
    const tw_stored_info *info = &stored->info;
    if (info->last_tick < info->first_tick) {
        return tw_fail(TW_NOT_FOUND, "world \"%s\" has no stored tick yet: step it first",
                       twi_label(stored));
    }
    if (tick < info->first_tick || tick > info->last_tick) {
        return tw_fail(TW_NOT_FOUND,
                       "world \"%s\" has no tick %" PRId64 ": its stored ticks are %" PRId64
                       " to %" PRId64,
                       twi_label(stored), tick, info->first_tick, info->last_tick);
    }
    return TW_OK;
}

tw_status tw_store_find(tw_store *store, const char *name, tw_stored_info *info) {
    twi_stored stored;
    TW_TRY(twi_locate(store, name, TW_PRESENT, &stored));
    *info = stored.info;
    return TW_OK;
}

typedef struct listing {
    bool with_removed;
    tw_status (*visit)(const tw_stored_info *info, void *user);
    void *user;
} listing;

static tw_status list_worlds(twi_db *db, void *user) {
    const listing *l = user;
    twi_query row = TWI_QUERY(db, SELECT_WORLDS " WHERE ? OR NOT w.removed ORDER BY w.serial",
                              twi_int(l->with_removed));
    while (twi_next_row(&row)) {
        twi_stored stored;
        row.status = read_world(&row, &stored);
        row.status = row.status == TW_OK ? l->visit(&stored.info, l->user) : row.status;
    }
    return twi_end_query(&row);
}

tw_status tw_store_list(tw_store *store, bool with_removed,
                        tw_status (*visit)(const tw_stored_info *info, void *user), void *user) {
    twi_catch_up(store, 0);
    return twi_catalog_read(store, list_worlds, &(listing){with_removed, visit, user});
}

/* ---- Notes ---- */

typedef struct note {
    int64_t world;
    const char *given;
    tw_bytes *found;
} note;

tw_status twi_write_note(twi_db *db, int64_t world, const char *text) {
    return TWI_EXECUTE(db, "INSERT OR REPLACE INTO store_notes VALUES (?, ?)", twi_int(world),
                       twi_text(text ? text : ""));
}

static tw_status write_note(twi_db *db, void *user) {
    const note *n = user;
    return twi_write_note(db, n->world, n->given);
}

static tw_status read_note(twi_db *db, void *user) {
    const note *n = user;
    twi_writer text = {.bytes = n->found};
    twi_query row =
        TWI_QUERY(db, "SELECT note FROM store_notes WHERE world = ?", twi_int(n->world));
    twi_print(&text, "%s", twi_next_row(&row) ? twi_text_at(&row, 0) : "");
    TW_TRY(twi_end_query(&row));
    return text.status;
}

tw_status tw_store_note(tw_store *store, const char *name, tw_bytes *text) {
    twi_stored stored;
    TW_TRY(twi_locate(store, name, TW_EARLIEST, &stored));
    return twi_catalog_read(store, read_note, &(note){.world = stored.serial, .found = text});
}

tw_status tw_store_set_note(tw_store *store, const char *name, const char *text) {
    twi_stored stored;
    TW_TRY(twi_locate(store, name, TW_EARLIEST, &stored));
    return twi_catalog_write(store, write_note, &(note){.world = stored.serial, .given = text});
}

/* ---- Tables ---- */

typedef struct table_listing {
    tw_store *store;
    tw_status (*visit)(const tw_table_info *table, void *user);
    void *user;
    twi_file_list files;
    TWI_ARRAY(const char *) names;
} table_listing;

static tw_status visit_table(table_listing *l, const twi_query *row) {
    l->files.count = 0;
    TW_TRY(twi_list_files(row->db, twi_int_at(row, 5), &l->files));
    TW_TRY(TWI_RESERVE(NULL, &l->names, l->files.count));
    twi_path path;
    tw_table_info info = {.name_space = twi_text_at(row, 0),
                          .name = twi_text_at(row, 1),
                          .path = path.text,
                          .files = l->names.items,
                          .file_count = l->files.count,
                          .backend = (tw_backend)twi_int_at(row, 2),
                          .version = (uint64_t)twi_int_at(row, 3)};
    const twi_backend *backend = twi_backend_of(info.backend);
    for (size_t i = 0; i < l->files.count; i++) {
        l->names.items[i] = l->files.items[i].name;
        TW_TRY(twi_data_path(l->store, backend, info.name_space, info.name, info.files[i], &path));
    }
    TW_TRY(twi_table_path(l->store, backend, info.name_space, info.name, &path));
    twi_table_layout layout;
    tw_status status = twi_parse_layout(twi_text_at(row, 4), &layout);
    if (status == TW_OK) {
        info.types = layout.types;
        info.type_count = layout.type_count;
        status = l->visit(&info, l->user);
    }
    twi_free_layout(&layout);
    return status;
}

static tw_status list_tables(twi_db *db, void *user) {
    twi_query row = TWI_QUERY(db, "SELECT space, name, backend, published, layout, serial"
                                  " FROM store_tables ORDER BY space, name, backend");
    while (twi_next_row(&row)) {
        row.status = visit_table(user, &row);
    }
    return twi_end_query(&row);
}

tw_status tw_store_tables(tw_store *store,
                          tw_status (*visit)(const tw_table_info *table, void *user), void *user) {
    twi_catch_up(store, 0);
    table_listing l = {.store = store, .visit = visit, .user = user};
    tw_status status = twi_catalog_read(store, list_tables, &l);
    TWI_ARRAY_FREE(NULL, &l.files);
    TWI_ARRAY_FREE(NULL, &l.names);
    return status;
}
