/* The writer thread, and the bounded queue of ticks that are not yet durable.
 *
 * A world whose ticks cannot be written is stalled: they wait apart from the queue, and it takes no
 * new ones, while the other worlds go on. Whoever next needs those ticks has them tried again, and
 * is told if that fails too. A `serial` of 0 stands for every world. */
#ifndef TWI_STORE_WRITE_QUEUE_H
#define TWI_STORE_WRITE_QUEUE_H

#include "store/write/recording.h"

tw_status twi_start_queue(tw_store *store);

/* The last flush, unless nothing was recorded: a reader is not told of an old failure. */
tw_status twi_finish_writing(tw_store *store);

/* Ends the thread and drops what is still queued. */
void twi_stop_queue(tw_store *store);

/* Both need the store's mutex. The first waits for room, and for the world to be no longer stalled.
 */
tw_status twi_await_room(tw_store *store, const twi_tick_job *job);
void twi_enqueue(tw_store *store, twi_tick_job *job);

/* Waits until the world's queued ticks are durable, or fails with the reason why they are not. */
tw_status twi_await_durable(tw_store *store, int64_t serial);

/* Waits until they are durable or stalled, and tries nothing again. Tells whether there were any.
 */
bool twi_catch_up(tw_store *store, int64_t serial);

/* Forgets a world's stalled ticks. */
void twi_drop_stalled(tw_store *store, int64_t serial);

/* Around a fork of the process: the thread finishes what it is doing, and begins nothing more. */
void twi_pause_queue(tw_store *store);
void twi_resume_queue(tw_store *store);

/* Keeps the writer thread waiting, so that the caller may use the table writer or see the tables at
 * rest. False in a read-only store. */
bool twi_claim_table_writer(tw_store *store);
twi_table_writer *twi_claimed_writer(tw_store *store);
tw_status twi_seal_claimed(tw_store *store); /* a flush, without its sync */
void twi_return_table_writer(tw_store *store);

/* The same in a store that writes, for work that changes what the writer has cached: it is reset
 * before and after. The message of a failure outlasts giving it back. */
twi_table_writer *twi_borrow_table_writer(tw_store *store);
void twi_give_back_table_writer(twi_table_writer *writer);

#endif
