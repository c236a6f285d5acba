/* A tick's own row in the catalog. Its record is the remainder (a varint size and the bytes), each
 * command as its type and payload with terminators, and a checksum that covers the hash too. */
#include "sim/remainder.h"
#include "store/write/recording.h"

enum {
    PART_SIZE = 16 << 20, /* SQLite holds at most 1 GB in a row */
    SHORTEST_CHAIN = 32,
    ROW_COST = 128 /* what reading one more row of the catalog is worth, in bytes */
};

static tw_status drop_edits(tw_bytes *staged, int64_t serial, int64_t tick) {
    return TWI_STAGE(staged, "DELETE FROM store_edits WHERE world = ? AND tick = ?",
                     twi_int(serial), twi_int(tick));
}

tw_status twi_stage_edits(tw_bytes *staged, int64_t serial, const tw_world *base,
                          const tw_world *world) {
    TW_TRY(drop_edits(staged, serial, tw_tick(world)));
    if (base && twi_shares_state(base, world)) {
        return TW_OK;
    }
    tw_bytes saved = {0};
    tw_status status = base ? tw_save_delta(base, world, &saved) : tw_save(world, &saved);
    for (size_t done = 0; status == TW_OK && done < saved.size; done += PART_SIZE) {
        status = TWI_STAGE(staged, "INSERT INTO store_edits VALUES (?, ?, ?, ?)", twi_int(serial),
                           twi_int(tw_tick(world)), twi_int((int64_t)(done / PART_SIZE)),
                           twi_sql_blob(saved.data + done, twi_min(PART_SIZE, saved.size - done)));
    }
    tw_bytes_free(&saved);
    return status;
}

/* A chain of deltas ends once it costs as much to read as a whole remainder. So reading a tick has
 * a bound, and the whole ones never take more room than the chain is counted as. */
static tw_status make_remainder(const twi_tick_job *job, twi_trail *trail, tw_bytes *remainder) {
    bool whole = trail->whole_size == 0 || job->is_start ||
                 (trail->chain_ticks >= SHORTEST_CHAIN && trail->chain_bytes >= trail->whole_size);
    TW_TRY(twi_save_remainder(whole ? NULL : trail->full, job->state, remainder));
    if (whole) {
        trail->whole_at = job->tick;
        trail->whole_size = remainder->size;
        trail->chain_ticks = trail->chain_bytes = 0;
    } else {
        trail->chain_ticks++;
        trail->chain_bytes += remainder->size + ROW_COST;
    }
    return TW_OK;
}

static tw_status stage_record(twi_table_writer *scribe, const twi_tick_job *job, twi_trail *trail) {
    int64_t serial = job->timeline->stored.serial;
    tw_bytes *remainder = &scribe->structs, *record = &scribe->blob;
    remainder->size = record->size = 0;
    if (job->has_rows) {
        TW_TRY(make_remainder(job, trail, remainder));
    }
    uint64_t hash = tw_hash(job->state);
    twi_writer writer = {.bytes = record};
    twi_put_sized(&writer, remainder->data, remainder->size);
    twi_put(&writer, job->commands.data, job->commands.size);
    twi_put_checksum(&writer, hash);
    TW_TRY(writer.status);
    TW_TRY(TWI_STAGE(&scribe->staged, "INSERT INTO store_ticks VALUES (?, ?, ?, ?, ?, ?)",
                     twi_int(serial), twi_int(job->tick), twi_int((int64_t)hash),
                     twi_int(job->is_start), job->has_rows ? twi_int(trail->whole_at) : twi_null(),
                     twi_sql_blob(record->data, record->size)));
    if (job->is_overtaken) {
        return TW_OK;
    }
    return TWI_STAGE(&scribe->staged,
                     "UPDATE store_worlds SET started = 1, last_tick = ?, entities = ?, hash = ?"
                     " WHERE serial = ?",
                     twi_int(job->tick), twi_int((int64_t)tw_entity_count(job->state)),
                     twi_int((int64_t)hash), twi_int(serial));
}

tw_status twi_stage_tick(twi_table_writer *scribe, twi_tick_job *job) {
    twi_recording *timeline = job->timeline;
    twi_trail *trail = &timeline->staged;
    if (timeline->epoch != scribe->epoch) {
        timeline->epoch = scribe->epoch;
        *trail = timeline->durable;
        twi_free_memos(&timeline->memos);
    }
    int64_t serial = timeline->stored.serial;
    if (job->edited) {
        TW_TRY(twi_stage_edits(&scribe->staged, serial, trail->last, job->edited));
    } else if (job->is_start || job->drops_saved) { /* a start has in it whatever was saved */
        TW_TRY(drop_edits(&scribe->staged, serial, job->tick + job->is_start));
    }
    TW_TRY(stage_record(scribe, job, trail));
    if (job->has_rows) {
        TW_TRY(twi_stage_rows(scribe, job));
        trail->full = job->state;
        trail->full_world = serial;
    }
    trail->last = job->state;
    job->trail = *trail;
    return TW_OK;
}
