/* Checks every byte that the store wrote: blocks and footers by their checksums, the padding
 * between them, the tables' newest metadata, and the catalog. */
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "store/read/read.h"
#include "store/write/queue.h"

/* A damaged file, and the run of ticks that is being collected for it. */
typedef struct fault {
    twi_path file;
    char problem[TW_MAX_ERROR];
    bool hits_ticks;
    int64_t world; /* 0 before the first run */
    int64_t first_tick;
    int64_t last_tick;
} fault;

typedef struct checking {
    tw_store *store;
    twi_db *db;
    tw_status (*visit)(const tw_damage *damage, void *user);
    void *user;
    tw_verified *verified;
    TWI_ARRAY(fault) faults;
    twi_map bad_batches; /* to their fault's place */
    bool catalog_is_damaged;
    tw_status verdict; /* what the visitor said to that */

    /* The file being checked. */
    twi_file file;
    uint64_t covered; /* the bytes before this have been looked at */
    twi_map bad_blocks;
    fault found;
    twi_index index;
    tw_bytes bytes;
} checking;

static const char *relative(const checking *c, const char *path) {
    size_t size = strlen(c->store->folder.text);
    return strncmp(path, c->store->folder.text, size) == 0 && path[size] == '/' ? path + size + 1
                                                                                : path;
}

/* `world` is a serial, or 0. */
static tw_status report(checking *c, const char *file, const char *problem, int64_t world,
                        int64_t first_tick, int64_t last_tick) {
    c->verified->problems++;
    tw_damage damage = {.file = relative(c, file), .problem = problem};
    twi_stored stored;
    if (world != 0 && twi_world_by_serial(c->db, world, &stored) == TW_OK) {
        damage.world_id = stored.info.id.text;
        damage.world_name = stored.info.name;
        damage.first_tick = first_tick;
        damage.last_tick = last_tick;
    }
    return c->visit ? c->visit(&damage, c->user) : TW_OK;
}

/* ---- Data files ---- */

static void note_problem(checking *c, const char *problem, uint64_t offset) {
    if (!c->found.problem[0]) {
        snprintf(c->found.problem, sizeof c->found.problem, "%s %" PRIu64, problem, offset);
    }
}

/* NULL, with the problem noted, if the bytes cannot be had. */
static const uint8_t *read_bytes(checking *c, uint64_t offset, uint64_t size) {
    if (!c->file.disk || twi_read_part(&c->file, offset, size, &c->bytes) != TW_OK) {
        note_problem(c, "cannot be read at byte", offset);
        return NULL;
    }
    c->verified->bytes += size;
    return c->bytes.data;
}

/* New blocks come in the file's order, so one that lies behind is shared and has been checked. */
static tw_status check_block(checking *c, const twi_file_block *block, bool *sound) {
    if (block->offset < c->covered) {
        *sound &= !twi_map_find(&c->bad_blocks, block->offset + 1);
        return TW_OK;
    }
    size_t padding = block->offset - c->covered;
    const uint8_t *bytes = read_bytes(c, c->covered, padding + block->size);
    for (size_t i = 0; bytes && i < padding; i++) {
        if (bytes[i] != 0) {
            note_problem(c, "has damaged padding at byte", c->covered + i);
        }
    }
    c->covered = block->offset + block->size;
    if (bytes && twi_hash(bytes + padding, block->size) == block->checksum) {
        return TW_OK;
    }
    note_problem(c, "fails its checksum near byte", block->offset);
    *sound = false;
    return twi_map_insert(&c->bad_blocks, block->offset + 1) ? TW_OK : TW_NO_MEMORY;
}

static tw_status check_batch(checking *c, const twi_query *row, size_t column_count) {
    tw_status status = twi_take_index(twi_sql_blob_at(row, 1), column_count, &c->index);
    bool sound = status != TW_CORRUPT;
    if (!sound) {
        note_problem(c, "has a damaged index in the catalog, after byte", c->covered);
        c->index.blocks.count = 0;
    }
    TW_TRY(sound ? status : TW_OK);
    for (size_t i = 0; i < c->index.blocks.count; i++) {
        TW_TRY(check_block(c, &c->index.blocks.items[i], &sound));
    }
    if (!sound) {
        twi_map_entry *entry = twi_map_insert(&c->bad_batches, (uint64_t)twi_int_at(row, 0));
        if (!entry) {
            return TW_NO_MEMORY;
        }
        entry->number = c->faults.count;
        c->found.hits_ticks = true;
    }
    return TW_OK;
}

