/* The table writer puts new rows into the data folder. It appends encoded blocks to each table's
 * one unfinished data file, called its tail, and collects ("stages") the catalog statements that
 * will name those bytes. A commit syncs the files and then runs the statements in one transaction,
 * so the catalog never names bytes that a crash could lose.
 *
 * It caches what the catalog says of each table. After any failure it is reset, and starts again
 * from the catalog. A store has one, which one thread uses at a time. */
#ifndef TWI_STORE_WRITE_TABLE_WRITER_H
#define TWI_STORE_WRITE_TABLE_WRITER_H

#include "store/catalog/slices.h"
#include "store/cells.h"
#include "store/files/syncs.h"
#include "store/layout.h"
#include "store/store.h"
#include "store/write/contents.h"
#include "tickwood/archetype.h"

enum {
    TWI_LARGE_FILE = 128 << 20, /* a file is sealed on passing either */
    TWI_MANY_BLOCKS = 100000    /* as a footer is built in memory */
};

/* A data file that has been written to, and not yet synced. */
typedef struct twi_open_file {
    twi_file file;
    struct twi_table *owner; /* NULL once it is sealed */
    int new_names;           /* that are not yet durable: its own, and then those of its folders */
} twi_open_file;

/* A table's one unsealed data file. */
typedef struct twi_tail {
    twi_file_row row;        /* its serial is 0 if the table has no tail */
    uint64_t shared_batches; /* since the store was opened, as is the next */
    uint64_t whole_batches;
    int new_names;   /* until it is first opened: see twi_open_file */
    bool is_rewrite; /* its batches are in the table's `contents` */
    twi_open_file *open;
} twi_tail;

typedef struct twi_table {
    twi_table_row row; /* its text points into what follows */
    const twi_backend *backend;
    void **scratch;
    char space[TW_MAX_NAME + 1];
    char name[TWI_TABLE_NAME];
    tw_bytes line;
    twi_table_layout layout;
    twi_tail tail;
    twi_contents contents; /* of the tail, while it is a rewrite or is being sealed */
    uint64_t next_number;  /* of its next file */
    uint64_t journal_rows;
    uint64_t journal_bytes;
    tw_bytes waiting; /* small slices that are not yet staged: see journal.h */
    size_t waiting_rows;
    size_t waiting_bytes;
    bool touched;               /* since the last commit's upkeep */
    const tw_archetype *before; /* while a tick is staged: its rows in the tick before */
} twi_table;

/* An entity that has left a table, and its row in the tick before. */
typedef struct twi_departure {
    uint32_t id;
    uint32_t row;
} twi_departure;

typedef struct twi_table_writer {
    tw_store *store;
    uint64_t epoch; /* goes up whenever a failure makes it forget what it had staged */
    bool in_doubt;  /* the last commit failed, and a crash could still make it count */
    int64_t last_serial;
    tw_bytes staged;
    twi_map tables;    /* by a hash of their path */
    twi_map shortcuts; /* the same, by their types' keys */
    TWI_ARRAY(twi_table *) touched;
    twi_open_file files[TWI_FEW_FILES];
    size_t file_count;
    twi_syncs syncs;
    tw_bytes out; /* the end of one table's tail, not yet written */
    twi_table *out_table;
    size_t last_start; /* of the block appended last, in `out` */
    void *scratch[TWI_BACKENDS];

    /* Working memory, which any call may use. */
    twi_cells cells[2];
    twi_index index;
    tw_bytes blob;
    tw_bytes structs;
    TWI_ARRAY(const tw_archetype *) archetypes;
    TWI_ARRAY(twi_departure) departed;
} twi_table_writer;

/* Forgets all that is staged or cached, so that it starts again from the catalog; frees it too. */
void twi_reset_table_writer(twi_table_writer *writer);

/* The table of that layout, staged for creation if it is new. */
tw_status twi_find_table(twi_table_writer *writer, tw_backend backend, const char *space,
                         const char *line, twi_table **table);
tw_status twi_table_by_serial(twi_table_writer *writer, int64_t serial, twi_table **table);
tw_status twi_touch_table(twi_table_writer *writer, twi_table *table);

/* Before bytes that a failed commit may name are overwritten or deleted. */
tw_status twi_end_doubt(twi_table_writer *writer);

/* Makes all that is staged durable. `also` may be NULL. After a failure, reset the table writer. */
tw_status twi_commit(twi_table_writer *writer, twi_transaction *also, void *user);

/* After a commit: packs, seals and publishes what has grown large; or everything. A table that
 * fails holds back no other, and the writer is fit for use afterwards. A version that a reader is
 * in the way of `is_put_off` until the next time, which is no failure. */
tw_status twi_seal_grown(twi_table_writer *writer);
tw_status twi_seal_all(twi_table_writer *writer, bool *is_put_off);

#endif
