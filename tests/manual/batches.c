#include <tickwood/batch.h>

#include "frame.h"

static tw_status from_c(void) {
#include "from-c.inc"
    return TW_OK;
}

static tw_status example(tw_world *unused) {
    (void)unused;
    return from_c();
}
