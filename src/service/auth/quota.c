#include "service/auth/quota.h"

#include <inttypes.h>

#include "service/commit.h"

/* Called with the actor's lock held. A clock that is set back starts no new day. */
static twi_usage *usage_at(twi_actor *actor, int64_t now) {
    if (now / TWI_DAY > actor->usage.day) {
        actor->usage = (twi_usage){.day = now / TWI_DAY};
    }
    return &actor->usage;
}

twi_usage twi_usage_today(twi_actor *actor) {
    int64_t now = twi_now(actor->service);
    twi_mutex_lock(&actor->lock);
    twi_usage usage = *usage_at(actor, now);
    twi_mutex_unlock(&actor->lock);
    return usage;
}

static tw_status check_room(const char *what, int64_t wanted, int64_t spent, int64_t quota) {
    if (wanted > quota - spent) {
        return tw_fail(TW_QUOTA,
                       "this takes %" PRId64 " of the daily quota of %" PRId64 " %s, and %" PRId64
                       " is left until midnight UTC",
                       wanted, quota, what, quota - spent);
    }
    return TW_OK;
}

tw_status twi_charge(twi_bill *bill, int64_t cost, int64_t entity_ticks) {
    twi_actor *actor = bill->actor;
    entity_ticks = twi_is_confined(actor) ? entity_ticks : 0;
    if (twi_is_owner(actor) || (cost == 0 && entity_ticks == 0)) {
        return TW_OK;
    }
    int64_t now = twi_now(actor->service);
    twi_mutex_lock(&actor->lock);
    twi_usage *usage = usage_at(actor, now);
    tw_status status = check_room("in cost", cost, usage->cost, actor->grant.daily_cost);
    if (status == TW_OK) {
        status = check_room("entity ticks", entity_ticks, usage->entity_ticks,
                            actor->grant.daily_entity_ticks);
    }
    if (status == TW_OK) {
        if (bill->unsaved.day != usage->day) {
            bill->unsaved = (twi_usage){.day = usage->day};
        }
        usage->cost += cost;
        usage->entity_ticks += entity_ticks;
        bill->unsaved.cost += cost;
        bill->unsaved.entity_ticks += entity_ticks;
    } else {
        bill->retry_after = ((usage->day + 1) * TWI_DAY - now + 999) / 1000;
    }
    twi_mutex_unlock(&actor->lock);
    return status;
}

void twi_refund(twi_bill *bill) {
    if (bill->unsaved.cost == 0) {
        return;
    }
    twi_mutex_lock(&bill->actor->lock);
    if (bill->actor->usage.day == bill->unsaved.day) {
        bill->actor->usage.cost -= bill->unsaved.cost;
    }
    bill->unsaved.cost = 0;
    twi_mutex_unlock(&bill->actor->lock);
}

tw_status twi_write_bill(twi_db *db, void *user) {
    const twi_bill *bill = user;
    return twi_is_owing(bill) ? twi_add_usage(db, bill->actor->key, &bill->unsaved) : TW_OK;
}

tw_status twi_save_bill(twi_bill *bill) {
    if (twi_is_owing(bill)) {
        TW_TRY(twi_commit_shared(bill->actor->service, twi_write_bill, bill));
        bill->unsaved = (twi_usage){0};
    }
    return TW_OK;
}

tw_status twi_actor_enter(twi_actor *actor) {
    if (twi_is_confined(actor) && ++actor->requests > TWI_CONFINED_REQUESTS) {
        actor->requests--;
        return tw_fail(TW_QUOTA,
                       "a token confined to a world may have %d requests and runs in progress",
                       TWI_CONFINED_REQUESTS);
    }
    return TW_OK;
}

void twi_actor_leave(twi_actor *actor) {
    if (twi_is_confined(actor)) {
        actor->requests--;
    }
}
