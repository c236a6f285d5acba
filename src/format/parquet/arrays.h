/* From what the cursors have gathered to Arrow's arrays. */
#ifndef TWI_FORMAT_PARQUET_ARRAYS_H
#define TWI_FORMAT_PARQUET_ARRAYS_H

#include "format/arrow/write.h"
#include "format/parquet/cursor.h"

/* Makes the array of a node and of those below it. `cursors` has every leaf's, and their gathered
 * values may be taken over. Fails unless the array has `length` places. */
tw_status twi_parquet_make_array(const twi_parquet_node *node, twi_parquet_cursor *cursors,
                                 size_t length, struct ArrowArray *array);

#endif
