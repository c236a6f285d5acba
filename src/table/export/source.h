/* Sources are where a report reads its ticks from: see tw_source. */
#ifndef TWI_TABLE_EXPORT_SOURCE_H
#define TWI_TABLE_EXPORT_SOURCE_H

#include "tickwood/report.h"

/* Lets a source leave out all but the types and this entity, where that is quicker. */
void twi_narrow_source(tw_source *source, tw_entity entity);

#endif