/* The columns of the query in check_files. */
enum { SERIAL, NAME, LENGTH, SIZE, CHECKSUM, BACKEND, SPACE, TABLE, LAYOUT };

static void open_file(checking *c, const twi_query *row, const char *magic) {
    uint64_t size = 0, sealed = (uint64_t)twi_int_at(row, SIZE);
    tw_status status = twi_file_open(&c->file, &c->store->disk, c->found.file.text, TWI_OPEN_READ);
    if (status != TW_OK || twi_file_size(&c->file, &size) != TW_OK) {
        snprintf(c->found.problem, sizeof c->found.problem, "%s",
                 status == TW_NOT_FOUND ? "is missing" : "cannot be opened");
    } else if (size < twi_max(sealed, (size_t)twi_int_at(row, LENGTH))) {
        note_problem(c, "is cut short at byte", size);
    } else if (sealed && size > sealed) {
        note_problem(c, "should end at byte", sealed);
    }
    c->covered = strlen(magic);
    const uint8_t *start = read_bytes(c, 0, c->covered);
    if (start && memcmp(start, magic, c->covered) != 0) {
        note_problem(c, "is damaged before byte", c->covered);
    }
}

static void check_footer(checking *c, const twi_query *row) {
    uint64_t length = (uint64_t)twi_int_at(row, LENGTH), size = (uint64_t)twi_int_at(row, SIZE);
    if (size > length) {
        const uint8_t *footer = read_bytes(c, length, size - length);
        if (footer && twi_hash(footer, size - length) != (uint64_t)twi_int_at(row, CHECKSUM)) {
            note_problem(c, "has a damaged footer, which other tools need, after byte", length);
        }
    }
}

static tw_status check_file(checking *c, const twi_query *row) {
    const twi_backend *backend = twi_backend_of(twi_int_at(row, BACKEND));
    c->found = (fault){0};
    TW_TRY(twi_data_path(c->store, backend, twi_text_at(row, SPACE), twi_text_at(row, TABLE),
                         twi_text_at(row, NAME), &c->found.file));
    twi_table_layout layout;
    tw_status status = twi_parse_layout(twi_text_at(row, LAYOUT), &layout);
    size_t column_count = layout.schema.column_count;
    twi_free_layout(&layout);
    TW_TRY(status);

    twi_map_clear(&c->bad_blocks);
    open_file(c, row, backend->magic);
    twi_query batch =
        TWI_QUERY(c->db, "SELECT serial, blocks FROM store_batches WHERE file = ? ORDER BY serial",
                  twi_int(twi_int_at(row, SERIAL)));
    while (twi_next_row(&batch)) {
        batch.status = check_batch(c, &batch, column_count);
    }
    check_footer(c, row);
    twi_file_close(&c->file);
    TW_TRY(twi_end_query(&batch));
    c->verified->files++;
    if (!c->found.hits_ticks) {
        return c->found.problem[0] ? report(c, c->found.file.text, c->found.problem, 0, 0, 0)
                                   : TW_OK;
    }
    TW_TRY(TWI_RESERVE(NULL, &c->faults, 1));
    c->faults.items[c->faults.count++] = c->found;
    return TW_OK;
}

static tw_status check_files(checking *c) {
    twi_query row = TWI_QUERY(
        c->db, "SELECT f.serial, f.name, f.length, f.size, f.checksum, t.backend, t.space, t.name,"
               " t.layout FROM store_files f JOIN store_tables t ON t.serial = f.tbl"
               " WHERE f.retired IS NULL ORDER BY f.serial");
    while (twi_next_row(&row)) {
        row.status = check_file(c, &row);
    }
    return twi_end_query(&row);
}

