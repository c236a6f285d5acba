#include "format/parquet/cursor.h"

#include "format/parquet/codec.h"
#include "tickwood/interrupt.h"

void twi_parquet_open_cursor(twi_parquet_cursor *cursor, const twi_parquet_node *leaf,
                             twi_parquet_budget *budget) {
    *cursor = (twi_parquet_cursor){
        .leaf = leaf, .dictionary.account.budget = budget, .page.account.budget = budget};
}

static void drop_page(twi_parquet_cursor *cursor) {
    twi_parquet_empty_decoded(&cursor->page);
    tw_bytes_free(&cursor->repeats);
    tw_bytes_free(&cursor->depths);
    cursor->level_count = cursor->next_level = cursor->next_value = 0;
}

void twi_parquet_start_chunk(twi_parquet_cursor *cursor, const twi_parquet_stored_chunk *chunk) {
    drop_page(cursor);
    twi_parquet_empty_decoded(&cursor->dictionary);
    cursor->chunk = *chunk;
}

void twi_parquet_empty_gathered(twi_parquet_gathered *gathered) {
    tw_bytes_free(&gathered->repeats);
    tw_bytes_free(&gathered->depths);
    tw_bytes_free(&gathered->values);
    tw_bytes_free(&gathered->text);
    gathered->count = 0;
}

void twi_parquet_close_cursor(twi_parquet_cursor *cursor) {
    drop_page(cursor);
    twi_parquet_empty_decoded(&cursor->dictionary);
    twi_parquet_empty_gathered(&cursor->gathered);
}

/* ---- Pages ---- */

/* Leaves `body` reading `size` bytes. */
static tw_status expand(int codec, twi_reader *body, size_t size, twi_parquet_decoded *decoded) {
    if (codec == TWI_PARQUET_UNCOMPRESSED || size == 0) {
        return TW_OK;
    }
    TW_TRY(twi_parquet_spend(decoded->account.budget, size, 1));
    TW_TRY(twi_parquet_make_room(&decoded->account, &decoded->body, size, 1));
    TW_TRY(twi_parquet_decompress(codec, *body, decoded->body.data, size));
    *body = (twi_reader){.at = decoded->body.data, .left = size};
    return TW_OK;
}

static tw_status read_dictionary(twi_parquet_cursor *cursor, const twi_parquet_page *page) {
    twi_parquet_decoded *dictionary = &cursor->dictionary;
    twi_reader body = {.at = page->stored, .left = page->stored_size};
    if (dictionary->count > 0 ||
        (page->encoding != TWI_PARQUET_PLAIN && page->encoding != TWI_PARQUET_OLD_DICTIONARY)) {
        return twi_parquet_damaged("a dictionary is malformed");
    }
    TW_TRY(expand(cursor->chunk.codec, &body, page->size, dictionary));
    dictionary->count = page->value_count;
    return twi_parquet_decode_values(cursor->leaf, TWI_PARQUET_PLAIN, body, NULL, dictionary);
}

/* In version 1 the levels are compressed with the values, each sort after its size. */
static tw_status open_page(twi_parquet_cursor *cursor, const twi_parquet_page *page,
                           twi_reader *body, twi_reader *repeats, twi_reader *depths) {
    const twi_parquet_node *leaf = cursor->leaf;
    if ((leaf->repeat > 0 && page->repeat_encoding != TWI_PARQUET_RLE) ||
        (leaf->depth > 0 && page->depth_encoding != TWI_PARQUET_RLE)) {
        return tw_fail(TW_INVALID, "Parquet's retired BIT_PACKED encoding is not supported");
    }
    TW_TRY(expand(cursor->chunk.codec, body, page->size, &cursor->page));
    if (leaf->repeat > 0) {
        *repeats = twi_parquet_take_section(body);
    }
    if (leaf->depth > 0) {
        *depths = twi_parquet_take_section(body);
    }
    return TW_OK;
}

static tw_status open_page_v2(twi_parquet_cursor *cursor, const twi_parquet_page *page,
                              twi_reader *body, twi_reader *repeats, twi_reader *depths) {
    *repeats = (twi_reader){.at = twi_take(body, page->repeats_size), .left = page->repeats_size};
    *depths = (twi_reader){.at = twi_take(body, page->depths_size), .left = page->depths_size};
    size_t levels_size = page->repeats_size + page->depths_size;
    if (body->failed || levels_size > page->size) {
        return twi_parquet_damaged("a page's levels are malformed");
    }
    int codec = page->is_plain ? TWI_PARQUET_UNCOMPRESSED : cursor->chunk.codec;
    return expand(codec, body, page->size - levels_size, &cursor->page);
}

static tw_status read_levels(twi_parquet_cursor *cursor, twi_reader runs, uint8_t most,
                             tw_bytes *levels) {
    if (most == 0) {
        return TW_OK;
    }
    TW_TRY(twi_parquet_make_room(&cursor->page.account, levels, cursor->level_count, 1));
    return twi_parquet_decode_levels(runs, most, cursor->level_count, levels->data);
}

/* How many of the page's next levels stand for items. */
static size_t count_items(const twi_parquet_cursor *cursor, size_t count) {
    uint8_t depth = cursor->leaf->depth;
    if (depth == 0) {
        return count;
    }
    const uint8_t *depths = cursor->depths.data + cursor->next_level;
    size_t items = 0;
    for (size_t i = 0; i < count; i++) {
        items += depths[i] == depth;
    }
    return items;
}

