/* How many entities have each set of components, for a tick's summary. */
#ifndef TWI_SERVICE_ROUTES_CENSUS_H
#define TWI_SERVICE_ROUTES_CENSUS_H

#include "base/bytes.h"
#include "tickwood/world.h"

/* Writes the member "archetype_counts". Sparse types count as the others do. */
tw_status twi_put_archetype_counts(twi_writer *out, const tw_world *world);

#endif
