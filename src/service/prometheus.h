/* The counters that GET /metrics gives. */
#ifndef TWI_SERVICE_PROMETHEUS_H
#define TWI_SERVICE_PROMETHEUS_H

#include "base/bytes.h"
#include "service/service.h"

/* Writes the service's counters in Prometheus's text format. */
tw_status twi_put_prometheus(twi_writer *out, tw_service *service);

#endif
