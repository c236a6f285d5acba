/* A store on a disk in memory, and the means to run each test once for each back end. */
#ifndef TESTS_STORE_RIG_H
#define TESTS_STORE_RIG_H

#include "disk.h"
#include "scene.h"
#include "store/catalog/catalog.h"
#include "support/check.h"

typedef struct rig {
    tw_backend backend;
    disk *disk;
    tw_store_options options;
    tw_store *store;
} rig;

#define RIG_TEST(name)                                                                             \
    static void name##_on(rig *r);                                                                 \
    static void name(void **state) {                                                               \
        name##_on(*state);                                                                         \
    }                                                                                              \
    static void name##_on(rig *r)

#define ON_LANCE(name)                                                                             \
    { #name " on lance", name, set_up_lance, tear_down_rig, NULL }
#define ON_BOTH(name)                                                                              \
    ON_LANCE(name), {                                                                              \
#name " on iceberg", name, set_up_iceberg, tear_down_rig, NULL                             \
    }

int set_up_lance(void **state);
int set_up_iceberg(void **state);
int tear_down_rig(void **state);

/* Enough rows of one archetype to go straight to a data file, and not to the journal. */
size_t many_rows(tw_backend backend);

tw_status open_on(disk *d, const tw_store_options *options, tw_store **store);

/* Closes the store and opens it again, with the rig's options as they now are. */
void reopen(rig *r);

/* Opens instead what a power cut would leave now. Destroy the old store's worlds first or later. */
void cut_power(rig *r);

/* make_scene and tw_store_add. */
tw_world *add_scene(rig *r, const char *name, size_t movers, size_t others);

/* Steps, and notes each tick's hash at hashes[tick + 1]. */
void run_noting(tw_world *world, int64_t steps, uint64_t *hashes);

/* The world's ticks `first` to `last` read back with those hashes. */
void assert_history(tw_store *store, const char *name, int64_t first, int64_t last,
                    const uint64_t *hashes);

void assert_replays(tw_store *store, const char *name);
void assert_verifies(tw_store *store);

#endif
