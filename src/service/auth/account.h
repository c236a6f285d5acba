/* Memory accounts: allocators that count what they hand out, and refuse past a limit. */
#ifndef TWI_SERVICE_AUTH_ACCOUNT_H
#define TWI_SERVICE_AUTH_ACCOUNT_H

#include <stdatomic.h>

#include "base/memory.h"

/* It must not move, and must outlive what it allocated. */
typedef struct twi_account {
    tw_allocator allocator;
    atomic_uint_least64_t used;
    atomic_uint_least64_t lent; /* the part of that which its children use */
    uint64_t limit;
    struct twi_account *parent;
} twi_account;

/* What a child uses also counts in `parent`, of which children can never take the last quarter. */
void twi_account_init(twi_account *account, uint64_t limit, twi_account *parent);
uint64_t twi_account_spare_limit(const twi_account *account); /* where that quarter begins */

/* Counts memory that comes from elsewhere, such as a parser's. False if it would pass the limit. */
bool twi_account_take(twi_account *account, uint64_t size);
bool twi_account_take_spare(twi_account *account, uint64_t size); /* as a child would */

/* While this is set, all that the calling thread takes is taken as twi_account_take_spare would. */
void twi_account_be_sparing(bool sparing);

void twi_account_give_back(twi_account *account, uint64_t size);

/* How often any account has refused the calling thread, whatever became of the failure. */
uint64_t twi_account_refusals(void);

/* Gives the system what the C library has kept of the memory that was freed. */
void twi_return_free_memory(void);

uint64_t twi_machine_memory(void);

#endif