/* ---- The ticks that are hit ---- */

static tw_status end_run(checking *c, const fault *f) {
    return f->world ? report(c, f->file.text, f->problem, f->world, f->first_tick, f->last_tick)
                    : TW_OK;
}

/* Ticks come in order within a world. */
static tw_status add_to_run(checking *c, fault *f, int64_t world, int64_t tick, int64_t last) {
    if (world != f->world || (uint64_t)tick - (uint64_t)f->last_tick > 1) {
        TW_TRY(end_run(c, f));
        f->world = world;
        f->first_tick = tick;
    }
    f->last_tick = last;
    return TW_OK;
}

/* Damaged rows also hit the ticks that are replayed from them, up to the next that has rows. */
static tw_status check_slices(checking *c) {
    fault journal = {.file = c->store->catalog.path, .problem = "has a damaged journal"};
    twi_query row = TWI_QUERY(
        c->db,
        "SELECT s.world, s.tick, min(w.last_tick, s.tick + w.every - 1 - (s.tick + 1) % w.every),"
        " s.batch, j.rows, j.cells FROM store_slices s"
        " JOIN store_worlds w ON w.serial = s.world LEFT JOIN store_journal j ON s.batch IS"
        " NULL AND j.tbl = s.tbl AND j.world = s.world AND j.tick = s.tick"
        " ORDER BY s.world, s.tick");
    while (twi_next_row(&row)) {
        fault *f = NULL;
        if (twi_null_at(&row, 3)) {
            twi_reader cells = twi_sql_blob_at(&row, 5);
            f = twi_take_checksum(&cells, (uint64_t)twi_int_at(&row, 4)) ? NULL : &journal;
        } else {
            const twi_map_entry *bad = twi_map_find(&c->bad_batches, (uint64_t)twi_int_at(&row, 3));
            f = bad ? &c->faults.items[bad->number] : NULL;
        }
        if (f) {
            row.status =
                add_to_run(c, f, twi_int_at(&row, 0), twi_int_at(&row, 1), twi_int_at(&row, 2));
        }
    }
    TW_TRY(twi_end_query(&row));
    for (size_t i = 0; i < c->faults.count; i++) {
        TW_TRY(end_run(c, &c->faults.items[i]));
    }
    return end_run(c, &journal);
}

/* ---- The catalog ---- */

/* A damaged remainder also hits the later ticks of its chain. */
static tw_status check_ticks(checking *c) {
    fault f = {.file = c->store->catalog.path, .problem = "has a damaged record of a tick"};
    twi_query row = TWI_QUERY(c->db, "SELECT world, tick, hash, record, whole_at = tick"
                                     " FROM store_ticks ORDER BY world, tick");
    for (bool broken = false; twi_next_row(&row); c->verified->ticks++) {
        twi_reader remainder, commands;
        bool sound = twi_open_record(twi_sql_blob_at(&row, 3), (uint64_t)twi_int_at(&row, 2),
                                     &remainder, &commands);
        broken = !sound || (broken && !twi_int_at(&row, 4));
        if (broken) {
            row.status =
                add_to_run(c, &f, twi_int_at(&row, 0), twi_int_at(&row, 1), twi_int_at(&row, 1));
        }
    }
    TW_TRY(twi_end_query(&row));
    return end_run(c, &f);
}

static tw_status check_edits(checking *c) {
    twi_query row = TWI_QUERY(c->db, "SELECT DISTINCT world, tick FROM store_edits");
    while (twi_next_row(&row)) {
        int64_t world = twi_int_at(&row, 0), tick = twi_int_at(&row, 1);
        tw_saved_info info;
        c->bytes.size = 0;
        row.status = twi_read_edits(c->db, world, tick, &c->bytes);
        if (row.status == TW_OK && tw_inspect_saved(c->bytes.data, c->bytes.size, &info) != TW_OK) {
            row.status = report(c, c->store->catalog.path.text, "has damaged edits before a tick",
                                world, tick, tick);
        }
    }
    return twi_end_query(&row);
}

