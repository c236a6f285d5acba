/* Blocks that lie side by side are asked for together. So are those with small gaps between them,
 * the smallest first, for as long as the gaps add up to a small part of what is needed. */
#include "store/bucket/ranges.h"

#include <stdlib.h>

#include "base/interrupt.h"
#include "store/bucket/inventory.h"
#include "store/catalog/extract.h"
#include "store/index.h"
#include "store/layout.h"
#include "store/s3/transfers.h"
#include "store/store.h"

enum {
    WASTE_PART = 4,          /* gaps may add a quarter, */
    WASTE_BYTES = 128 << 10, /* and this */
    WIDEST_GAP = 1 << 20,    /* which takes about as long as a request */
    LARGEST_SHIFT = 46       /* of a file, and of a download */
};

typedef struct range {
    size_t file; /* among the keys */
    uint64_t start;
    uint64_t end;
} range;

typedef struct file_key {
    char text[TWI_OBJECT_KEY];
} file_key;

typedef struct download {
    const twi_disk *disk;
    const char *folder;
    TWI_ARRAY(file_key) keys;
    TWI_ARRAY(range) ranges;
    TWI_ARRAY(range) requests;
    TWI_ARRAY(uint64_t) gaps;

    /* Of the file at hand. */
    int64_t serial;
    size_t first_range;
    size_t tidy_count; /* of ranges, when they were last joined */
    twi_table_layout layout;
    twi_index index;
} download;

static int compare_starts(const void *a, const void *b) {
    return twi_order(((const range *)a)->start, ((const range *)b)->start);
}

/* Joins the ranges from `first` on, which are in order, where no more than `gap` lies between. */
static void join_ranges(download *d, size_t first, uint64_t gap) {
    size_t count = first;
    for (size_t i = first; i < d->ranges.count; i++) {
        range next = d->ranges.items[i], *last = count > first ? &d->ranges.items[count - 1] : NULL;
        if (last && last->file == next.file && next.start <= last->end + gap) {
            last->end = next.end > last->end ? next.end : last->end;
        } else {
            d->ranges.items[count++] = next;
        }
    }
    d->ranges.count = count;
}

/* ---- What is needed ---- */

static void tidy_file(download *d) {
    if (d->ranges.count > d->first_range) {
        qsort(d->ranges.items + d->first_range, d->ranges.count - d->first_range, sizeof(range),
              compare_starts);
    }
    join_ranges(d, d->first_range, 0);
    d->tidy_count = d->ranges.count;
}

static tw_status begin_file(download *d, const twi_wanted_batch *batch) {
    tidy_file(d);
    d->serial = batch->file;
    d->first_range = d->ranges.count;
    twi_free_layout(&d->layout);
    TW_TRY(twi_parse_layout(batch->table.layout, &d->layout));
    twi_path path;
    TW_TRY(twi_table_path_in(d->folder, &batch->table, &path));
    TW_TRY(twi_expect_plain_name(batch->file_name));
    twi_path data, file;
    TW_TRY(twi_make_path(&data, "%s/data", path.text));
    TW_TRY(twi_make_path(&file, "%s/%s", data.text, batch->file_name));
    const char *key = file.text + strlen(d->folder) + 1;
    if (strlen(key) >= TWI_OBJECT_KEY) {
        return tw_fail(TW_CORRUPT, "the catalog gives a file too long a name");
    }
    TW_TRY(TWI_RESERVE(NULL, &d->keys, 1));
    memcpy(d->keys.items[d->keys.count++].text, key, strlen(key) + 1);
    return twi_make_folders(d->disk, data.text);
}

/* Ticks share blocks, so the same ones come again and again. */
static tw_status add_batch(download *d, const twi_wanted_batch *batch) {
    TW_TRY(tw_check_interrupt());
    if (d->keys.count == 0 || batch->file != d->serial) {
        TW_TRY(begin_file(d, batch));
    }
    TW_TRY(twi_take_index(batch->index, d->layout.schema.column_count, &d->index));
    TW_TRY(TWI_RESERVE(NULL, &d->ranges, d->index.blocks.count));
    for (size_t i = 0; i < d->index.blocks.count; i++) {
        const twi_file_block *block = &d->index.blocks.items[i];
        if ((block->offset | block->size) >> LARGEST_SHIFT) {
            return tw_fail(TW_CORRUPT, "the catalog puts a block past the end of its file");
        }
        if (block->size > 0) {
            d->ranges.items[d->ranges.count++] =
                (range){d->keys.count - 1, block->offset, block->offset + block->size};
        }
    }
    if (d->ranges.count > 2 * d->tidy_count + TWI_ITEMS_BETWEEN_CHECKS) {
        tidy_file(d);
    }
    return TW_OK;
}

