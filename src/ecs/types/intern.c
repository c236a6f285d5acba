/* Keeps one copy of each declared type for the whole family, with its defaults and its facts. */
#include "base/error.h"
#include "base/hash.h"
#include "ecs/storage/blob.h"
#include "ecs/storage/column.h"
#include "ecs/types/flatten.h"
#include "ecs/types/label.h"
#include "ecs/types/value.h"

enum { MOST_TYPE_BYTES = 256 << 20 };

bool twi_has_default(const tw_field *field) {
    static const uint8_t zeros[8];
    size_t size = field->kind == TW_TEXT ? 1 : tw_kind_size(field->kind);
    return field->initial && field->form != TW_LIST && memcmp(field->initial, zeros, size) != 0;
}

/* Also points each field's `initial` into the copy, where an enum's is already. */
static tw_status make_defaults(const tw_allocator *allocator, twi_type *facts, tw_field *fields) {
    for (tw_field *field = fields; field != fields + facts->type.field_count; field++) {
        if (!twi_has_default(field)) {
            field->initial = tw_field_enum(field);
            continue;
        }
        if (!facts->defaults &&
            !(facts->defaults = twi_alloc_zeroed(allocator, facts->type.size))) {
            return TW_NO_MEMORY;
        }
        uint8_t *place = facts->defaults + field->offset;
        if (field->kind == TW_TEXT) {
            twi_blob *blob;
            TW_TRY(twi_blob_new(allocator, TW_TEXT, field->initial, strlen(field->initial), &blob));
            twi_blob_store(place, blob);
            field->initial = blob->bytes;
        } else if (field->kind == TW_CHAR) {
            field->initial = memcpy(place, field->initial, strlen(field->initial));
        } else if (tw_field_enum(field)) {
            memcpy(place, &tw_field_enum(field)->initial, tw_kind_size(field->kind));
        } else {
            twi_fill(place, field->initial, tw_kind_size(field->kind), twi_field_items(field));
            field->initial = place;
        }
    }
    return TW_OK;
}

static void work_out_facts(twi_type *facts) {
    const tw_type *type = &facts->type;
    size_t packed = 0;
    bool is_dense = true;
    facts->layout_hash = twi_hash_string(type->name);
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        uint64_t shape = field->kind | (uint64_t)field->form << 8 | (uint64_t)field->length << 16;
        facts->layout_hash =
            twi_mix(twi_mix(facts->layout_hash, twi_hash_string(field->name)), shape);
        facts->layout_hash = twi_mix_labels(facts->layout_hash, field);
        is_dense &= field->offset == packed && field->kind != TW_CHAR;
        facts->has_blobs |= twi_is_blob_field(field);
        facts->has_entities |= field->kind == TW_ENTITY;
        packed += tw_field_size(field);
    }
    facts->is_dense = is_dense && packed == type->size && !facts->has_blobs;
    facts->has_own_offsets = twi_has_own_offsets(type);
    if (type->size > 0) {
        facts->storage = type->storage == TW_STABLE ? TWI_STORAGE_STABLE : TWI_STORAGE_COLUMN;
    }
}

static void free_type(const tw_allocator *allocator, twi_type *facts) {
    if (facts->defaults) {
        twi_release_blobs(&facts->type, facts->defaults);
        twi_free(allocator, facts->defaults, facts->type.size);
    }
    twi_free(allocator, facts, facts->bytes);
}

static const char *copy_name(char **strings, const char *name) {
    size_t size = strlen(name) + 1;
    *strings += size;
    return memcpy(*strings - size, name, size);
}

/* One allocation holds the facts, the fields and the labels, which are its records, and then all
 * the names. */
static void measure(const tw_type *type, size_t *records, size_t *names) {
    *records = sizeof(twi_type) + type->field_count * sizeof(tw_field);
    *names = strlen(type->name) + 1;
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        const tw_enum *labels = tw_field_enum(field);
        *names += strlen(field->name) + 1;
        *records += labels ? sizeof *labels + labels->label_count * sizeof(tw_label) : 0;
        for (size_t i = 0; labels && i < labels->label_count; i++) {
            *names += strlen(labels->labels[i].name) + 1;
        }
    }
}

static const tw_enum *copy_enum(void **records, char **strings, const tw_enum *from) {
    tw_enum *copy = *records;
    tw_label *labels = (tw_label *)(copy + 1);
    *copy = (tw_enum){from->initial, labels, from->label_count};
    for (size_t i = 0; i < from->label_count; i++) {
        labels[i] = (tw_label){copy_name(strings, from->labels[i].name), from->labels[i].value};
    }
    *records = labels + from->label_count;
    return copy;
}

