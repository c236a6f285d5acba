/* What requests leave behind: lines in the audit, and replies that are kept a day for a retry. */
#ifndef TWI_STORE_CATALOG_SERVER_REQUESTS_H
#define TWI_STORE_CATALOG_SERVER_REQUESTS_H

#include "store/catalog/server_tables.h"

typedef struct twi_audit_line {
    int64_t time;
    const char *actor, *action, *name;
    const char *world_id; /* or NULL */
} twi_audit_line;

typedef struct twi_audit_visitor {
    tw_status (*visit)(const twi_audit_line *line, void *user);
    void *user;
} twi_audit_visitor;

tw_status twi_insert_audit_line(twi_db *db, const twi_audit_line *line);

/* The latest so many, oldest first. */
tw_status twi_read_audit(tw_store *store, int64_t limit, twi_audit_visitor visitor);

/* `key` and `request` are hashes. A NULL `reply` says that the request has begun. */
tw_status twi_keep_reply(twi_db *db, const uint8_t *key, int64_t now, const uint8_t *request,
                         const tw_bytes *reply);
tw_status twi_forget_reply(twi_db *db, const uint8_t *key);

/* Start from all zero, and free both. `reply` stays empty if the request only began. */
typedef struct twi_kept_reply {
    bool found;
    tw_bytes request, reply;
} twi_kept_reply;

tw_status twi_read_kept_reply(tw_store *store, const uint8_t *key, int64_t now,
                              twi_kept_reply *kept);

#endif
