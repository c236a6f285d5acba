/* Queries. A query is a plain value that belongs to no world; worlds cache what it matches.
 *
 *     TW_EACH(world, entity, (write, Position, p), (read, Velocity, v), (without, Frozen)) {
 *         p->x += v->vx;
 *     }
 *
 * Terms:  (read, T, name)  (write, T, name)  (with, T)   the entity has T
 *         (without, T)                                    it has not
 *         (any, T, name)  (any_write, T, name)  (with_any, T)
 *                                                         it has at least one of the types so named
 *         (optional, T, name)  (optional_write, T, name)  (with_optional, T)
 *                                                         either way
 * A name is NULL where the entity lacks the type.
 *
 * Archetypes are visited in the order of their sorted type names, and rows in order of arrival; a
 * removal moves the last row into the hole. A query that requires sparse types goes instead by the
 * rows of the smallest of their sets, which keep the same rule. While a query is open, a type that
 * it only reads cannot be written by any other route (TW_BUSY): declare it as written. */
#ifndef TICKWOOD_QUERY_H
#define TICKWOOD_QUERY_H

#include "entity.h"

/* A query passes over an entity with one of these tags, unless one of its terms names that tag.
 * Calls that take a handle treat it as any other. See also tw_enable and tw_instantiate. */
TW_TAG(TwDisabled);
TW_TAG(TwPrefab);

TW_BEGIN_C

enum { TW_MAX_TERMS = 32 };

typedef enum tw_match {
    TW_ALL,
    TW_ANY,
    TW_NONE,
    TW_OPTIONAL,
    TW_RESOURCE, /* in a processor: the column is the world's one value */
    TW_LOOKUP,   /* in a processor: it reads this type on other entities */
    TW_EVENTS    /* in a processor: it reads the events of this type */
} tw_match;

typedef enum tw_access { TW_FILTER, TW_READ, TW_WRITE } tw_access;

typedef struct tw_term {
    tw_key key; /* 0 to have it worked out */
    const tw_type *type;
    tw_match match;
    tw_access access;
} tw_term;

/* All zero matches every entity but the disabled and prefabs. A NULL query matches those too. */
typedef struct tw_query {
    uint32_t term_count;
    bool exact; /* the entity has no type but those named */
    /* Only entities with a read or written value that differs from, or is missing in, this world.
     */
    const tw_world *changed_since;
    tw_term terms[TW_MAX_TERMS];
} tw_query;

/* tw_query moving = TW_QUERY((read, Velocity, v), (without, Frozen)); */
#define TW_QUERY(...) TW_I_QUERY(TW_I_TERM, __VA_ARGS__)

/* Builds a query at run time. `type` must outlive the query. */
TW_API tw_status tw_query_add(tw_query *query, const tw_type *type, tw_match match,
                              tw_access access);

/* Consecutive rows of one archetype, or of the sparse set that the query goes by. A processor with
 * a sparse term gets only the rows that match, so there may be gaps. Each of the query's types is
 * in all of a chunk's rows, or in none. */
typedef struct tw_chunk {
    size_t count;
    const tw_entity *entities;
    size_t first_row; /* within the archetype or the set */
    const tw_world *world;
    /* The next five are set only for processors. */
    void *user;
    void *prepared;  /* what the processor's `prepare` gave */
    uint64_t stream; /* see random.h */
    int64_t tick;
    struct tw_worker *worker;
    void *columns[TW_MAX_TERMS]; /* an array per term; NULL for filters, tags and absent types */
} tw_chunk;

/* An open query. It must not move, and iterators close in the reverse of the order they opened. */
typedef struct tw_iter {
    tw_chunk chunk;
    uint64_t opaque[20];
} tw_iter;

/* tw_iter_read is for a const world, and refuses written terms. Close an iterator even if it did
 * not open: tw_iter_close returns the first failure of opening, advancing or the deferred changes.
 */
TW_API tw_status tw_iter_open(tw_iter *iter, tw_world *world, const tw_query *query);
TW_API tw_status tw_iter_read(tw_iter *iter, const tw_world *world, const tw_query *query);
TW_API bool tw_iter_next(tw_iter *iter);
TW_API tw_status tw_iter_close(tw_iter *iter);

/* Loops. `continue` and `break` work as usual, and so do `return` and `goto` in C++, and in C
 * under gcc and clang. TW_EACH names a tw_entity and a pointer per term; TW_EACH_CHUNK a const
 * tw_chunk * and arrays. */
#define TW_EACH(world, entity, ...) TW_I_LOOP(TW_I_EACH, entity)(world, entity, __VA_ARGS__)
#define TW_EACH_CHUNK(world, chunk, ...)                                                           \
    TW_I_LOOP(TW_I_EACH_CHUNK, chunk)(world, chunk, __VA_ARGS__)

/* The first failure of a loop on this thread since it last asked, or else the status of the last
 * loop. If nothing asks, the failure fails the tick that it is in, or the thread's next step. */
TW_API tw_status tw_loop_status(void);

TW_API tw_status tw_count(const tw_world *world, const tw_query *query, size_t *count);

/* Sets `count` to the number of matches, and writes the first `capacity` of them in order. */
TW_API tw_status tw_list_entities(const tw_world *world, const tw_query *query, tw_entity *entities,
                                  size_t capacity, size_t *count);

/* What to sort by: a type, and either one of its fields or a comparison of its values. */
typedef struct tw_order {
    const tw_type *type;
    const char *field; /* a number, an entity or text; a NaN comes last either way */
    int (*compare)(const void *a, const void *b, void *user); /* below 0 if `a` comes first */
    void *user;
    bool descending;
    uint64_t reserved[2];
} tw_order;

/* tw_list_entities of the matches that have the order's type, sorted; ties go by handle, lowest
 * first. A field that the type lacks is TW_NOT_FOUND, and an array or a list TW_INVALID. */
TW_API tw_status tw_list_sorted(const tw_world *world, const tw_query *query, const tw_order *order,
                                tw_entity *entities, size_t capacity, size_t *count);

/* Change every match. Moved rows are appended in order, or just relabelled when their new archetype
 * is empty. tw_set_all passes over the matches that lack the type, and tw_despawn_all goes from the
 * last to the first. */
#define tw_add_all(world, query, value) tw_add_all_values(world, query, TW_I_VALUES(value))
#define tw_set_all(world, query, value) tw_set_all_values(world, query, TW_I_VALUES(value))
#define tw_remove_all(world, query, Name) tw_remove_all_key(world, query, TW_KEY(Name))
TW_API tw_status tw_despawn_all(tw_world *world, const tw_query *query);
TW_API tw_status tw_add_all_values(tw_world *world, const tw_query *query, const tw_value *values,
                                   size_t count);
TW_API tw_status tw_set_all_values(tw_world *world, const tw_query *query, const tw_value *values,
                                   size_t count);
TW_API tw_status tw_remove_all_key(tw_world *world, const tw_query *query, tw_key key);

TW_END_C

#include "detail/loop.h"

#endif
