#include "model/grid.h"

#include "base/error.h"
#include "model/rules.h"

static const char *const size_keys[] = {"width", "height", "capacity"};

static tw_status tidy_size(json_t *grid, const char *key, bool required) {
    const json_t *given = json_object_get(grid, key);
    char number[TWI_NUMBER_TEXT];
    const char *text = NULL;
    if (!given || json_is_null(given)) {
        return twi_json_text(grid, key, required, &text);
    }
    TW_TRY(twi_expression_text(given, key, number, &text));
    return json_object_set_new(grid, key, json_string(text)) == 0 ? TW_OK : twi_no_memory();
}

static tw_status declare_neighbours(const json_t *grid, twi_writer *declarations) {
    const char *name = "moore";
    TW_TRY(twi_json_text(grid, "neighbours", false, &name));
    if (strcmp(name, "moore") != 0 && strcmp(name, "von_neumann") != 0) {
        tw_fail(TW_INVALID, "\"neighbours\" must be moore or von_neumann, not \"%.60s\"", name);
        return twi_in_member(TW_INVALID, "neighbours");
    }
    twi_print(declarations, "grid %s\n", name);
    return TW_OK;
}

static tw_status declare_wrap(const json_t *wrap, twi_writer *declarations) {
    const char *axis = json_string_value(wrap);
    if (json_is_true(wrap)) {
        twi_print(declarations, "wrap x\nwrap y\n");
    } else if (axis && (strcmp(axis, "x") == 0 || strcmp(axis, "y") == 0)) {
        twi_print(declarations, "wrap %s\n", axis);
    } else if (wrap && !json_is_false(wrap) && !json_is_null(wrap)) {
        tw_fail(TW_INVALID, "\"wrap\" must be true, false, or the one axis that wraps: x or y");
        return twi_in_member(TW_INVALID, "wrap");
    }
    return TW_OK;
}

static tw_status declare(json_t *grid, twi_writer *declarations) {
    static const char *const keys[] = {"x",    "y",          "width",    "height",
                                       "wrap", "neighbours", "capacity", NULL};
    const char *x = NULL, *y = NULL, *capacity = NULL;
    TW_TRY(twi_json_check_keys(grid, keys));
    TW_TRY(twi_json_text(grid, "y", false, &y));
    TW_TRY(twi_json_text(grid, "x", y != NULL, &x));
    TW_TRY(twi_json_text(grid, "y", x != NULL, &y));
    for (size_t i = 0; i < TWI_LENGTH(size_keys); i++) {
        TW_TRY(tidy_size(grid, size_keys[i], i < 2));
    }
    TW_TRY(declare_neighbours(grid, declarations));
    TW_TRY(declare_wrap(json_object_get(grid, "wrap"), declarations));
    TW_TRY(twi_json_text(grid, "capacity", false, &capacity));
    if (!capacity) {
        return TW_OK;
    }
    size_t length = strcspn(capacity, "\n");
    if (!x) {
        tw_fail(TW_INVALID, "a capacity is for agents, so the grid needs \"x\" and \"y\"");
    } else if (capacity[length + strspn(capacity + length, " \r\n")]) {
        tw_fail(TW_INVALID, "\"capacity\" must be written on one line");
    } else {
        twi_print(declarations, "capacity %.*s\n", (int)length, capacity);
        return TW_OK;
    }
    return twi_in_member(TW_INVALID, "capacity");
}

tw_status twi_declare_grid(json_t *outline, twi_writer *declarations) {
    json_t *grid = json_object_get(outline, "grid");
    if (grid && json_object_get(outline, "space")) {
        tw_fail(TW_INVALID, "a model has a \"grid\" or a \"space\", not both");
        return twi_in_member(TW_INVALID, "grid");
    }
    return grid ? twi_at_member(declare(grid, declarations), "grid") : TW_OK;
}

static tw_status evaluate_size(const tw_world *world, const char *text, int64_t *size) {
    tw_expr *expr;
    tw_expr_value value;
    TW_TRY(tw_expr_compile(world, text, TW_EXPR_SCALAR, NULL, &expr));
    tw_status status = tw_expr_evaluate(expr, world, &value);
    tw_expr_destroy(&expr);
    TW_TRY(status);
    if (!(value.number >= 1 && value.number <= TW_MAX_GRID_SIDE) ||
        value.number != (double)(int64_t)value.number) {
        return tw_fail(TW_INVALID, "%.15g is not a whole number from 1 to %d", value.number,
                       TW_MAX_GRID_SIDE);
    }
    *size = (int64_t)value.number;
    return TW_OK;
}

tw_status twi_measure_grid(const tw_world *world, const twi_model *model, int64_t size[2]) {
    const json_t *grid = json_object_get(model->outline, "grid");
    int64_t found[TWI_LENGTH(size_keys)] = {0};
    for (size_t i = 0; i < TWI_LENGTH(size_keys); i++) {
        const char *text = json_string_value(json_object_get(grid, size_keys[i]));
        if (text) {
            tw_status status = twi_at_member(evaluate_size(world, text, &found[i]), size_keys[i]);
            TW_TRY(twi_at_member(status, "grid"));
        }
    }
    memcpy(size, found, 2 * sizeof *size);
    return TW_OK;
}
