/* Between the caller's arrays, which have one kind and interleave their columns, and the staged
 * columns of job.h. Whatever can be wrong with an array is found before any world is touched. */
#ifndef TWI_MODEL_BATCH_ARRAYS_H
#define TWI_MODEL_BATCH_ARRAYS_H

#include "model/batch/job.h"

static inline const twi_batch_group *twi_group_of(const tw_batch_array *array) {
    return (const twi_batch_group *)(const void *)array->group;
}

tw_status twi_check_array(const tw_batch *batch, const tw_batch_array *array, bool is_action);

/* The words that a group needs for `count` worlds, and its layout in so many. */
size_t twi_staging_words(const twi_batch_group *group, size_t count);
twi_staged twi_lay_out_staging(const twi_batch_group *group, size_t count, uint64_t *words);

/* If an action does not fit, `failed` is the place of its world among the `count`. */
tw_status twi_stage_actions(const tw_batch_array *array, const twi_staged *staged, size_t count,
                            size_t *failed);

void twi_deliver_outputs(const tw_batch_array *array, const twi_staged *staged, size_t count);

#endif
