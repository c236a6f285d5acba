#include "service/request/shape.h"

#include <inttypes.h>
#include <math.h>

#include "base/error.h"

const json_t *twi_given(const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return json_is_null(member) ? NULL : member;
}

const char *twi_text_member(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

int64_t twi_int_value(const json_t *value) {
    return json_is_integer(value) ? json_integer_value(value) : (int64_t)json_real_value(value);
}

int64_t twi_int_member(const json_t *object, const char *key, int64_t fallback) {
    const json_t *member = twi_given(object, key);
    return member ? twi_int_value(member) : fallback;
}

const char *twi_choice_at(const char *choices, int index, char *word, size_t size) {
    for (; choices && index > 0; index--) {
        choices = strchr(choices, '|');
        choices = choices ? choices + 1 : NULL;
    }
    if (!choices) {
        return NULL;
    }
    size_t length = twi_min(strcspn(choices, "|"), size - 1);
    memcpy(word, choices, length);
    word[length] = '\0';
    return word;
}

int twi_find_choice(const char *choices, const char *word) {
    char choice[64];
    for (int index = 0; twi_choice_at(choices, index, choice, sizeof choice); index++) {
        if (strcmp(choice, word) == 0) {
            return index;
        }
    }
    return -1;
}

/* ---- Members ---- */

tw_status twi_each_member(const twi_json_shape *members,
                          tw_status (*visit)(const twi_json_shape *member, void *user),
                          void *user) {
    for (const twi_json_shape *member = members; member && member->kind != TWI_AN_END; member++) {
        TW_TRY(member->kind == TWI_MORE_MEMBERS ? twi_each_member(member->of, visit, user)
                                                : visit(member, user));
    }
    return TW_OK;
}

static tw_status stop_at_key(const twi_json_shape *member, void *user) {
    twi_json_shape *wanted = user;
    wanted->of = member;
    return strcmp(member->key, wanted->key) == 0 ? TW_STOPPED : TW_OK;
}

static tw_status offer_key(const twi_json_shape *member, void *nearest) {
    twi_nearest_offer(nearest, member->key);
    return TW_OK;
}

static tw_status add_key_to_error(const twi_json_shape *member, void *user) {
    bool *is_first = user;
    tw_fail(TW_INVALID, "%s%s%s", tw_error(), *is_first ? ", only " : ", ", member->key);
    *is_first = false;
    return TW_OK;
}

tw_status twi_find_json_key(const twi_json_shape *members, const char *key, const char *what,
                            const twi_json_shape **member) {
    twi_json_shape wanted = {.key = key};
    if (twi_each_member(members, stop_at_key, &wanted) == TW_STOPPED) {
        *member = wanted.of;
        return TW_OK;
    }
    twi_nearest nearest = {.wanted = key};
    (void)twi_each_member(members, offer_key, &nearest);
    tw_fail(TW_INVALID, "there is no %s \"%.100s\" here", what, key);
    if (nearest.best) {
        return tw_fail(TW_INVALID, "%s; did you mean \"%s\"?", tw_error(), nearest.best);
    }
    (void)twi_each_member(members, add_key_to_error, &(bool){true});
    return TW_INVALID;
}

/* ---- Checking ---- */

static tw_status expect(bool holds, const char *wanted, const json_t *value) {
    return holds ? TW_OK : tw_fail(TW_INVALID, "expected %s, not %s", wanted, twi_json_kind(value));
}

static tw_status check_integer(const twi_json_shape *shape, const json_t *value) {
    double real = json_real_value(value);
    bool is_whole = json_is_integer(value) || (json_is_real(value) && real == floor(real) &&
                                               fabs(real) <= (double)TWI_MOST_EXACT);
    if (!is_whole || twi_int_value(value) < twi_shape_least(shape) ||
        twi_int_value(value) > twi_shape_most(shape)) {
        return tw_fail(TW_INVALID, "expected a whole number from %" PRId64 " to %" PRId64,
                       twi_shape_least(shape), twi_shape_most(shape));
    }
    return TW_OK;
}

static tw_status check_string(const twi_json_shape *shape, const json_t *value) {
    TW_TRY(expect(twi_json_is_text(value), "text", value));
    if (shape->choices && twi_find_choice(shape->choices, json_string_value(value)) < 0) {
        return tw_fail(TW_INVALID, "\"%.100s\" is not one of %s", json_string_value(value),
                       shape->choices);
    }
    return TW_OK;
}

static tw_status check_member(const twi_json_shape *member, void *object) {
    const json_t *value = twi_given(object, member->key);
    if (!value) {
        return member->required ? tw_fail(TW_INVALID, "\"%s\" is missing", member->key) : TW_OK;
    }
    return twi_at(twi_check_shape(member, value), "%s", member->key);
}

static tw_status check_object(const twi_json_shape *shape, const json_t *value) {
    TW_TRY(expect(json_is_object(value), "an object", value));
    if (!shape->of) {
        return TW_OK;
    }
    TWI_JSON_EACH(value, at) {
        const twi_json_shape *member;
        TW_TRY(twi_find_json_key(shape->of, json_object_iter_key(at), "key", &member));
    }
    return twi_each_member(shape->of, check_member, (void *)value);
}

static tw_status check_list(const twi_json_shape *shape, const json_t *value) {
    TW_TRY(expect(json_is_array(value), "a list", value));
    for (size_t i = 0; i < json_array_size(value); i++) {
        TW_TRY(twi_at(twi_check_shape(shape->of, json_array_get(value, i)), "item %zu", i + 1));
    }
    return TW_OK;
}

tw_status twi_check_shape(const twi_json_shape *shape, const json_t *value) {
    switch (shape->kind) {
    case TWI_A_STRING:
        return check_string(shape, value);
    case TWI_AN_INTEGER:
    case TWI_A_TICK:
        return check_integer(shape, value);
    case TWI_A_NUMBER:
        return expect(json_is_number(value), "a number", value);
    case TWI_A_FLAG:
        return expect(json_is_boolean(value), "true or false", value);
    case TWI_AN_OBJECT:
        return check_object(shape, value);
    case TWI_A_LIST:
        return check_list(shape, value);
    default:
        return TW_OK;
    }
}
