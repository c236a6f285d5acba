#include "store/pack/rebuild.h"

#include "store/read/read.h"

enum { MOST_UNCOMMITTED = 2048, MOST_STAGED_BYTES = 8 << 20 };

void twi_begin_rebuild(twi_rebuild *rebuild, const tw_store *host, tw_store *annex) {
    *rebuild = (twi_rebuild){.host = host, .writer = {.store = annex, .epoch = 1}};
    rebuild->recording.store = annex;
}

void twi_free_rebuild(twi_rebuild *rebuild) {
    twi_reset_table_writer(&rebuild->writer);
    twi_forget_blocks(&rebuild->recording.known_blocks);
    tw_destroy(&rebuild->world);
    tw_destroy(&rebuild->written);
    TWI_ARRAY_FREE(NULL, &rebuild->gaps);
}

/* ---- Committing ---- */

static tw_status write_generation(twi_db *db, void *user) {
    twi_rebuild *r = user;
    const twi_stored *stored = &r->recording.stored;
    for (size_t i = 0; i < r->gaps.count; i++) {
        TW_TRY(twi_insert_gap(db, stored->serial, r->gaps.items[i]));
    }
    r->gaps.count = r->uncommitted = 0;
    return twi_write_summary(db, stored);
}

tw_status twi_commit_if_due(twi_rebuild *rebuild) {
    if (++rebuild->uncommitted < MOST_UNCOMMITTED &&
        rebuild->writer.staged.size < MOST_STAGED_BYTES) {
        return TW_OK;
    }
    TW_TRY(twi_commit(&rebuild->writer, write_generation, rebuild));
    return twi_seal_grown(&rebuild->writer);
}

/* ---- Generations ---- */

typedef struct succession {
    twi_rebuild *rebuild;
    twi_stored heir;
} succession;

static tw_status write_succession(twi_db *db, void *user) {
    succession *s = user;
    TW_TRY(write_generation(db, s->rebuild));
    return twi_insert_world(db, &s->heir);
}

tw_status twi_rebuild_generation(twi_rebuild *rebuild, const tw_stored_info *info) {
    twi_recording *recording = &rebuild->recording;
    const twi_stored *parent = &recording->stored;
    if (parent->serial && !(parent->info.removed && parent->info.started &&
                            parent->info.last_tick == info->forked_at)) {
        return twi_refuse_pack("a fork does not begin where its parent ends");
    }
    succession s = {rebuild, {.parent = parent->serial, .base = parent->serial, .info = *info}};
    tw_stored_info *heir = &s.heir.info;
    heir->parent_id = parent->info.id;
    heir->first_tick = parent->serial ? parent->info.first_tick : info->forked_at;
    heir->last_tick = parent->serial ? info->forked_at : info->forked_at - 1;
    heir->tick = info->forked_at + 1;
    heir->entity_count = parent->info.entity_count;
    heir->hash = parent->info.hash;
    tw_stored_info described = *heir;
    TW_TRY(twi_commit(&rebuild->writer, write_succession, &s));
    recording->stored = s.heir;
    recording->stored.info = described;
    recording->epoch = 0; /* so that it forgets where the parent's blocks were */
    tw_make_id(&recording->run);
    rebuild->next_tick = rebuild->least_tick = info->forked_at;
    rebuild->gap = (twi_tick_span){INT64_MIN, INT64_MIN};
    return TW_OK;
}

static void pass_tick(twi_rebuild *r, int64_t tick, bool is_kept) {
    tw_stored_info *info = &r->recording.stored.info;
    info->started = true;
    info->last_tick = tick;
    info->tick = r->next_tick = tick + 1;
    r->has_last_tick = is_kept;
    r->has_last_state = false;
}

tw_status twi_rebuild_gap(twi_rebuild *rebuild, twi_tick_span gap) {
    if (!rebuild->recording.stored.serial || gap.first != rebuild->next_tick ||
        gap.last < gap.first) {
        return twi_refuse_pack("a gap is out of order");
    }
    TW_TRY(TWI_RESERVE(NULL, &rebuild->gaps, 1));
    rebuild->least_tick = gap.first;
    if (gap.first - 1 == rebuild->gap.last) { /* it grew while it was being packed */
        gap.first = rebuild->gap.first;
    }
    rebuild->gaps.items[rebuild->gaps.count++] = rebuild->gap = gap;
    pass_tick(rebuild, gap.last, false);
    return TW_OK;
}

/* ---- States ---- */

static tw_status blame_pack(tw_status status) {
    if (status == TW_OK || twi_is_temporary(status) || status == TW_UNSUPPORTED) {
        return status;
    }
    twi_last_error()->status = TW_CORRUPT;
    return twi_at(TW_CORRUPT, "the pack is damaged");
}

/* `tick` is the tw_tick that the bytes must lead to. */
static tw_status inspect(twi_reader saved, int64_t tick, tw_saved_info *info) {
    TW_TRY(blame_pack(tw_inspect_saved(saved.at, saved.left, info)));
    return info->tick == tick ? TW_OK : twi_refuse_pack("a state is of another tick");
}

static tw_status load(twi_rebuild *r, twi_reader saved, const tw_saved_info *info) {
    if (!info->is_delta) {
        tw_destroy(&r->world);
        TW_TRY(twi_new_world(r->host, &r->world));
    }
    if (!r->world) {
        return twi_refuse_pack("its first state is a delta");
    }
    TW_TRY(blame_pack(tw_load(r->world, saved.at, saved.left)));
    return tw_tick(r->world) == info->tick ? TW_OK : twi_refuse_pack("a state is of another tick");
}

