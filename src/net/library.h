/* The state that a library keeps outside the world. Each frame of a session holds a copy beside its
 * snapshot. Without a library, these do nothing. */
#ifndef TWI_NET_LIBRARY_H
#define TWI_NET_LIBRARY_H

#include "tickwood/rollback.h"

typedef struct twi_library_copy {
    tw_bytes bytes;
    uint64_t own_hash; /* if the library has a function for it */
} twi_library_copy;

/* Replaces what `state` held, and keeps its memory. */
tw_status twi_save_library(const tw_library_state *library, twi_library_copy *state);
tw_status twi_load_library(const tw_library_state *library, const void *bytes, size_t size);

/* What peers compare: the world's hash, and the library's with it. */
uint64_t twi_hash_with_library(const tw_library_state *library, const tw_world *world,
                               const twi_library_copy *state);

/* Leaves `difference` alone if the two are the same. */
void twi_compare_libraries(const tw_library_state *library, const twi_library_copy *a,
                           const twi_library_copy *b, tw_difference *difference);

#endif
