/* A group's values into and out of one ordinary world, the `index`-th of those staged. */
#ifndef TWI_MODEL_BATCH_TRANSFER_H
#define TWI_MODEL_BATCH_TRANSFER_H

#include "model/batch/job.h"

/* A failure may leave some of them written. */
tw_status twi_write_group(tw_world *world, const twi_staged *staged, size_t index);

tw_status twi_read_group(const tw_world *world, const twi_staged *staged, size_t index);

#endif
