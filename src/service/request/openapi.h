/* The route table as an OpenAPI 3.1 document. */
#ifndef TWI_SERVICE_REQUEST_OPENAPI_H
#define TWI_SERVICE_REQUEST_OPENAPI_H

#include "service/request/router.h"

void twi_put_openapi(twi_writer *out, const twi_router *router);

#endif
