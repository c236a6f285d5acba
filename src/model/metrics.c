#include "model/metrics.h"

#include <math.h>

#include "base/error.h"
#include "expr/cells/layers.h"
#include "expr/each.h"
#include "expr/reads.h"
#include "expr/rule.h"
#include "format/names.h"

struct tw_metrics {
    size_t count;
    tw_expr *expressions[TW_MAX_METRICS];
    tw_bytes names[TW_MAX_METRICS];
};

/* What is asked of the whole world may name the model's metrics. */
static tw_status compile_question(const tw_world *world, const twi_model *model, const char *text,
                                  tw_expr_use use, tw_expr **expr) {
    twi_named_text items[TW_MAX_METRICS];
    twi_named_texts metrics = {items, 0};
    TWI_JSON_EACH(model->metrics, member) {
        const char *meaning = json_string_value(json_object_iter_value(member));
        if (meaning && use != TW_EXPR_FILTER && metrics.count < TW_MAX_METRICS) {
            items[metrics.count++] = (twi_named_text){json_object_iter_key(member), meaning};
        }
    }
    if (use == TWI_EXPR_EACH) {
        return twi_compile_each(world, text, &model->space, metrics, expr);
    }
    return twi_compile_with_metrics(world, text, use, &model->space, metrics, expr);
}

tw_status twi_compile_in_model(const tw_world *world, const char *text, tw_expr_use use,
                               tw_expr **expr) {
    twi_model model;
    *expr = NULL;
    TW_TRY(twi_read_model(world, &model));
    tw_status status = compile_question(world, &model, text, use, expr);
    json_decref(model.outline);
    return status;
}

tw_status tw_model_compile(const tw_world *world, const char *text, tw_expr_use use,
                           tw_expr **expr) {
    if (use == TWI_EXPR_EACH) {
        *expr = NULL;
        return tw_fail(TW_INVALID, "that is not one of the uses of an expression");
    }
    return twi_compile_in_model(world, text, use, expr);
}

/* `name` is one of the model's metrics, or else an expression. */
static tw_status add(tw_metrics *metrics, const tw_world *world, const twi_model *model,
                     const char *name) {
    if (metrics->count == TW_MAX_METRICS) {
        return tw_fail(TW_LIMIT, "there may be at most %d metrics", TW_MAX_METRICS);
    }
    size_t index = metrics->count++;
    TW_TRY(tw_bytes_append(&metrics->names[index], name, strlen(name) + 1));
    const char *text = json_string_value(json_object_get(model->metrics, name));
    tw_expr **expr = &metrics->expressions[index];
    if (!text) {
        return compile_question(world, model, name, TW_EXPR_SCALAR, expr);
    }
    tw_status status = tw_expr_compile(world, text, TW_EXPR_SCALAR, &model->space, expr);
    return twi_in_member(twi_at(status, "metrics.%s", name), name);
}

static tw_status add_all(tw_metrics *metrics, const tw_world *world, const twi_model *model,
                         const char *const *expressions, size_t count) {
    for (size_t i = 0; i < count; i++) {
        TW_TRY(add(metrics, world, model, expressions[i]));
    }
    const json_t *own = count == 0 ? model->metrics : NULL;
    TWI_JSON_EACH(own, member) {
        TW_TRY(add(metrics, world, model, json_object_iter_key(member)));
    }
    return TW_OK;
}

tw_status twi_create_metrics(const tw_world *world, const twi_model *model,
                             const char *const *expressions, size_t count, tw_metrics **metrics) {
    *metrics = twi_alloc_zeroed(NULL, sizeof **metrics);
    tw_status status =
        *metrics ? add_all(*metrics, world, model, expressions, count) : TW_NO_MEMORY;
    if (status != TW_OK) {
        tw_metrics_destroy(metrics);
    }
    return status;
}

tw_status tw_metrics_create(const tw_world *world, const char *const *expressions, size_t count,
                            tw_metrics **metrics) {
    twi_model model;
    *metrics = NULL;
    TW_TRY(twi_read_model(world, &model));
    tw_status status = twi_create_metrics(world, &model, expressions, count, metrics);
    json_decref(model.outline);
    return status;
}

void tw_metrics_destroy(tw_metrics **metrics) {
    for (size_t i = 0; *metrics && i < (*metrics)->count; i++) {
        tw_expr_destroy(&(*metrics)->expressions[i]);
        tw_bytes_free(&(*metrics)->names[i]);
    }
    twi_free(NULL, *metrics, sizeof **metrics);
    *metrics = NULL;
}

size_t tw_metrics_count(const tw_metrics *metrics) {
    return metrics->count;
}

const char *tw_metrics_name(const tw_metrics *metrics, size_t index) {
    return index < metrics->count ? (const char *)metrics->names[index].data : NULL;
}

tw_status tw_metrics_read(const tw_metrics *metrics, const tw_world *world, double *values) {
    for (size_t i = 0; i < metrics->count; i++) {
        tw_expr_value value;
        TW_TRY(tw_expr_evaluate(metrics->expressions[i], world, &value));
        values[i] = value.number;
    }
    return TW_OK;
}

static tw_status compile_and_read(const tw_world *world, const twi_model *model, const char *name,
                                  double *value) {
    tw_metrics *metric;
    tw_status status = twi_create_metrics(world, model, &name, 1, &metric);
    if (status == TW_INVALID) {
        *value = NAN;
        return TW_OK;
    }
    if (status == TW_OK) {
        status = tw_metrics_read(metric, world, value);
    }
    tw_metrics_destroy(&metric);
    return status;
}

tw_status twi_read_past_metrics(const tw_metrics *metrics, const tw_world *newest,
                                const tw_world *world, double *values) {
    tw_status status = tw_metrics_read(metrics, world, values);
    if (status != TW_MISMATCH) {
        return status;
    }
    twi_model model;
    TW_TRY(twi_read_model(newest, &model));
    status = TW_OK;
    for (size_t i = 0; status == TW_OK && i < metrics->count; i++) {
        status = compile_and_read(world, &model, tw_metrics_name(metrics, i), &values[i]);
    }
    json_decref(model.outline);
    return status;
}

static void put_column(twi_writer *out, const tw_type *type, const tw_field *field) {
    char name[TWI_COLUMN_NAME];
    twi_field_column_name(type, field, name);
    twi_print(out, "%s,", name);
}

tw_status twi_list_metric_columns(const tw_metrics *metrics, const tw_world *world,
                                  tw_bytes *list) {
    twi_writer out = {.bytes = list};
    twi_print(&out, "%s", "");
    for (size_t i = 0; i < metrics->count; i++) {
        const twi_used_field *used = NULL;
        size_t count = 0;
        if (!twi_fields_used(metrics->expressions[i], &used, &count)) {
            tw_bytes_free(list);
            return TW_OK;
        }
        for (size_t f = 0; f < count; f++) {
            put_column(&out, used[f].type, used[f].field);
        }
    }
    const tw_type *cell = twi_cell_type(world); /* whose coordinates show that it is in order */
    for (size_t f = 0; cell && f < cell->field_count; f++) {
        put_column(&out, cell, &cell->fields[f]);
    }
    return out.status;
}
