#include "service/worlds/step.h"

#include "service/commands/log.h"
#include "service/worlds/events.h"
#include "tickwood/interrupt.h"

enum { COMMANDS_PER_CHECK = 16 };

/* What came of one tick's commands, on its way to the log. */
typedef struct outcomes {
    tw_id world;
    int64_t tick;
    int64_t first_waiting;
    size_t count;
    tw_bytes records; /* for each, its number, whether it applied, and its result or error */
} outcomes;

static twi_outcome take_outcome(void *user) {
    twi_reader *reader = user;
    int64_t number = (int64_t)twi_take_u64(reader);
    bool applied = twi_take_u8(reader);
    const char *text = (const char *)reader->at;
    twi_take(reader, strlen(text) + 1);
    return (twi_outcome){number, applied ? text : NULL, applied ? NULL : text};
}

static tw_status log_outcomes(twi_db *db, void *user) {
    const outcomes *o = user;
    twi_reader reader = {.at = o->records.data, .left = o->records.size};
    TW_TRY(twi_insert_outcomes(db, o->tick, o->count, take_outcome, &reader));
    return twi_note_first_waiting(db, o->world.text, o->first_waiting);
}

static void free_outcomes(void *user) {
    outcomes *o = user;
    if (o) {
        tw_bytes_free(&o->records);
        free(o);
    }
}

typedef struct stepping {
    twi_served *served;
    twi_waiting_list due;
    size_t applied;
    outcomes *outcomes; /* until the store takes them */
} stepping;

/* A command fails for good only by its own fault. A shortage or a stop fails the tick instead, even
 * if a model's action reported it as something else. */
static tw_status blame_circumstances(tw_status status, uint64_t refusals_before) {
    if (status == TW_NO_MEMORY || status == TW_DISK_FULL) {
        return status;
    }
    if (twi_account_refusals() != refusals_before) {
        return tw_fail(TW_NO_MEMORY, "out of memory: %s", tw_error());
    }
    return tw_check_interrupt();
}

static tw_status apply_each(tw_world *world, stepping *s) {
    twi_writer records = {.bytes = &s->outcomes->records};
    tw_bytes result = {0};
    for (size_t i = 0; i < s->due.count && records.status == TW_OK; i++) {
        const twi_waiting *waiting = s->due.items[i];
        uint64_t refusals = twi_account_refusals();
        result.size = 0;
        tw_status status =
            tw_apply_command(world, &(tw_command){waiting->type->name, waiting->payload}, &result);
        const char *text = result.size > 0 ? (const char *)result.data : "{}";
        if (status != TW_OK) {
            records.status = blame_circumstances(status, refusals);
            text = tw_error();
        } else if (i % COMMANDS_PER_CHECK == COMMANDS_PER_CHECK - 1) {
            records.status = tw_check_interrupt();
        }
        twi_put_u64(&records, (uint64_t)waiting->number);
        twi_put_u8(&records, status == TW_OK);
        twi_put(&records, text, strlen(text) + 1);
        s->applied += status == TW_OK;
    }
    tw_bytes_free(&result);
    return records.status;
}

static tw_status apply_due(tw_world *world, int64_t tick, void *user) {
    stepping *s = user;
    twi_served *served = s->served;
    twi_mutex_lock(&served->lock);
    tw_status status = twi_queue_pop_due(&served->queue, tick, &s->due);
    int64_t first_waiting =
        s->due.count > 0 ? twi_queue_first_waiting(
                               &served->queue, twi_take_command_numbers(served->service->store, 0))
                         : 0;
    twi_mutex_unlock(&served->lock);
    if (status != TW_OK || s->due.count == 0) {
        return status;
    }
    s->outcomes = malloc(sizeof *s->outcomes);
    if (!s->outcomes) {
        return twi_no_memory();
    }
    *s->outcomes = (outcomes){
        .world = served->id, .tick = tick, .first_waiting = first_waiting, .count = s->due.count};
    TW_TRY(apply_each(world, s));
    if (served->storage.history != TWI_DURABLE) {
        served->hook = (twi_commit_hook){.write = log_outcomes, .user = s->outcomes};
        return TW_OK;
    }
    twi_commit_hook hook = {log_outcomes, free_outcomes, s->outcomes};
    s->outcomes = NULL;
    return twi_store_set_commit_hook(served->service->store, served->id.text, &hook);
}

static void take_back(stepping *s) {
    twi_served *served = s->served;
    if (served->storage.history == TWI_DURABLE && s->due.count > 0) {
        (void)twi_store_set_commit_hook(served->service->store, served->id.text, NULL);
    }
    twi_mutex_lock(&served->lock);
    twi_queue_put_back(&served->queue, tw_tick(served->live), &s->due);
    twi_mutex_unlock(&served->lock);
}

twi_view *twi_publish_ticks(twi_served *served, twi_view *view) {
    int64_t ticks = tw_tick(served->live) - served->tick;
    served->service->ticks_run += (uint64_t)ticks;
    served->past.started = true;
    served->run.ticks_completed += ticks;
    served->run.final_tick = tw_tick(served->live);
    served->is_watched = false;
    return twi_publish(served, view);
}

static void conclude(stepping *s) {
    twi_served *served = s->served;
    tw_service *service = served->service;
    twi_view *view = NULL;
    (void)twi_view_of(served->live, &view); /* the tick stands even without one */
    size_t failed = s->due.count - s->applied;
    service->commands_applied += s->applied;
    service->commands_failed += failed;

    twi_mutex_lock(&served->lock);
    twi_queue_retire(&served->queue, &s->due);
    twi_note_tick(served, served->tick, tw_entity_count(served->live), s->applied);
    twi_view *replaced = twi_publish_ticks(served, view);
    served->run.commands_applied += (int64_t)s->applied;
    served->run.commands_failed += (int64_t)failed;
    twi_mutex_unlock(&served->lock);
    twi_view_release(replaced);
}

tw_status twi_step_served(twi_served *served) {
    stepping s = {.served = served};
    int64_t tick = tw_tick(served->live);
    TW_TRY(tw_set_inputs(served->live, apply_due, &s));
    tw_status status = tw_step(served->live);
    (void)tw_set_inputs(served->live, NULL, NULL);
    served->hook = (twi_commit_hook){0};
    if (tw_tick(served->live) == tick) {
        take_back(&s);
    } else {
        conclude(&s);
    }
    free_outcomes(s.outcomes);
    TWI_ARRAY_FREE(NULL, &s.due);
    return status;
}
