/* The catalog's rows for the work that dropping ticks leaves in the data files.
 *
 * A batch is spoilt if it has rows that are to go, and dead if all of them are. A mend says that a
 * tick's inactive rows in a table are to be made again: they are of the entities that left since
 * the stored tick before, and that is now another. */
#ifndef TWI_STORE_CATALOG_SPOILT_H
#define TWI_STORE_CATALOG_SPOILT_H

#include "store/catalog/slices.h"

/* A mend of `tick` in each table where it, or tick `previous`, has a slice. */
tw_status twi_insert_mends(twi_db *db, int64_t world, int64_t tick, int64_t previous);

/* Spoils the batches whose slices have mends, and notes which spoilt ones are dead. */
tw_status twi_review_spoilt(twi_db *db);

typedef enum twi_batch_state { TWI_SOUND, TWI_SPOILT, TWI_DEAD } twi_batch_state;

typedef struct twi_batch_facts {
    twi_batch_state state;
    bool is_packed;
    twi_file_batch batch; /* without its blocks */
} twi_batch_facts;

/* One batch, with its file's name and its index. */
bool twi_next_batch_at(twi_query *query, int64_t batch, twi_batch_facts *facts, const char **file,
                       twi_reader *index);

typedef struct twi_spoilt_file {
    int64_t serial;
    int64_t table;
    bool is_dead; /* all its batches are */
    bool is_sealed;
    bool has_versions; /* its table has */
} twi_spoilt_file;

/* The files with spoilt batches: first the dead ones, by table, and then those with least to keep.
 */
bool twi_next_spoilt_file(twi_query *query, twi_spoilt_file *file);

/* Whether the file is in its table's newest version. */
tw_status twi_is_file_current(twi_db *db, int64_t file, bool *is_current);

/* A slice of the world with that id, or with `slice->world` if that is NULL, at `slice->tick` in
 * `slice->table`. If there is none, its table becomes 0. */
tw_status twi_find_slice(twi_db *db, const char *world_id, twi_slice *slice, bool *has_mend);

/* A slice of the same tick in any table; its table is 0 if there is none. */
tw_status twi_find_any_slice(twi_db *db, const twi_slice *like, twi_slice *slice);

/* The tables that have mends; and a table's mends for which it has no slice, by world and tick. */
bool twi_next_table_to_mend(twi_query *query, int64_t *table);
bool twi_next_bare_mend(twi_query *query, int64_t table, twi_slice *slice);

/* The stored tick before that one, among the world's own that have rows, if there is any. */
tw_status twi_find_previous_tick(twi_db *db, const twi_slice *slice, bool *is_found, int64_t *tick);

tw_status twi_stage_mended(tw_bytes *staged, const twi_slice *slice);
tw_status twi_stage_deleted_slice(tw_bytes *staged, const twi_slice *slice);

/* For a file that is to be replaced. First, none of its batches is spoilt any more. Then, after
 * twi_stage_version, it is retired, and the batches that have not moved out of it are deleted. */
tw_status twi_stage_unspoilt(tw_bytes *staged, int64_t file);
tw_status twi_stage_discarded(tw_bytes *staged, int64_t file);

#endif
