/* One table's rows at one tick are a slice of that table: its entities in order, and then an
 * inactive row for each entity that has left it since the last tick with rows. This takes their
 * values from the snapshots of the two ticks, a column at a time. */
#ifndef TWI_STORE_WRITE_SLICE_H
#define TWI_STORE_WRITE_SLICE_H

#include "store/write/recording.h"

/* An archetype or a sparse set in a snapshot; it has no rows if the snapshot has no such one. */
typedef struct twi_slice_side {
    const tw_world *world;
    const tw_archetype *archetype;
    const tw_type *const *types;
    size_t rows;
    size_t chunk_rows;
} twi_slice_side;

typedef struct twi_new_slice {
    twi_table_writer *writer;
    const twi_tick_job *job;
    twi_table *table;
    twi_slice_side now;
    twi_slice_side before;
    const twi_index *shared; /* the blocks of `before`; empty if they cannot be shared */
} twi_new_slice;

/* A column of entity ids or of a field, and where its values are found. */
typedef struct twi_field_source {
    size_t column;
    size_t type;
    uint32_t field;
} twi_field_source;

twi_slice_side twi_side_of(const tw_world *world, const tw_archetype *archetype);

/* Moves to the next field; false after the last. Start from {.column = TWI_ENTITY_ID}. */
bool twi_next_field(const twi_table_layout *layout, twi_field_source *s);

/* Fills the writer's `departed`. They are put in order of id, in which they compress better, unless
 * they are too many to sort quickly. */
tw_status twi_find_departed(const twi_new_slice *sl);

/* Both append to `cells`: some rows of one side, or some of the departed. */
tw_status twi_gather_rows(const twi_new_slice *sl, const twi_slice_side *in,
                          const twi_field_source *s, size_t row, size_t count, twi_cells *cells);
tw_status twi_gather_departed(const twi_new_slice *sl, const twi_field_source *s, size_t first,
                              size_t count, twi_cells *cells);

/* Whether those rows lie in the very same chunks on both sides, and so are surely unchanged. */
bool twi_has_same_chunks(const twi_new_slice *sl, const twi_field_source *s, size_t first,
                         size_t count);

#endif
