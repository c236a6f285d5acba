/* Unpacking: the world of a pack is recorded anew in an annex, a record at a time, and is then
 * adopted. Nothing in a pack is trusted. */
#ifndef TWI_STORE_PACK_UNPACK_H
#define TWI_STORE_PACK_UNPACK_H

#include "store/catalog/catalog.h"
#include "store/pack/frames.h"

typedef struct twi_unpacker twi_unpacker;

/* TW_EXISTS if a world that arrives could not have that name. Any number may have an empty one. */
tw_status twi_expect_free_name(tw_store *store, const char *name);

/* Reads the head, which settles the world's name and id. `options` may be NULL, and must last.
 * Close the unpacker even if this fails; after any failure, only close it. */
tw_status twi_open_unpacker(tw_store *store, twi_pack_reader *read, void *user,
                            const tw_stored_options *options, twi_unpacker **unpacker);
void twi_close_unpacker(twi_unpacker **unpacker);

/* The id and the name; and from the `also` of twi_finish_unpacking on, the rest. */
const tw_stored_info *twi_unpacked_info(const twi_unpacker *unpacker);
const char *twi_unpacked_note(const twi_unpacker *unpacker);

/* What one record came to. */
typedef struct twi_unpacked_record {
    bool is_last;
    uint64_t entities;        /* of a tick that has rows */
    const char *waiting_type; /* of a command that is yet to apply; good until the next record */
    int64_t done, total;      /* in ticks, as far as the pack can be believed */
} twi_unpacked_record;

tw_status twi_unpack_record(twi_unpacker *unpacker, twi_unpacked_record *unpacked);

/* After the last record: adds the world to the store. `also` is as for twi_store_add. */
tw_status twi_finish_unpacking(twi_unpacker *unpacker, twi_transaction *also, void *user);

/* Packs a world of one store and unpacks it into another, with no file in between. */
tw_status twi_copy_world(tw_store *from, const char *name, tw_store *to,
                         const tw_stored_options *options, tw_stored_info *info);

#endif
