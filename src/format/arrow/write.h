/* Making schemas, arrays and streams of Arrow's C interface. Buffers are handed over, not copied. A
 * consumer may move any child away from its parent, so each schema and each array owns its own
 * memory. Children start all zero, which Arrow reads as released, for the caller to start. */
#ifndef TWI_FORMAT_ARROW_WRITE_H
#define TWI_FORMAT_ARROW_WRITE_H

#include "base/bytes.h"
#include "tickwood/arrow.h"

tw_status twi_arrow_start_schema(struct ArrowSchema *schema, const char *name, size_t name_size,
                                 const char *format, bool nullable, size_t child_count);
tw_status twi_arrow_add_metadata(struct ArrowSchema *schema, const void *key, size_t key_size,
                                 const void *value, size_t value_size);

/* `present` has a byte per row. It is taken over, and left empty, if there are nulls. */
tw_status twi_arrow_start_array(struct ArrowArray *array, size_t length, size_t child_count,
                                size_t nulls, tw_bytes *present);

/* Both take the bytes over as the next buffer. The second packs each byte into a bit. */
void twi_arrow_add_buffer(struct ArrowArray *array, tw_bytes *bytes);
void twi_arrow_add_bits(struct ArrowArray *array, tw_bytes *bytes);

/* What a stream is made from. `next` leaves the array all zero at the end. What a failed call has
 * started is released for it. */
typedef struct twi_arrow_producer {
    tw_status (*describe)(void *user, struct ArrowSchema *schema);
    tw_status (*next)(void *user, struct ArrowArray *array);
    void (*close)(void *user);
    void *user;
} twi_arrow_producer;

/* Takes over the producer, and closes it if this fails. */
tw_status twi_arrow_start_stream(struct ArrowArrayStream *stream, twi_arrow_producer producer);

/* Fails with what any stream meant by a result other than 0. Ours keep their own status. */
tw_status twi_arrow_failure(struct ArrowArrayStream *stream, int result);

#endif
