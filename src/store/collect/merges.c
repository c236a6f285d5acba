#include "store/collect/merges.h"

#include "base/hash.h"
#include "store/write/table_writer.h"
#include "tickwood/interrupt.h"

enum { SMALL_FILE = TWI_LARGE_FILE / 4, MOST_BLOCKS = 4 * TWI_MANY_BLOCKS };

/* Bytes in a file's blocks, each counted once; and in those that the group does not have yet. */
typedef struct weight {
    uint64_t own;
    uint64_t fresh;
} weight;

typedef struct planning {
    twi_db *db;
    const twi_map *kept;
    twi_merge_plan *plan;
    twi_table_layout layout;
    twi_index index;

    twi_file_merge group; /* that is being gathered */
    uint64_t bytes;
    uint64_t blocks;
    twi_map seen; /* its blocks, to the last file that had each */
} planning;

static tw_status weigh_batch(planning *p, int64_t file, twi_reader index, weight *w) {
    TW_TRY(tw_check_interrupt());
    TW_TRY(twi_take_index(index, p->layout.schema.column_count, &p->index));
    for (size_t i = 0; i < p->index.blocks.count; i++) {
        const twi_file_block *block = &p->index.blocks.items[i];
        twi_map_entry *seen = twi_map_insert(&p->seen, twi_mix(block->checksum, block->size) | 1);
        if (!seen) {
            return TW_NO_MEMORY;
        }
        w->fresh += seen->number == 0 ? block->size : 0;
        w->own += seen->number != (uint64_t)file ? block->size : 0;
        seen->number = (uint64_t)file;
    }
    return TW_OK;
}

static tw_status weigh(planning *p, const twi_file_row *file, weight *w) {
    if (!twi_backend_of(file->table.backend)->shares_blocks) {
        *w = (weight){file->length, file->length};
        return TW_OK;
    }
    *w = (weight){0};
    twi_query batches = {.db = p->db};
    for (twi_batch_row row; twi_next_batch(&batches, file->serial, &row);) {
        if (!p->kept || twi_map_find(p->kept, (uint64_t)row.serial)) {
            batches.status = weigh_batch(p, file->serial, row.index, w);
        }
    }
    return twi_end_query(&batches);
}

static bool can_join(const planning *p, const twi_file_row *file, weight w) {
    bool are_small = p->bytes < SMALL_FILE && w.own < SMALL_FILE;
    bool is_repeat =
        w.fresh <= w.own / 2 && p->bytes + w.fresh <= twi_max(TWI_LARGE_FILE, 2 * w.own);
    return (are_small || is_repeat) && p->blocks + file->blocks <= MOST_BLOCKS;
}

static tw_status end_group(planning *p) {
    twi_merge_plan *plan = p->plan;
    if (p->group.count > 1) {
        TW_TRY(TWI_RESERVE(NULL, &plan->merges, 1));
        plan->merges.items[plan->merges.count++] = p->group;
    }
    p->group = (twi_file_merge){.first = plan->files.count};
    p->bytes = p->blocks = 0;
    twi_map_free(&p->seen);
    return TW_OK;
}

static tw_status add_file(planning *p, const twi_file_row *file) {
    weight w;
    tw_status status = weigh(p, file, &w);
    if (status == TW_CORRUPT) { /* it is left alone, and verify names it */
        return end_group(p);
    }
    TW_TRY(status);
    if (p->group.count > 0 && !can_join(p, file, w)) {
        TW_TRY(end_group(p));
        TW_TRY(weigh(p, file, &w));
    }
    TW_TRY(TWI_RESERVE(NULL, &p->plan->files, 1));
    p->plan->files.items[p->plan->files.count++] = file->serial;
    p->plan->saved_bytes += w.own - w.fresh;
    p->group.table = file->table.serial;
    p->group.count++;
    p->bytes += w.fresh;
    p->blocks += file->blocks;
    return TW_OK;
}

static tw_status plan_table(planning *p, const twi_table_row *table) {
    if (!twi_backend_of(table->backend)) {
        return tw_fail(TW_CORRUPT, "the catalog gives table %s an unknown back end", table->name);
    }
    TW_TRY(twi_parse_layout(table->layout, &p->layout));
    twi_query files = {.db = p->db};
    for (twi_file_row file; twi_next_file(&files, TWI_SEALED_FILES, table->serial, &file);) {
        files.status = add_file(p, &file);
    }
    TW_TRY(twi_end_query(&files));
    return end_group(p);
}

tw_status twi_plan_merges(twi_db *db, const twi_map *kept, twi_merge_plan *plan) {
    planning p = {db, kept, .plan = plan};
    twi_query tables = {.db = db};
    for (twi_table_row table; twi_next_table(&tables, TWI_TABLES_BY_AGE, &table);) {
        tables.status = plan_table(&p, &table);
        twi_free_layout(&p.layout);
    }
    twi_free_index(&p.index);
    twi_map_free(&p.seen);
    return twi_end_query(&tables);
}

void twi_free_merge_plan(twi_merge_plan *plan) {
    TWI_ARRAY_FREE(NULL, &plan->merges);
    TWI_ARRAY_FREE(NULL, &plan->files);
}
