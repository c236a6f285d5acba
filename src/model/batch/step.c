/* tw_batch_step: the actions are staged, the fast way or the general way does the job, and the
 * outputs are delivered. The general way keeps each world's state until all have succeeded. */
#include "base/error.h"
#include "model/batch/arrays.h"
#include "model/batch/slots.h"
#include "model/batch/transfer.h"
#include "model/batch/undo.h"
#include "tickwood/interrupt.h"

enum { MOST_ARRAYS = 256 };

/* ---- The general way ---- */

typedef struct stepping {
    tw_batch *batch;
    const twi_batch_job *job;
    tw_world **worlds; /* one for each of the job's slots */
} stepping;

static tw_status read_outputs(const twi_batch_job *job, const tw_world *world, size_t index) {
    for (size_t i = 0; i < job->output_count; i++) {
        TW_TRY(twi_read_group(world, &job->outputs[i], index));
    }
    return TW_OK;
}

static tw_status change_one(size_t index, void *user) {
    const stepping *self = user;
    const twi_batch_job *job = self->job;
    tw_world *world = self->worlds[index];
    if (job->steps == 0) {
        TW_TRY(tw_check_interrupt()); /* which a tick would ask */
    }
    twi_keep_undo(&self->batch->undo.items[index], world);
    world->is_expendable = true;
    for (size_t i = 0; i < job->action_count; i++) {
        TW_TRY(twi_write_group(world, &job->actions[i], index));
    }
    TW_TRY(tw_run(world, job->steps));
    return read_outputs(job, world, index);
}

static tw_status commit_one(size_t index, void *user) {
    const stepping *self = user;
    twi_drop_undo(&self->batch->undo.items[index], self->worlds[index]);
    return TW_OK;
}

static tw_status change_all(stepping *self, size_t *failed) {
    tw_batch *batch = self->batch;
    const twi_batch_job *job = self->job;
    TW_TRY(TWI_RESERVE(NULL, &batch->undo, job->count));
    for (size_t i = 0; i < job->count; i++) {
        twi_batch_slot *slot = &batch->slots[job->slots[i]];
        if (!slot->world) {
            TW_TRY(twi_fast_get(batch->fast, job->slots[i], &slot->world));
        }
        self->worlds[i] = slot->world;
        batch->undo.items[i].is_kept = false;
    }
    twi_pace *pace = job->steps > 0 ? &batch->step_pace : &batch->read_pace;
    double units = job->steps > 0 ? (double)job->steps : 1;
    tw_status status = twi_spread(
        &batch->crew, &(twi_spread_loop){change_one, self, job->count, pace, units}, failed);
    if (status == TW_OK) {
        twi_spread_loop commit = {commit_one, self, job->count, &batch->commit_pace, 1};
        return twi_spread(&batch->crew, &commit, failed);
    }
    for (size_t i = 0; i < job->count; i++) {
        if (batch->undo.items[i].is_kept) {
            twi_apply_undo(&batch->undo.items[i], self->worlds[i]);
        }
    }
    return status;
}

static tw_status read_one(size_t index, void *user) {
    const stepping *self = user;
    TW_TRY(tw_check_interrupt());
    return read_outputs(self->job, self->worlds[index], index);
}

/* A world that the fast way holds is read from a copy, and so is one that is chosen again, since
 * a live world belongs to one thread. */
static tw_status read_all(stepping *self, size_t *failed) {
    tw_batch *batch = self->batch;
    const twi_batch_job *job = self->job;
    tw_status status = TW_OK;
    size_t ready = 0;
    for (; status == TW_OK && ready < job->count; ready++) {
        twi_batch_slot *slot = &batch->slots[job->slots[ready]];
        self->worlds[ready] = slot->world;
        if (!slot->world) {
            status = twi_fast_get(batch->fast, job->slots[ready], &self->worlds[ready]);
        } else if (slot->is_chosen) {
            status = tw_snapshot(slot->world, &self->worlds[ready]);
        }
        slot->is_chosen = true;
    }
    if (status == TW_OK) {
        twi_spread_loop loop = {read_one, self, job->count, &batch->read_pace, 1};
        status = twi_spread(&batch->crew, &loop, failed);
    }
    for (size_t i = 0; i < ready; i++) {
        twi_batch_slot *slot = &batch->slots[job->slots[i]];
        slot->is_chosen = false;
        if (self->worlds[i] != slot->world) {
            tw_destroy(&self->worlds[i]);
        }
    }
    return status;
}

static bool only_reads(const twi_batch_job *job) {
    return job->steps == 0 && job->action_count == 0;
}

