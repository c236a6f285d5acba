/* Daily quotas. A charge is taken in memory before the work, so that requests at once cannot
 * overspend, and reaches the catalog with the work's own transaction. */
#ifndef TWI_SERVICE_AUTH_QUOTA_H
#define TWI_SERVICE_AUTH_QUOTA_H

#include "service/auth/actor.h"

enum { TWI_CREATE_COST = 50, TWI_FORK_COST = 100, TWI_ROLLOUT_COST = 200 };

/* What one request or run has taken from an actor's quotas, and the catalog has yet to hear of. */
typedef struct twi_bill {
    twi_actor *actor;
    twi_usage unsaved;
    int64_t retry_after; /* seconds, after a charge was refused */
} twi_bill;

/* Takes both or, with TW_QUOTA, neither. Only a confined actor pays for entity ticks. */
tw_status twi_charge(twi_bill *bill, int64_t cost, int64_t entity_ticks);

/* Gives back the cost. Ticks that ran stay paid for. */
void twi_refund(twi_bill *bill);

static inline bool twi_is_owing(const twi_bill *bill) {
    return bill->unsaved.cost > 0 || bill->unsaved.entity_ticks > 0;
}

/* Writes the bill in the caller's transaction; or commits it, and clears it. */
tw_status twi_write_bill(twi_db *db, void *user); /* `user` is the bill */
tw_status twi_save_bill(twi_bill *bill);

twi_usage twi_usage_today(twi_actor *actor);

/* Counts work in progress against TWI_CONFINED_REQUESTS. Leave only after entering. */
tw_status twi_actor_enter(twi_actor *actor);
void twi_actor_leave(twi_actor *actor);

#endif
