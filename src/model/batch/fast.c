/* No model suits the fast way yet. */
#include "model/batch/fast.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* clang-format off */
tw_status twi_fast_open(const twi_batch_origin *origin, size_t count, const tw_executor *executor, twi_fast **fast) { return tw_fail(TW_UNSUPPORTED, "the model does not suit"); }
void twi_fast_close(twi_fast *fast) {}
tw_status twi_fast_put(twi_fast *fast, uint32_t slot, const tw_world *world) { return TW_UNSUPPORTED; }
tw_status twi_fast_get(twi_fast *fast, uint32_t slot, tw_world **world) { return TW_UNSUPPORTED; }
uint64_t twi_fast_seed(const twi_fast *fast, uint32_t slot) { return 0; }
tw_status twi_fast_serves(twi_fast *fast, const twi_batch_group *group) { return TW_UNSUPPORTED; }
tw_status twi_fast_step(twi_fast *fast, const twi_batch_job *job) { return TW_UNSUPPORTED; }
tw_status twi_fast_reset(twi_fast *fast, const uint32_t *slots, size_t count, const uint64_t *seeds) { return TW_UNSUPPORTED; }
tw_status twi_fast_fork(twi_fast *fast, const uint32_t *slots, size_t count, twi_fast *source,
                   const uint32_t *parents, const uint64_t *seeds) { return TW_UNSUPPORTED; }
/* clang-format on */
