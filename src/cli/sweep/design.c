#include "cli/sweep/design.h"

#include <math.h>
#include <stdio.h>

#include "base/error.h"
#include "cli/sweep/design_table.h"
#include "cli/values.h"
#include "format/names.h"
#include "format/values.h"
#include "model/model.h"
#include "model/params.h"
#include "model/schema.h"
#include "tickwood/rollout.h"

static tw_status too_many(void) {
    return tw_fail(TW_LIMIT, "a sweep may have at most %d episodes", TW_MAX_EPISODES);
}

static tw_status append(json_t *list, json_t *item) {
    return json_array_append_new(list, item) == 0 ? TW_OK : twi_no_memory();
}

/* ---- The values of one parameter, as they were typed ---- */

static bool read_number(const char *from, const char *to, double *number) {
    return twi_parse_f64(from, (size_t)(to - from), '.', number) == TWI_PARSED;
}

/* A..B, or A..B:STEP. Rounding to 12 digits makes three steps of 0.1 the 0.3 that was meant. */
static tw_status add_range(const char *item, const char *dots, const char *end, json_t *values) {
    const char *colon = dots + strcspn(dots, ":,");
    double first, last, step = 1;
    if (!read_number(item, dots, &first) || !read_number(dots + 2, colon, &last) ||
        (colon < end && !read_number(colon + 1, end, &step)) || !(step > 0) || last < first ||
        dots[2] == '.') {
        return tw_fail(TW_INVALID, "a range is FIRST..LAST or FIRST..LAST:STEP, going upwards");
    }
    if (colon == end && (first != floor(first) || last != floor(last))) {
        return tw_fail(TW_INVALID, "a range of fractions needs a step, as in 0.1..0.5:0.1");
    }
    double steps = floor((last - first) / step + 1e-9);
    if (!(steps + (double)json_array_size(values) < TW_MAX_EPISODES)) {
        return too_many();
    }
    bool is_whole = first == floor(first) && step == floor(step);
    double largest = fmax(fabs(first), fabs(last));
    if (largest > (is_whole ? 0x1p53 : 1e9 * step)) {
        return tw_fail(TW_INVALID, "the range's step is too small beside its ends");
    }
    int decimals = is_whole ? 0 : (int)fmax(0, 11 - floor(log10(fmax(largest, step))));
    for (int i = 0; i <= (int)steps; i++) {
        double value = first + i * step;
        TW_TRY(
            append(values, json_sprintf("%.*f", decimals, fabs(value) < step * 1e-9 ? 0 : value)));
    }
    return TW_OK;
}

static tw_status add_values(const tw_field *field, const char *text, json_t *values) {
    if (text[0] == '[') {
        json_t *list;
        TW_TRY(twi_json_parse(text, strlen(text), &list));
        int failed = json_array_extend(values, list);
        json_decref(list);
        return failed ? twi_no_memory() : TW_OK;
    }
    for (const char *end;; text = end + 1) {
        end = text + strcspn(text, ",");
        const char *dots = field->kind == TW_TEXT ? NULL : strstr(text, "..");
        TW_TRY(dots && dots < end ? add_range(text, dots, end, values)
                                  : append(values, json_stringn(text, (size_t)(end - text))));
        if (!*end) {
            return TW_OK;
        }
    }
}

/* Replaces a value as it was typed with the one that the model will have. */
static tw_status give_type(const tw_world *world, const tw_type *type, const tw_field *field,
                           json_t *values, size_t index) {
    json_t *given = json_pack("{sO}", field->name, json_array_get(values, index)), *typed = NULL;
    void *params = twi_new_value(NULL, type);
    tw_status status =
        given && params ? twi_read_params(world, type, given, params) : twi_no_memory();
    if (status == TW_OK) {
        status = cli_field_as_json(field, params, &typed);
    }
    twi_free(NULL, params, type->size);
    json_decref(given);
    TW_TRY(status);
    return json_array_set_new(values, index, typed) == 0 ? TW_OK : twi_no_memory();
}

/* ---- Combinations ---- */

