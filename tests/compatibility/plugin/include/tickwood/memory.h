/* Where memory comes from, and the byte arrays that calls fill for you. */
#ifndef TICKWOOD_MEMORY_H
#define TICKWOOD_MEMORY_H

#include "status.h"

TW_BEGIN_C

/* Both functions may be called from any thread that uses the world or one of its forks. All zero
 * means the C library's allocator.
 *
 * With an allocator of your own, a call that makes many changes (a playback, a cascade, the end of
 * a query, a change to all matches) is undone if memory runs out. With the C library's it skips the
 * snapshot that this takes, and would report the changes as partly applied; tw_atomically covers
 * it. */
typedef struct tw_allocator {
    /* `size` is never 0 and `align` is a power of two. NULL refuses. */
    void *(*allocate)(void *user, size_t size, size_t align);
    /* `size` is what was asked for. */
    void (*release)(void *user, void *memory, size_t size);
    void *user;
} tw_allocator;

/* A growing array of bytes. Start from all zero; calls append to it, so setting `size` to 0 reuses
 * its memory. */
typedef struct tw_bytes {
    uint8_t *data;
    size_t size;
    size_t capacity;
    const tw_allocator *allocator; /* NULL for the C library's */
} tw_bytes;

TW_API tw_status tw_bytes_append(tw_bytes *bytes, const void *data, size_t size);

/* Releases the memory and leaves the array empty and usable. */
TW_API void tw_bytes_free(tw_bytes *bytes);

TW_END_C
#endif
