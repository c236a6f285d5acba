/* Past ticks, wherever a world keeps them. The store records a durable world. Any other is recorded
 * here, which also makes its ticks atomic, and lets readers reach them while it runs. */
#ifndef TWI_SERVICE_WORLDS_PAST_H
#define TWI_SERVICE_WORLDS_PAST_H

#include "base/ring.h"
#include "service/service.h"
#include "service/worlds/view.h"
#include "store/read/cursor.h"
#include "store/read/kept.h"

typedef struct twi_past {
    int64_t first_tick; /* of all that can be read, or could until they were dropped */
    bool started;       /* it has recorded ticks of its own */
    /* A history in memory: a ring of the newest ticks, and the durable world that has the rest. */
    twi_ring moments;
    tw_id ancestor;
    int64_t ancestor_last;
} twi_past;

/* Readies a new world's past. `parent` is NULL unless it is a fork. */
tw_status twi_begin_past(twi_served *served, twi_served *parent);
void twi_free_past(twi_served *served);

/* Gives a world that is not durable its recorder. `resume` is as for tw_set_recorder. */
tw_status twi_record_in_memory(twi_served *served, bool resume);

/* The ticks that can be read. There is always one: the present stands in until a tick is stored. */
void twi_tick_range(twi_served *served, int64_t *first, int64_t *last);
void twi_range_of(const twi_served *served, int64_t *first, int64_t *last); /* with the lock held */
tw_status twi_check_tick(twi_served *served, int64_t tick);

/* Ticks within that range may have been dropped. This gives the first from `tick` on that was not,
 * and the last up to `last` that follows it without a gap; `kept->first` may be past `last`. */
tw_status twi_kept_ticks(twi_served *served, int64_t tick, int64_t last, twi_tick_span *kept);

/* How many were dropped, and the first that was not. */
tw_status twi_count_dropped_ticks(twi_served *served, int64_t *first_kept, uint64_t *count);

tw_status twi_read_tick(twi_served *served, int64_t tick, twi_view **view);

/* For reading many. The cursor is NULL if none of the world's ticks is in the store, and the other
 * two take that. They are as the members of a tw_source. */
tw_status twi_open_past_cursor(const twi_served *served, twi_tick_cursor **cursor);
tw_status twi_read_past(twi_served *served, twi_tick_cursor *cursor, int64_t tick, twi_view **view);
tw_status twi_skip_past(const twi_served *served, twi_tick_cursor *cursor, int64_t *tick);

tw_status twi_hash_tick(twi_served *served, int64_t tick, uint64_t *hash);

/* As tw_store_replay, for any history, between two ticks that can be read. */
tw_status twi_replay_ticks(twi_served *served, int64_t from, int64_t to, tw_divergence *result);

#endif
