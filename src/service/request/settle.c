#include "service/request/settle.h"

#include "service/request/call.h"

enum { LONGEST_KEY = 255, SEAL = crypto_secretbox_NONCEBYTES + crypto_secretbox_MACBYTES };

static void fingerprint(const twi_route_call *call, uint8_t hash[TWI_HASH_SIZE]) {
    crypto_generichash_state state = call->key.request;
    crypto_generichash_final(&state, hash, TWI_HASH_SIZE);
}

static tw_status keep_reply(twi_db *db, const twi_route_call *call, twi_argument reply) {
    int64_t now = twi_now(call->service);
    uint8_t request[TWI_HASH_SIZE];
    fingerprint(call, request);
    TW_TRY(TWI_EXECUTE(db, "DELETE FROM service_replies WHERE time <= ?", twi_int(now - TWI_DAY)));
    return TWI_EXECUTE(db, "INSERT OR REPLACE INTO service_replies VALUES(?, ?, ?, ?)",
                       twi_sql_blob(call->key.hash, TWI_HASH_SIZE), twi_int(now),
                       twi_sql_blob(request, sizeof request), reply);
}

static tw_status keep_secret_reply(twi_db *db, const twi_route_call *call) {
    const tw_bytes *body = &call->reply->body;
    uint8_t *box = malloc(SEAL + body->size);
    if (!box) {
        return twi_no_memory();
    }
    randombytes_buf(box, crypto_secretbox_NONCEBYTES);
    crypto_secretbox_easy(box + crypto_secretbox_NONCEBYTES, body->data, body->size, box,
                          call->service->secret);
    tw_status status = keep_reply(db, call, twi_sql_blob(box, SEAL + body->size));
    free(box);
    return status;
}

void twi_audit(twi_route_call *call, const char *action, const char *name, const char *world_id) {
    call->audit.action = action;
    call->audit.name = name;
    call->audit.world_id = world_id;
}

tw_status twi_settle_in(twi_db *db, void *user) {
    const twi_route_call *call = user;
    TW_TRY(twi_write_bill(db, &call->bill));
    if (call->audit.action) {
        TW_TRY(TWI_EXECUTE(db, "INSERT INTO service_audit VALUES(NULL, ?, ?, ?, ?, ?)",
                           twi_int(twi_now(call->service)), twi_text(call->actor->grant.name),
                           twi_text(call->audit.action), twi_text(call->audit.name),
                           twi_text(call->audit.world_id)));
    }
    if (!call->key.claimed) {
        return TW_OK;
    }
    return call->route->retry == TWI_ONCE_IN_SECRET
               ? keep_secret_reply(db, call)
               : keep_reply(db, call, twi_sql_blob(call->reply->body.data, call->reply->body.size));
}

void twi_mark_settled(twi_route_call *call) {
    call->settled = true;
    call->bill.unsaved = (twi_usage){0};
}

tw_status twi_settle_call(twi_route_call *call) {
    if (!call->settled && (twi_is_owing(&call->bill) || call->audit.action || call->key.claimed)) {
        TW_TRY(twi_commit_shared(call->service, twi_settle_in, call));
    }
    twi_mark_settled(call);
    return TW_OK;
}

/* ---- Work of many transactions ---- */

static tw_status write_mark(twi_db *db, void *user) {
    const twi_route_call *call = user;
    return call->key.marked ? keep_reply(db, call, twi_null())
                            : TWI_EXECUTE(db, "DELETE FROM service_replies WHERE key = ?",
                                          twi_sql_blob(call->key.hash, TWI_HASH_SIZE));
}

tw_status twi_mark_begun(twi_route_call *call) {
    call->key.marked = call->key.claimed;
    return call->key.marked ? twi_commit_shared(call->service, write_mark, call) : TW_OK;
}

void twi_unmark_begun(twi_route_call *call) {
    if (call->key.marked) {
        call->key.marked = false;
        (void)twi_commit_shared(call->service, write_mark, call);
    }
}

/* ---- Retries ---- */

typedef struct earlier {
    const twi_route_call *call;
    bool found;
    tw_bytes request, reply;
} earlier;

