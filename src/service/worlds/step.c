#include "service/worlds/step.h"

#include "service/commands/log.h"
#include "service/commit.h"
#include "service/worlds/events.h"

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

static tw_status apply_each(tw_world *world, stepping *s) {
    twi_writer records = {.bytes = &s->outcomes->records};
    tw_bytes result = {0};
    for (size_t i = 0; i < s->due.count; i++) {
        const twi_waiting *waiting = s->due.items[i];
        result.size = 0;
        bool applied = tw_apply_command(world, &(tw_command){waiting->type->name, waiting->payload},
                                        &result) == TW_OK;
        const char *text = !applied          ? tw_error()
                           : result.size > 0 ? (const char *)result.data
                                             : "{}";
        twi_put_u64(&records, (uint64_t)waiting->number);
        twi_put_u8(&records, applied);
        twi_put(&records, text, strlen(text) + 1);
        s->applied += applied;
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
        s->due.count > 0 ? twi_queue_first_waiting(&served->queue, served->service->next_command)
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

/* The tick stands whatever fails here. Without memory for a snapshot, readers miss this one. */
static tw_status conclude(stepping *s) {
    twi_served *served = s->served;
    tw_service *service = served->service;
    tw_status logged = s->outcomes ? twi_commit_shared(service, log_outcomes, s->outcomes) : TW_OK;
    twi_view *view = NULL, *replaced = NULL;
    tw_status status = twi_view_of(served->live, &view);
    size_t failed = s->due.count - s->applied;
    service->ticks_run++;
    service->commands_applied += s->applied;
    service->commands_failed += failed;

    twi_mutex_lock(&served->lock);
    twi_queue_retire(&served->queue, &s->due);
    if (view) {
        replaced = twi_publish(served, view);
        twi_note_tick(served, s->applied);
    }
    served->past.started = true;
    served->run.ticks_completed++;
    served->run.commands_applied += (int64_t)s->applied;
    served->run.commands_failed += (int64_t)failed;
    served->run.final_tick = tw_tick(served->live);
    twi_mutex_unlock(&served->lock);
    twi_view_release(replaced);
    return status == TW_OK ? logged : status;
}

tw_status twi_step_served(twi_served *served) {
    stepping s = {.served = served};
    int64_t tick = tw_tick(served->live);
    TW_TRY(tw_set_inputs(served->live, apply_due, &s));
    tw_status status = tw_step(served->live);
    (void)tw_set_inputs(served->live, NULL, NULL);
    if (tw_tick(served->live) == tick) {
        take_back(&s);
    } else {
        tw_status concluded = conclude(&s);
        status = concluded == TW_OK ? status : concluded;
    }
    free_outcomes(s.outcomes);
    TWI_ARRAY_FREE(NULL, &s.due);
    return status;
}
