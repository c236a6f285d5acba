/* Checks a declared type, lays it out, and keeps one copy of it for the whole family. */
#include "base/error.h"
#include "base/hash.h"
#include "base/utf8.h"
#include "ecs/storage/blob.h"
#include "ecs/storage/column.h"
#include "ecs/types/type.h"
#include "ecs/types/value.h"

enum { MOST_TYPE_BYTES = 256 << 20 };

static bool is_letter(char c) {
    return twi_lower(c) >= 'a' && twi_lower(c) <= 'z';
}

/* A double underscore is kept free to join a type and a field in a column's name. */
tw_status twi_check_name(const char *what, const char *name) {
    if (!name || !*name) {
        return tw_fail(TW_INVALID, "a %s needs a name", what);
    }
    if (strlen(name) > TW_MAX_NAME) {
        return tw_fail(TW_LIMIT, "the %s name \"%.48s...\" is longer than %d bytes", what, name,
                       TW_MAX_NAME);
    }
    bool good = is_letter(*name);
    for (const char *c = name; good && *c; c++) {
        good = is_letter(*c) || (*c >= '0' && *c <= '9') || (*c == '_' && c[1] && c[1] != '_');
    }
    if (!good) {
        return tw_fail(TW_INVALID,
                       "the %s name \"%s\" must be a letter, then letters, digits and single "
                       "underscores, with none last",
                       what, name);
    }
    return TW_OK;
}

static tw_status check_field(const tw_type *type, const tw_field *field) {
    tw_status status = twi_check_name("field", field->name);
    if (status != TW_OK) {
        return tw_fail(status, "in %s, %s", type->name, tw_error());
    }
    const char *fault = NULL;
    if (tw_find_field(type, field->name) != field) {
        fault = "has the name of an earlier field";
    } else if (!tw_kind_name(field->kind) || (unsigned)field->form > TW_LIST) {
        fault = "has an unknown kind or form";
    } else if (field->kind == TW_TEXT && field->form != TW_SCALAR) {
        fault = "is an array or a list of text, which cannot be";
    } else if ((field->form == TW_ARRAY) != (field->length > 0)) {
        fault = "must have a length if it is an array, and none otherwise";
    } else if (field->kind == TW_BOOL && field->initial && *(const uint8_t *)field->initial > 1) {
        fault = "has a default that is neither true nor false";
    }
    return fault ? tw_fail(TW_INVALID, "%s.%s %s", type->name, field->name, fault) : TW_OK;
}

static tw_status check_type(const tw_type *type) {
    if (!type) {
        return tw_fail(TW_INVALID, "a type is NULL");
    }
    TW_TRY(twi_check_name("type", type->name));
    if (type->field_count > TW_MAX_FIELDS) {
        return tw_fail(TW_LIMIT, "%s has more than %d fields", type->name, TW_MAX_FIELDS);
    }
    if (type->align > TW_MAX_ALIGN) {
        return tw_fail(TW_LIMIT, "%s is aligned to more than %d bytes", type->name, TW_MAX_ALIGN);
    }
    if ((type->align & (type->align - 1)) != 0) {
        return tw_fail(TW_INVALID, "the alignment of %s is not a power of two", type->name);
    }
    if ((unsigned)type->storage > TW_SPARSE || (type->field_count > 0 && !type->fields)) {
        return tw_fail(TW_INVALID, "%s has an unknown storage, or no field list", type->name);
    }
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        TW_TRY(twi_in_member(check_field(type, field), field->name));
    }
    return TW_OK;
}

static size_t field_align(const tw_field *field) {
    struct probe {
        char before;
        uint64_t wide; /* less than 8 bytes in on some 32-bit machines */
    };
    size_t size = field->form == TW_LIST ? sizeof(tw_list) : tw_kind_size(field->kind);
    return twi_min(size, offsetof(struct probe, wide));
}

