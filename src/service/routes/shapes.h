/* Members that many routes have. */
#ifndef TWI_SERVICE_ROUTES_SHAPES_H
#define TWI_SERVICE_ROUTES_SHAPES_H

#include "service/request/call.h"

#define TWI_WORLD_SHOWN TWI_MUST("world_id", TWI_A_STRING, "The world's id.")
#define TWI_TICK_SHOWN TWI_MUST("tick", TWI_A_TICK, "The stored tick that is shown.")
#define TWI_ENCODING TWI_MAY("encoding", TWI_A_STRING, "Of the body, as iconv names it.")
#define TWI_DURABLE_TICK TWI_MAY("durable_tick", TWI_A_TICK, "The newest that outlives a crash.")
#define TWI_AT_TICK TWI_MAY("tick", TWI_A_TICK, "A stored tick; -1 is the start. By default, now.")
#define TWI_LIMIT_ROWS(about) TWI_MAY("limit", TWI_AN_INTEGER, about, .least = 1)
#define TWI_STRINGS TWI_SHAPE(TWI_A_STRING)
#define TWI_OBJECTS TWI_SHAPE(TWI_AN_OBJECT)

extern const twi_json_shape twi_world_shape;  /* worlds.c */
extern const twi_json_shape twi_queued_shape; /* commands.c */
extern const twi_json_shape twi_ids_shape;

/* Writes a world in twi_world_shape, and leaves the object open. */
void twi_put_world(twi_writer *out, twi_served *served);

/* Writes the worlds that the actor may read, as the items of a list. */
tw_status twi_put_worlds(twi_route_call *call);

#endif