static tw_status find_earlier(twi_db *db, void *user) {
    earlier *e = user;
    twi_query query =
        TWI_QUERY(db, "SELECT request, reply FROM service_replies WHERE key = ? AND time > ?",
                  twi_sql_blob(e->call->key.hash, TWI_HASH_SIZE),
                  twi_int(twi_now(e->call->service) - TWI_DAY));
    e->found = twi_next_row(&query);
    for (int column = 0; e->found && column < 2 && query.status == TW_OK; column++) {
        twi_reader blob = twi_sql_blob_at(&query, column);
        query.status = tw_bytes_append(column == 0 ? &e->request : &e->reply, blob.at, blob.left);
    }
    return twi_end_query(&query);
}

static tw_status open_secret_reply(twi_route_call *call, const tw_bytes *box) {
    uint8_t *plain = box->size > SEAL ? twi_put_space(&call->out, box->size - SEAL) : NULL;
    if (!plain || crypto_secretbox_open_easy(plain, box->data + crypto_secretbox_NONCEBYTES,
                                             box->size - crypto_secretbox_NONCEBYTES, box->data,
                                             call->service->secret) != 0) {
        return tw_fail(TW_EXISTS,
                       "this was done before the server restarted, and its secret is not kept");
    }
    return TW_OK;
}

static tw_status answer_again(twi_route_call *call, const earlier *e) {
    const char *piece;
    size_t size;
    do {
        TW_TRY(twi_next_piece(call, &piece, &size));
    } while (size > 0);
    uint8_t request[TWI_HASH_SIZE];
    fingerprint(call, request);
    if (e->request.size != sizeof request ||
        memcmp(e->request.data, request, sizeof request) != 0) {
        return tw_fail(TW_MISMATCH, "this Idempotency-Key was used for another request");
    }
    if (e->reply.size == 0) {
        return tw_fail(TW_STOPPED,
                       "the request with this Idempotency-Key began and did not finish; "
                       "see what tick the world is at");
    }
    if (call->route->retry == TWI_ONCE_IN_SECRET) {
        return open_secret_reply(call, &e->reply);
    }
    twi_put(&call->out, e->reply.data, e->reply.size);
    return TW_OK;
}

static uint64_t map_key(const twi_route_call *call) {
    uint64_t key;
    memcpy(&key, call->key.hash, sizeof key);
    return key | 1;
}

static tw_status claim(twi_route_call *call, const char *key) {
    uint8_t actor[crypto_generichash_KEYBYTES_MIN] = {0};
    memcpy(actor, &call->actor->key, sizeof call->actor->key);
    crypto_generichash(call->key.hash, TWI_HASH_SIZE, (const uint8_t *)key, strlen(key), actor,
                       sizeof actor);
    const char *target = call->request->target;
    crypto_generichash_init(&call->key.request, NULL, 0, TWI_HASH_SIZE);
    crypto_generichash_update(&call->key.request, (const uint8_t *)target, strlen(target) + 1);

    twi_mutex_lock(&call->service->lock);
    twi_map_entry *place = twi_map_insert(&call->service->keys_in_use, map_key(call));
    call->key.claimed = place && place->number == 0;
    if (place) {
        place->number = 1;
    }
    twi_mutex_unlock(&call->service->lock);
    return !place ? TW_NO_MEMORY
           : call->key.claimed
               ? TW_OK
               : tw_fail(TW_BUSY, "a request with this Idempotency-Key is still in progress");
}

tw_status twi_claim_key(twi_route_call *call, bool *answered) {
    const char *key = call->request->idempotency_key;
    if (!key || !key[0] || call->route->retry == TWI_REPEATABLE) {
        return TW_OK;
    }
    if (strlen(key) > LONGEST_KEY) {
        return tw_fail(TW_LIMIT, "an Idempotency-Key may have at most %d bytes", LONGEST_KEY);
    }
    TW_TRY(claim(call, key));
    earlier e = {.call = call};
    tw_status status = twi_catalog_read(call->service->store, find_earlier, &e);
    *answered = e.found;
    if (status == TW_OK && e.found) {
        status = answer_again(call, &e);
    }
    tw_bytes_free(&e.request);
    tw_bytes_free(&e.reply);
    return status;
}

void twi_release_key(twi_route_call *call) {
    if (call->key.claimed) {
        twi_mutex_lock(&call->service->lock);
        twi_map_remove(&call->service->keys_in_use, map_key(call));
        twi_mutex_unlock(&call->service->lock);
    }
}
