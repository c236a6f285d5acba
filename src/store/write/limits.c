/* A tick that the writer could never store would stall its world for good, so it is
 * refused on the simulation's side, where its step fails and changes nothing. */
#include "sim/remainder.h"
#include "sim/weight.h"
#include "store/write/recording.h"

enum {
    MOST_RECORD_BYTES = 900 << 20, /* SQLite holds at most 1 GB in a row */
    WORTH_MEASURING = 256 << 20
};

static tw_status check_record(const twi_tick_job *job) {
    uint64_t size = job->commands.size;
    if (job->has_rows && size + twi_remainder_weight(job->state) > WORTH_MEASURING) {
        tw_bytes remainder = {0};
        tw_status status = twi_save_remainder(NULL, job->state, &remainder);
        size += remainder.size;
        tw_bytes_free(&remainder);
        TW_TRY(status);
    }
    if (size > MOST_RECORD_BYTES) {
        return tw_fail(TW_LIMIT, "a stored tick may have 900 MiB besides its rows: in commands, "
                                 "deferred changes, resources and free ids");
    }
    return TW_OK;
}

tw_status twi_check_storable(const twi_tick_job *job, tw_backend backend) {
    twi_heavy_field heavy;
    if (job->has_rows && twi_find_heavy_field(job->state, TWI_MOST_BLOCK_BYTES,
                                              twi_backend_of(backend)->least_item, &heavy)) {
        return tw_fail(TW_LIMIT, "%s.%s has more than 1 GiB in %d neighbouring rows",
                       heavy.type->name, heavy.field->name, TW_CHUNK_ROWS);
    }
    return check_record(job);
}
