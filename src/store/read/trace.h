/* Reading one entity of a large tick, without loading the rest. */
#ifndef TWI_STORE_READ_TRACE_H
#define TWI_STORE_READ_TRACE_H

#include "tickwood/store.h"

/* Start with only the entity, and keep it from tick to tick. */
typedef struct twi_trace {
    tw_entity entity;
    int64_t table; /* where it was last seen, which is where it is looked for first */
    size_t block;
} twi_trace;

/* As tw_store_read, but the snapshot is sure to have only the tick's types and that entity, if it
 * was alive. With entity 0 it is the whole tick. */
tw_status twi_read_traced(tw_store *store, const char *name, int64_t tick, twi_trace *trace,
                          tw_world **snapshot);

#endif