static tw_status read_data(twi_parquet_cursor *cursor, const twi_parquet_page *page) {
    if (page->value_count > cursor->chunk.value_count) {
        return twi_parquet_damaged("a page has more values than its column");
    }
    cursor->chunk.value_count -= page->value_count;
    cursor->level_count = page->value_count;
    twi_reader body = {.at = page->stored, .left = page->stored_size}, repeats = {0}, depths = {0};
    if (page->type == TWI_PARQUET_DATA_PAGE) {
        TW_TRY(open_page(cursor, page, &body, &repeats, &depths));
    } else {
        TW_TRY(open_page_v2(cursor, page, &body, &repeats, &depths));
    }
    TW_TRY(read_levels(cursor, repeats, cursor->leaf->repeat, &cursor->repeats));
    TW_TRY(read_levels(cursor, depths, cursor->leaf->depth, &cursor->depths));
    cursor->page.count = count_items(cursor, cursor->level_count);
    return twi_parquet_decode_values(cursor->leaf, page->encoding, body, &cursor->dictionary,
                                     &cursor->page);
}

/* Reads on to the next page that has values. */
static tw_status turn_page(twi_parquet_cursor *cursor) {
    drop_page(cursor);
    while (cursor->level_count == 0) {
        TW_TRY(tw_check_interrupt());
        twi_parquet_page page;
        if (!twi_parquet_take_header(&cursor->chunk.pages, &page)) {
            return twi_parquet_damaged("a page's header is malformed");
        }
        TW_TRY(twi_parquet_check_page(&page));
        if (page.type == TWI_PARQUET_DICTIONARY_PAGE) {
            TW_TRY(read_dictionary(cursor, &page));
        } else if (page.value_count > 0 &&
                   (page.type == TWI_PARQUET_DATA_PAGE || page.type == TWI_PARQUET_DATA_PAGE_V2)) {
            TW_TRY(read_data(cursor, &page));
        }
    }
    return TW_OK;
}

/* ---- Rows ---- */

static tw_status gather_text(twi_parquet_gathered *gathered, const twi_parquet_slice *slices,
                             size_t count, twi_parquet_account *batch) {
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += slices[i].size;
    }
    TW_TRY(twi_parquet_spend(batch->budget, total, 1));
    TW_TRY(twi_parquet_hold(batch, total, 1));
    uint8_t *text = twi_put_space(&(twi_writer){.bytes = &gathered->text}, total);
    uint32_t *sizes =
        (void *)twi_put_space(&(twi_writer){.bytes = &gathered->values}, count * sizeof *sizes);
    if (!text || !sizes) {
        return TW_NO_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        memcpy(text, slices[i].at, slices[i].size);
        text += sizes[i] = (uint32_t)slices[i].size;
    }
    return TW_OK;
}

/* Moves so many of the page's levels, and their items, to the batch. */
static tw_status gather_levels(twi_parquet_cursor *cursor, size_t count,
                               twi_parquet_account *batch) {
    const twi_parquet_node *leaf = cursor->leaf;
    twi_parquet_gathered *gathered = &cursor->gathered;
    TW_TRY(twi_parquet_hold(batch, count, twi_parquet_value_cost(leaf)));
    if (leaf->repeat > 0) {
        TW_TRY(
            tw_bytes_append(&gathered->repeats, cursor->repeats.data + cursor->next_level, count));
    }
    if (leaf->depth > 0) {
        TW_TRY(tw_bytes_append(&gathered->depths, cursor->depths.data + cursor->next_level, count));
    }
    size_t items = count_items(cursor, count);
    gathered->count += count;
    cursor->next_level += count;
    if (items == 0) {
        return TW_OK;
    }
    const void *values = cursor->page.values + cursor->next_value * leaf->stored_width;
    cursor->next_value += items;
    return leaf->type == TWI_PARQUET_BYTES
               ? gather_text(gathered, values, items, batch)
               : tw_bytes_append(&gathered->values, values, items * leaf->stored_width);
}

/* How many of the page's next levels come before `*rows` more rows have started and ended. Those
 * that start are taken off `*rows`. */
static size_t measure_rows(const twi_parquet_cursor *cursor, size_t *rows) {
    size_t left = cursor->level_count - cursor->next_level;
    if (cursor->leaf->repeat == 0) {
        size_t count = twi_min(left, *rows);
        *rows -= count;
        return count;
    }
    const uint8_t *repeats = cursor->repeats.data + cursor->next_level;
    size_t count = 0;
    while (count < left && (repeats[count] > 0 || *rows > 0)) {
        *rows -= repeats[count++] == 0;
    }
    return count;
}

static bool has_more(const twi_parquet_cursor *cursor) {
    return cursor->next_level < cursor->level_count || cursor->chunk.value_count > 0;
}

tw_status twi_parquet_gather(twi_parquet_cursor *cursor, size_t rows, bool are_last,
                             twi_parquet_account *batch) {
    /* A row of lists may go on in the next page, so only the start of another row ends it. */
    while (has_more(cursor) && (rows > 0 || cursor->leaf->repeat > 0)) {
        if (cursor->next_level == cursor->level_count) {
            TW_TRY(turn_page(cursor));
        }
        size_t count = measure_rows(cursor, &rows);
        if (count == 0) {
            break;
        }
        TW_TRY(gather_levels(cursor, count, batch));
    }
    const tw_bytes *repeats = &cursor->gathered.repeats;
    if (rows > 0 || (are_last && has_more(cursor)) || (repeats->size > 0 && repeats->data[0] > 0)) {
        return twi_parquet_damaged("its values do not add up to its rows");
    }
    return TW_OK;
}