static tw_status check_structure(checking *c) {
    twi_query row = TWI_QUERY(c->db, "PRAGMA integrity_check(1)");
    if (twi_next_row(&row) && strcmp(twi_text_at(&row, 0), "ok") != 0) {
        row.status = tw_fail(TW_CORRUPT, "%s", twi_text_at(&row, 0));
    }
    return twi_end_query(&row);
}

static tw_status check_contents(twi_db *db, void *user) {
    checking *c = user;
    c->db = db;
    tw_status status = check_structure(c);
    if (status == TW_CORRUPT) { /* and then nothing that it says can be relied on */
        char problem[TW_MAX_ERROR + 16];
        snprintf(problem, sizeof problem, "is damaged: %s", tw_error());
        c->catalog_is_damaged = true;
        c->verdict = report(c, c->store->catalog.path.text, problem, 0, 0, 0);
    }
    TW_TRY(status);
    TW_TRY(check_files(c));
    TW_TRY(check_slices(c));
    TW_TRY(check_ticks(c));
    return check_edits(c);
}

/* ---- Metadata ---- */

static tw_status check_table(checking *c, twi_db *db, const twi_query *row) {
    c->verified->tables++;
    c->found = (fault){0};
    TW_TRY(twi_table_path(c->store, twi_backend_of(twi_int_at(row, 1)), twi_text_at(row, 2),
                          twi_text_at(row, 3), &c->found.file));
    if (twi_int_at(row, 4) == 0) {
        return TW_OK;
    }
    /* A version that is still owed is published now, which fails if the table is not ours. */
    bool owed = twi_int_at(row, 5) != 0;
    if (owed && c->store->options.read_only) {
        return TW_OK;
    }
    tw_status status = twi_present_version(c->store, db, twi_int_at(row, 0), owed);
    if (status != TW_CORRUPT && status != TW_NOT_FOUND) {
        return owed ? TW_OK : status;
    }
    snprintf(c->found.problem, sizeof c->found.problem, "is not as Tickwood left it: %.900s",
             tw_error());
    TW_TRY(TWI_RESERVE(NULL, &c->faults, 1));
    c->faults.items[c->faults.count++] = c->found;
    return TW_OK;
}

static tw_status check_tables(twi_db *db, void *user) {
    twi_query row = TWI_QUERY(db, "SELECT serial, backend, space, name, version,"
                                  " published < version FROM store_tables");
    while (twi_next_row(&row)) {
        row.status = check_table(user, db, &row);
    }
    return twi_end_query(&row);
}

/* The visitor is called only after the writer has been let go, as it may use the store. */
static tw_status check_metadata(checking *c) {
    c->faults.count = 0;
    twi_claim_scribe(c->store);
    tw_status status = twi_catalog_read(c->store, check_tables, c);
    twi_return_scribe(c->store);
    for (size_t i = 0; status == TW_OK && i < c->faults.count; i++) {
        status = report(c, c->faults.items[i].file.text, c->faults.items[i].problem, 0, 0, 0);
    }
    return status;
}

static void count_verifier(tw_store *store, bool begins) {
    twi_mutex_lock(&store->mutex);
    store->verifiers = begins ? store->verifiers + 1 : store->verifiers - 1;
    twi_mutex_unlock(&store->mutex);
}

tw_status tw_store_verify(tw_store *store, tw_status (*visit)(const tw_damage *damage, void *user),
                          void *user, tw_verified *verified) {
    *verified = (tw_verified){0};
    checking c = {.store = store, .visit = visit, .user = user, .verified = verified};
    twi_catch_up(store, 0);
    count_verifier(store, true);
    tw_status status = twi_catalog_read(store, check_contents, &c);
    count_verifier(store, false);
    if (c.catalog_is_damaged) {
        status = c.verdict;
    } else if (status == TW_OK) {
        status = check_metadata(&c);
    }
    TWI_ARRAY_FREE(NULL, &c.faults);
    twi_map_free(&c.bad_batches);
    twi_map_free(&c.bad_blocks);
    twi_free_index(&c.index);
    tw_bytes_free(&c.bytes);
    return status;
}
