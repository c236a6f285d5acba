/* The catalog's rows for tables, their data files, and the batches of rows in those files. All
 * three draw their serials from one sequence. */
#ifndef TWI_STORE_CATALOG_TABLES_H
#define TWI_STORE_CATALOG_TABLES_H

#include "store/backend.h"
#include "store/catalog/db.h"

tw_status twi_last_serial(twi_db *db, int64_t *serial);

/* ---- Tables ---- */

typedef struct twi_table_row {
    int64_t serial;
    int64_t backend;
    const char *space;
    const char *name;
    const char *layout; /* see layout.h */
    const char *uuid;
    uint64_t version;   /* see versions.h */
    uint64_t published; /* the version that other tools see */
    int64_t milliseconds;
} twi_table_row;

typedef enum twi_which_tables {
    TWI_TABLES_BY_AGE,
    TWI_TABLES_BY_NAME,
    TWI_UNSEALED_TABLES, /* with rows in the journal, or in a file that has no footer */
    TWI_EMPTY_TABLES,    /* published, and with no data file left; so they need no folder */
    TWI_UNPUBLISHED_TABLES
} twi_which_tables;

bool twi_next_table(twi_query *query, twi_which_tables which, twi_table_row *row);

bool twi_next_table_at(twi_query *query, int64_t serial, twi_table_row *row);

/* Looks for the row's space, name and back end, and fills in the rest. */
bool twi_next_table_named(twi_query *query, twi_table_row *row);

tw_status twi_stage_table(tw_bytes *staged, const twi_table_row *row);

/* ---- Data files ---- */

typedef struct twi_file_row {
    int64_t serial;
    int64_t origin;     /* its own serial, unless release 0.1 began it as a copy of that file */
    twi_data_file data; /* the size is 0 unless it is sealed */
    uint64_t length;    /* without the footer */
    uint64_t blocks;
    uint64_t checksum; /* of the footer */
    bool is_open;      /* it is neither sealed nor abandoned */
    twi_table_row table;
} twi_file_row;

typedef enum twi_which_files {
    TWI_LAST_FILE,
    TWI_SEALED_FILES,    /* those of the table's newest version */
    TWI_NEWEST_FILES,    /* the same, from the last back */
    TWI_PUBLISHED_FILES, /* those of any version, that have not been deleted */
    TWI_NEEDLESS_FILES,  /* in no version that is kept */
    TWI_UNDELETED_FILES, /* of any table */
    TWI_ALL_FILES        /* of any table, unless they are retired */
} twi_which_files;

bool twi_next_file(twi_query *query, twi_which_files which, int64_t table, twi_file_row *row);

/* A table has none before its first version, and once gc has emptied it. */
tw_status twi_has_sealed_files(twi_db *db, int64_t table, bool *has_files);

/* Appends the table's TWI_SEALED_FILES. */
typedef TWI_ARRAY(twi_data_file) twi_file_list;
tw_status twi_list_files(twi_db *db, int64_t table, twi_file_list *files);

/* Sealing adds the file to the version that twi_stage_version has opened. */
tw_status twi_stage_file(tw_bytes *staged, const twi_file_row *row);
tw_status twi_stage_length(tw_bytes *staged, const twi_file_row *row);
tw_status twi_stage_seal(tw_bytes *staged, const twi_file_row *row);
tw_status twi_stage_abandoned(tw_bytes *staged, int64_t file);
tw_status twi_stage_deleted(tw_bytes *staged, int64_t file);

/* ---- Batches ---- */

typedef struct twi_batch_row {
    int64_t serial;
    twi_file_batch batch; /* without its blocks */
    twi_reader index;     /* where those are: see index.h */
} twi_batch_row;

bool twi_next_batch(twi_query *query, int64_t file, twi_batch_row *row);

/* It `is_packed` if its rows came from the journal. */
tw_status twi_stage_batch_row(tw_bytes *staged, int64_t file, const twi_batch_row *row,
                              bool is_packed);

/* Gives a batch another file, and its index there. */
tw_status twi_stage_batch_move(tw_bytes *staged, int64_t file, const twi_batch_row *row);

#endif
