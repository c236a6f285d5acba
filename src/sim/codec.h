/* The bytes of a saved state, version 1. A whole state is a delta from nothing, so there is one
 * format.
 *
 * Numbers are varints unless they have a width; a string is its size and bytes, with a terminator.
 *
 *   saved     = "TWST" u8(version) u8(is delta) u64(tick) u64(hash) u64(schema hash) u64(base hash)
 *               remainder rows sections u64(XXH3 of all before it)
 *   remainder = u8(which parts follow; see below) zigzag(tick) part...
 *     FRESH       starts from nothing: domain bits, domain
 *     SEED        u64
 *     TYPES       count, type...: those that the base lacks
 *     IDS         ids issued, free handles, then patches of the stack of free handles
 *     RESOURCES   count, then each: type, u8(has a value; else it is the base's), value
 *     PENDING     count, then each: kind, entity, count, then each: type, u8(has a value), value
 *     PROCESSORS  count, then each: name, source, zigzag(priority)
 *     SECTIONS    nothing here: it says that there are sections
 *   rows      = count of archetypes that differ; for each: count, type...;
 *               then for each again: rows, patches of handles;
 *               then for each that has rows: patches of each type that has fields
 *   sections  = nothing, or (tag, body)... 0, with rising tags
 *     1, SETS     count of sparse sets that differ; for each: type, rows, patches of handles, and
 *                 patches of values if it has rows and fields
 *     2, INTERVALS  after PROCESSORS, if one has an interval; for each of them: interval, offset
 *     3, EVENTS   if they differ: count of types; for each: type, count, how many wait, values
 *   patches   = (rows, rows skipped before them, values)... 0, among the rows that the base has
 *               too; then the values of all the further rows
 *   type      = its number among the types so far; a new number is followed by the declaration
 *
 * A new kind of state takes the next tag, and is left out when there is none of it. A reader
 * refuses a tag that it does not know, since it would lose state by passing over it.
 *
 * Values and declarations are as ecs/value.h writes them. A handle is a u64. */
#ifndef TWI_SIM_CODEC_H
#define TWI_SIM_CODEC_H

#include "ecs/types/value.h"
#include "ecs/world.h"

enum {
    TWI_PART_FRESH = 1,
    TWI_PART_SEED = 2,
    TWI_PART_TYPES = 4,
    TWI_PART_IDS = 8,
    TWI_PART_RESOURCES = 16,
    TWI_PART_PENDING = 32,
    TWI_PART_PROCESSORS = 64,
    TWI_PART_SECTIONS = 128
};

enum { TWI_END_OF_SECTIONS, TWI_SECTION_SETS, TWI_SECTION_INTERVALS, TWI_SECTION_EVENTS };

/* Appends a remainder and, if `with_rows`, the rows. `base` may be NULL. */
tw_status twi_encode(const tw_world *base, const tw_world *world, bool with_rows, tw_bytes *bytes);

typedef struct twi_span {
    uint32_t archetype; /* 0 for the stack of free handles, or a sparse set */
    uint32_t first;
    uint32_t count;
} twi_span;

/* Applies bytes to a world that is thrown away if they turn out bad. */
typedef struct twi_decoder {
    twi_reader reader;
    tw_world *world;
    bool with_rows;
    bool only_types; /* stop after that part */
    TWI_ARRAY(const tw_type *) types;
    TWI_ARRAY(tw_value) values;    /* scratch */
    TWI_ARRAY(twi_span) arrivals;  /* handles that were written, and are yet to be indexed */
    TWI_ARRAY(tw_entity) departed; /* from a row of an archetype, and so perhaps dead */
} twi_decoder;

tw_status twi_decode(tw_world *world, const void *bytes, size_t size, bool with_rows);

tw_status twi_refuse_damaged(const char *part);
tw_status twi_decode_type(twi_decoder *self, const tw_type **type);

/* Reads the next patch. The last, which it makes up, has the rows from `kept` to `rows`. */
typedef struct twi_patches {
    size_t kept;
    size_t rows;
    size_t first;
    size_t count;
    bool is_done;
} twi_patches;

bool twi_next_patch(twi_reader *reader, twi_patches *patches);

/* Overwrites handles in a column, and notes their arrival. */
tw_status twi_decode_handles(twi_decoder *self, twi_column **column, twi_span span);

tw_status twi_decode_rows(twi_decoder *decoder);

/* The fewest bytes that a new row's values could take. */
uint64_t twi_least_row_bytes(const twi_shape *shape);

/* Reads the values of an archetype or a set that is the caller's own, and has its handles. */
tw_status twi_decode_columns(twi_decoder *self, tw_archetype *archetype, size_t old_rows);

tw_status twi_decode_sets(twi_decoder *self);

/* Refuses bytes that despawned an entity, but left it in a set. */
tw_status twi_check_sets_alive(const twi_decoder *self);

/* Makes room for the records of the ids issued from `first` on, of which at most `most_used` are
 * alive or free. Refuses more ids than that leaves likely. */
tw_status twi_make_records(tw_world *world, size_t first, size_t most_used);

#endif
