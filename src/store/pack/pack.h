/* Packing: one stored world as a stream of bytes, which is made as it is read. */
#ifndef TWI_STORE_PACK_PACK_H
#define TWI_STORE_PACK_PACK_H

#include "tickwood/store.h"

typedef struct twi_packer twi_packer;

/* The pack has the world as it is now, however it runs on. Close the packer even if this fails. */
tw_status twi_open_packer(tw_store *store, const char *name, twi_packer **packer);
void twi_close_packer(twi_packer **packer);

/* The next piece, good until the next call; it is empty only at the end. */
tw_status twi_next_of_pack(twi_packer *packer, const void **bytes, size_t *size);

/* The same bytes, as the `read` of tw_store_unpack. */
tw_status twi_read_packer(void *bytes, size_t size, size_t *got, void *packer);

/* How many ticks it has passed, and of how many. */
void twi_packing_progress(const twi_packer *packer, int64_t *done, int64_t *total);

#endif
