/* The writer thread, and the bounded queue of ticks that are not yet durable. */
#ifndef TWI_STORE_WRITE_QUEUE_H
#define TWI_STORE_WRITE_QUEUE_H

#include "store/write/recording.h"

tw_status twi_start_queue(tw_store *store);

/* The last flush, unless nothing was recorded: a reader is not told of an old failure. */
tw_status twi_finish_writing(tw_store *store);

/* Ends the thread and drops what is still queued. */
void twi_stop_queue(tw_store *store);

/* Both need the store's mutex. The first waits for room, or reports or retries a failure. */
tw_status twi_await_room(tw_store *store, const twi_tick_job *job);
void twi_enqueue(tw_store *store, twi_tick_job *job);

/* Waits for one world's queued ticks, or for all if `serial` is 0, unless writing has failed. Tells
 * whether there were any. */
bool twi_catch_up(tw_store *store, int64_t serial);

/* Keeps the writer thread waiting, so that the caller may use the table writer or see the tables at
 * rest. It is NULL in a read-only store. */
twi_table_writer *twi_claim_table_writer(tw_store *store);
void twi_return_table_writer(tw_store *store);

#endif
