/* A call of tw_batch_step, checked and laid out for whichever way carries it out. */
#ifndef TWI_MODEL_BATCH_JOB_H
#define TWI_MODEL_BATCH_JOB_H

#include "model/batch/group.h"

/* The values of one group. Each column has an array of its own kind, which is aligned to 8 bytes.
 * Row r of the i-th chosen world is item `i * rows + r` of it, even if all rows are the same. */
typedef struct twi_staged {
    const twi_batch_group *group;
    void **columns;
    uint32_t *found; /* for an output that is padded: how many rows each chosen world had */
} twi_staged;

typedef struct twi_batch_job {
    const uint32_t *slots; /* never NULL; all different, unless the job only reads */
    size_t count;
    bool is_in_order;          /* the slots are 0, 1, 2... */
    const twi_staged *actions; /* which are known to fit their fields */
    size_t action_count;
    int64_t steps;
    const twi_staged *outputs;
    size_t output_count;
} twi_batch_job;

#endif
