/* The catalog's rows for slices. A slice is one tick's rows in one table. They are either part of a
 * batch in a data file or, if they are few, still in the journal, which is in the catalog too. */
#ifndef TWI_STORE_CATALOG_SLICES_H
#define TWI_STORE_CATALOG_SLICES_H

#include "store/catalog/tables.h"

typedef struct twi_slice {
    int64_t world;
    int64_t tick;
    int64_t table;
    size_t rows;      /* the active ones */
    int64_t batch;    /* 0 while they are in the journal */
    size_t first_row; /* within the batch */
} twi_slice;

typedef struct twi_journal_row {
    const char *world_id;
    const char *run_id;
    size_t rows;      /* the inactive ones too */
    twi_reader cells; /* column by column, and then a checksum that covers `rows` */
} twi_journal_row;

/* A slice, and where to find its rows. */
typedef struct twi_slice_source {
    twi_slice slice;
    twi_table_row table; /* as far as its layout */
    twi_journal_row journal;
    const char *file;
    int64_t origin;    /* of the file */
    twi_reader index;  /* of the batch */
    bool is_own_batch; /* which holds no other tick */
} twi_slice_source;

/* `journal` is NULL for a slice that is in a batch. */
tw_status twi_stage_slice(tw_bytes *staged, const twi_slice *slice, const twi_journal_row *journal);

/* Notes the packed batch of a slice, which may be new or from the journal; forgets a table's
 * journal. */
tw_status twi_stage_packed(tw_bytes *staged, const twi_slice *slice);
tw_status twi_stage_emptied_journal(tw_bytes *staged, int64_t table);

/* A tick's slices that have at least `rows` rows, in one table or, given 0, in any. */
bool twi_next_source(twi_query *query, int64_t world, int64_t tick, int64_t table, size_t rows,
                     twi_slice_source *source);

/* Those of some of a world's ticks that have active rows, by tick. */
bool twi_next_slice_between(twi_query *query, int64_t world, int64_t first, int64_t last,
                            twi_slice *slice);

/* All slices, by world and tick. The ticks up to `serves_until` are replayed from this one. */
bool twi_next_slice(twi_query *query, twi_slice *slice, twi_journal_row *journal,
                    int64_t *serves_until);

/* A table's slices that are in the journal, by world and tick; and their total size. */
bool twi_next_in_journal(twi_query *query, int64_t table, twi_slice *slice,
                         twi_journal_row *journal);
tw_status twi_measure_journal(twi_db *db, int64_t table, uint64_t *rows, uint64_t *bytes);

#endif
