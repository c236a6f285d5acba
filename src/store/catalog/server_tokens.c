#include "store/catalog/server_tokens.h"

tw_status twi_insert_token(twi_db *db, int64_t key, const uint8_t hash[TWI_HASH_SIZE],
                           const twi_grant *grant) {
    return TWI_EXECUTE(
        db, "INSERT INTO service_tokens VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, 0)",
        twi_int(key), twi_text(grant->name), twi_sql_blob(hash, TWI_HASH_SIZE),
        twi_int(grant->roles), twi_text(grant->world.text), twi_int(grant->created_at),
        twi_int(grant->expires_at), twi_int(grant->commands_per_tick), twi_int(grant->daily_cost),
        twi_int(grant->max_forks), twi_int(grant->max_memory), twi_int(grant->daily_entity_ticks));
}

tw_status twi_delete_token(twi_db *db, int64_t key) {
    return TWI_EXECUTE(db, "DELETE FROM service_tokens WHERE key = ?", twi_int(key));
}

tw_status twi_add_usage(twi_db *db, int64_t key, const twi_usage *usage) {
    return TWI_EXECUTE(
        db,
        "UPDATE service_tokens SET day = ?1, cost = ?2 + (day = ?1) * cost,"
        " entity_ticks = ?3 + (day = ?1) * entity_ticks WHERE key = ?4 AND day <= ?1",
        twi_int(usage->day), twi_int(usage->cost), twi_int(usage->entity_ticks), twi_int(key));
}

static tw_status visit_token(const twi_query *row, void *user) {
    const twi_token_visitor *visitor = user;
    TW_TRY(twi_expect_counts(row, 7, 14));
    twi_grant grant = {
        .roles = (unsigned)twi_int_at(row, 3),
        .created_at = twi_int_at(row, 5),
        .expires_at = twi_int_at(row, 6),
        .commands_per_tick = twi_int_at(row, 7),
        .daily_cost = twi_int_at(row, 8),
        .max_forks = twi_int_at(row, 9),
        .max_memory = twi_int_at(row, 10),
        .daily_entity_ticks = twi_int_at(row, 11),
    };
    twi_copy_text_at(row, 1, grant.name, sizeof grant.name);
    twi_copy_text_at(row, 4, grant.world.text, sizeof grant.world.text);
    twi_reader hash = twi_sql_blob_at(row, 2);
    if (hash.left != TWI_HASH_SIZE || twi_int_at(row, 12) >= INT64_MAX / TWI_DAY) {
        return tw_fail(TW_CORRUPT, "the catalog's record of the token \"%s\" is damaged",
                       grant.name);
    }
    twi_usage usage = {twi_int_at(row, 12), twi_int_at(row, 13), twi_int_at(row, 14)};
    return visitor->visit(hash.at, &grant, usage, visitor->user);
}

tw_status twi_read_tokens(tw_store *store, twi_token_visitor visitor) {
    return TWI_SERVER_ROWS(store, visit_token, &visitor, "SELECT * FROM service_tokens", {0});
}
