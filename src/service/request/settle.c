#include "service/request/settle.h"

#include "service/request/call.h"

enum { LONGEST_KEY = 255, SEAL = crypto_secretbox_NONCEBYTES + crypto_secretbox_MACBYTES };

static void fingerprint(const twi_route_call *call, uint8_t hash[TWI_HASH_SIZE]) {
    crypto_generichash_state state = call->key.request;
    crypto_generichash_final(&state, hash, TWI_HASH_SIZE);
}

static tw_status keep_reply(twi_db *db, const twi_route_call *call, const tw_bytes *reply) {
    uint8_t request[TWI_HASH_SIZE];
    fingerprint(call, request);
    return twi_keep_reply(db, call->key.hash, twi_now(call->service), request, reply);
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
    tw_status status = keep_reply(db, call, &(tw_bytes){.data = box, .size = SEAL + body->size});
    free(box);
    return status;
}

void twi_audit(twi_route_call *call, const char *action, const char *name, const char *world_id) {
    call->audit =
        (twi_audit_line){twi_now(call->service), call->actor->grant.name, action, name, world_id};
}

tw_status twi_settle_in(twi_db *db, void *user) {
    twi_route_call *call = user;
    TW_TRY(twi_end_json(&call->out, 0)); /* the reply must need no more memory after this */
    TW_TRY(twi_write_bill(db, &call->bill));
    if (call->audit.action) {
        TW_TRY(twi_insert_audit_line(db, &call->audit));
    }
    if (!call->key.claimed) {
        return TW_OK;
    }
    return call->route->retry == TWI_ONCE_IN_SECRET ? keep_secret_reply(db, call)
                                                    : keep_reply(db, call, &call->reply->body);
}

void twi_mark_settled(twi_route_call *call) {
    call->settled = true;
    call->bill.unsaved = (twi_usage){0};
}

tw_status twi_settle_call(twi_route_call *call) {
    bool leaves_something = twi_is_owing(&call->bill) || call->audit.action || call->key.claimed;
    if (leaves_something && !call->settled && !call->service->options.read_only) {
        TW_TRY(twi_commit_shared(call->service, twi_settle_in, call));
    }
    twi_mark_settled(call);
    return TW_OK;
}

/* ---- Work of many transactions ---- */

static tw_status write_mark(twi_db *db, void *user) {
    const twi_route_call *call = user;
    return call->key.marked ? keep_reply(db, call, NULL) : twi_forget_reply(db, call->key.hash);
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

static tw_status answer_again(twi_route_call *call, const twi_kept_reply *kept) {
    const char *piece;
    size_t size;
    do {
        TW_TRY(twi_next_piece(call, &piece, &size));
    } while (size > 0);
    uint8_t request[TWI_HASH_SIZE];
    fingerprint(call, request);
    if (kept->request.size != sizeof request ||
        memcmp(kept->request.data, request, sizeof request) != 0) {
        return tw_fail(TW_MISMATCH, "this Idempotency-Key was used for another request");
    }
    if (kept->reply.size == 0) {
        return tw_fail(TW_STOPPED,
                       "the request with this Idempotency-Key began and did not finish; "
                       "see what tick the world is at");
    }
    if (call->route->retry == TWI_ONCE_IN_SECRET) {
        return open_secret_reply(call, &kept->reply);
    }
    twi_put(&call->out, kept->reply.data, kept->reply.size);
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
    if (place && !call->key.claimed) {
        return tw_fail(TW_BUSY, "a request with this Idempotency-Key is still in progress");
    }
    return place ? TW_OK : TW_NO_MEMORY;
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
    twi_kept_reply kept = {0};
    tw_status status =
        twi_read_kept_reply(call->service->store, call->key.hash, twi_now(call->service), &kept);
    *answered = kept.found;
    if (status == TW_OK && kept.found) {
        status = answer_again(call, &kept);
    }
    tw_bytes_free(&kept.request);
    tw_bytes_free(&kept.reply);
    return status;
}

void twi_release_key(twi_route_call *call) {
    if (call->key.claimed) {
        twi_mutex_lock(&call->service->lock);
        twi_map_remove(&call->service->keys_in_use, map_key(call));
        twi_mutex_unlock(&call->service->lock);
    }
}
