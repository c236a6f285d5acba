/* A world's ticks have shares in batches, by their rows. A batch weighs what its blocks do, and a
 * block that several batches name is counted once, for the first of them that is kept. */
#include "store/collect/space.h"

#include "store/collect/merges.h"
#include "store/index.h"
#include "store/layout.h"
#include "tickwood/interrupt.h"

typedef enum tick_kind { OWN, SHARED, DOOMED, TICK_KINDS } tick_kind;

typedef struct weighed_batch {
    uint64_t rows; /* of all its shares */
    size_t keeper; /* the owner of a share that is not doomed, plus 1; or 0 */
    uint64_t bytes;
    uint64_t borrowed; /* of those, what another world's batches name too */
} weighed_batch;

typedef struct batch_share {
    size_t batch; /* these two are places */
    size_t owner;
    tick_kind kind;
    uint64_t rows;
} batch_share;

typedef struct tally {
    uint64_t bytes[TICK_KINDS];
} tally;

typedef struct survey {
    twi_tick_needs *needs;
    twi_footprint_visitor *visit;
    void *user;
    tw_collected *collected;
    twi_db *db;
    TWI_ARRAY(tally) tallies; /* one for each owner */
    TWI_ARRAY(weighed_batch) batches;
    TWI_ARRAY(batch_share) shares;
    twi_map places; /* of the batches, plus 1, by serial */
    twi_map kept;   /* the serials of those with a keeper */

    /* The file being weighed. */
    size_t column_count;
    twi_index index;
    twi_map blocks; /* by offset + 1: the place of the batch that pays, or LENT */
} survey;

static const uint64_t lent = UINT64_MAX;

/* ---- Ticks ---- */

static tw_status place_of(survey *s, int64_t batch, size_t *place) {
    twi_map_entry *entry = twi_map_insert(&s->places, (uint64_t)batch);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    if (entry->number == 0) {
        TW_TRY(TWI_RESERVE(NULL, &s->batches, 1));
        s->batches.items[s->batches.count++] = (weighed_batch){0};
        entry->number = s->batches.count;
    }
    *place = entry->number - 1;
    return TW_OK;
}

static tw_status add_share(survey *s, int64_t serial, batch_share share) {
    TW_TRY(place_of(s, serial, &share.batch));
    TW_TRY(TWI_RESERVE(NULL, &s->shares, 1));
    s->shares.items[s->shares.count++] = share;
    s->batches.items[share.batch].rows += share.rows;
    if (share.kind == DOOMED) {
        return TW_OK;
    }
    s->batches.items[share.batch].keeper = share.owner + 1;
    return twi_map_insert(&s->kept, (uint64_t)serial) ? TW_OK : TW_NO_MEMORY;
}

static tw_status add_span(survey *s, size_t owner, tick_kind kind, twi_tick_span span) {
    int64_t world = s->needs->owners.items[owner].serial, batch = 0;
    uint64_t bytes = 0;
    if (span.first > span.last) {
        return TW_OK;
    }
    TW_TRY(tw_check_interrupt());
    TW_TRY(twi_measure_ticks(s->db, world, span, &bytes));
    s->tallies.items[owner].bytes[kind] += bytes;
    twi_query query = {.db = s->db};
    for (uint64_t rows = 0; twi_next_batch_share(&query, world, span, &batch, &rows);) {
        query.status = add_share(s, batch, (batch_share){0, owner, kind, rows});
    }
    return twi_end_query(&query);
}

static tw_status add_kept_span(survey *s, size_t owner, int64_t first, int64_t last) {
    int64_t lent_until = s->needs->owners.items[owner].lent_until;
    TW_TRY(
        add_span(s, owner, SHARED, (twi_tick_span){first, lent_until < last ? lent_until : last}));
    return add_span(s, owner, OWN,
                    (twi_tick_span){lent_until < first ? first : lent_until + 1, last});
}

