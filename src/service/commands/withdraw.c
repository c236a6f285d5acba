#include "service/commands/withdraw.h"

#include "service/commands/log.h"

typedef struct withdrawal {
    twi_route_call *call;
    int64_t number;
    bool is_done; /* by an earlier request */
} withdrawal;

/* A loaded world's queue is ahead of the log, which hears of a tick only once that is durable. */
static bool is_waiting(twi_served *served, const twi_command_row *command) {
    twi_mutex_lock(&served->lock);
    bool waits = served->is_loaded ? twi_queue_has(&served->queue, command->number)
                                   : !command->has_applied_tick && !command->error;
    twi_mutex_unlock(&served->lock);
    return waits;
}

static tw_status examine(const twi_command_row *command, void *user) {
    withdrawal *w = user;
    const twi_actor *actor = w->call->actor;
    if (command->actor_key != actor->key &&
        twi_check_world_access(actor, TWI_DRIVE, w->call->served) != TW_OK) {
        return tw_fail(TW_FORBIDDEN, "\"%s\" may withdraw only its own commands",
                       actor->grant.name);
    }
    w->number = command->number;
    w->is_done = command->is_withdrawn;
    if (!w->is_done && !is_waiting(w->call->served, command)) {
        return tw_fail(TW_MISMATCH, "the command %s has had its tick, and cannot be withdrawn",
                       command->id.text);
    }
    twi_command_row shown = *command;
    shown.is_withdrawn = true;
    return twi_put_command(&shown, &w->call->out);
}

static tw_status log_withdrawal(twi_db *db, void *user) {
    withdrawal *w = user;
    TW_TRY(twi_insert_withdrawal(db, w->number));
    return twi_settle_in(db, w->call);
}

/* With the turn, so that no tick takes the command and nobody loads the world meanwhile. */
static tw_status withdraw(twi_route_call *call, const char *id) {
    twi_served *served = call->served;
    if (served->removed) {
        return twi_fail_removed(served);
    }
    withdrawal w = {.call = call};
    const twi_actor *only = twi_may_read(call->actor, served) ? NULL : call->actor;
    TW_TRY(twi_log_find(served, id, only, (twi_command_visitor){examine, &w}));
    if (w.is_done) {
        return TW_OK;
    }
    twi_audit(call, "withdraw_command", id, served->id.text);
    TW_TRY(twi_commit_shared(call->service, log_withdrawal, &w));
    twi_mark_settled(call);
    twi_mutex_lock(&served->lock);
    if (served->is_loaded) {
        twi_queue_withdraw(&served->queue, w.number);
    }
    twi_mutex_unlock(&served->lock);
    return TW_OK;
}

tw_status twi_withdraw(twi_route_call *call, const char *id) {
    twi_take_turn(call->served);
    tw_status status = withdraw(call, id);
    twi_end_turn(call->served);
    return status;
}
