/* A family's own copies of types, and the schema that says which of them a world has. */
#ifndef TWI_ECS_TYPES_TYPE_H
#define TWI_ECS_TYPES_TYPE_H

#include "ecs/family.h"
#include "ecs/storage/object.h"

/* Where a type's values are kept. ecs/storage/values.h has the operations on each kind. */
typedef enum twi_storage_kind {
    TWI_STORAGE_NONE,   /* a tag, which has no values */
    TWI_STORAGE_COLUMN, /* in a column of the entity's archetype, or of a sparse set, by row */
    TWI_STORAGE_STABLE  /* in one array for the whole world, by local index */
} twi_storage_kind;

/* Immutable, and lives as long as its family. */
typedef struct twi_type {
    tw_type type;
    uint64_t layout_hash; /* of the names and the fields; part of the state hash */
    uint8_t *defaults;    /* NULL if they are all zero */
    twi_storage_kind storage;
    uint32_t stable_slot; /* which of a state's stable columns holds its values */
    bool is_dense; /* no padding, text, chars or lists, and in order, so its bytes are its value */
    bool has_blobs;
    bool has_entities;
    bool is_loaded;       /* the family first met it in a save */
    bool has_own_offsets; /* which do not follow from the fields' names and kinds */
    size_t bytes;
    struct twi_type *next; /* with the same key and other defaults */
} twi_type;

static inline const twi_type *twi_facts(const tw_type *interned) {
    return (const twi_type *)interned;
}

static inline twi_storage_kind twi_storage_of(const tw_type *interned) {
    return twi_facts(interned)->storage;
}

static inline const tw_field *twi_fields_end(const tw_type *type) {
    return type->field_count > 0 ? type->fields + type->field_count : type->fields;
}

static inline size_t twi_field_items(const tw_field *field) {
    return field->form == TW_ARRAY ? field->length : 1;
}

static inline bool twi_is_integer_kind(tw_kind kind) {
    return kind >= TW_I8 && kind <= TW_U64;
}

/* The bytes of a character array that are state: those before its terminator, or else all. */
static inline size_t twi_chars_size(const tw_field *field, const void *place) {
    const char *end = memchr(place, '\0', field->length);
    return end ? (size_t)(end - (const char *)place) : field->length;
}

/* Whether the key is that of a sparse type; see tw_i_key_end. */
TW_INLINE bool twi_is_sparse(tw_key key) {
    return (int64_t)key > 0;
}

/* Whether two keys are of one type, though one may declare it chunked and the other sparse. */
TW_INLINE bool twi_same_but_for_storage(tw_key a, tw_key b) {
    return a << 1 == b << 1;
}

TW_INLINE tw_key twi_key_of(const tw_value *value) {
    return TWI_LIKELY(value->key) ? value->key : tw_type_key(value->type);
}

/* `what` is a word for the message, such as "type". */
tw_status twi_check_name(const char *what, const char *name);

/* Checks a type, lays it out, and gives the family's copy. */
tw_status twi_intern(twi_family *family, const tw_type *type, const tw_type **interned);

/* The same for a type that was read from bytes. */
tw_status twi_intern_loaded(twi_family *family, const tw_type *type, const tw_type **interned);

/* For two types with the same fields. */
bool twi_same_defaults(const tw_type *a, const tw_type *b);

void twi_free_types(twi_family *family);

typedef struct twi_schema {
    twi_object object;
    size_t count;
    size_t key_mask;
    const tw_type **by_key; /* a hash table, at most a quarter full */
    const tw_type *by_name[];
} twi_schema;

/* NULL if absent. `schema` may be NULL. */
TW_INLINE const tw_type *twi_schema_find(const twi_schema *schema, tw_key key) {
    for (size_t at = (size_t)key; schema; at++) {
        const tw_type *type = schema->by_key[at & schema->key_mask];
        if (TWI_LIKELY(!type || type->key == key)) {
            return type;
        }
    }
    return NULL;
}

/* The same, but it also finds a chunked type by the key of its sparse twin, and the reverse. */
const tw_type *twi_schema_find_either(const twi_schema *schema, tw_key key);

/* Adds an interned type, or replaces the one of the same name. */
tw_status twi_schema_put(twi_pool *pool, twi_schema **schema, const tw_type *type);

/* Takes out one that it has, of which the state holds no value. */
tw_status twi_schema_remove(twi_pool *pool, twi_schema **schema, const tw_type *type);

/* TW_MISMATCH, naming the field, if the world has another type under this one's name. */
tw_status twi_check_agrees(const tw_world *world, const tw_type *type);

/* The world's copy of a value's type, defined now if need be. */
tw_status twi_define_value(tw_world *world, const tw_value *value, const tw_type **type);

/* "f32", "f32[3]", "list of f32" or "enum of u8". */
const char *twi_describe_field(const tw_field *field, char text[32]);

/* Whether a field starts as anything but zeros. */
bool twi_has_default(const tw_field *field);

#endif
