/* A slice with many rows is a batch of its own in its table's data file, with each column cut into
 * blocks of TW_CHUNK_ROWS. If the format allows it, a block that is the same as in the tick before
 * is not written again: the new batch names the old bytes. */
#ifndef TWI_STORE_WRITE_BATCH_H
#define TWI_STORE_WRITE_BATCH_H

#include "store/write/slice.h"

/* `rows` counts the departed too. Gives the batch's serial. */
tw_status twi_stage_own_batch(twi_new_slice *sl, size_t rows, int64_t *serial);

#endif
