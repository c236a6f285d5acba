#include "store/worlds.h"

#include <inttypes.h>

#include "store/layout.h"
#include "store/write/queue.h"

tw_status twi_load_world(tw_store *store, int64_t serial, twi_stored *stored) {
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(store, &db));
    return twi_end_read(store, db, twi_world_by_serial(db, serial, stored));
}

tw_status twi_locate(tw_store *store, const char *name, int64_t needed, twi_stored *stored) {
    twi_db *db = NULL;
    TW_TRY(twi_begin_read(store, &db));
    TW_TRY(twi_end_read(store, db, twi_world_by_name(db, name ? name : "", stored)));
    if (needed <= stored->info.last_tick &&
        (stored->info.started || needed != stored->info.forked_at)) {
        return TW_OK;
    }
    if (needed == TW_PRESENT) {
        twi_catch_up(store, stored->serial);
        return twi_load_world(store, stored->serial, stored);
    }
    twi_error waited;
    twi_keep_error(twi_await_durable(store, stored->serial), &waited);
    TW_TRY(twi_load_world(store, stored->serial, stored));
    return needed <= stored->info.last_tick ? TW_OK : twi_restore_error(&waited);
}

tw_status twi_explain_loss(tw_store *store, const twi_stored *stored, tw_status status) {
    if (status != TW_CORRUPT) {
        return status;
    }
    twi_error failure;
    twi_keep_error(status, &failure);
    TW_TRY(twi_expect_in_place(store));
    if (twi_locate(store, stored->info.id.text, TW_EARLIEST, &(twi_stored){0}) == TW_NOT_FOUND) {
        return tw_fail(TW_NOT_FOUND,
                       "world \"%s\" was removed, and gc took it while it was being read",
                       twi_label(stored));
    }
    return twi_restore_error(&failure);
}

const char *twi_label(const twi_stored *stored) {
    return stored->info.name[0] ? stored->info.name : stored->info.id.text;
}

tw_status twi_expect_tick(const twi_stored *stored, int64_t tick) {
    const tw_stored_info *info = &stored->info;
    if (info->last_tick < stored->began_at) {
        return tw_fail(TW_NOT_FOUND, "world \"%s\" has no stored tick yet: step it first",
                       twi_label(stored));
    }
    if (tick < stored->began_at || tick > info->last_tick) {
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

tw_status tw_store_list(tw_store *store, bool with_removed,
                        tw_status (*visit)(const tw_stored_info *info, void *user), void *user) {
    twi_catch_up(store, 0);
    twi_query worlds = {0};
    TW_TRY(twi_begin_read(store, &worlds.db));
    for (twi_stored stored; twi_next_world(&worlds, with_removed, &stored);) {
        worlds.status = visit(&stored.info, user);
    }
    return twi_end_read(store, worlds.db, twi_end_query(&worlds));
}

tw_status tw_store_note(tw_store *store, const char *name, tw_bytes *text) {
    twi_stored stored;
    twi_db *db = NULL;
    TW_TRY(twi_locate(store, name, TW_EARLIEST, &stored));
    TW_TRY(twi_begin_read(store, &db));
    return twi_end_read(store, db, twi_read_note(db, stored.serial, text));
}

tw_status tw_store_set_note(tw_store *store, const char *name, const char *text) {
    twi_stored stored;
    twi_db *db = NULL;
    TW_TRY(twi_locate(store, name, TW_EARLIEST, &stored));
    TW_TRY(twi_begin_write(store, &db));
    return twi_end_write(store, twi_write_note(db, stored.serial, text));
}

/* ---- Tables ---- */

typedef struct table_listing {
    tw_store *store;
    tw_status (*visit)(const tw_table_info *table, void *user);
    void *user;
    twi_file_list files;
    TWI_ARRAY(const char *) names;
} table_listing;

static tw_status visit_table(table_listing *l, twi_db *db, const twi_table_row *table) {
    l->files.count = 0;
    TW_TRY(twi_list_files(db, table->serial, &l->files));
    if (table->version > 0 && l->files.count == 0) { /* gc has emptied it */
        return TW_OK;
    }
    TW_TRY(TWI_RESERVE(NULL, &l->names, l->files.count));
    twi_path path;
    tw_table_info info = {.name_space = table->space,
                          .name = table->name,
                          .path = path.text,
                          .files = l->names.items,
                          .file_count = l->files.count,
                          .backend = (tw_backend)table->backend,
                          .version = table->published};

    for (size_t i = 0; i < l->files.count; i++) {
        l->names.items[i] = l->files.items[i].name;
        TW_TRY(twi_data_path(l->store, table, info.files[i], &path));
    }
    TW_TRY(twi_table_path(l->store, table, &path));
    twi_table_layout layout;
    tw_status status = twi_parse_layout(table->layout, &layout);
    if (status == TW_OK) {
        info.types = layout.types;
        info.type_count = layout.type_count;
        status = l->visit(&info, l->user);
    }
    twi_free_layout(&layout);
    return status;
}

tw_status tw_store_tables(tw_store *store,
                          tw_status (*visit)(const tw_table_info *table, void *user), void *user) {
    twi_catch_up(store, 0);
    table_listing l = {.store = store, .visit = visit, .user = user};
    twi_query tables = {0};
    TW_TRY(twi_begin_read(store, &tables.db));
    for (twi_table_row table; twi_next_table(&tables, TWI_TABLES_BY_NAME, &table);) {
        tables.status = visit_table(&l, tables.db, &table);
    }
    TWI_ARRAY_FREE(NULL, &l.files);
    TWI_ARRAY_FREE(NULL, &l.names);
    return twi_end_read(store, tables.db, twi_end_query(&tables));
}
