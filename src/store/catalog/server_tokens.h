/* The table of tokens: what each was granted, the hash of its secret, and what it has spent. */
#ifndef TWI_STORE_CATALOG_SERVER_TOKENS_H
#define TWI_STORE_CATALOG_SERVER_TOKENS_H

#include "store/catalog/server_tables.h"

/* What a token was created with. */
typedef struct twi_grant {
    char name[TWI_NAME_SIZE];
    unsigned roles;
    tw_id world; /* that it is confined to; empty if none */
    int64_t created_at;
    int64_t expires_at; /* 0 for never */
    int64_t commands_per_tick, daily_cost;
    int64_t max_forks, max_memory, daily_entity_ticks; /* if confined */
} twi_grant;

typedef struct twi_usage {
    int64_t day; /* since 1970, in UTC */
    int64_t cost;
    int64_t entity_ticks;
} twi_usage;

tw_status twi_insert_token(twi_db *db, int64_t key, const uint8_t hash[TWI_HASH_SIZE],
                           const twi_grant *grant);
tw_status twi_delete_token(twi_db *db, int64_t key);

/* Adds to what the token spent that day, unless the table has a later day. */
tw_status twi_add_usage(twi_db *db, int64_t key, const twi_usage *usage);

typedef struct twi_token_visitor {
    tw_status (*visit)(const uint8_t *hash, const twi_grant *grant, twi_usage usage, void *user);
    void *user;
} twi_token_visitor;

tw_status twi_read_tokens(tw_store *store, twi_token_visitor visitor);

#endif
