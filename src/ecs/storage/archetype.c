#include "ecs/storage/archetype.h"

#include "base/utf8.h"
#include "tickwood/link.h"

enum { LARGEST_BLOCK = 1 << 20 };

static size_t column_item_size(const tw_type *type) {
    return type->storage == TW_CHUNKED ? type->size : 0;
}

/* Chunks shrink for wide rows, since a first write after a fork copies a whole block. */
static uint8_t choose_shift(const twi_shape *shape, size_t chunk_bytes) {
    uint64_t row = sizeof(tw_entity);
    uint64_t widest = 0;
    for (size_t i = 0; i < shape->count; i++) {
        row += column_item_size(shape->types[i]);
        widest = twi_max((size_t)widest, column_item_size(shape->types[i]));
    }
    uint8_t shift = TWI_FULL_SHIFT;
    while (shift > TWI_LEAST_SHIFT &&
           (chunk_bytes > 0 ? row << shift > chunk_bytes : widest << shift > LARGEST_BLOCK)) {
        shift--;
    }
    return shift;
}

static void add_member(twi_shape *shape, const tw_type *type, uint32_t index) {
    size_t at = type->key & shape->member_mask;
    while (shape->members[at].key != 0) {
        at = (at + 1) & shape->member_mask;
    }
    shape->members[at] = (twi_member){type->key, index, (uint32_t)column_item_size(type)};
    shape->types[index] = type;
    shape->signature += type->key;
    shape->has_blobs |= twi_facts(type)->has_blobs;
    shape->has_stable |= twi_is_stable(type);
}

static bool has_collision(const tw_type *const *types, size_t count, size_t members) {
    uint64_t used = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = (uint64_t)1 << (types[i]->key & (members - 1));
        if (used & bit) {
            return true;
        }
        used |= bit;
    }
    return false;
}

/* The quick paths look only at a key's first place, so a small table grows until none is taken
 * twice. */
static size_t choose_table_size(const tw_type *const *types, size_t count) {
    size_t members = 4;
    while (members < 2 * count || (members < 64 && has_collision(types, count, members))) {
        members *= 2;
    }
    return members;
}

twi_shape *twi_shape_new(twi_family *family, const tw_type *const *types, size_t count) {
    size_t members = choose_table_size(types, count);
    size_t size = sizeof(twi_shape) + members * sizeof(twi_member) + count * sizeof(tw_type *);
    twi_shape *shape = twi_object_new(&family->pool, size, NULL);
    if (!shape) {
        return NULL;
    }
    shape->count = (uint32_t)count;
    shape->member_mask = (uint32_t)members - 1;
    shape->types = (const tw_type **)(shape->members + members);
    for (uint32_t i = 0; i < count; i++) {
        add_member(shape, types[i], i);
    }
    shape->shift = choose_shift(shape, family->chunk_bytes);
    shape->is_link = twi_find_member(shape, TW_KEY(TwLink)) != NULL;
    shape->is_plain = !shape->has_blobs && !shape->has_stable && !shape->is_link;
    shape->is_child_link = shape->is_link && twi_find_member(shape, TW_KEY(TwChildOf));
    return shape;
}

bool twi_same_shape(const twi_shape *a, const twi_shape *b) {
    bool same = a->signature == b->signature && a->count == b->count;
    for (size_t i = 0; a != b && same && i < a->count; i++) {
        same = a->types[i]->key == b->types[i]->key;
    }
    return same;
}

int twi_compare_shapes(const twi_shape *a, const twi_shape *b) {
    for (size_t i = 0; i < twi_min(a->count, b->count); i++) {
        int order = a->types[i] == b->types[i]
                        ? 0
                        : twi_compare_names(a->types[i]->name, b->types[i]->name);
        if (order != 0) {
            return order;
        }
    }
    return twi_order(a->count, b->count);
}

static void drop_archetype(twi_pool *pool, void *object) {
    tw_archetype *archetype = object;
    for (size_t i = 0; i < archetype->shape->count; i++) {
        twi_release(pool, archetype->columns[i]);
    }
    twi_release(pool, archetype->entities);
    twi_release(pool, archetype->shape);
}

