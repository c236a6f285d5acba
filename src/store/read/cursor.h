/* A cursor reads the ticks of one world: its own or an ancestor's, from their rows or by replay.
 * Any tick can be asked for, but one that follows soon after the last costs far less. Between calls
 * it holds no transaction and no file, and it may be freed after its store is closed. It belongs to
 * one thread at a time. */
#ifndef TWI_STORE_READ_CURSOR_H
#define TWI_STORE_READ_CURSOR_H

#include "tickwood/store.h"

typedef struct twi_tick_cursor twi_tick_cursor;

tw_status twi_open_cursor(tw_store *store, const char *name, twi_tick_cursor **cursor);
void twi_close_cursor(twi_tick_cursor **cursor);

/* These are as the members of a tw_source. */
tw_status twi_read_at_cursor(twi_tick_cursor *cursor, int64_t tick, tw_world **snapshot);
tw_status twi_skip_dropped(twi_tick_cursor *cursor, int64_t *tick);
tw_status twi_narrow_cursor(twi_tick_cursor *cursor, tw_entity entity, const char *columns);

#endif
