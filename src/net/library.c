#include "net/library.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/hash.h"
#include "ecs/query/loop_status.h"

tw_status twi_save_library(const tw_library_state *library, twi_library_copy *state) {
    if (!library->save) {
        return TW_OK;
    }
    state->bytes.size = 0;
    TW_TRY(twi_at(twi_after_callback(library->save(&state->bytes, library->user)),
                  "cannot save the library"));
    state->own_hash = library->hash ? library->hash(library->user) : 0;
    return TW_OK;
}

tw_status twi_load_library(const tw_library_state *library, const void *bytes, size_t size) {
    if (!library->load) {
        return TW_OK;
    }
    return twi_at(twi_after_callback(library->load(bytes, size, library->user)),
                  "cannot load the library");
}

static uint64_t hash_of(const tw_library_state *library, const twi_library_copy *state) {
    return library->hash ? state->own_hash : twi_hash(state->bytes.data, state->bytes.size);
}

uint64_t twi_hash_with_library(const tw_library_state *library, const tw_world *world,
                               const twi_library_copy *state) {
    return library->save ? twi_mix(tw_hash(world), hash_of(library, state)) : tw_hash(world);
}

static void describe(const tw_library_state *library, const twi_library_copy *state, size_t at,
                     char *text, size_t size) {
    if (library->hash) {
        snprintf(text, size, "hash %016" PRIx64, state->own_hash);
    } else if (at < state->bytes.size) {
        snprintf(text, size, "0x%02x at byte %zu", (unsigned)state->bytes.data[at], at);
    } else {
        snprintf(text, size, "the end at byte %zu", at);
    }
}

void twi_compare_libraries(const tw_library_state *library, const twi_library_copy *a,
                           const twi_library_copy *b, tw_difference *difference) {
    if (!library->save || hash_of(library, a) == hash_of(library, b)) {
        return;
    }
    size_t at = 0;
    while (at < a->bytes.size && at < b->bytes.size && a->bytes.data[at] == b->bytes.data[at]) {
        at++;
    }
    *difference = (tw_difference){.kind = TW_DIFFERENT_OTHER, .field = "library"};
    describe(library, a, at, difference->a, sizeof difference->a);
    describe(library, b, at, difference->b, sizeof difference->b);
}
