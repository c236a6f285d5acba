/* Listing a query's matches in the order of a field, or of a comparison. */
#include "base/interrupt.h"
#include "base/sort.h"
#include "ecs/types/value.h"
#include "ecs/world.h"
#include "tickwood/accessor.h"

#define TOP_BIT (UINT64_C(1) << 63)

typedef struct sorting {
    const tw_world *world;
    const tw_order *order;
    const tw_type *type;
    const tw_field *field; /* NULL for the caller's comparison */
    /* Each has a handle as its value. Its key is the field's rank, or the component's address. */
    TWI_ARRAY(twi_pair) pairs;
} sorting;

static tw_status read_order(sorting *self) {
    const tw_order *order = self->order;
    if (!order || !order->type || !order->field == !order->compare) {
        return tw_fail(TW_INVALID, "an order needs a type, and either a field or a comparison");
    }
    TW_TRY(twi_check_agrees(self->world, order->type));
    TW_TRY(twi_intern(self->world->family, order->type, &self->type));
    if (self->type->size == 0) {
        return tw_fail(TW_INVALID, "%s is a tag, with no value to sort by", self->type->name);
    }
    if (order->field && !(self->field = tw_find_field(self->type, order->field))) {
        return tw_fail(TW_NOT_FOUND, "%s has no field %s", self->type->name, order->field);
    }
    if (self->field && self->field->form != TW_SCALAR && self->field->kind != TW_CHAR) {
        return tw_fail(TW_INVALID, "%s.%s has several items; sort it with a comparison",
                       self->type->name, self->field->name);
    }
    return TW_OK;
}

static bool is_ranked(const sorting *self) {
    return self->field && self->field->kind != TW_TEXT && self->field->kind != TW_CHAR;
}

/* Of a float's bits. A negative one ranks as the negation of its magnitude, so that both zeros rank
 * alike; and a NaN's magnitude is above that of infinity. */
TW_INLINE uint64_t rank_of_float(uint64_t bits, uint64_t sign, uint64_t infinity, bool descending) {
    uint64_t magnitude = bits & ~sign;
    if (magnitude > infinity) {
        return sign | (sign - 1);
    }
    return (bits >= sign) != descending ? sign - magnitude : sign + magnitude;
}

/* A number that sorts as the item does. */
TW_INLINE uint64_t rank_of(tw_kind kind, const void *place, bool descending) {
    if (kind == TW_F32) {
        uint32_t bits;
        memcpy(&bits, place, sizeof bits);
        return rank_of_float(bits, UINT32_C(1) << 31, UINT32_C(0xff) << 23, descending);
    }
    if (kind == TW_F64) {
        uint64_t bits;
        memcpy(&bits, place, sizeof bits);
        return rank_of_float(bits, TOP_BIT, UINT64_C(0x7ff) << 52, descending);
    }
    uint64_t rank = twi_read_item(kind, place).whole;
    if (twi_is_signed(kind)) { /* within its own width, so that the sort has fewer bits to pass */
        rank += UINT64_C(1) << (8 * tw_kind_size(kind) - 1);
    }
    return descending ? ~rank : rank;
}

static tw_status add_pairs(sorting *self, const tw_entity *entities, size_t count) {
    TW_TRY(tw_check_interrupt());
    TW_TRY(TWI_RESERVE(twi_scratch(self->world), &self->pairs, 2 * count));
    tw_key key = self->type->key;
    tw_reader reader = tw_i_reader_for(self->world, key);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *value = tw_i_read(&reader, entities[i], key, self->type->size);
        if (value) {
            uint64_t rank = is_ranked(self)
                                ? rank_of(self->field->kind, value + self->field->offset,
                                          self->order->descending)
                                : (uintptr_t)value;
            self->pairs.items[self->pairs.count++] = (twi_pair){rank, entities[i]};
        }
    }
    return TW_OK;
}

/* Leaves room for as many pairs again. */
static tw_status gather_pairs(sorting *self, const tw_query *query) {
    TWI_ARRAY(tw_entity) matches = {0};
    size_t count;
    TW_TRY(tw_count(self->world, query, &count));
    TW_TRY(TWI_RESERVE(twi_scratch(self->world), &matches, count));
    tw_status status = tw_list_entities(self->world, query, matches.items, count, &count);
    if (status == TW_OK) {
        status = add_pairs(self, matches.items, count);
    }
    TWI_ARRAY_FREE(twi_scratch(self->world), &matches);
    return status;
}

static int compare_texts(const tw_field *field, const uint8_t *first, const uint8_t *second) {
    const void *a = first + field->offset;
    const void *b = second + field->offset;
    if (field->kind == TW_CHAR) {
        return strncmp(a, b, field->length);
    }
    size_t common = twi_min(tw_text_size(a), tw_text_size(b));
    int order = memcmp(tw_text_string(a), tw_text_string(b), common);
    return order != 0 ? order : twi_order(tw_text_size(a), tw_text_size(b));
}

static bool is_before(const sorting *self, twi_pair a, twi_pair b) {
    const tw_order *order = self->order;
    const uint8_t *first = (const uint8_t *)(uintptr_t)(order->descending ? b : a).key;
    const uint8_t *second = (const uint8_t *)(uintptr_t)(order->descending ? a : b).key;
    int sign = self->field ? compare_texts(self->field, first, second)
                           : order->compare(first, second, order->user);
    return sign != 0 ? sign < 0 : a.value < b.value;
}

/* Unlike qsort, a merge sort gives the same on every platform, even for a comparison that is not
 * consistent. */
static tw_status merge_sort(const sorting *self, twi_pair *pairs, twi_pair *spare, size_t count) {
    size_t half = count / 2;
    if (half == 0) {
        return TW_OK;
    }
    if (count >= TWI_ITEMS_BETWEEN_CHECKS) {
        TW_TRY(tw_check_interrupt());
    }
    TW_TRY(merge_sort(self, pairs, spare, half));
    TW_TRY(merge_sort(self, pairs + half, spare, count - half));
    memcpy(spare, pairs, half * sizeof *pairs);
    for (size_t left = 0, right = half, at = 0; left < half; at++) {
        bool takes_right = right < count && is_before(self, pairs[right], spare[left]);
        pairs[at] = takes_right ? pairs[right++] : spare[left++];
    }
    return TW_OK;
}

static tw_status sort_matches(sorting *self, const tw_query *query) {
    TW_TRY(read_order(self));
    TW_TRY(gather_pairs(self, query));
    twi_pair *pairs = self->pairs.items;
    size_t count = self->pairs.count;
    if (count == 0) {
        return TW_OK;
    }
    if (!is_ranked(self)) {
        return merge_sort(self, pairs, pairs + count, count);
    }
    twi_sort_pairs(pairs, pairs + count, count);
    return TW_OK;
}

tw_status tw_list_sorted(const tw_world *world, const tw_query *query, const tw_order *order,
                         tw_entity *entities, size_t capacity, size_t *count) {
    sorting self = {.world = world, .order = order};
    tw_status status = sort_matches(&self, query);
    *count = status == TW_OK ? self.pairs.count : 0;
    for (size_t i = 0; i < twi_min(*count, capacity); i++) {
        entities[i] = self.pairs.items[i].value;
    }
    TWI_ARRAY_FREE(twi_scratch(world), &self.pairs);
    return status;
}
