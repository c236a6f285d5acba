/* A few bytes of Parquet can stand for gigabytes. So the reader counts what a file makes it produce
 * and hold, before it does so, and refuses a file that asks too much. */
#ifndef TWI_FORMAT_PARQUET_BUDGET_H
#define TWI_FORMAT_PARQUET_BUDGET_H

#include "base/bytes.h"

typedef struct twi_parquet_budget {
    uint64_t most_expanded, most_held; /* bytes: over the whole file, and at one time */
    uint64_t expanded, held;
} twi_parquet_budget;

/* Counts `count` items of `size` bytes towards the whole. */
tw_status twi_parquet_spend(twi_parquet_budget *budget, uint64_t count, size_t size);

/* Memory that is given back all at once, such as a page's or a batch's. */
typedef struct twi_parquet_account {
    twi_parquet_budget *budget;
    uint64_t held;
} twi_parquet_account;

tw_status twi_parquet_hold(twi_parquet_account *account, uint64_t count, size_t size);
void twi_parquet_settle(twi_parquet_account *account);

/* Holds so much, and makes it the size of `bytes`. */
tw_status twi_parquet_make_room(twi_parquet_account *account, tw_bytes *bytes, uint64_t count,
                                size_t size);

/* How the reader fails when a file breaks Parquet's own rules. */
static inline tw_status twi_parquet_damaged(const char *how) {
    tw_fail(TW_INVALID, "the Parquet file is damaged: %s", how);
    return TW_INVALID;
}

#endif
