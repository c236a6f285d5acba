/* The types that a world has, by name and by key. */
#include "base/utf8.h"
#include "ecs/types/flatten.h"
#include "ecs/types/label.h"
#include "ecs/types/twin.h"
#include "ecs/world.h"

/* Where a name is, or where it belongs. */
static size_t place_of_name(const twi_schema *schema, const char *name) {
    size_t low = 0;
    for (size_t high = schema ? schema->count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if (twi_compare_names(schema->by_name[middle]->name, name) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static const tw_type *find_name(const twi_schema *schema, const char *name) {
    size_t at = place_of_name(schema, name);
    bool found =
        schema && at < schema->count && !twi_compare_names(schema->by_name[at]->name, name);
    return found ? schema->by_name[at] : NULL;
}

static void index_by_key(twi_schema *schema) {
    for (size_t i = 0; i < schema->count; i++) {
        size_t at = (size_t)schema->by_name[i]->key;
        while (schema->by_key[at & schema->key_mask]) {
            at++;
        }
        schema->by_key[at & schema->key_mask] = schema->by_name[i];
    }
}

/* Copies a sorted list, with `added` put in at `at` and `dropped` left out. */
static void splice(const tw_type **to, const tw_type *const *from, size_t count, size_t at,
                   const tw_type *added, const tw_type *dropped) {
    for (size_t i = 0; i <= count; i++) {
        if (i == at && added) {
            *to++ = added;
        }
        if (i < count && from[i] != dropped) {
            *to++ = from[i];
        }
    }
}

const tw_type *twi_schema_find_either(const twi_schema *schema, tw_key key) {
    const tw_type *type = twi_schema_find(schema, key);
    return type || key == 0 ? type : twi_schema_find(schema, key ^ ~(UINT64_MAX >> 1));
}

/* Either of the two may be NULL. */
static tw_status exchange(twi_pool *pool, twi_schema **schema, const tw_type *type,
                          const tw_type *replaced) {
    twi_schema *old = *schema;
    size_t old_count = old ? old->count : 0;
    size_t count = old_count + (type != NULL) - (replaced != NULL);
    if (type && count > TW_MAX_TYPES) {
        return tw_fail(TW_LIMIT, "no room for %s: a world has at most %d types", type->name,
                       TW_MAX_TYPES);
    }
    size_t places = 4;
    while (places < 4 * count) {
        places *= 2;
    }
    twi_schema *fresh =
        twi_object_new(pool, sizeof *fresh + (count + places) * sizeof(tw_type *), NULL);
    if (!fresh) {
        return TW_NO_MEMORY;
    }
    fresh->count = count;
    fresh->key_mask = places - 1;
    fresh->by_key = fresh->by_name + count;
    splice(fresh->by_name, old ? old->by_name : NULL, old_count,
           type ? place_of_name(old, type->name) : 0, type, replaced);
    index_by_key(fresh);
    twi_release(pool, old);
    *schema = fresh;
    return TW_OK;
}

tw_status twi_schema_put(twi_pool *pool, twi_schema **schema, const tw_type *type) {
    return exchange(pool, schema, type, find_name(*schema, type->name));
}

tw_status twi_schema_remove(twi_pool *pool, twi_schema **schema, const tw_type *type) {
    return exchange(pool, schema, NULL, type);
}

static const char *storage_name(const tw_type *type) {
    return type->storage == TW_SPARSE   ? "sparse"
           : type->storage == TW_STABLE ? "stable"
                                        : "chunked";
}

static tw_status explain_mismatch(const tw_type *have, const tw_type *given) {
    if (strcmp(have->name, given->name) != 0) {
        return tw_fail(TW_MISMATCH, "%s differs only by case from the world's type %s", given->name,
                       have->name);
    }
    for (size_t i = 0; i < twi_min(have->field_count, given->field_count); i++) {
        const tw_field *a = &have->fields[i];
        const tw_field *b = &given->fields[i];
        char a_kind[32];
        char b_kind[32];
        twi_describe_field(a, a_kind);
        twi_describe_field(b, b_kind);
        if (strcmp(a->name, b->name) != 0 || strcmp(a_kind, b_kind) != 0) {
            return tw_fail(TW_MISMATCH, "%s has the field %s (%s) here, but %s (%s) in the world",
                           given->name, b->name, b_kind, a->name, a_kind);
        }
        if (!twi_same_labels(tw_field_enum(a), tw_field_enum(b))) {
            return tw_fail(TW_MISMATCH, "%s.%s has other labels in the world", given->name,
                           b->name);
        }
    }
    if (have->field_count < given->field_count) {
        return tw_fail(TW_MISMATCH, "%s has the field %s here, but not in the world", given->name,
                       given->fields[have->field_count].name);
    }
    if (have->field_count > given->field_count) {
        return tw_fail(TW_MISMATCH, "%s has the field %s in the world, but not here", given->name,
                       have->fields[given->field_count].name);
    }
    if (have->storage == given->storage) {
        return tw_fail(TW_MISMATCH, "%s has another alignment in the world, or other offsets",
                       given->name);
    }
    return tw_fail(TW_MISMATCH,
                   "%s has another storage in the world: it is %s there, and %s here; convert it "
                   "with tw_upgrade, or define it before loading",
                   given->name, storage_name(have), storage_name(given));
}

tw_status twi_check_agrees(const tw_world *world, const tw_type *type) {
    const tw_type *have = type ? tw_find_type(world, type->name) : NULL;
    if (!have || have->key == tw_type_key(type)) {
        return TW_OK;
    }
    twi_flat flat;
    TW_TRY(twi_flatten(type, &flat));
    return explain_mismatch(have, &flat.type);
}

/* In any other form, queries would not pass over what has it. */
static tw_status check_dormant_tag(const tw_type *type) {
    const tw_type *tags[] = {TW_TYPE(TwDisabled), TW_TYPE(TwPrefab)};
    for (size_t i = 0; i < TWI_LENGTH(tags); i++) {
        if (strcmp(type->name, tags[i]->name) == 0 && type->key != tw_type_key(tags[i])) {
            return tw_fail(TW_MISMATCH, "%s must be a tag, and not sparse", type->name);
        }
    }
    return TW_OK;
}

static tw_status define(tw_world *world, const tw_type *type, const tw_type **defined) {
    const tw_type *own = twi_schema_find(world->state.schema, tw_type_key(type));
    if (!own) {
        TW_TRY(twi_check_writable(world));
        TW_TRY(twi_intern(world->family, type, &own));
        TW_TRY(check_dormant_tag(own));
        TW_TRY(twi_check_agrees(world, own));
        TW_TRY(twi_schema_put(world->heap.pool, &world->state.schema, own));
    }
    if (defined) {
        *defined = own;
    }
    return TW_OK;
}

tw_status tw_define(tw_world *world, const tw_type *type, const tw_type **defined) {
    tw_status status = define(world, type, defined);
    if (status == TW_MISMATCH && world->holds == 0 && twi_take_up_storage(world, type)) {
        status = define(world, type, defined);
    }
    return status;
}

tw_status twi_define_value(tw_world *world, const tw_value *value, const tw_type **type) {
    *type = twi_schema_find(world->state.schema, twi_key_of(value));
    if (*type) {
        return TW_OK;
    }
    TW_TRY(define(world, value->type, type));
    if ((*type)->key != twi_key_of(value)) {
        return tw_fail(TW_INVALID, "a value of %s has another type's key", (*type)->name);
    }
    return TW_OK;
}

const tw_type *tw_find_type(const tw_world *world, const char *name) {
    return name ? find_name(world->state.schema, name) : NULL;
}

size_t tw_type_count(const tw_world *world) {
    return world->state.schema ? world->state.schema->count : 0;
}

const tw_type *tw_type_at(const tw_world *world, size_t index) {
    return index < tw_type_count(world) ? world->state.schema->by_name[index] : NULL;
}
