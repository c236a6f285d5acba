/* The reserve is a file that only takes room, so that a folder on a full disk can still be opened,
 * and made smaller. It has half a megabyte for the catalog's commits. Recording adds as much as
 * SQLite's log has, since the catalog may have to grow by that before the log can be emptied.
 *
 * A small folder has none, and a middling one only while it records, or once it has filled the
 * disk. No tick is written while it is lent, or before it is made good. */
#ifndef TWI_STORE_RESERVE_H
#define TWI_STORE_RESERVE_H

#include "base/platform.h"
#include "tickwood/store.h"

#define TWI_RESERVE_FILE "tickwood.reserve"

typedef struct twi_spare_room {
    twi_mutex mutex;
    size_t borrowers;
    bool is_new;       /* and so closing asks whether the folder is too small to keep it */
    uint64_t headroom; /* what a small folder may gain before it is measured again */
} twi_spare_room;

/* Before ticks of about that many bytes are written. TW_DISK_FULL if they must wait. */
tw_status twi_keep_reserve(tw_store *store, uint64_t coming);

typedef enum twi_loan {
    TWI_LOAN_TO_OPEN,   /* all of it, while the store is not yet whole */
    TWI_LOAN_TO_FREE,   /* all of it, for work that adds next to nothing for good */
    TWI_LOAN_TO_REWRITE /* not the last of it, as sealing keeps what it takes */
} twi_loan;

/* Runs `work`, and if the disk is full, once more with the room that can be found. */
tw_status twi_with_reserve(tw_store *store, twi_loan loan, tw_status (*work)(void *user),
                           void *user);

bool twi_is_reserve_lent(tw_store *store);

/* Tries to bring it to its size at rest, or deletes it if the folder is not large. */
void twi_settle_reserve(tw_store *store, bool may_be_small);

#endif
