/* The inside of a pack: a head, the command history, each generation of the world from its oldest
 * ancestor on with its ticks and gaps, and the present. A record that is taken has the right form,
 * and its text and bytes last until the next. Whether it fits with the others is for rebuild.c to
 * say. */
#ifndef TWI_STORE_PACK_RECORDS_H
#define TWI_STORE_PACK_RECORDS_H

#include "store/catalog/dropped.h"
#include "store/catalog/server_commands.h"
#include "store/pack/frames.h"

typedef enum twi_pack_record_kind {
    TWI_PACK_HEAD = 1,
    TWI_PACK_COMMAND,
    TWI_PACK_GENERATION,
    TWI_PACK_TICK,
    TWI_PACK_GAP,
    TWI_PACK_PRESENT
} twi_pack_record_kind;

typedef struct twi_pack_head {
    const char *id;
    const char *name; /* may be empty, as may the note */
    const char *note;
    int64_t first_tick; /* for showing progress */
    int64_t last_tick;
} twi_pack_head;

/* The world itself, or one of its ancestors. */
typedef struct twi_pack_generation {
    bool is_ancestor;
    int64_t forked_at;
    const char *name_space;
    tw_backend backend;
    uint32_t record_every;
} twi_pack_generation;

typedef struct twi_pack_tick {
    int64_t tick;
    bool has_only_edits; /* a dropped tick may have lost all else */
    uint64_t hash;       /* unless there is a state, which has its own */
    twi_reader commands; /* as in the catalog: see ticks.h */
    twi_reader edits;
    twi_reader state; /* saved whole, or as a delta from the last one; empty if it has no rows */
} twi_pack_tick;

typedef struct twi_pack_present {
    uint64_t entity_count;
    uint64_t hash;
    twi_reader edits;
} twi_pack_present;

typedef struct twi_pack_record {
    twi_pack_record_kind kind;
    union {
        twi_pack_head head;
        twi_command_row command;
        twi_pack_generation generation;
        twi_pack_tick tick;
        twi_tick_span gap;
        twi_pack_present present;
    };
} twi_pack_record;

tw_status twi_put_pack_record(tw_bytes *out, const twi_pack_record *record);

/* `body` is working memory. */
tw_status twi_take_pack_record(twi_frame_reader *frames, tw_bytes *body, twi_pack_record *record);

/* Fails with TW_CORRUPT: "the pack is damaged: " and the problem. */
tw_status twi_refuse_pack(const char *problem);

#endif
