#include "format/parquet/budget.h"

#include <inttypes.h>

static bool fits(uint64_t count, size_t size, uint64_t room) {
    return size == 0 || count <= room / size;
}

tw_status twi_parquet_spend(twi_parquet_budget *budget, uint64_t count, size_t size) {
    if (!fits(count, size, budget->most_expanded - budget->expanded)) {
        return tw_fail(TW_LIMIT,
                       "the Parquet file expands to more than %" PRIu64
                       " MiB, the limit for one of its size; split it, or write it with less "
                       "compression",
                       budget->most_expanded >> 20);
    }
    budget->expanded += count * size;
    return TW_OK;
}

tw_status twi_parquet_hold(twi_parquet_account *account, uint64_t count, size_t size) {
    twi_parquet_budget *budget = account->budget;
    if (!fits(count, size, budget->most_held - budget->held)) {
        return tw_fail(TW_LIMIT,
                       "reading the Parquet file would take more than %" PRIu64
                       " MiB at once; write it with smaller pages or row groups",
                       budget->most_held >> 20);
    }
    budget->held += count * size;
    account->held += count * size;
    return TW_OK;
}

void twi_parquet_settle(twi_parquet_account *account) {
    account->budget->held -= account->held;
    account->held = 0;
}

tw_status twi_parquet_make_room(twi_parquet_account *account, tw_bytes *bytes, uint64_t count,
                                size_t size) {
    TW_TRY(twi_parquet_hold(account, count, size));
    return twi_refill(bytes, count * size) ? TW_OK : TW_NO_MEMORY;
}
