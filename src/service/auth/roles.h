/* Who may do what. Roles are flat. A confined token reaches only its world, where its roles hold,
 * and its own forks, where it may do anything but roll out. */
#ifndef TWI_SERVICE_AUTH_ROLES_H
#define TWI_SERVICE_AUTH_ROLES_H

#include "model/commands.h"
#include "service/auth/actor.h"

/* In the order of their bits in model/commands.h. */
#define TWI_ROLE_NAMES "viewer|player|coder|operator|maintainer|admin|explorer"

typedef enum twi_access {
    TWI_PUBLIC, /* needs no token */
    TWI_SIGNED_IN,
    TWI_BROWSE,  /* lists what the actor may read */
    TWI_MONITOR, /* reads about the whole server */
    TWI_MANAGE,  /* changes the whole server */
    TWI_REACH,   /* the rest concern one world; here any role will do */
    TWI_READ,
    TWI_FORK,
    TWI_DRIVE, /* steps, stops or removes */
    TWI_ROLL_OUT,
    TWI_ERASE /* drops stored ticks */
} twi_access;

/* The first looks at roles alone, so that it can come before the world is looked for. */
tw_status twi_check_roles(const twi_actor *actor, twi_access access);
tw_status twi_check_world_access(const twi_actor *actor, twi_access access,
                                 const twi_served *served);
bool twi_may_read(const twi_actor *actor, const twi_served *served);

/* Who may, in words. */
const char *twi_access_text(twi_access access);

tw_status twi_check_sender(const twi_actor *actor, const twi_command_type *type,
                           const twi_served *served);

#endif