static tw_status stage_edits(twi_rebuild *r, int64_t tick, twi_reader edits, tw_saved_info *info) {
    if (edits.left == 0) {
        return TW_OK;
    }
    TW_TRY(inspect(edits, tick, info));
    tw_bytes borrowed = {.data = (uint8_t *)edits.at, .size = edits.left};
    return twi_stage_saved_edits(&r->writer.staged, r->recording.stored.serial, tick, &borrowed);
}

/* ---- Ticks ---- */

static tw_status stage_state(twi_rebuild *r, const twi_pack_tick *tick, twi_tick_job *job) {
    tw_saved_info saved;
    TW_TRY(inspect(tick->state, tick->tick + 1, &saved));
    TW_TRY(load(r, tick->state, &saved));
    TW_TRY(tw_snapshot(r->world, &job->state));
    TW_TRY(twi_check_storable(job, r->recording.stored.info.backend));
    return twi_stage_tick(&r->writer, job);
}

static tw_status stage_tick_with_rows(twi_rebuild *r, const twi_pack_tick *tick) {
    twi_recording *recording = &r->recording;
    twi_tick_job job = {
        .recording = recording,
        .tick = tick->tick,
        .is_start = tick->tick == recording->stored.info.forked_at,
        .has_rows = true,
        .is_overtaken = true, /* as write_generation sees to the summary */
        .commands = {.data = (uint8_t *)tick->commands.at, .size = tick->commands.left},
        .run = recording->run};
    if (recording->durable.full_world != recording->stored.serial && !job.is_start) {
        recording->durable = (twi_baseline){0}; /* no chain or row follows from an ancestor's */
    }
    tw_status status = stage_state(r, tick, &job);
    tw_destroy(&r->written);
    r->written = job.state;
    recording->durable = job.baseline;
    TW_TRY(status);
    r->uncommitted += tw_entity_count(r->world) / TW_CHUNK_ROWS;
    recording->stored.info.entity_count = tw_entity_count(r->world);
    recording->stored.info.hash = tw_hash(r->world);
    return TW_OK;
}

static tw_status stage_tick_without_rows(twi_rebuild *r, const twi_pack_tick *tick) {
    twi_stored *stored = &r->recording.stored;
    twi_tick_row row = {stored->serial, tick->tick, tick->hash,
                        .is_start = tick->tick == stored->info.forked_at,
                        .commands = tick->commands};
    stored->info.hash = tick->hash;
    return twi_stage_tick_row(&r->writer.staged, &row, &r->writer.blob);
}

static tw_status stage_kept_tick(twi_rebuild *r, const twi_pack_tick *tick) {
    bool has_rows = tick->state.left > 0;
    bool can_replay = r->recording.stored.info.started && r->has_last_tick;
    if (tick->has_only_edits || !(has_rows || can_replay)) {
        return twi_refuse_pack("a tick has no state, and none to be replayed from");
    }
    TW_TRY(has_rows ? stage_tick_with_rows(r, tick) : stage_tick_without_rows(r, tick));
    pass_tick(r, tick->tick, true);
    r->has_last_state = has_rows;
    return TW_OK;
}

tw_status twi_rebuild_tick(twi_rebuild *rebuild, const twi_pack_tick *tick) {
    bool is_kept = tick->tick == rebuild->next_tick;
    if (!rebuild->recording.stored.serial || tick->tick < rebuild->least_tick ||
        tick->tick > rebuild->next_tick || (!is_kept && tick->state.left > 0)) {
        return twi_refuse_pack("a tick is out of order");
    }
    rebuild->least_tick = tick->tick + 1;
    if (is_kept) {
        TW_TRY(stage_kept_tick(rebuild, tick));
    } else if (!tick->has_only_edits) {
        TW_TRY(stage_tick_without_rows(rebuild, tick));
    }
    return stage_edits(rebuild, tick->tick, tick->edits, &(tw_saved_info){0});
}

/* ---- The present ---- */

/* It can be loaded, and so checked, unless it lies past a tick that has no rows. */
static tw_status check_present(twi_rebuild *r, const twi_pack_present *present,
                               const tw_saved_info *edits) {
    if (edits->is_delta && !r->has_last_tick) {
        return twi_refuse_pack("its present follows no tick");
    }
    bool is_sound = present->hash == edits->hash;
    if (!edits->is_delta || r->has_last_state) {
        if (present->edits.left > 0) {
            TW_TRY(load(r, present->edits, edits));
        }
        is_sound &= present->entity_count == tw_entity_count(r->world);
    }
    return is_sound ? TW_OK : twi_refuse_pack("its present is not what it says");
}

tw_status twi_rebuild_present(twi_rebuild *rebuild, const twi_pack_present *present,
                              const char *note) {
    twi_stored *stored = &rebuild->recording.stored;
    if (!stored->serial || stored->info.removed) {
        return twi_refuse_pack("it ends before its world begins");
    }
    tw_saved_info edits = {.is_delta = true, .hash = stored->info.hash};
    TW_TRY(stage_edits(rebuild, stored->info.tick, present->edits, &edits));
    TW_TRY(check_present(rebuild, present, &edits));
    stored->info.entity_count = present->entity_count;
    stored->info.hash = present->hash;
    TW_TRY(twi_commit(&rebuild->writer, write_generation, rebuild));
    if (*note) {
        TW_TRY(tw_store_set_note(rebuild->writer.store, stored->info.id.text, note));
    }
    return twi_seal_all(&rebuild->writer, &(bool){false});
}