static tw_status run_generally(tw_batch *batch, const twi_batch_job *job) {
    TW_TRY(TWI_RESERVE(NULL, &batch->made, job->count));
    stepping self = {batch, job, batch->made.items};
    size_t failed = job->count;
    tw_status status = tw_check_interrupt();
    if (status == TW_OK) {
        status = only_reads(job) ? read_all(&self, &failed) : change_all(&self, &failed);
    }
    return failed < job->count ? twi_in_slot(batch, job->slots[failed], status) : status;
}

/* ---- The call ---- */

static void note_slow_groups(tw_batch *batch, const twi_staged *staged, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (staged[i].group->why_slow[0]) {
            batch->why_slow = staged[i].group->why_slow;
        }
    }
}

static tw_status run(tw_batch *batch, const twi_batch_job *job) {
    note_slow_groups(batch, job->actions, job->action_count);
    note_slow_groups(batch, job->outputs, job->output_count);
    TW_TRY(twi_hand_over(batch, job->slots, job->count));
    if (!batch->why_slow) {
        tw_status status = twi_fast_step(batch->fast, job);
        if (!twi_is_declined(batch, status, batch->why_declined)) {
            return status;
        }
    }
    return run_generally(batch, job);
}

/* Adds the words that the arrays need. */
static tw_status check_arrays(const tw_batch *batch, const tw_batch_array *arrays, size_t count,
                              bool are_actions, size_t *words) {
    if (count > MOST_ARRAYS) {
        return tw_fail(TW_LIMIT, "a call takes at most %d arrays each way", MOST_ARRAYS);
    }
    for (size_t i = 0; i < count; i++) {
        if (!arrays || (!arrays[i].data && batch->chosen.count > 0)) {
            return tw_fail(TW_INVALID, "an array is missing");
        }
        TW_TRY(twi_check_array(batch, &arrays[i], are_actions));
        *words += twi_staging_words(twi_group_of(&arrays[i]), batch->chosen.count);
    }
    return TW_OK;
}

/* Gives the first word that is left. */
static uint64_t *lay_out(const tw_batch_array *arrays, size_t count, size_t worlds, uint64_t *words,
                         twi_staged *staged) {
    for (size_t i = 0; i < count; i++) {
        staged[i] = twi_lay_out_staging(twi_group_of(&arrays[i]), worlds, words);
        words += twi_staging_words(staged[i].group, worlds);
    }
    return words;
}

/* `job` has only its counts so far. */
static tw_status step(tw_batch *batch, const uint32_t *worlds, twi_batch_job job,
                      const tw_batch_array *actions, const tw_batch_array *outputs) {
    if (job.steps < 0) {
        return tw_fail(TW_INVALID, "cannot run %lld steps", (long long)job.steps);
    }
    size_t words = 0;
    TW_TRY(twi_choose_slots(batch, worlds, job.count, only_reads(&job), &batch->chosen));
    TW_TRY(check_arrays(batch, actions, job.action_count, true, &words));
    TW_TRY(check_arrays(batch, outputs, job.output_count, false, &words));
    if (job.count == 0) {
        return TW_OK;
    }
    TW_TRY(TWI_RESERVE(NULL, &batch->staging, words));
    twi_staged going_in[MOST_ARRAYS], coming_out[MOST_ARRAYS];
    uint64_t *rest = lay_out(actions, job.action_count, job.count, batch->staging.items, going_in);
    lay_out(outputs, job.output_count, job.count, rest, coming_out);
    job.slots = batch->chosen.items;
    job.is_in_order = !worlds;
    job.actions = going_in;
    job.outputs = coming_out;

    for (size_t i = 0; i < job.action_count; i++) {
        size_t failed = 0;
        tw_status status = twi_stage_actions(&actions[i], &going_in[i], job.count, &failed);
        TW_TRY(twi_in_slot(batch, job.slots[failed], status));
    }
    TW_TRY(run(batch, &job));
    for (size_t i = 0; i < job.output_count; i++) {
        twi_deliver_outputs(&outputs[i], &coming_out[i], job.count);
    }
    return TW_OK;
}

tw_status tw_batch_step(tw_batch *batch, const uint32_t *worlds, size_t count,
                        const tw_batch_array *actions, size_t action_count, int64_t steps,
                        const tw_batch_array *outputs, size_t output_count) {
    TW_TRY(twi_enter_batch(batch));
    twi_batch_job job = {
        .count = count, .action_count = action_count, .steps = steps, .output_count = output_count};
    return twi_leave_batch(batch, step(batch, worlds, job, actions, outputs));
}
