/* Bringing the data files into line with the catalog, once ticks have been dropped from it.
 *
 * Each step takes the table writer, makes one new version of a table or several, publishes it, and
 * deletes what it replaced. So the worlds that are being recorded wait for one file at most, and
 * the disk needs room for one. A file or a table that is damaged holds back no other: the first
 * such failure is told at the end. */
#ifndef TWI_STORE_COLLECT_TIDY_H
#define TWI_STORE_COLLECT_TIDY_H

#include "store/store.h"

/* Whether, after that failure, other room can still be freed. */
static inline bool twi_is_bearable(tw_status status) {
    return status == TW_CORRUPT || status == TW_DISK_FULL || status == TW_BUSY;
}

/* Tries to free, without a commit, what failed writes and SQLite's log have taken. */
void twi_scrape_room(tw_store *store);

/* Deletes strays and the old versions of all tables, which takes next to no room. */
tw_status twi_clear_litter(tw_store *store);

/* Deletes the files that have nothing left to keep, which takes next to no room either. */
tw_status twi_delete_dead_files(tw_store *store);

/* Rewrites every other file that has spoilt batches, and does every mend. */
tw_status twi_clear_spoilt(tw_store *store);

/* A merge for which there is no room is left out. */
tw_status twi_merge_small_files(tw_store *store);

tw_status twi_remove_empty_tables(tw_store *store);

#endif
