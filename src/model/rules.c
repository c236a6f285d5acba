/* A model file's processors and spawn rules, handed to the expression language. */
#include <stdio.h>

#include "base/number.h"
#include "model/internal.h"

typedef TWI_ARRAY(const char *) texts;

/* A rule, and the arrays that it points at. */
typedef struct held_rule {
    tw_expr_rule rule;
    texts with, without, statements;
} held_rule;

void twi_read_space(const json_t *outline, tw_expr_space *space) {
    const json_t *json = json_object_get(outline, "space");
    *space = (tw_expr_space){.x = json_string_value(json_object_get(json, "x")),
                             .y = json_string_value(json_object_get(json, "y")),
                             .width = json_string_value(json_object_get(json, "width")),
                             .height = json_string_value(json_object_get(json, "height"))};
}

const char *twi_expression_text(const json_t *json, char number[TWI_NUMBER_TEXT]) {
    if (!json_is_number(json)) {
        return json_string_value(json);
    }
    twi_format_f64(json_number_value(json), number);
    return number;
}

/* A list of texts, or one alone. */
static tw_status read_texts(const json_t *json, const char *key, texts *found) {
    const json_t *list = json_object_get(json, key);
    if (!list || json_is_null(list)) {
        return TW_OK;
    }
    size_t count = json_is_array(list) ? json_array_size(list) : 1;
    TW_TRY(TWI_RESERVE(NULL, found, count));
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_is_array(list) ? json_array_get(list, i) : list;
        if (!json_is_string(item)) {
            return tw_fail(TW_INVALID, "%s[%zu] must be text, not %s", key, i, twi_json_kind(item));
        }
        found->items[found->count++] = json_string_value(item);
    }
    return TW_OK;
}

static tw_status read_rule(const json_t *outline, const json_t *json, held_rule *held) {
    tw_expr_rule *rule = &held->rule;
    twi_read_space(outline, &rule->space);
    TW_TRY(twi_json_text(json, "name", !rule->name, &rule->name));
    TW_TRY(twi_json_text(json, "where", false, &rule->where));
    TW_TRY(read_texts(json, "with", &held->with));
    TW_TRY(read_texts(json, "without", &held->without));
    TW_TRY(read_texts(json, "do", &held->statements));
    rule->with = held->with.items;
    rule->with_count = held->with.count;
    rule->without = held->without.items;
    rule->without_count = held->without.count;
    rule->statements = held->statements.items;
    rule->statement_count = held->statements.count;
    return TW_OK;
}

static void release_rule(held_rule *held) {
    TWI_ARRAY_FREE(NULL, &held->with);
    TWI_ARRAY_FREE(NULL, &held->without);
    TWI_ARRAY_FREE(NULL, &held->statements);
}

tw_status twi_add_rule(tw_world *world, const json_t *outline, const json_t *json) {
    static const char *const keys[] = {"name",    "description", "priority", "with",
                                       "without", "where",       "do",       NULL};
    if (json_object_get(json, "native")) {
        return tw_fail(TW_INVALID, "a native processor cannot be written as text; start from its "
                                   "model by name");
    }
    int32_t priority = 0;
    TW_TRY(twi_json_check_keys(json, keys));
    TW_TRY(twi_json_item(json, "priority", false, TW_I32, &priority));
    held_rule held = {0};
    tw_status status = read_rule(outline, json, &held);
    if (status == TW_OK) {
        status = held.statements.count > 0
                     ? tw_expr_add_processor(world, &held.rule, priority)
                     : tw_fail(TW_INVALID, "\"do\" needs at least one statement");
    }
    release_rule(&held);
    return status;
}

tw_status twi_run_spawn_rule(tw_world *world, const json_t *outline, const json_t *json,
                             size_t index) {
    static const char *const keys[] = {"name", "description", "count", "with", "do", NULL};
    TW_TRY(twi_json_check_keys(json, keys));
    char number[TWI_NUMBER_TEXT], name[TW_MAX_NAME];
    const json_t *count = json_object_get(json, "count");
    const char *count_text = twi_expression_text(count, number);
    if (count && !count_text) {
        return tw_fail(TW_INVALID, "\"count\" must be a number or an expression, not %s",
                       twi_json_kind(count));
    }
    snprintf(name, sizeof name, "spawn_%zu", index);
    held_rule held = {.rule.name = name};
    tw_status status = read_rule(outline, json, &held);
    if (status == TW_OK) {
        status = tw_expr_spawn(world, &held.rule, count_text, NULL);
    }
    release_rule(&held);
    return status;
}