static tw_archetype *new_without_columns(twi_pool *pool, twi_shape *shape) {
    size_t size = sizeof(tw_archetype) + shape->count * sizeof(twi_column *);
    tw_archetype *archetype = twi_object_new(pool, size, drop_archetype);
    if (archetype) {
        archetype->shape = twi_retain(shape);
    }
    return archetype;
}

tw_archetype *twi_archetype_new(twi_pool *pool, twi_shape *shape) {
    tw_archetype *archetype = new_without_columns(pool, shape);
    if (!archetype) {
        return NULL;
    }
    twi_format format = {.item_size = sizeof(tw_entity), .shift = shape->shift};
    bool made = (archetype->entities = twi_column_new(pool, &format)) != NULL;
    for (size_t i = 0; made && i < shape->count; i++) {
        format.item_size = (uint32_t)column_item_size(shape->types[i]);
        format.align = (uint16_t)shape->types[i]->align;
        made = format.item_size == 0 || (archetype->columns[i] = twi_column_new(pool, &format));
    }
    if (!made) {
        twi_release(pool, archetype);
        return NULL;
    }
    return archetype;
}

tw_archetype *twi_archetype_unshare(twi_pool *pool, twi_state *state, uint32_t number) {
    if (twi_vector_own(pool, &state->archetypes, 0) != TW_OK) {
        return NULL;
    }
    tw_archetype *old = twi_archetype_at(state, number);
    if (twi_is_sole(old)) {
        return old;
    }
    tw_archetype *copy = new_without_columns(pool, old->shape);
    if (copy) {
        copy->rows = old->rows;
        copy->entities = twi_retain(old->entities);
        for (size_t i = 0; i < old->shape->count; i++) {
            copy->columns[i] = twi_retain(old->columns[i]);
        }
        state->archetypes->items[number] = copy;
        twi_release(pool, old);
    }
    return copy;
}

tw_status twi_too_many_rows(void) {
    return tw_fail(TW_LIMIT, "at most %d entities may have the same set of types", TW_MAX_ROWS);
}

tw_status twi_prepare_rows(twi_heap *heap, tw_archetype *archetype, size_t first, size_t end) {
    if (end > TW_MAX_ROWS) {
        return twi_too_many_rows();
    }
    TW_TRY(twi_column_prepare(heap, &archetype->entities, first, end));
    for (size_t i = 0; i < archetype->shape->count; i++) {
        if (archetype->columns[i]) {
            TW_TRY(twi_column_prepare(heap, &archetype->columns[i], first, end));
        }
    }
    return TW_OK;
}

static tw_status cut_column(twi_pool *pool, twi_column **column, size_t blocks) {
    if (*column && (*column)->count > blocks) {
        TW_TRY(twi_column_own(pool, column, 0));
        twi_column_cut(pool, *column, blocks);
    }
    return TW_OK;
}

tw_status twi_cut_rows(twi_heap *heap, tw_archetype *archetype, size_t rows) {
    if (rows < archetype->rows && rows % ((size_t)1 << archetype->shape->shift) != 0) {
        TW_TRY(twi_prepare_rows(heap, archetype, rows - 1, rows));
    }
    archetype->rows = (uint32_t)rows;
    TW_TRY(cut_column(heap->pool, &archetype->entities, twi_chunk_count(archetype)));
    for (size_t i = 0; i < archetype->shape->count; i++) {
        TW_TRY(cut_column(heap->pool, &archetype->columns[i], twi_chunk_count(archetype)));
    }
    return TW_OK;
}

void twi_shed_chunk(twi_pool *pool, tw_archetype *archetype) {
    size_t used = twi_chunk_count(archetype);
    size_t kept = archetype->entities->count - 1;
    if (kept <= used + twi_spare_chunks(used)) {
        return;
    }
    twi_column_cut(pool, archetype->entities, kept);
    for (size_t i = 0; i < archetype->shape->count; i++) {
        if (archetype->columns[i]) {
            twi_column_cut(pool, archetype->columns[i], kept);
        }
    }
}
