/* Bodies on their way in and out, and the limits on them. */
#ifndef TWI_SERVICE_REQUEST_BODY_H
#define TWI_SERVICE_REQUEST_BODY_H

#include "service/request/router.h"

uint64_t twi_body_limit(const twi_route_call *call);

/* The next piece, which is empty only at the end. It lasts until the next. */
tw_status twi_next_piece(twi_route_call *call, const char **piece, size_t *size);

/* Whether the body comes from the request's reader, and so can be read only once. */
bool twi_is_streamed(const twi_route_call *call);

/* All of it, with memory set aside for parsing it as JSON. */
tw_status twi_whole_body(twi_route_call *call, const char **text, size_t *size);

tw_status twi_parse_body(twi_route_call *call);

/* A reply may be sent in pieces, in place of `out` growing. Nothing before a piece's end is seen
 * again, so commas are then the caller's job. */
tw_status twi_send_piece(twi_route_call *call, const void *data, size_t size);
tw_status twi_send_if_large(twi_route_call *call);
tw_status twi_send_rest(twi_route_call *call);

#endif