static tw_status copy_type(const tw_allocator *allocator, const tw_type *flat, twi_type **copy) {
    size_t record_bytes;
    size_t name_bytes;
    measure(flat, &record_bytes, &name_bytes);
    twi_type *facts = twi_alloc_zeroed(allocator, record_bytes + name_bytes);
    if (!facts) {
        return TW_NO_MEMORY;
    }
    tw_field *fields = (tw_field *)(facts + 1);
    void *records = fields + flat->field_count;
    char *strings = (char *)facts + record_bytes;
    facts->bytes = record_bytes + name_bytes;
    facts->type = *flat;
    facts->type.name = copy_name(&strings, flat->name);
    facts->type.fields = fields;
    facts->type.key = twi_flat_key(flat);
    for (size_t i = 0; i < flat->field_count; i++) {
        fields[i] = flat->fields[i];
        fields[i].name = copy_name(&strings, fields[i].name);
        if (tw_field_enum(&fields[i])) {
            fields[i].initial = copy_enum(&records, &strings, fields[i].initial);
        }
    }
    tw_status status = make_defaults(allocator, facts, fields);
    if (status != TW_OK) {
        free_type(allocator, facts);
        return status;
    }
    work_out_facts(facts);
    *copy = facts;
    return TW_OK;
}

bool twi_same_defaults(const tw_type *a, const tw_type *b) {
    const uint8_t *in_a = twi_facts(a)->defaults;
    const uint8_t *in_b = twi_facts(b)->defaults;
    return in_a && in_b ? twi_values_equal(a, in_a, in_b) : in_a == in_b;
}

/* Gives the family's twin of `fresh`, or keeps `fresh` itself. */
static tw_status find_or_keep(twi_family *family, twi_type *fresh, size_t *spent, twi_type **kept) {
    twi_map_entry *entry = twi_map_find(&family->types, fresh->type.key);
    twi_type *first = entry ? entry->pointer : NULL;
    if (first && first->layout_hash != fresh->layout_hash) {
        return tw_fail(TW_MISMATCH, "%s and %s hash alike; rename one", fresh->type.name,
                       first->type.name);
    }
    for (*kept = first; *kept; *kept = (*kept)->next) {
        if (twi_same_defaults(&(*kept)->type, &fresh->type)) {
            return TW_OK;
        }
    }
    size_t bytes = fresh->bytes + (fresh->defaults ? fresh->type.size : 0);
    if (*spent + bytes > MOST_TYPE_BYTES) {
        return tw_fail(TW_LIMIT, "the types of a world and its forks may not exceed 256 MiB");
    }
    if (!(entry = twi_map_insert(&family->types, fresh->type.key))) {
        return TW_NO_MEMORY;
    }
    if (fresh->type.storage == TW_STABLE) {
        fresh->stable_slot = first ? first->stable_slot : family->stable_types++;
    }
    *spent += bytes;
    fresh->is_loaded = spent == &family->loaded_type_bytes;
    fresh->next = first;
    entry->pointer = *kept = fresh;
    return TW_OK;
}

static tw_status intern(twi_family *family, const tw_type *type, size_t *spent,
                        const tw_type **interned) {
    twi_flat flat;
    TW_TRY(twi_flatten(type, &flat));
    TW_TRY(twi_check_flat(&flat.type));
    twi_type *fresh = NULL;
    TW_TRY(copy_type(&family->pool.counted, &flat.type, &fresh));

    twi_type *kept = NULL;
    twi_spin_lock(&family->types_lock);
    tw_status status = find_or_keep(family, fresh, spent, &kept);
    twi_spin_unlock(&family->types_lock);
    if (kept != fresh) {
        free_type(&family->pool.counted, fresh);
    }
    *interned = kept ? &kept->type : NULL;
    return status;
}

/* Each message interns its type, so a plain one without defaults is found by its key alone. */
static const tw_type *find_plain(twi_family *family, const tw_type *type) {
    tw_key key = type ? twi_plain_key(type) : 0;
    if (key == 0) {
        return NULL;
    }
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        if (twi_has_default(field)) {
            return NULL;
        }
    }
    twi_spin_lock(&family->types_lock);
    const twi_map_entry *entry = twi_map_find(&family->types, key);
    const twi_type *found = entry ? entry->pointer : NULL;
    twi_spin_unlock(&family->types_lock);
    return found && !found->defaults ? &found->type : NULL;
}

tw_status twi_intern(twi_family *family, const tw_type *type, const tw_type **interned) {
    *interned = find_plain(family, type);
    return *interned ? TW_OK : intern(family, type, &family->type_bytes, interned);
}

tw_status twi_intern_loaded(twi_family *family, const tw_type *type, const tw_type **interned) {
    return intern(family, type, &family->loaded_type_bytes, interned);
}

void twi_free_types(twi_family *family) {
    for (size_t i = 0; i < family->types.capacity; i++) {
        const twi_map_entry *entry = &family->types.entries[i];
        for (twi_type *facts = entry->key ? entry->pointer : NULL; facts;) {
            twi_type *next = facts->next;
            free_type(&family->pool.counted, facts);
            facts = next;
        }
    }
    twi_map_free(&family->types);
}

void tw_read_defaults(const tw_type *defined, void *value) {
    if (defined->size > 0) {
        twi_fill(value, twi_facts(defined)->defaults, defined->size, 1);
    }
}
