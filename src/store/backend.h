/* What a table format must provide. A back end only turns values into bytes and back, and describes
 * files to other readers. The store decides what is written, where and when, keeps the index and
 * the checksums, and does all access to data files.
 *
 * A data file is `magic`, then batches, then a footer once it is sealed. A batch is a run of rows,
 * a Parquet row group: one large tick, or many small ones. Each of its columns is a list of blocks.
 * Unless the format shares blocks, a column's blocks lie back to back, and so do the columns. */
#ifndef TWI_STORE_BACKEND_H
#define TWI_STORE_BACKEND_H

#include "format/column_values.h"
#include "format/names.h"
#include "store/version.h"
#include "tickwood/store.h"

/* The columns that every table starts with. The components' fields follow. */
enum { TWI_WORLD_ID, TWI_RUN_ID, TWI_ENTITY_ID, TWI_TICK, TWI_IS_ACTIVE, TWI_FIRST_FIELD };

enum { TWI_MOST_BLOCK_BYTES = 1 << 30 }; /* of values, before they are encoded */

typedef struct twi_table_column {
    char name[TWI_COLUMN_NAME];
    tw_kind kind; /* other readers see TW_ENTITY as int64 */
    tw_form form;
    uint32_t length; /* of an array */
} twi_table_column;

typedef struct twi_table_schema {
    const twi_table_column *columns;
    size_t column_count;
    const char *components; /* their names, tags included, joined by commas */
} twi_table_schema;

/* The key under which a table's metadata lists `components`. */
#define TWI_COMPONENTS_KEY "tickwood.components"

typedef struct twi_file_block {
    uint64_t offset; /* in the file */
    uint64_t size;
    uint64_t rows;
    uint64_t checksum;
    uint64_t detail[4]; /* the back end's own: whatever `decode` and `footer` need to know */
} twi_file_block;

typedef struct twi_file_batch {
    uint64_t rows;
    int64_t first_tick; /* the least and the greatest in its tick column */
    int64_t last_tick;
    const twi_file_block *blocks;
    const size_t *starts; /* column c has blocks[starts[c]] up to blocks[starts[c + 1]] */
} twi_file_batch;

/* `scratch` starts as NULL and belongs to one thread: a place for a compressor's context. */
typedef struct twi_backend {
    const char *table_ending; /* of a table's folder */
    const char *file_ending;
    const char *magic;   /* what a data file starts with; may be empty */
    uint32_t alignment;  /* of each block's offset: a power of two */
    bool shares_blocks;  /* a batch may name an earlier batch's block in the same file */
    bool absolute_paths; /* so the store publishes a new version when the folder has moved */
    uint32_t small_rows; /* a table's tick is journalled, and packed later, if it is below both */
    uint32_t small_bytes;
    uint32_t least_item; /* the bytes to which a narrower number is widened */

    /* Appends a block's bytes to `out`, and sets `detail`, which starts as zeros. */
    tw_status (*encode)(void **scratch, const twi_table_column *column, const twi_values *values,
                        twi_writer *out, uint64_t detail[4]);

    /* The reverse, for any column but is_active, given bytes that passed their checksum. Appends
     * the items to `items` and, for text and lists, rows + 1 uint32_t to `offsets`. Both start
     * empty. Nonsense is TW_CORRUPT. A constant block is asked for its first row alone. */
    tw_status (*decode)(void **scratch, const twi_table_column *column, const twi_file_block *block,
                        const uint8_t *bytes, twi_writer *items, twi_writer *offsets);

    void (*free_scratch)(void *scratch); /* never given NULL */

    /* Appends to `out`, which starts empty, all that follows the file's first `length` bytes. */
    tw_status (*footer)(const twi_table_schema *schema, const twi_file_batch *batches,
                        size_t batch_count, uint64_t length, twi_writer *out);

    /* Appends, in order, the files that take the location from the version that it has to this one.
     * They depend on `version` alone. Free the metadata even if this fails. */
    tw_status (*describe)(const twi_version *version, twi_metadata *metadata);

    /* The rest work in a local table's folder. This tells whether the version of that number is
     * committed there. If another tool has committed, it is TW_CORRUPT and names the file. */
    tw_status (*survey)(const twi_disk *disk, const char *table, uint64_t number, bool *is_there);

    /* Appends the versions that other tools have asked to be kept. May be NULL. */
    tw_status (*find_tags)(const twi_disk *disk, const char *table, twi_version_numbers *tags);

    /* Deletes the metadata of the versions before `oldest`, except for the tagged. */
    tw_status (*prune)(const twi_disk *disk, const char *table, uint64_t oldest, uint64_t newest,
                       const twi_version_numbers *tags);

    /* Both are NULL unless the format keeps a catalog of its own in the data folder. The first
     * updates it durably, or is TW_BUSY if a reader is in the way; the second is TW_CORRUPT if it
     * says otherwise. */
    tw_status (*list)(const twi_disk *disk, const char *folder, const twi_table_listing *listings,
                      size_t count, bool is_hurried);
    tw_status (*check_listed)(const twi_disk *disk, const char *folder,
                              const twi_table_listing *listing);
} twi_backend;

extern const twi_backend twi_lance;
extern const twi_backend twi_iceberg;

#endif
