/* The fast way: where a model allows it, a batch's worlds are kept side by side, and each rule runs
 * once over them all. A call that fails changes nothing; TW_UNSUPPORTED leaves it to the general
 * way. */
#ifndef TWI_MODEL_BATCH_FAST_H
#define TWI_MODEL_BATCH_FAST_H

#include "model/batch/job.h"
#include "model/batch/origin.h"
#include "model/batch/spread.h"

typedef struct twi_fast twi_fast;

/* The origin and the crew outlive the result. */
tw_status twi_fast_open(const twi_batch_origin *origin, size_t count, twi_crew *crew,
                        twi_fast **fast);
void twi_fast_close(twi_fast *fast);

tw_status twi_fast_put(twi_fast *fast, uint32_t slot, const tw_world *world);
tw_status twi_fast_get(twi_fast *fast, uint32_t slot, tw_world **world);
uint64_t twi_fast_seed(const twi_fast *fast, uint32_t slot);

tw_status twi_fast_serves(twi_fast *fast, const twi_batch_group *group);
tw_status twi_fast_step(twi_fast *fast, const twi_batch_job *job);
tw_status twi_fast_reset(twi_fast *fast, const uint32_t *slots, size_t count,
                         const uint64_t *seeds);
tw_status twi_fast_fork(twi_fast *fast, const uint32_t *slots, size_t count, twi_fast *source,
                        const uint32_t *parents, const uint64_t *seeds);

#endif