/* Sets the size, the alignment and the offsets as a C compiler would, and checks those declared. */
static tw_status lay_out(const tw_type *declared, tw_type *type, tw_field *fields) {
    uint64_t end = 0;
    size_t align = declared->align > 8 ? declared->align : 1;
    for (size_t i = 0; i < type->field_count; i++) {
        align = twi_max(align, field_align(&fields[i]));
        fields[i].offset = (uint32_t)twi_round_up((size_t)end, field_align(&fields[i]));
        end = fields[i].offset +
              (fields[i].length > TW_MAX_TYPE_SIZE ? fields[i].length : tw_field_size(&fields[i]));
        if (end > TW_MAX_TYPE_SIZE) {
            return tw_fail(TW_LIMIT, "%s is larger than 16 MiB", type->name);
        }
        if (declared->size > 0 && declared->fields[i].offset != fields[i].offset) {
            return tw_fail(TW_INVALID, "%s.%s is declared at offset %u, but a struct has it at %u",
                           type->name, fields[i].name, (unsigned)declared->fields[i].offset,
                           (unsigned)fields[i].offset);
        }
    }
    type->align = (uint32_t)align;
    type->size = (uint32_t)twi_round_up((size_t)end, align);
    if (declared->size > 0 && declared->size != type->size) {
        return tw_fail(TW_INVALID, "%s is declared with %u bytes, but its fields make %u",
                       type->name, (unsigned)declared->size, (unsigned)type->size);
    }
    return TW_OK;
}

bool twi_has_default(const tw_field *field) {
    static const uint8_t zeros[8];
    size_t size = field->kind == TW_TEXT ? 1 : tw_kind_size(field->kind);
    return field->initial && field->form != TW_LIST && memcmp(field->initial, zeros, size) != 0;
}

/* Also points each field's `initial` into the copy. */
static tw_status make_defaults(const tw_allocator *allocator, twi_type *facts, tw_field *fields) {
    for (tw_field *field = fields; field != fields + facts->type.field_count; field++) {
        if (!twi_has_default(field)) {
            field->initial = NULL;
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
    facts->layout_hash = twi_hash_string(type->name);
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        uint64_t shape = field->kind | (uint64_t)field->form << 8 | (uint64_t)field->length << 16;
        facts->layout_hash =
            twi_mix(twi_mix(facts->layout_hash, twi_hash_string(field->name)), shape);
        facts->has_blobs |= twi_is_blob_field(field);
        facts->has_entities |= field->kind == TW_ENTITY;
        packed += tw_field_size(field);
    }
    facts->is_dense = packed == type->size && !facts->has_blobs;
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

/* One allocation holds the facts, the fields and the names. */
static tw_status copy_type(const tw_allocator *allocator, const tw_type *type, twi_type **copy) {
    size_t bytes = sizeof(twi_type) + strlen(type->name) + 1;
    for (const tw_field *field = type->fields; field != twi_fields_end(type); field++) {
        bytes += sizeof *field + strlen(field->name) + 1;
    }
    twi_type *facts = twi_alloc_zeroed(allocator, bytes);
    if (!facts) {
        return TW_NO_MEMORY;
    }
    tw_field *fields = (tw_field *)(facts + 1);
    char *strings = (char *)(fields + type->field_count);
    facts->bytes = bytes;
    facts->type = *type;
    facts->type.name = copy_name(&strings, type->name);
    facts->type.fields = fields;
    facts->type.key = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        fields[i] = type->fields[i];
        fields[i].name = copy_name(&strings, fields[i].name);
    }
    tw_status status = lay_out(type, &facts->type, fields);
    if (status == TW_OK) {
        status = make_defaults(allocator, facts, fields);
    }
    if (status != TW_OK) {
        free_type(allocator, facts);
        return status;
    }
    facts->type.key = tw_type_key(&facts->type);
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
    fresh->next = first;
    entry->pointer = *kept = fresh;
    return TW_OK;
}

static tw_status intern(twi_family *family, const tw_type *type, size_t *spent,
                        const tw_type **interned) {
    TW_TRY(check_type(type));
    twi_type *fresh = NULL;
    TW_TRY(copy_type(&family->pool.allocator, type, &fresh));

    twi_type *kept = NULL;
    twi_spin_lock(&family->types_lock);
    tw_status status = find_or_keep(family, fresh, spent, &kept);
    twi_spin_unlock(&family->types_lock);
    if (kept != fresh) {
        free_type(&family->pool.allocator, fresh);
    }
    *interned = kept ? &kept->type : NULL;
    return status;
}

tw_status twi_intern(twi_family *family, const tw_type *type, const tw_type **interned) {
    return intern(family, type, &family->type_bytes, interned);
}

tw_status twi_intern_loaded(twi_family *family, const tw_type *type, const tw_type **interned) {
    return intern(family, type, &family->loaded_type_bytes, interned);
}

void twi_free_types(twi_family *family) {
    for (size_t i = 0; i < family->types.capacity; i++) {
        const twi_map_entry *entry = &family->types.entries[i];
        for (twi_type *facts = entry->key ? entry->pointer : NULL; facts;) {
            twi_type *next = facts->next;
            free_type(&family->pool.allocator, facts);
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