static tw_status add_owner(survey *s, size_t place) {
    const twi_owner_of_ticks *owner = &s->needs->owners.items[place];
    twi_tick_span doomed;
    int64_t tick = owner->own.first;
    TW_TRY(twi_find_doomed(s->needs, s->db, owner, tick, &doomed));
    while (doomed.first != INT64_MAX) {
        TW_TRY(add_kept_span(s, place, tick, doomed.first - 1));
        TW_TRY(add_span(s, place, DOOMED, doomed));
        s->collected->ticks += (uint64_t)(doomed.last - doomed.first + 1);
        tick = doomed.last + 1;
        TW_TRY(twi_find_doomed(s->needs, s->db, owner, tick, &doomed));
    }
    if (!twi_is_forgettable(s->needs, owner)) { /* the edits of its present come last */
        return add_kept_span(s, place, tick, INT64_MAX);
    }
    s->collected->worlds++;
    return add_span(s, place, DOOMED, (twi_tick_span){tick, INT64_MAX});
}

/* ---- Files ---- */

static tw_status weigh_block(survey *s, size_t place, const twi_file_block *block) {
    weighed_batch *batch = &s->batches.items[place];
    size_t known = s->blocks.count;
    twi_map_entry *payer = twi_map_insert(&s->blocks, block->offset + 1);
    if (!payer) {
        return TW_NO_MEMORY;
    }
    if (s->blocks.count > known) {
        payer->number = place;
        batch->bytes += block->size;
    } else if (payer->number != lent && batch->keeper &&
               batch->keeper != s->batches.items[payer->number].keeper) {
        s->batches.items[payer->number].borrowed += block->size;
        payer->number = lent;
    }
    return TW_OK;
}

/* A damaged index names no blocks. */
static tw_status weigh_batch(survey *s, size_t place, twi_reader index) {
    TW_TRY(tw_check_interrupt());
    tw_status status = twi_take_index(index, s->column_count, &s->index);
    for (size_t i = 0; status == TW_OK && i < s->index.blocks.count; i++) {
        status = weigh_block(s, place, &s->index.blocks.items[i]);
    }
    return status == TW_CORRUPT ? TW_OK : status;
}

/* A file's batches, with the number of blocks that each names. */
typedef struct member {
    size_t place;
    size_t blocks;
    size_t index_size;
} member;

typedef TWI_ARRAY(member) member_list;

static tw_status add_member(survey *s, const twi_batch_row *row, bool kept, member_list *members) {
    size_t place = 0;
    TW_TRY(place_of(s, row->serial, &place));
    if (kept != (s->batches.items[place].keeper != 0)) {
        return TW_OK;
    }
    TW_TRY(weigh_batch(s, place, row->index));
    TW_TRY(TWI_RESERVE(NULL, members, 1));
    members->items[members->count++] = (member){place, s->index.blocks.count, row->index.left};
    return TW_OK;
}

static tw_status add_members(survey *s, int64_t file, bool kept, member_list *members) {
    twi_query batches = {.db = s->db};
    for (twi_batch_row row; twi_next_batch(&batches, file, &row);) {
        batches.status = add_member(s, &row, kept, members);
    }
    return twi_end_query(&batches);
}

static uint64_t part_of(uint64_t amount, uint64_t part, uint64_t whole) {
    return part >= whole ? amount : (uint64_t)((double)amount * (double)part / (double)whole);
}

/* The footer and the padding are divided by blocks. */
static void add_overhead(survey *s, uint64_t file_size, const member_list *members) {
    uint64_t blocks = 0, overhead = file_size;
    for (size_t i = 0; i < members->count; i++) {
        blocks += members->items[i].blocks;
        overhead -= twi_min(overhead, s->batches.items[members->items[i].place].bytes);
    }
    for (size_t i = 0; i < members->count; i++) {
        const member *m = &members->items[i];
        s->batches.items[m->place].bytes += part_of(overhead, m->blocks, blocks) + m->index_size;
    }
}

