#include "model/rules.h"

#include <stdio.h>

#include "base/error.h"

tw_status twi_expression_text(const json_t *json, const char *key, char number[TWI_NUMBER_TEXT],
                              const char **text) {
    *text = json_string_value(json);
    if (json_is_number(json)) {
        twi_format_f64(json_number_value(json), number);
        *text = number;
    } else if (json && !*text) {
        tw_fail(TW_INVALID, "\"%s\" must be a number or an expression, not %s", key,
                twi_json_kind(json));
        return twi_in_member(TW_INVALID, key);
    }
    return TW_OK;
}

tw_status twi_read_texts(const json_t *json, const char *key, twi_texts *found, size_t *count) {
    const json_t *list = json_object_get(json, key);
    *count = json_is_array(list) ? json_array_size(list) : list && !json_is_null(list);
    TW_TRY(TWI_RESERVE(NULL, found, *count + 1)); /* so that `items` is never NULL */
    for (size_t i = 0; i < *count; i++) {
        const json_t *item = json_is_array(list) ? json_array_get(list, i) : list;
        if (!twi_json_is_text(item)) {
            tw_fail(TW_INVALID, "%s[%zu] must be text, not %s", key, i, twi_json_kind(item));
            return twi_in_member(TW_INVALID, key);
        }
        found->items[found->count++] = json_string_value(item);
    }
    return TW_OK;
}

/* The rule's lists point into `storage`, which the caller frees. */
static tw_status read_rule(const json_t *json, tw_expr_rule *rule, twi_texts *storage) {
    TW_TRY(twi_json_text(json, "name", !rule->name, &rule->name));
    TW_TRY(twi_json_text(json, "where", false, &rule->where));
    TW_TRY(twi_json_text(json, "each", false, &rule->where));
    if (json_is_null(json_object_get(json, "order"))) {
        return twi_in_member(tw_fail(TW_INVALID, "\"order\" is empty; " TWI_ORDER_ADVICE), "order");
    }
    TW_TRY(twi_json_text(json, "order", false, &rule->order));
    TW_TRY(twi_read_texts(json, "with", storage, &rule->with_count));
    TW_TRY(twi_read_texts(json, "without", storage, &rule->without_count));
    TW_TRY(twi_read_texts(json, "do", storage, &rule->statement_count));
    rule->with = storage->items;
    rule->without = rule->with + rule->with_count;
    rule->statements = rule->without + rule->without_count;
    return TW_OK;
}

static tw_status read_interval(const json_t *json, uint32_t *interval, uint32_t *offset) {
    TW_TRY(twi_json_item(json, "interval", false, TW_U32, interval));
    TW_TRY(twi_json_item(json, "offset", false, TW_U32, offset));
    if (*interval == 0) {
        return twi_in_member(tw_fail(TW_INVALID, "\"interval\" must be at least 1"), "interval");
    }
    if (*offset >= *interval) {
        return twi_in_member(tw_fail(TW_INVALID, "\"offset\" must be below the \"interval\""),
                             "offset");
    }
    return TW_OK;
}

tw_status twi_add_rule(tw_world *world, const twi_model *model, const json_t *json) {
    static const char *const keys[] = {"name",     "description", "priority", "with",
                                       "without",  "where",       "order",    "do",
                                       "interval", "offset",      NULL};
    if (json_object_get(json, "native")) {
        tw_fail(TW_INVALID,
                "a native processor cannot be written as text; start from its model by name");
        return twi_in_member(TW_INVALID, "native");
    }
    int32_t priority = 0;
    TW_TRY(twi_json_check_keys(json, keys));
    TW_TRY(twi_json_item(json, "priority", false, TW_I32, &priority));
    uint32_t interval = 1;
    uint32_t offset = 0;
    TW_TRY(read_interval(json, &interval, &offset));
    tw_expr_rule rule = {.space = model->space};
    twi_texts storage = {0};
    tw_status status = read_rule(json, &rule, &storage);
    if (status == TW_OK && rule.statement_count == 0) {
        status = twi_in_member(tw_fail(TW_INVALID, "\"do\" needs at least one statement"), "do");
    } else if (status == TW_OK) {
        status = tw_expr_add_processor(world, &rule, priority);
    }
    if (status == TW_OK && interval > 1) {
        status = tw_set_interval(world, rule.name, interval, offset);
    }
    TWI_ARRAY_FREE(NULL, &storage);
    return status;
}

static tw_status check_who_runs(const json_t *json, tw_expr_rule *rule) {
    if (!rule->order || strcmp(rule->order, "once") != 0) {
        return json_object_get(json, "each")
                   ? twi_json_text(json, "each", true, &rule->where)
                   : twi_in_member(tw_fail(TW_INVALID, "without \"each\", the order must be once"),
                                   "order");
    }
    if (json_object_get(json, "each")) {
        return twi_in_member(tw_fail(TW_INVALID, "a rule that runs once takes no \"each\""),
                             "each");
    }
    return TW_OK;
}

static tw_status run_for_each(tw_world *world, const json_t *json, tw_expr_rule *rule,
                              twi_spawner *spawner) {
    static const char *const keys[] = {"name", "description", "each", "order", "do", NULL};
    TW_TRY(twi_json_check_keys(json, keys));
    twi_texts storage = {0};
    tw_status status = read_rule(json, rule, &storage);
    if (status == TW_OK) {
        status = check_who_runs(json, rule);
    }
    if (status == TW_OK) {
        status = twi_run_for_each(spawner, world, rule);
    }
    TWI_ARRAY_FREE(NULL, &storage);
    return status;
}

tw_status twi_run_spawn_rule(tw_world *world, const twi_model *model, const json_t *json,
                             size_t index, twi_spawner *spawner) {
    static const char *const keys[] = {"name", "description", "count", "with", "do", NULL};
    char number[TWI_NUMBER_TEXT], name[TW_MAX_NAME];
    const char *count;
    snprintf(name, sizeof name, "spawn_%zu", index);
    tw_expr_rule rule = {.name = name, .space = model->space};
    if (json_object_get(json, "each") || json_object_get(json, "order")) {
        return run_for_each(world, json, &rule, spawner);
    }
    TW_TRY(twi_json_check_keys(json, keys));
    TW_TRY(twi_expression_text(json_object_get(json, "count"), "count", number, &count));
    twi_texts storage = {0};
    tw_status status = read_rule(json, &rule, &storage);
    if (status == TW_OK) {
        status = twi_spawn_with(spawner, world, &rule, count, NULL);
    }
    TWI_ARRAY_FREE(NULL, &storage);
    return status;
}

tw_status twi_spawn_rule_reads(const tw_world *world, const twi_model *model, const json_t *json,
                               twi_field_set *params) {
    tw_expr_rule rule = {.name = "spawn", .space = model->space};
    twi_texts storage = {0};
    tw_status status = read_rule(json, &rule, &storage);
    if (status == TW_OK) {
        status = twi_spawn_reads(world, &rule, json_string_value(json_object_get(json, "count")),
                                 params);
    }
    TWI_ARRAY_FREE(NULL, &storage);
    return status;
}

tw_status twi_spawn_rule_may_give(const tw_world *world, const twi_model *model, const json_t *json,
                                  const tw_type *type, bool *may_give) {
    tw_expr_rule rule = {.name = "spawn", .space = model->space};
    twi_texts storage = {0};
    tw_status status = read_rule(json, &rule, &storage);
    if (status == TW_OK) {
        status = twi_spawn_may_give(world, &rule, type, may_give);
    }
    TWI_ARRAY_FREE(NULL, &storage);
    return status;
}
