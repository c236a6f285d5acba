/* Makes one allocation fail, on whichever thread it happens. Link the CMake target `test_shortage`.
 *
 *     for (long nth = 0; was_refused; nth++) {
 *         shortage_begin(SHORTAGE_OURS, nth, false);
 *         tw_status status = work();
 *         was_refused = shortage_end();
 *     } */
#ifndef TESTS_SUPPORT_SHORTAGE_H
#define TESTS_SUPPORT_SHORTAGE_H

#include "tickwood/memory.h"

typedef enum shortage_source {
    SHORTAGE_OURS, /* malloc and its kin, called from anything that is linked statically */
    SHORTAGE_SQLITE,
    SHORTAGE_ZSTD,
    SHORTAGE_JANSSON,
    SHORTAGE_SOURCES
} shortage_source;

/* Call it once, before any of those libraries is used. While `is_spared` says so, the calling
 * thread's allocations are neither counted nor refused; it may be NULL. */
void shortage_install(bool (*is_spared)(void));

/* Refuses the source's `nth` allocation from now, counting from 0, and if it `lasts` all later
 * ones. */
void shortage_begin(shortage_source source, long nth, bool lasts);

/* Tells whether any was refused. */
bool shortage_end(void);

/* For worlds, whose own allocations the core's tests fail. It never refuses. */
tw_allocator shortage_spared_allocator(void);

#endif
