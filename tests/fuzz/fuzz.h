/* What the harnesses share. A failed cmocka assertion aborts, and so counts as a finding. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "base/bytes.h"
#include "ecs/validate.h"
#include "support/check.h"

/* Each harness defines these two. `fuzz_set_up` runs once, before any input. */
void fuzz_set_up(void);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv);

/* A harness of a binary format makes its starting inputs as it sets up, so they never go stale.
 * Offering one empties it. They come back each after its size, and are also written to the folder
 * that $TICKWOOD_FUZZ_CORPUS names, if any. */
void fuzz_offer(tw_bytes *input);
twi_reader fuzz_offered(void);

/* Refuses what would take it past `limit` bytes. */
typedef struct ration {
    size_t limit;
    _Atomic size_t used;
} ration;

tw_allocator rationed(ration *self);

/* Copies for the caller to free: one with no slack for an overrun to hide in, and a string. */
uint8_t *exact_copy(const void *data, size_t size);
char *text_copy(const void *data, size_t size);

/* Ends `*rest` at the next `separator` and gives that part; `*rest` is NULL after the last. */
char *next_part(char **rest, const char *separator);

/* Makes the last 8 bytes the checksum of those before them. */
void mend_checksum(uint8_t *bytes, size_t size);

/* Mends the checksum and the hashes of a saved state that is to be loaded into `world`. */
void mend_saved(const tw_world *world, uint8_t *bytes, size_t size);

/* Loops may rightly take seconds to reach their limits. Between these two, they are stopped long
 * before. */
void start_hurrying(void);
void stop_hurrying(void);

/* Whether two ticks of a fork end, or fail, without being stopped or running out of memory. */
bool runs_briefly(const tw_world *world);

/* The world keeps its invariants, and saves and loads to its own hash. */
void check_round_trip(const tw_world *world);

/* Saved, and loaded unfused into a world whose host makes its processors anew, it runs the same. */
void check_same_future(tw_world *world, const tw_host *host);

#endif
