/* What the routes that read entities share: lists of names, and the filter. */
#ifndef TWI_SERVICE_ROUTES_FILTER_H
#define TWI_SERVICE_ROUTES_FILTER_H

#include "format/names.h"
#include "service/request/call.h"

extern const twi_json_shape twi_filter_members[];

typedef TWI_ARRAY(const char *) twi_strings;

/* Both accept NULL. The strings point into `list`, or into `storage`, which must be empty. */
tw_status twi_list_strings(const json_t *list, twi_strings *strings);
tw_status twi_split_names(const char *text, tw_bytes *storage, twi_strings *names);

/* The query that `types`, `any` and `without` make on the call's view. */
tw_status twi_filter_query(const twi_route_call *call, tw_query *query);

/* Appends the entities of the call's view that pass the whole filter, in the world's order. */
tw_status twi_select_entities(const twi_route_call *call, tw_bytes *entities);

/* The {entity} of the path. */
tw_status twi_entity_in_path(const twi_route_call *call, tw_entity *entity);

#endif
