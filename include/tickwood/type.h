/* Component types. One declaration, in any header, gives the struct and its description:
 *
 *     TW_COMPONENT(Position, (float, x), (float, y));
 *     TW_COMPONENT(Unit, (int32_t, health, 100), (tw_text, name, "recruit"), (tw_entity, leader),
 *                  (array, float, colour, 3), (list, tw_entity, followers));
 *     TW_TAG(Frozen);
 *     TW_ENUM(Team, RED, BLUE);
 *     TW_COMPONENT(Flag, (struct, Position, home), (enum, Team, team, BLUE), (chars, motto, 16));
 *
 * A field is (type, name), (type, name, default), (array, type, name, length) or
 * (list, type, name). The types are bool, int8_t to int64_t, uint8_t to uint64_t, int, unsigned,
 * float, double, tw_entity and, outside arrays and lists, tw_text. A field may also be
 * (struct, Type, name), (enum, Type, name), (chars, name, length), (structs, Type, name, length) or
 * (enums, Type, name, length). A world learns a type when it first stores a value of it. */
#ifndef TICKWOOD_TYPE_H
#define TICKWOOD_TYPE_H

#include "status.h"

TW_BEGIN_C

enum {
    TW_MAX_NAME = 48,          /* bytes in the name of a type, a field or a processor */
    TW_MAX_FIELDS = 256,       /* in a type, with those of its nested structs; the macros take 32 */
    TW_MAX_LABELS = 1024,      /* of an enum; the macros take 32 */
    TW_MAX_TYPES = 4096,       /* in a world */
    TW_MAX_ALIGN = 4096,       /* of a type, in bytes */
    TW_MAX_TYPE_SIZE = 1 << 24 /* bytes in one value */
};

typedef struct tw_world tw_world;

/* generation << 31 | id. Zero is no entity. A handle means the same entity in every fork. */
typedef uint64_t tw_entity;

/* A hash of a type's name and layout, by which worlds find it. Never store one. */
typedef uint64_t tw_key;

/* Immutable values that the engine owns; see text.h. All zero is empty. */
typedef struct tw_text {
    uint64_t opaque;
} tw_text;

typedef struct tw_list {
    uint64_t opaque;
} tw_list;

typedef enum tw_kind {
    TW_BOOL = 1,
    TW_I8,
    TW_I16,
    TW_I32,
    TW_I64,
    TW_U8,
    TW_U16,
    TW_U32,
    TW_U64,
    TW_F32,
    TW_F64,
    TW_ENTITY,
    TW_TEXT,
    TW_CHAR,  /* only in an array, which holds text up to a terminator or its end */
    TW_STRUCT /* only in a declaration: a world's copy has the struct's leaves instead */
} tw_kind;

typedef enum tw_form { TW_SCALAR, TW_ARRAY, TW_LIST } tw_form;

typedef enum tw_storage {
    TW_CHUNKED, /* in the archetype's chunks: the fastest to iterate */
    TW_STABLE,  /* in one array per type, where values do not move; see stable.h */
    TW_SPARSE   /* in one set per type, outside the archetype: the fastest to add and remove */
} tw_storage;

typedef struct tw_label {
    const char *name;
    int64_t value;
} tw_label;

/* The default and the labels of an enum field, which may also hold numbers that have no label. */
typedef struct tw_enum {
    int64_t initial;
    const tw_label *labels;
    size_t label_count;
} tw_enum;

enum { TW_LABELLED = 1 << 30 };

/* An enum is a scalar integer whose `length` is TW_LABELLED and whose `initial` is a tw_enum.
 *
 * A nested struct, or an array of them, has the kind TW_STRUCT and a tw_type as its `initial`. It
 * becomes one field for each of its leaves, with names such as "home.x" and "route.0.x", and it may
 * as well be declared so. An array of enums is an array of structs whose one field is named "". */
typedef struct tw_field {
    const char *name;
    tw_kind kind;
    tw_form form;
    uint32_t length;     /* of an array; otherwise 0 */
    uint32_t offset;     /* in the struct */
    const void *initial; /* the default: one item, or a C string for text and chars; NULL is zero */
} tw_field;

/* Names are a letter, then letters, digits and single underscores, with none last. Two types of a
 * world, or two fields of a type, may not differ only by case. Given a size, fields may lie in any
 * order, each aligned for its kind; a gap that no alignment up to `align` explains is TW_INVALID.
 */
typedef struct tw_type {
    const char *name;
    const tw_field *fields;
    uint32_t field_count; /* 0 for a tag */
    uint32_t size;        /* 0 asks tw_define to work out the size and the offsets */
    uint32_t align;       /* 0 for that of the fields */
    tw_storage storage;
    tw_key key; /* set in a world's copy; leave it 0 */
} tw_type;

/* A type and one value of it. Make one with TW_NEW, TW_VALUE or TW_DEFAULT. */
typedef struct tw_value {
    tw_key key; /* 0 to have it worked out */
    const tw_type *type;
    const void *data; /* NULL for the defaults */
} tw_value;

