/* Recording a pack's history again, in an annex. This is where records must fit each other: every
 * tick of a generation is there or in a gap, every state has its tick's number and its own hash,
 * and whatever is to be reached by replay has something to start from. */
#ifndef TWI_STORE_PACK_REBUILD_H
#define TWI_STORE_PACK_REBUILD_H

#include "store/pack/records.h"
#include "store/write/recording.h"
#include "tickwood/interrupt.h"

/* All zero can be freed. It must not move. */
typedef struct twi_rebuild {
    const tw_store *host;
    twi_table_writer writer;       /* of the annex */
    twi_recording recording;       /* of the generation at hand; its serial is 0 before the first */
    int64_t next_tick;             /* the first that is in no record so far */
    int64_t least_tick;            /* that a record may have: lower, in a gap */
    twi_tick_span gap;             /* the generation's latest */
    bool has_last_tick;            /* the one before `next_tick` was kept, */
    bool has_last_state;           /* and `world` is that tick */
    tw_world *world;               /* the last state */
    tw_world *written;             /* a snapshot of it, for the writer to compare the next with */
    size_t uncommitted;            /* records, and chunks of rows */
    TWI_ARRAY(twi_tick_span) gaps; /* that wait for the next commit */
} twi_rebuild;

void twi_begin_rebuild(twi_rebuild *rebuild, const tw_store *host, tw_store *annex);
void twi_free_rebuild(twi_rebuild *rebuild);

/* `info` has its id, name, storage and fork tick, and is `removed` if it is an ancestor. */
tw_status twi_rebuild_generation(twi_rebuild *rebuild, const tw_stored_info *info);
tw_status twi_rebuild_tick(twi_rebuild *rebuild, const twi_pack_tick *tick);
tw_status twi_rebuild_gap(twi_rebuild *rebuild, twi_tick_span gap);

/* Ends the history, and seals it. */
tw_status twi_rebuild_present(twi_rebuild *rebuild, const twi_pack_present *present,
                              const char *note);

/* After each record, so that little is ever held in memory. */
tw_status twi_commit_if_due(twi_rebuild *rebuild);

#endif
