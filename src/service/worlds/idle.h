/* Idle worlds leave memory. A durable world is idle while no request or run is using it, and all of
 * it is then in the store, so it can be unloaded and later loaded again with no visible change.
 * Those that have been idle longest go first: some when memory begins to fill, and more when
 * something has been refused for want of it. */
#ifndef TWI_SERVICE_WORLDS_IDLE_H
#define TWI_SERVICE_WORLDS_IDLE_H

#include "service/worlds/served.h"

/* A world is in use from the one to the other, and held meanwhile. The first needs the service's
 * lock, unless the caller is using the world already or has yet to list it. The second ignores
 * NULL. */
twi_served *twi_use_world(twi_served *served);
void twi_leave_world(twi_served *served);

/* With the service's lock held: the world is leaving the registry. */
void twi_forget_idle(twi_served *served);

/* Unloads a few if there are many, or they take much. It takes no lock otherwise. */
void twi_tidy_idle(tw_service *service);

/* Unloads until the worlds take at most `bytes`, or none is idle. */
void twi_unload_idle(tw_service *service, uint64_t bytes);

/* For work that changes nothing if it fails:
 *
 *     twi_attempts attempts = twi_first_attempt(service, served);
 *     do {
 *         status = work();
 *     } while (twi_made_room(&attempts, status)); */
typedef struct twi_attempts {
    tw_service *service;
    twi_served *served; /* that the caller is using, or NULL */
    uint64_t unloads;   /* the service's count, when the latest attempt began */
    int failures;
} twi_attempts;

twi_attempts twi_first_attempt(tw_service *service, twi_served *served);

/* Whether memory ran short, and there is now more of it. Leaves the last failure as it was. */
bool twi_made_room(twi_attempts *attempts, tw_status status);

#endif
