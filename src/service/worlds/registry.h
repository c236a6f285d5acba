/* The worlds, by name and id. What the store does not know of a durable one is in its note. */
#ifndef TWI_SERVICE_WORLDS_REGISTRY_H
#define TWI_SERVICE_WORLDS_REGISTRY_H

#include "service/worlds/idle.h"

tw_status twi_load_registry(tw_service *service);
void twi_free_registry(tw_service *service);

/* By name or id. The caller is then using it, until twi_leave_world. */
tw_status twi_find_world(tw_service *service, const char *name, twi_served **served);

/* Calls `visit` for each world, oldest first, until it fails. That is not a use of them. */
tw_status twi_each_world(tw_service *service, tw_status (*visit)(twi_served *served, void *user),
                         void *user);

/* A new world claims its name and id, and once it is whole is listed, or else gives them up. */
tw_status twi_claim_names(twi_served *served);
void twi_list_world(twi_served *served);
void twi_give_up_names(twi_served *served);

/* Stores a new durable world, with `also` in the same transaction. */
tw_status twi_store_world(twi_served *served, bool parent_is_stored, twi_transaction *also,
                          void *user);

/* Stops its run, and takes it out of the registry and the store's list. */
tw_status twi_remove_world(twi_served *served, twi_transaction *also, void *user);

/* Removes the forks of tokens that have expired. It costs a comparison unless there are some. */
void twi_remove_expired_forks(tw_service *service);

/* Make a new served world stand for one that is stored and not loaded: its names, and the rest. */
void twi_name_stored(twi_served *served, const tw_stored_info *info);
void twi_describe_stored(twi_served *served, const tw_stored_info *info, const char *note);

#endif
