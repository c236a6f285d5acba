#include "ecs/storage/archetype.h"

#include "base/utf8.h"
#include "tickwood/link.h"

enum { LARGEST_BLOCK = 1 << 20 };

/* Chunks shrink for wide rows, since a first write after a fork copies a whole block. */
static uint8_t choose_shift(const twi_shape *shape, size_t chunk_bytes) {
    uint64_t row = sizeof(tw_entity);
    uint64_t widest = 0;
    for (size_t c = TWI_FIRST_VALUES; c < shape->column_count; c++) {
        row += shape->column_types[c]->size;
        widest = twi_max((size_t)widest, shape->column_types[c]->size);
    }
    uint8_t shift = TWI_FULL_SHIFT;
    while (shift > TWI_LEAST_SHIFT &&
           (chunk_bytes > 0 ? row << shift > chunk_bytes : widest << shift > LARGEST_BLOCK)) {
        shift--;
    }
    return shift;
}

static void add_member(twi_shape *shape, const tw_type *type, uint16_t index) {
    size_t at = type->key & shape->member_mask;
    while (shape->members[at].key != 0) {
        at = (at + 1) & shape->member_mask;
    }
    twi_member *member = &shape->members[at];
    *member = (twi_member){.key = type->key, .index = index, .column = UINT16_MAX};
    shape->places[index] =
        (twi_type_place){.storage = (uint16_t)twi_storage_of(type), .index = index};
    if (twi_storage_of(type) == TWI_STORAGE_COLUMN) {
        member->column = shape->places[index].column = (uint16_t)shape->column_count++;
        member->item_size = type->size;
        shape->column_types[member->column] = type;
    }
    shape->types[index] = type;
    shape->signature += type->key;
    shape->has_blobs |= twi_facts(type)->has_blobs;
    shape->has_stable |= twi_storage_of(type) == TWI_STORAGE_STABLE;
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
    size_t size = sizeof(twi_shape) + members * sizeof(twi_member) +
                  (2 * count + 1) * sizeof(tw_type *) + count * sizeof(twi_type_place);
    twi_shape *shape = twi_object_new(&family->pool, size, NULL);
    if (!shape) {
        return NULL;
    }
    shape->count = (uint32_t)count;
    shape->member_mask = (uint32_t)members - 1;
    shape->types = (const tw_type **)(shape->members + members);
    shape->column_types = shape->types + count;
    shape->places = (twi_type_place *)(shape->column_types + count + 1);
    shape->column_count = TWI_FIRST_VALUES;
    for (size_t i = 0; i < count; i++) {
        add_member(shape, types[i], (uint16_t)i);
    }
    shape->shift = choose_shift(shape, family->chunk_bytes);
    shape->is_link = twi_find_member(shape, TW_KEY(TwLink)) != NULL;
    shape->is_plain = !shape->has_blobs && !shape->has_stable && !shape->is_link;
    shape->is_child_link = shape->is_link && twi_find_member(shape, TW_KEY(TwChildOf));
    for (size_t i = 0; i < count; i++) {
        shape->dormancy |= twi_dormancy_of(types[i]->key);
    }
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
    for (size_t c = 0; c < archetype->shape->column_count; c++) {
        twi_release(pool, archetype->columns[c]);
    }
    twi_release(pool, archetype->shape);
}

static tw_archetype *new_without_columns(twi_pool *pool, twi_shape *shape) {
    size_t size = sizeof(tw_archetype) + shape->column_count * sizeof(twi_column *);
    tw_archetype *archetype = twi_object_new(pool, size, drop_archetype);
    if (archetype) {
        archetype->shape = twi_retain(shape);
    }
    return archetype;
}

tw_archetype *twi_archetype_new(twi_pool *pool, twi_shape *shape) {
    tw_archetype *archetype = new_without_columns(pool, shape);
    for (size_t c = 0; archetype && c < shape->column_count; c++) {
        twi_format format = {.item_size = sizeof(tw_entity), .shift = shape->shift};
        if (c != TWI_HANDLES) {
            format.item_size = shape->column_types[c]->size;
            format.align = (uint16_t)shape->column_types[c]->align;
        }
        if (!(archetype->columns[c] = twi_column_new(pool, &format))) {
            twi_release(pool, archetype);
            return NULL;
        }
    }
    return archetype;
}

tw_archetype *twi_archetype_copy(twi_pool *pool, const tw_archetype *original) {
    tw_archetype *copy = new_without_columns(pool, original->shape);
    if (copy) {
        copy->rows = original->rows;
        for (size_t c = 0; c < original->shape->column_count; c++) {
            copy->columns[c] = twi_retain(original->columns[c]);
        }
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
    for (size_t c = 0; c < archetype->shape->column_count; c++) {
        TW_TRY(twi_column_prepare(heap, &archetype->columns[c], first, end));
    }
    return TW_OK;
}

tw_status twi_cut_rows(twi_heap *heap, tw_archetype *archetype, size_t rows) {
    if (rows < archetype->rows && rows % ((size_t)1 << archetype->shape->shift) != 0) {
        TW_TRY(twi_prepare_rows(heap, archetype, rows - 1, rows));
    }
    archetype->rows = (uint32_t)rows;
    for (size_t c = 0; c < archetype->shape->column_count; c++) {
        if (archetype->columns[c]->count > twi_chunk_count(archetype)) {
            TW_TRY(twi_column_own(heap->pool, &archetype->columns[c], 0));
            twi_column_cut(heap->pool, archetype->columns[c], twi_chunk_count(archetype));
            twi_end_epoch(heap);
        }
    }
    return TW_OK;
}

void twi_shed_chunk(twi_heap *heap, tw_archetype *archetype) {
    size_t used = twi_chunk_count(archetype);
    size_t kept = archetype->columns[TWI_HANDLES]->count - 1;
    if (kept <= used + twi_spare_chunks(used)) {
        return;
    }
    for (size_t c = 0; c < archetype->shape->column_count; c++) {
        twi_column_cut(heap->pool, archetype->columns[c], kept);
    }
    twi_end_epoch(heap);
}
