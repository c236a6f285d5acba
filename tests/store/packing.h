/* Packs in memory, and the means to forge them. */
#ifndef TESTS_STORE_PACKING_H
#define TESTS_STORE_PACKING_H

#include "store/pack/records.h"

/* The caller frees each pack. */
tw_bytes pack_of(tw_store *store, const char *name);
tw_status unpack(tw_store *store, const tw_bytes *pack, const tw_stored_options *options,
                 tw_stored_info *info);

/* A pack with sound frames of that size around any content. */
tw_bytes frame_all(const tw_bytes *content, size_t frame_size);

/* Changes record number `place`, or leaves it out by returning false. */
typedef bool forgery(twi_pack_record *record, int place);

/* Appends a pack's records to `content`, as `change` leaves them if it is not NULL. */
tw_status unframe(const tw_bytes *pack, forgery *change, tw_bytes *content);

/* Removed ones too. */
size_t world_count(tw_store *store);
tw_status count_world(const tw_stored_info *info, void *count);

#endif
