/* Checks every byte that the store wrote: blocks and footers by their checksums, the padding
 * between them, the tables' newest metadata, and the catalog. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "store/read/read.h"
#include "store/write/publish.h"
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
    uint64_t covered;                 /* the bytes before this have been looked at */
    TWI_ARRAY(twi_file_block) blocks; /* each once */
    twi_map offsets;                  /* of those, plus 1: whether the block is damaged */
    fault found;
    twi_index index;
    tw_bytes bytes;
    bool lacks_memory; /* to read it, which says nothing about the file */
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
    tw_status status = world ? twi_world_by_serial(c->db, world, &stored) : TW_NOT_FOUND;
    if (status == TW_NO_MEMORY) {
        return status;
    }
    if (status == TW_OK) {
        damage.world_id = stored.info.id.text;
        damage.world_name = stored.info.name;
        damage.first_tick = first_tick;
        damage.last_tick = last_tick;
    }
    return c->visit ? c->visit(&damage, c->user) : TW_OK;
}

/* Whether the table has a new version since `seen` was read. A read-only store cannot hold another
 * process's writer back, and that one deletes old files and publishes new ones. */
static tw_status has_moved_on(const checking *c, const twi_table_row *seen, bool *moved_on) {
    *moved_on = false;
    if (!c->store->options.read_only) {
        return TW_OK;
    }
    twi_query query = {0};
    twi_table_row now;
    TW_TRY(twi_begin_read(c->store, &query.db));
    *moved_on = twi_next_table_at(&query, seen->serial, &now) && now.version != seen->version;
    return twi_end_read(c->store, query.db, twi_end_query(&query));
}

/* ---- Data files ---- */

static void note_problem(checking *c, const char *problem, uint64_t offset) {
    if (!c->found.problem[0]) {
        snprintf(c->found.problem, sizeof c->found.problem, "%s %" PRIu64, problem, offset);
    }
}

/* NULL, with the problem noted, if the bytes cannot be had. */
static const uint8_t *read_bytes(checking *c, uint64_t offset, uint64_t size) {
    tw_status status = c->file.disk ? twi_read_part(&c->file, offset, size, &c->bytes) : TW_IO;
    if (status != TW_OK) {
        c->lacks_memory |= status == TW_NO_MEMORY;
        note_problem(c, "cannot be read at byte", offset);
        return NULL;
    }
    c->verified->bytes += size;
    return c->bytes.data;
}

static tw_status list_blocks(checking *c, const twi_batch_row *row, size_t column_count) {
    tw_status status = twi_take_index(row->index, column_count, &c->index);
    if (status == TW_CORRUPT) {
        note_problem(c, "has a damaged index in the catalog, at batch", (uint64_t)row->serial);
        return TW_OK;
    }
    TW_TRY(status);
    TW_TRY(TWI_RESERVE(NULL, &c->blocks, c->index.blocks.count));
    for (size_t i = 0; i < c->index.blocks.count; i++) {
        const twi_file_block *block = &c->index.blocks.items[i];
        if (!twi_map_insert(&c->offsets, block->offset + 1)) {
            return TW_NO_MEMORY;
        }
        if (c->offsets.count > c->blocks.count) {
            c->blocks.items[c->blocks.count++] = *block;
        }
    }
    return TW_OK;
}

static int compare_offsets(const void *a, const void *b) {
    return twi_compare_u64(&((const twi_file_block *)a)->offset,
                           &((const twi_file_block *)b)->offset);
}

/* They come in the file's order. */
static tw_status check_block(checking *c, const twi_file_block *block) {
    TW_TRY(tw_check_interrupt());
    size_t padding = block->offset - twi_min(c->covered, block->offset);
    const uint8_t *bytes = read_bytes(c, block->offset - padding, padding + block->size);
    for (size_t i = 0; bytes && i < padding; i++) {
        if (bytes[i] != 0) {
            note_problem(c, "has damaged padding at byte", c->covered + i);
        }
    }
    c->covered = block->offset + block->size;
    if (!bytes || twi_hash(bytes + padding, block->size) != block->checksum) {
        note_problem(c, "fails its checksum near byte", block->offset);
        twi_map_find(&c->offsets, block->offset + 1)->number = true;
    }
    return TW_OK;
}

static tw_status note_if_hit(checking *c, const twi_batch_row *row, size_t column_count) {
    tw_status status = twi_take_index(row->index, column_count, &c->index);
    bool is_hit = status == TW_CORRUPT;
    for (size_t i = 0; status == TW_OK && i < c->index.blocks.count; i++) {
        is_hit |= twi_map_find(&c->offsets, c->index.blocks.items[i].offset + 1)->number != 0;
    }
    if (!is_hit) {
        return status;
    }
    twi_map_entry *entry = twi_map_insert(&c->bad_batches, (uint64_t)row->serial);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->number = c->faults.count;
    c->found.hits_ticks = true;
    return TW_OK;
}

