#include "model/metrics.h"

#include "base/error.h"

struct tw_metrics {
    size_t count;
    tw_expr *expressions[TW_MAX_METRICS];
    tw_bytes names[TW_MAX_METRICS];
};

tw_status tw_model_compile(const tw_world *world, const char *text, tw_expr_use use,
                           tw_expr **expr) {
    twi_model model;
    *expr = NULL;
    TW_TRY(twi_read_model(world, &model));
    tw_status status = tw_expr_compile(world, text, use, &model.space, expr);
    json_decref(model.outline);
    return status;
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
    tw_status status = tw_expr_compile(world, text ? text : name, TW_EXPR_SCALAR, &model->space,
                                       &metrics->expressions[index]);
    return text ? twi_in_member(twi_at(status, "metrics.%s", name), name) : status;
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
