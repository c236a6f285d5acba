#include "store/catalog/server_requests.h"

tw_status twi_insert_audit_line(twi_db *db, const twi_audit_line *line) {
    return TWI_EXECUTE(db, "INSERT INTO service_audit VALUES(NULL, ?, ?, ?, ?, ?)",
                       twi_int(line->time), twi_text(line->actor), twi_text(line->action),
                       twi_text(line->name), twi_text(line->world_id));
}

static tw_status visit_line(const twi_query *row, void *user) {
    const twi_audit_visitor *visitor = user;
    twi_audit_line line = {twi_int_at(row, 1), twi_text_at(row, 2), twi_text_at(row, 3),
                           twi_text_at(row, 4), twi_null_at(row, 5) ? NULL : twi_text_at(row, 5)};
    return visitor->visit(&line, visitor->user);
}

tw_status twi_read_audit(tw_store *store, int64_t limit, twi_audit_visitor visitor) {
    return TWI_SERVER_ROWS(
        store, visit_line, &visitor,
        "SELECT * FROM (SELECT * FROM service_audit ORDER BY number DESC LIMIT ?) ORDER BY number",
        twi_int(limit));
}

tw_status twi_keep_reply(twi_db *db, const uint8_t *key, int64_t now, const uint8_t *request,
                         const tw_bytes *reply) {
    TW_TRY(TWI_EXECUTE(db, "DELETE FROM service_replies WHERE time <= ?", twi_int(now - TWI_DAY)));
    return TWI_EXECUTE(db, "INSERT OR REPLACE INTO service_replies VALUES(?, ?, ?, ?)",
                       twi_sql_blob(key, TWI_HASH_SIZE), twi_int(now),
                       twi_sql_blob(request, TWI_HASH_SIZE),
                       reply ? twi_sql_blob(reply->data, reply->size) : twi_null());
}

tw_status twi_forget_reply(twi_db *db, const uint8_t *key) {
    return TWI_EXECUTE(db, "DELETE FROM service_replies WHERE key = ?",
                       twi_sql_blob(key, TWI_HASH_SIZE));
}

static tw_status copy_reply(const twi_query *row, void *user) {
    twi_kept_reply *kept = user;
    twi_reader request = twi_sql_blob_at(row, 0), reply = twi_sql_blob_at(row, 1);
    kept->found = true;
    TW_TRY(tw_bytes_append(&kept->request, request.at, request.left));
    return tw_bytes_append(&kept->reply, reply.at, reply.left);
}

tw_status twi_read_kept_reply(tw_store *store, const uint8_t *key, int64_t now,
                              twi_kept_reply *kept) {
    return TWI_SERVER_ROWS(store, copy_reply, kept,
                           "SELECT request, reply FROM service_replies WHERE key = ? AND time > ?",
                           twi_sql_blob(key, TWI_HASH_SIZE), twi_int(now - TWI_DAY));
}