static tw_status weigh_file(survey *s, const twi_file_row *file) {
    twi_table_layout layout;
    member_list members = {0};
    tw_status status = twi_parse_layout(file->table.layout, &layout);
    s->column_count = layout.schema.column_count;
    twi_free_layout(&layout);
    if (status == TW_OK) {
        status = add_members(s, file->serial, true, &members);
    }
    if (status == TW_OK) {
        status = add_members(s, file->serial, false, &members);
    }
    add_overhead(s, twi_max(file->length, file->data.size), &members);
    TWI_ARRAY_FREE(NULL, &members);
    twi_map_free(&s->blocks);
    return status;
}

/* ---- Adding up ---- */

static void divide_batches(survey *s) {
    for (size_t i = 0; i < s->shares.count; i++) {
        const batch_share *share = &s->shares.items[i];
        const weighed_batch *batch = &s->batches.items[share->batch];
        uint64_t *bytes = s->tallies.items[share->owner].bytes;
        uint64_t all = part_of(batch->bytes, share->rows, batch->rows);
        uint64_t borrowed = part_of(batch->borrowed, share->rows, batch->rows);
        bytes[share->kind] += all - borrowed;
        bytes[SHARED] += borrowed;
    }
    for (size_t i = 0; i < s->batches.count; i++) { /* those whose ticks are gone already */
        s->collected->freed_bytes += s->batches.items[i].rows ? 0 : s->batches.items[i].bytes;
    }
    for (size_t i = 0; i < s->tallies.count; i++) {
        s->collected->freed_bytes += s->tallies.items[i].bytes[DOOMED];
    }
}

static tw_status visit_owner(survey *s, size_t place) {
    const twi_owner_of_ticks *owner = &s->needs->owners.items[place];
    const uint64_t *bytes = s->tallies.items[place].bytes;
    twi_stored stored;
    tw_footprint footprint = {.world = &stored.info,
                              .bytes = bytes[OWN] + bytes[SHARED] + bytes[DOOMED],
                              .shared_bytes = bytes[SHARED],
                              .needless_bytes = bytes[DOOMED]};
    TW_TRY(twi_world_by_serial(s->db, owner->serial, &stored));
    if (stored.info.started) {
        uint64_t dropped = 0;
        TW_TRY(twi_count_own_dropped(s->db, owner->serial, &dropped));
        footprint.ticks = (uint64_t)(owner->own.last - owner->own.first + 1) - dropped;
    }
    return s->visit(&footprint, s->user);
}

static tw_status add_merges(survey *s) {
    twi_merge_plan plan = {0};
    tw_status status = twi_plan_merges(s->db, &s->kept, &plan);
    s->collected->freed_bytes += plan.saved_bytes;
    twi_free_merge_plan(&plan);
    return status;
}

static tw_status take_survey(twi_db *db, void *user) {
    survey *s = user;
    s->db = db;
    TW_TRY(twi_load_needs(s->needs, db));
    TW_TRY(TWI_RESERVE(NULL, &s->tallies, s->needs->owners.count));
    while (s->tallies.count < s->needs->owners.count) {
        s->tallies.items[s->tallies.count++] = (tally){{0}};
        TW_TRY(add_owner(s, s->tallies.count - 1));
    }
    twi_query files = {.db = db};
    for (twi_file_row file; twi_next_file(&files, TWI_ALL_FILES, 0, &file);) {
        files.status = weigh_file(s, &file);
    }
    TW_TRY(twi_end_query(&files));
    divide_batches(s);
    if (!s->needs->asked.world) {
        TW_TRY(add_merges(s));
    }
    for (size_t i = 0; s->visit && i < s->tallies.count; i++) {
        TW_TRY(visit_owner(s, i));
    }
    return TW_OK;
}

tw_status twi_survey_space(tw_store *store, twi_tick_needs *needs, twi_footprint_visitor *visit,
                           void *user, tw_collected *collected) {
    survey s = {needs, visit, user, .collected = collected};
    tw_status status = twi_catalog_read(store, take_survey, &s);
    TWI_ARRAY_FREE(NULL, &s.tallies);
    TWI_ARRAY_FREE(NULL, &s.batches);
    TWI_ARRAY_FREE(NULL, &s.shares);
    twi_map_free(&s.places);
    twi_map_free(&s.kept);
    twi_free_index(&s.index);
    return status;
}