static tw_status each_batch(checking *c, int64_t file, size_t column_count,
                            tw_status (*visit)(checking *, const twi_batch_row *, size_t)) {
    twi_query batches = {.db = c->db};
    for (twi_batch_row batch; twi_next_batch(&batches, file, &batch);) {
        batches.status = visit(c, &batch, column_count);
    }
    return twi_end_query(&batches);
}

/* Batches share blocks, and once a file has been rewritten they lie in any order. */
static tw_status check_blocks(checking *c, int64_t file, size_t column_count) {
    c->blocks.count = 0;
    twi_map_free(&c->offsets);
    TW_TRY(each_batch(c, file, column_count, list_blocks));
    if (c->blocks.count > 0) {
        qsort(c->blocks.items, c->blocks.count, sizeof *c->blocks.items, compare_offsets);
    }
    for (size_t i = 0; i < c->blocks.count; i++) {
        TW_TRY(check_block(c, &c->blocks.items[i]));
    }
    return c->found.problem[0] ? each_batch(c, file, column_count, note_if_hit) : TW_OK;
}

static void open_file(checking *c, const twi_file_row *row, const char *magic) {
    uint64_t size = 0, sealed = row->data.size;
    tw_status status = twi_file_open(&c->file, &c->store->disk, c->found.file.text, TWI_OPEN_READ);
    if (status != TW_OK || twi_file_size(&c->file, &size) != TW_OK) {
        snprintf(c->found.problem, sizeof c->found.problem, "%s",
                 status == TW_NOT_FOUND ? "is missing" : "cannot be opened");
    } else if (size < twi_max(sealed, row->length)) {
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

static void check_footer(checking *c, const twi_file_row *row) {
    uint64_t length = row->length, size = row->data.size;
    if (size > length) {
        const uint8_t *footer = read_bytes(c, length, size - length);
        if (footer && twi_hash(footer, size - length) != row->checksum) {
            note_problem(c, "has a damaged footer, which other tools need, after byte", length);
        }
    }
}

/* Whether the file has been deleted since the check began, as gc does with one that it replaces. */
static tw_status was_deleted(const checking *c, const twi_file_row *seen, bool *is_deleted) {
    twi_query files = {0};
    *is_deleted = true;
    TW_TRY(twi_begin_read(c->store, &files.db));
    for (twi_file_row file; twi_next_file(&files, TWI_ALL_FILES, 0, &file);) {
        *is_deleted &= file.serial != seen->serial;
    }
    return twi_end_read(c->store, files.db, twi_end_query(&files));
}

static tw_status check_file(checking *c, const twi_file_row *row) {
    const twi_backend *backend = twi_backend_of(row->table.backend);
    c->found = (fault){0};
    TW_TRY(twi_data_path(c->store, &row->table, row->data.name, &c->found.file));
    twi_table_layout layout;
    tw_status status = twi_parse_layout(row->table.layout, &layout);
    size_t column_count = layout.schema.column_count;
    twi_free_layout(&layout);
    TW_TRY(status);

    open_file(c, row, backend->magic);
    if (!c->file.disk) {
        bool is_deleted = false;
        TW_TRY(twi_expect_in_place(c->store));
        TW_TRY(was_deleted(c, row, &is_deleted));
        if (is_deleted) {
            return TW_OK;
        }
    }
    status = check_blocks(c, row->serial, column_count);
    check_footer(c, row);
    twi_file_close(&c->file);
    TW_TRY(status);
    if (c->lacks_memory) {
        return twi_no_memory();
    }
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
    twi_query files = {.db = c->db};
    for (twi_file_row file; twi_next_file(&files, TWI_ALL_FILES, 0, &file);) {
        files.status = check_file(c, &file);
    }
    return twi_end_query(&files);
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
    twi_query slices = {.db = c->db};
    twi_slice slice;
    twi_journal_row row;
    for (int64_t last = 0; twi_next_slice(&slices, &slice, &row, &last);) {
        const twi_map_entry *bad =
            slice.batch ? twi_map_find(&c->bad_batches, (uint64_t)slice.batch) : NULL;
        if (bad || (!slice.batch && !twi_take_checksum(&row.cells, row.rows))) {
            fault *f = bad ? &c->faults.items[bad->number] : &journal;
            slices.status = add_to_run(c, f, slice.world, slice.tick, last);
        } else {
            slices.status = tw_check_interrupt();
        }
    }
    TW_TRY(twi_end_query(&slices));
    for (size_t i = 0; i < c->faults.count; i++) {
        TW_TRY(end_run(c, &c->faults.items[i]));
    }
    return end_run(c, &journal);
}

/* ---- The catalog ---- */

/* A damaged remainder also hits the later ticks of its chain. */
static tw_status check_ticks(checking *c) {
    fault f = {.file = c->store->catalog.path, .problem = "has a damaged record of a tick"};
    twi_query ticks = {.db = c->db};
    twi_tick_row row;
    int64_t chain = 0;
    for (bool broken = false; twi_next_tick(&ticks, TWI_ALL_TICKS, 0, 0, &row);
         c->verified->ticks++) {
        bool is_whole = row.has_rows && (row.whole_at == row.tick || row.whole_at != chain);
        chain = row.has_rows ? row.whole_at : chain;
        broken = row.is_damaged || (broken && !is_whole);
        ticks.status =
            broken ? add_to_run(c, &f, row.world, row.tick, row.tick) : tw_check_interrupt();
    }
    TW_TRY(twi_end_query(&ticks));
    return end_run(c, &f);
}

static tw_status check_edits(checking *c) {
    twi_query row = {.db = c->db};
    for (int64_t world = 0, tick = 0; twi_next_edited_tick(&row, &world, &tick);) {
        tw_saved_info info;
        c->bytes.size = 0;
        row.status = tw_check_interrupt();
        if (row.status == TW_OK) {
            row.status = twi_read_edits(c->db, world, tick, &c->bytes);
        }
        if (row.status == TW_OK && tw_inspect_saved(c->bytes.data, c->bytes.size, &info) != TW_OK) {
            row.status = report(c, c->store->catalog.path.text, "has damaged edits before a tick",
                                world, tick, tick);
        }
    }
    return twi_end_query(&row);
}

static tw_status check_contents(twi_db *db, void *user) {
    checking *c = user;
    c->db = db;
    tw_status status = twi_check_catalog(db);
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

static tw_status check_table(checking *c, twi_db *db, const twi_table_row *row) {
    TW_TRY(tw_check_interrupt());
    c->found = (fault){0};
    TW_TRY(twi_table_path(c->store, row, &c->found.file));
    bool has_files = false;
    TW_TRY(twi_has_sealed_files(db, row->serial, &has_files));
    c->verified->tables += has_files || row->version == 0; /* or else gc has emptied it */
    if (!has_files) {
        return TW_OK;
    }
    bool owed = row->published < row->version;
    bool is_stale = c->store->has_moved && twi_backend_of(row->backend)->absolute_paths;
    if (c->store->options.read_only && (owed || is_stale)) {
        return TW_OK;
    }
    tw_status status = twi_check_published(c->store, db, row);
    if (status != TW_CORRUPT && status != TW_NOT_FOUND) {
        return owed ? TW_OK : status;
    }
    snprintf(c->found.problem, sizeof c->found.problem, "is not as Tickwood left it: %.900s",
             tw_error());
    bool moved_on = false;
    TW_TRY(has_moved_on(c, row, &moved_on));
    if (moved_on) {
        return TW_OK;
    }
    TW_TRY(TWI_RESERVE(NULL, &c->faults, 1));
    c->faults.items[c->faults.count++] = c->found;
    return TW_OK;
}

static tw_status check_tables(twi_db *db, void *user) {
    twi_query tables = {.db = db};
    for (twi_table_row table; twi_next_table(&tables, TWI_TABLES_BY_AGE, &table);) {
        tables.status = check_table(user, db, &table);
    }
    return twi_end_query(&tables);
}

/* The visitor is called only after the writer has been let go, as it may use the store. */
static tw_status check_metadata(checking *c) {
    c->faults.count = 0;
    twi_claim_table_writer(c->store);
    tw_status status = twi_catalog_read(c->store, check_tables, c);
    twi_return_table_writer(c->store);
    for (size_t i = 0; status == TW_OK && i < c->faults.count; i++) {
        status = report(c, c->faults.items[i].file.text, c->faults.items[i].problem, 0, 0, 0);
    }
    return status;
}

tw_status tw_store_verify(tw_store *store, tw_status (*visit)(const tw_damage *damage, void *user),
                          void *user, tw_verified *verified) {
    *verified = (tw_verified){0};
    checking c = {.store = store, .visit = visit, .user = user, .verified = verified};
    TW_TRY(twi_expect_in_place(store));
    twi_catch_up(store, 0);
    tw_status status = twi_catalog_read(store, check_contents, &c);
    if (c.catalog_is_damaged) {
        status = c.verdict;
    } else if (status == TW_OK) {
        status = check_metadata(&c);
    }
    TWI_ARRAY_FREE(NULL, &c.faults);
    twi_map_free(&c.bad_batches);
    twi_map_free(&c.offsets);
    TWI_ARRAY_FREE(NULL, &c.blocks);
    twi_free_index(&c.index);
    tw_bytes_free(&c.bytes);
    return status;
}
