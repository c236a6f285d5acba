/* Staging one tick: the edits before it, its own row in the catalog, and then its entities' rows.
 */
#include "sim/remainder.h"
#include "store/catalog/ticks.h"
#include "store/write/recording.h"

enum {
    SHORTEST_CHAIN = 32,
    ROW_COST = 128 /* what reading one more row of the catalog is worth, in bytes */
};

tw_status twi_stage_edits(tw_bytes *staged, int64_t serial, const tw_world *base,
                          const tw_world *world) {
    tw_bytes saved = {0};
    tw_status status = TW_OK;
    if (!base || !twi_shares_state(base, world)) {
        status = base ? tw_save_delta(base, world, &saved) : tw_save(world, &saved);
    }
    if (status == TW_OK) {
        status = twi_stage_saved_edits(staged, serial, tw_tick(world), &saved);
    }
    tw_bytes_free(&saved);
    return status;
}

/* A chain of deltas ends once it costs as much to read as a whole remainder. So reading a tick has
 * a bound, and the whole ones never take more room than the chain is counted as. */
static tw_status make_remainder(const twi_tick_job *job, twi_baseline *baseline,
                                tw_bytes *remainder) {
    bool whole =
        baseline->whole_size == 0 || job->is_start ||
        (baseline->chain_ticks >= SHORTEST_CHAIN && baseline->chain_bytes >= baseline->whole_size);
    TW_TRY(twi_save_remainder(whole ? NULL : baseline->full, job->state, remainder));
    if (whole) {
        baseline->whole_at = job->tick;
        baseline->whole_size = remainder->size;
        baseline->chain_ticks = baseline->chain_bytes = 0;
    } else {
        baseline->chain_ticks++;
        baseline->chain_bytes += remainder->size + ROW_COST;
    }
    return TW_OK;
}

static tw_status stage_record(twi_table_writer *writer, const twi_tick_job *job,
                              twi_baseline *baseline) {
    tw_bytes *remainder = &writer->structs;
    remainder->size = 0;
    if (job->has_rows) {
        TW_TRY(make_remainder(job, baseline, remainder));
    }
    twi_tick_row row = {job->recording->stored.serial,
                        job->tick,
                        tw_hash(job->state),
                        job->is_start,
                        job->has_rows,
                        baseline->whole_at,
                        .remainder = {remainder->data, remainder->size, false},
                        .commands = {job->commands.data, job->commands.size, false}};
    TW_TRY(twi_stage_tick_row(&writer->staged, &row, &writer->blob));
    if (job->is_overtaken) {
        return TW_OK;
    }
    return twi_stage_present(&writer->staged, row.world, job->state, row.hash, true);
}

tw_status twi_stage_tick(twi_table_writer *writer, twi_tick_job *job) {
    twi_recording *recording = job->recording;
    twi_baseline *baseline = &recording->staged;
    if (recording->epoch != writer->epoch) {
        recording->epoch = writer->epoch;
        *baseline = recording->durable;
        twi_forget_blocks(&recording->known_blocks);
    }
    int64_t serial = recording->stored.serial;
    if (job->edited) {
        TW_TRY(twi_stage_edits(&writer->staged, serial, baseline->last, job->edited));
    } else if (job->is_start || job->drops_saved) { /* a start has in it whatever was saved */
        TW_TRY(twi_stage_saved_edits(&writer->staged, serial, job->tick + job->is_start,
                                     &(tw_bytes){0}));
    }
    TW_TRY(stage_record(writer, job, baseline));
    if (job->has_rows) {
        TW_TRY(twi_stage_rows(writer, job));
        baseline->full = job->state;
        baseline->full_world = serial;
    }
    baseline->last = job->state;
    job->baseline = *baseline;
    return TW_OK;
}