static tw_status list_ranges(download *d, twi_db *db) {
    twi_query batches = {.db = db};
    for (twi_wanted_batch batch; twi_next_wanted_batch(&batches, &batch);) {
        batches.status = add_batch(d, &batch);
    }
    tidy_file(d);
    return twi_end_query(&batches);
}

/* ---- What is asked for ---- */

static tw_status bridge_gaps(download *d) {
    TW_TRY(TWI_RESERVE(NULL, &d->gaps, d->ranges.count + 1));
    uint64_t needed = 0;
    for (size_t i = 0; i < d->ranges.count; i++) {
        const range *each = &d->ranges.items[i];
        needed += each->end - each->start;
        if (needed >> LARGEST_SHIFT) {
            return tw_fail(TW_LIMIT, "a fetch may download 64 TiB, and this world has more");
        }
        if (i > 0 && each[-1].file == each->file) {
            d->gaps.items[d->gaps.count++] = each->start - each[-1].end;
        }
    }
    qsort(d->gaps.items, d->gaps.count, sizeof(uint64_t), twi_compare_u64);
    uint64_t spare = needed / WASTE_PART + WASTE_BYTES, widest = WIDEST_GAP;
    for (size_t i = 0; i < d->gaps.count && d->gaps.items[i] <= widest; i++) {
        if (d->gaps.items[i] > spare) {
            widest = d->gaps.items[i] - 1;
        } else {
            spare -= d->gaps.items[i];
        }
    }
    join_ranges(d, 0, widest);
    return TW_OK;
}

static tw_status cut_into_requests(download *d) {
    for (size_t i = 0; i < d->ranges.count; i++) {
        for (range left = d->ranges.items[i]; left.start < left.end; left.start += TWI_S3_PART) {
            TW_TRY(twi_check_interrupt_at(d->requests.count));
            TW_TRY(TWI_RESERVE(NULL, &d->requests, 1));
            d->requests.items[d->requests.count++] = (range){
                left.file, left.start, left.start + twi_min(left.end - left.start, TWI_S3_PART)};
        }
    }
    return TW_OK;
}

static tw_status write_range(const download *d, const range *part, const tw_bytes *bytes) {
    twi_path path;
    twi_file file;
    TW_TRY(twi_make_path(&path, "%s/%s", d->folder, d->keys.items[part->file].text));
    TW_TRY(twi_file_open(&file, d->disk, path.text, TWI_OPEN_WRITE));
    tw_status status = twi_file_write(&file, part->start, bytes->data, bytes->size);
    twi_file_close(&file);
    return status;
}

static tw_status get_range(twi_s3 *s3, size_t number, void *user) {
    const download *d = user;
    const range *part = &d->requests.items[number];
    tw_bytes bytes = {0};
    tw_status status = twi_get_range(s3, d->keys.items[part->file].text, part->start,
                                     part->end - part->start, &bytes);
    if (status == TW_OK) {
        status = write_range(d, part, &bytes);
    }
    tw_bytes_free(&bytes);
    return status;
}

static tw_status run_download(download *d, twi_s3 *s3, twi_db *db) {
    TW_TRY(list_ranges(d, db));
    TW_TRY(bridge_gaps(d));
    TW_TRY(cut_into_requests(d));
    return twi_run_transfers(s3, d->requests.count, get_range, d);
}

tw_status twi_download_batches(twi_s3 *s3, twi_db *db, const twi_disk *disk, const char *folder) {
    download d = {disk, .folder = folder};
    tw_status status = run_download(&d, s3, db);
    TWI_ARRAY_FREE(NULL, &d.keys);
    TWI_ARRAY_FREE(NULL, &d.ranges);
    TWI_ARRAY_FREE(NULL, &d.requests);
    TWI_ARRAY_FREE(NULL, &d.gaps);
    twi_free_layout(&d.layout);
    twi_free_index(&d.index);
    return status;
}
