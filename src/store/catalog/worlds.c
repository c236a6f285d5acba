#include "store/catalog/worlds.h"

#include "base/utf8.h"
#include "store/catalog/dropped.h"
#include "store/id.h"

#define SELECT_WORLDS                                                                              \
    "SELECT w.serial, w.parent, w.base, w.id, p.id, w.name, w.space, w.backend, w.every,"          \
    " w.removed, w.started, w.forked_at, w.first_tick, w.last_tick, w.entities,"                   \
    " coalesce(t.began_at, w.first_tick), coalesce(t.dropped, 0), w.hash"                          \
    " FROM store_worlds w LEFT JOIN store_worlds p ON p.serial = w.parent"                         \
    " LEFT JOIN store_thinned t ON t.world = w.serial"

static tw_status read_world(const twi_query *row, twi_stored *stored) {
    TW_TRY(twi_expect_counts(row, 7, 16));
    *stored =
        (twi_stored){.serial = twi_int_at(row, 0),
                     .parent = twi_int_at(row, 1),
                     .base = twi_int_at(row, 2),
                     .began_at = twi_int_at(row, 15),
                     .info = {.backend = (tw_backend)twi_int_at(row, 7),
                              .record_every = (uint32_t)twi_max(1, (uint32_t)twi_int_at(row, 8)),
                              .removed = twi_int_at(row, 9) != 0,
                              .started = twi_int_at(row, 10) != 0,
                              .forked_at = twi_int_at(row, 11),
                              .first_tick = twi_int_at(row, 12),
                              .last_tick = twi_int_at(row, 13),
                              .entity_count = (uint64_t)twi_int_at(row, 14),
                              .dropped_ticks = (uint64_t)twi_int_at(row, 16),
                              .hash = (uint64_t)twi_int_at(row, 17)}};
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

tw_status twi_move_to_base(twi_db *db, twi_stored *stored) {
    return twi_world_by_serial(db, stored->base < stored->serial ? stored->base : 0, stored);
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

tw_status twi_world_by_name(twi_db *db, const char *name, twi_stored *stored) {
    const char *sql = twi_is_id(name) ? SELECT_WORLDS " WHERE w.id = ?"
                                      : SELECT_WORLDS " WHERE w.name = ? AND NOT w.removed";
    TW_TRY(read_first(TWI_QUERY(db, sql, twi_text(name)), stored));
    return stored->serial ? TW_OK : no_such_world(db, name);
}

bool twi_next_world(twi_query *query, bool with_removed, twi_stored *stored) {
    return TWI_NEXT_ROW(query, SELECT_WORLDS " WHERE ? OR NOT w.removed ORDER BY w.serial",
                        twi_int(with_removed)) &&
           (query->status = read_world(query, stored)) == TW_OK;
}

bool twi_next_world_after(twi_query *query, int64_t serial, twi_stored *stored) {
    return TWI_NEXT_ROW(query, SELECT_WORLDS " WHERE w.serial > ? ORDER BY w.serial",
                        twi_int(serial)) &&
           (query->status = read_world(query, stored)) == TW_OK;
}

tw_status twi_insert_world(twi_db *db, twi_stored *stored) {
    const tw_stored_info *info = &stored->info;
    tw_status status =
        TWI_EXECUTE(db,
                    "INSERT INTO store_worlds (serial, id, name, parent, base, forked_at, backend, "
                    "space, every,"
                    " first_tick, last_tick, entities, hash)"
                    " VALUES (1 + max(coalesce((SELECT max(serial) FROM store_worlds), 0),"
                    " coalesce((SELECT serial FROM store_highest WHERE kind = 'world'), 0)),"
                    " ?, nullif(?, ''), nullif(?, 0), nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?)",
                    twi_text(info->id.text), twi_text(info->name), twi_int(stored->parent),
                    twi_int(stored->base), twi_int(info->forked_at), twi_int(info->backend),
                    twi_text(info->name_space), twi_int(info->record_every),
                    twi_int(info->first_tick), twi_int(info->last_tick),
                    twi_int((int64_t)info->entity_count), twi_int((int64_t)info->hash));
    if (status == TW_EXISTS) {
        twi_stored other;
        bool by_name = info->name[0] && twi_world_by_name(db, info->name, &other) == TW_OK;
        return tw_fail(status, "there is a world \"%s\" already",
                       by_name ? info->name : info->id.text);
    }
    TW_TRY(status);
    stored->serial = sqlite3_last_insert_rowid(db->handle);
    if (info->dropped_ticks > 0) {
        TW_TRY(twi_count_dropped(db, stored->serial));
    }
    return twi_world_by_serial(db, stored->serial, stored);
}

tw_status twi_mark_removed(twi_db *db, int64_t world) {
    return TWI_EXECUTE(db, "UPDATE store_worlds SET removed = 1 WHERE serial = ?", twi_int(world));
}

tw_status twi_stage_present(tw_bytes *staged, int64_t world, const tw_world *state, uint64_t hash,
                            bool is_tick) {
    return TWI_STAGE(
        staged,
        "UPDATE store_worlds SET started = started OR ?1 NOT NULL,"
        " last_tick = coalesce(?1, last_tick), entities = ?, hash = ? WHERE serial = ?",
        twi_int_or_null(tw_tick(state) - 1, is_tick), twi_int((int64_t)tw_entity_count(state)),
        twi_int((int64_t)hash), twi_int(world));
}

tw_status twi_write_summary(twi_db *db, const twi_stored *stored) {
    const tw_stored_info *info = &stored->info;
    return TWI_EXECUTE(db,
                       "UPDATE store_worlds SET removed = ?, started = ?, last_tick = ?,"
                       " entities = ?, hash = ? WHERE serial = ?",
                       twi_int(info->removed), twi_int(info->started), twi_int(info->last_tick),
                       twi_int((int64_t)info->entity_count), twi_int((int64_t)info->hash),
                       twi_int(stored->serial));
}

tw_status twi_read_note(twi_db *db, int64_t world, tw_bytes *text) {
    twi_writer out = {.bytes = text};
    twi_query row = TWI_QUERY(db, "SELECT note FROM store_notes WHERE world = ?", twi_int(world));
    twi_print(&out, "%s", twi_next_row(&row) ? twi_text_at(&row, 0) : "");
    TW_TRY(twi_end_query(&row));
    return out.status;
}

tw_status twi_write_note(twi_db *db, int64_t world, const char *text) {
    return TWI_EXECUTE(db, "INSERT OR REPLACE INTO store_notes VALUES (?, ?)", twi_int(world),
                       twi_text(text ? text : ""));
}
