/* Moves a group's columns between staged arrays and the stalks of a tile. */
#ifndef TWI_MODEL_BATCH_SHEAF_COLUMNS_H
#define TWI_MODEL_BATCH_SHEAF_COLUMNS_H

#include "model/batch/job.h"
#include "model/batch/sheaf/tile.h"

/* Where one column's value is for one entity: at `fixed` for all worlds, or else in each stalk. */
typedef struct twi_sheaf_place {
    const void *fixed;
    size_t offset;
} twi_sheaf_place;

/* All zero is none. It must not move. */
typedef struct twi_sheaf_group {
    twi_expr_arena arena;
    size_t stalk_size;        /* that it was laid out for; 0 if it was not */
    twi_entity_list entities; /* that may be rows, by id; a group of one row has one that is 0 */
    twi_sheaf_place *places;  /* for each column, those of each entity */
    twi_unrolled **values;    /* for each column, NULL unless it is an expression */
    twi_unrolled filter;
} twi_sheaf_group;

/* Does nothing if `laid_out` is still right for the sheaf. */
tw_status twi_lay_out_group(twi_sheaf_group *laid_out, const twi_sheaf *sheaf,
                            const twi_batch_group *group);
void twi_free_sheaf_group(twi_sheaf_group *laid_out);

/* Gives each world its own copy of the resources that the group would write. */
tw_status twi_unshare_group(twi_sheaf *sheaf, const twi_batch_group *group);

tw_status twi_write_tile(twi_sheaf_tile *tile, const twi_sheaf_group *laid_out,
                         const twi_staged *staged);
tw_status twi_read_tile(twi_sheaf_tile *tile, const twi_sheaf_group *laid_out,
                        const twi_staged *staged);

#endif
