/* A snapshot that any number of threads hold. */
#ifndef TWI_SERVICE_WORLDS_VIEW_H
#define TWI_SERVICE_WORLDS_VIEW_H

#include <stdatomic.h>
#include <stdlib.h>

#include "base/common.h"
#include "tickwood/world.h"

typedef struct twi_view {
    atomic_size_t holders;
    tw_world *world;
} twi_view;

/* Takes over the snapshot, even if it fails. */
static inline tw_status twi_view_adopt(tw_world *snapshot, twi_view **view) {
    *view = malloc(sizeof **view);
    if (!*view) {
        tw_destroy(&snapshot);
        return twi_no_memory();
    }
    atomic_init(&(*view)->holders, 1);
    (*view)->world = snapshot;
    return TW_OK;
}

static inline tw_status twi_view_of(const tw_world *world, twi_view **view) {
    tw_world *snapshot;
    TW_TRY(tw_snapshot(world, &snapshot));
    return twi_view_adopt(snapshot, view);
}

/* Both ignore NULL. */
static inline twi_view *twi_view_hold(twi_view *view) {
    if (view) {
        view->holders++;
    }
    return view;
}

static inline void twi_view_release(twi_view *view) {
    if (view && --view->holders == 0) {
        tw_destroy(&view->world);
        free(view);
    }
}

/* The stored tick that it shows. */
static inline int64_t twi_view_tick(const twi_view *view) {
    return tw_tick(view->world) - 1;
}

#endif