/* Teaches the world a type and gives its own copy, which lives as long as the world or any fork of
 * it. `defined` may be NULL. Defining a type again is harmless; the same name with another layout
 * is TW_MISMATCH, and the message names the field. */
TW_API tw_status tw_define(tw_world *world, const tw_type *type, const tw_type **defined);

/* Like tw_define, but if the world has the type in an older form, converts its values: new fields
 * take their defaults, fields may change places, and numbers may widen. A change that could lose
 * data is TW_MISMATCH. */
TW_API tw_status tw_upgrade(tw_world *world, const tw_type *type);

/* The world's type of that name in any case, or NULL. */
TW_API const tw_type *tw_find_type(const tw_world *world, const char *name);

/* The world's types, sorted by name. tw_type_at gives NULL past the end. */
TW_API size_t tw_type_count(const tw_world *world);
TW_API const tw_type *tw_type_at(const tw_world *world, size_t index);

/* Writes the defaults of one of a world's own types into `size` bytes at `value`. */
TW_API void tw_read_defaults(const tw_type *defined, void *value);

TW_API tw_key tw_type_key(const tw_type *type);

/* The field of that name in any case, or NULL. A dot may be written as two underscores. */
TW_API const tw_field *tw_find_field(const tw_type *type, const char *name);

/* A field's labels, which live as long as it does; NULL if it is no enum. */
TW_API const tw_enum *tw_field_enum(const tw_field *field);

/* "bool", "i8" ... "f64", "entity", "text", "char"; NULL for no kind. */
TW_API const char *tw_kind_name(tw_kind kind);

/* Bytes in one item of a kind, and bytes that a field takes in its struct. */
TW_API size_t tw_kind_size(tw_kind kind);
TW_API size_t tw_field_size(const tw_field *field);

/* Copies one field of `count` values to a packed array, and back. */
TW_API void tw_gather_field(const tw_type *type, const tw_field *field, const void *values,
                            size_t count, void *packed);
TW_API void tw_scatter_field(const tw_type *type, const tw_field *field, void *values, size_t count,
                             const void *packed);

TW_END_C

#include "detail/declare.h"

#define TW_COMPONENT(Name, ...) TW_I_COMPONENT(Name, TW_CHUNKED, 0, , __VA_ARGS__)
#define TW_ALIGNED_COMPONENT(Name, align, ...)                                                     \
    TW_I_COMPONENT(Name, TW_CHUNKED, align, TW_I_ALIGNAS(align), __VA_ARGS__)
#define TW_STABLE_COMPONENT(Name, ...) TW_I_COMPONENT(Name, TW_STABLE, 0, , __VA_ARGS__)
#define TW_TAG(Name) TW_I_TAG(Name, TW_CHUNKED)

/* For what comes and goes: adding or removing a sparse type moves no row. Every call takes it like
 * any other type; query.h says in what order it is visited. */
#define TW_SPARSE_COMPONENT(Name, ...) TW_I_COMPONENT(Name, TW_SPARSE, 0, , __VA_ARGS__)
#define TW_SPARSE_TAG(Name) TW_I_TAG(Name, TW_SPARSE)

/* Describes a struct that already exists, so that it serves as one from TW_COMPONENT does. List all
 * its members, in order: another type, another order or a member left out does not compile. */
#define TW_DESCRIBE(Name, ...) TW_I_EXISTING(Name, TW_CHUNKED, __VA_ARGS__)
#define TW_DESCRIBE_AS(Name, storage, ...) TW_I_EXISTING(Name, storage, __VA_ARGS__)

/* Declares an enum for fields; or describes an enum, or a typedef of an integer, that exists. */
#define TW_ENUM(Name, ...)                                                                         \
    typedef enum Name { __VA_ARGS__ } Name;                                                        \
    TW_I_ENUM(Name, __VA_ARGS__)
#define TW_DESCRIBE_ENUM(Name, ...) TW_I_ENUM(Name, __VA_ARGS__)

/* A declared type's description, a constant expression; and its key. */
#define TW_TYPE(Name) (&Name##_tw_type)
#define TW_KEY(Name) (Name##_tw_key)()

/* The same key, for a type that must have data. */
#ifdef __cplusplus
#define TW_I_DATA_KEY(Name) (TW_I_ZERO_IF_DATA(Name) + TW_KEY(Name))
#else
#define TW_I_DATA_KEY(Name) (Name##_tw_data_key)()
#endif

/* Values to pass to a call. TW_NEW is a C initialiser, so the fields it leaves out are zero;
 * TW_DEFAULT has the declared defaults, and is how to pass a tag. */
#define TW_NEW(Name, ...) TW_I_NEW(Name, __VA_ARGS__)
#define TW_VALUE(Name, pointer) (Name##_tw_value)(TW_I_EXACTLY(Name, pointer))
#define TW_DEFAULT(Name) (TW_I_STOP_UNLESS_DECLARED(Name)(Name##_tw_value)(NULL))

#endif