/* Gives every combination so far each of the values in turn. */
static tw_status cross(cli_design *design, const char *name, const json_t *values) {
    size_t before = json_array_size(design->combinations), each = json_array_size(values);
    if (each == 0) {
        return tw_fail(TW_INVALID, "there is no value");
    }
    if (json_object_get(json_array_get(design->combinations, 0), name)) {
        return tw_fail(TW_INVALID, "the parameter %s is given twice", name);
    }
    if (before * each > TW_MAX_EPISODES) {
        return too_many();
    }
    if (design->has_own_seeds) {
        TW_TRY(TWI_RESERVE(NULL, &design->seeds, before * (each - 1)));
        design->seeds.count = before * each;
        for (size_t i = before * each; i-- > 0;) {
            design->seeds.items[i] = design->seeds.items[i / each];
        }
    }
    json_t *crossed = json_array();
    int failed = 0;
    for (size_t i = 0; !failed && i < before * each; i++) {
        json_t *combination = json_copy(json_array_get(design->combinations, i / each));
        failed = json_object_set(combination, name, json_array_get(values, i % each));
        failed |= json_array_append_new(crossed, combination);
    }
    json_decref(design->combinations);
    design->combinations = crossed;
    return failed ? twi_no_memory() : TW_OK;
}

/* `setting` is KEY=VALUE, or if it varies, KEY=VALUES. */
static tw_status add_axis(const tw_world *world, const char *setting, bool varies, json_t *values,
                          cli_design *design) {
    const char *text = strchr(setting, '=') + 1;
    char name[TWI_COLUMN_NAME];
    snprintf(name, sizeof name, "%.*s", (int)(text - 1 - setting), setting);
    const tw_type *type = tw_find_type(world, TWI_PARAMS);
    const tw_field *field;
    TW_TRY(twi_find_field(type, name, "parameter", &field));
    TW_TRY(varies ? add_values(field, text, values) : append(values, json_string(text)));
    for (size_t i = 0; i < json_array_size(values); i++) {
        TW_TRY(give_type(world, type, field, values, i));
    }
    return cross(design, field->name, values);
}

static tw_status add_axes(const cli_args *args, const char *option, const tw_world *world,
                          cli_design *design) {
    cli_texts settings = cli_all_given(args, option);
    for (size_t i = 0; i < settings.count; i++) {
        json_t *values = json_array();
        bool varies = strcmp(option, "--vary") == 0;
        tw_status status =
            values ? add_axis(world, settings.items[i], varies, values, design) : twi_no_memory();
        json_decref(values);
        TW_TRY(twi_at(status, "%s %.100s", option, settings.items[i]));
    }
    return TW_OK;
}

static tw_status add_seeds(const cli_args *args, cli_design *design) {
    const char *text = cli_given(args, "--seeds");
    if (design->has_own_seeds) {
        return text ? tw_fail(TW_INVALID, "the design has a column of seeds: leave out --seeds, or "
                                          "give --ignore seed")
                    : TW_OK;
    }
    if (!text) {
        return tw_fail(TW_INVALID, "give --seeds, such as 1..30");
    }
    json_t *seeds;
    TW_TRY(cli_parse_value(cli_find_option(args, "--seeds"), text, NULL, &seeds));
    tw_status status = TWI_RESERVE(NULL, &design->seeds, json_array_size(seeds));
    for (size_t i = 0; status == TW_OK && i < json_array_size(seeds); i++) {
        status = twi_item_from_json(json_array_get(seeds, i), TW_U64,
                                    &design->seeds.items[design->seeds.count++]);
    }
    json_decref(seeds);
    return status;
}

tw_status cli_read_design(const cli_args *args, const tw_world *world, cli_design *design) {
    const char *table = cli_given(args, "--design");
    *design = (cli_design){.combinations = table ? json_array() : json_pack("[{}]")};
    if (!design->combinations) {
        return twi_no_memory();
    }
    if (table) {
        TW_TRY(cli_read_design_table(args, table, tw_find_type(world, TWI_PARAMS), design));
    }
    TW_TRY(add_axes(args, "--vary", world, design));
    TW_TRY(add_axes(args, "--set", world, design));
    TW_TRY(add_seeds(args, design));
    return cli_episode_count(design) > TW_MAX_EPISODES ? too_many() : TW_OK;
}

void cli_design_free(cli_design *design) {
    json_decref(design->combinations);
    TWI_ARRAY_FREE(NULL, &design->seeds);
}

size_t cli_episode_count(const cli_design *design) {
    return design->seeds.count *
           (design->has_own_seeds ? 1 : json_array_size(design->combinations));
}

const json_t *cli_episode_params(const cli_design *design, size_t episode) {
    return json_array_get(design->combinations,
                          design->has_own_seeds ? episode : episode / design->seeds.count);
}

uint64_t cli_episode_seed(const cli_design *design, size_t episode) {
    return design->seeds.items[episode % design->seeds.count];
}
