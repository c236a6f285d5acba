#include "fixture.h"

#include <stdlib.h>

#include "base/common.h"

tw_library *library;
tw_world *world;
tw_bytes output;

int set_up(void **state) {
    (void)state;
    assert_ok(tw_library_create(&library));
    renew();
    return 0;
}

int tear_down(void **state) {
    (void)state;
    tw_destroy(&world);
    tw_library_destroy(&library);
    tw_bytes_free(&output);
    return 0;
}

const char *json(const char *text) {
    static char buffers[8][4096];
    static size_t next;
    if (!text) {
        return NULL;
    }
    char *buffer = buffers[next++ % TWI_LENGTH(buffers)];
    assert_true(strlen(text) < sizeof buffers[0]);
    for (size_t i = 0; i <= strlen(text); i++) {
        buffer[i] = (char)(text[i] == '\'' ? '"' : text[i]);
    }
    return buffer;
}

tw_bytes *fresh(void) {
    output.size = 0;
    return &output;
}

const char *written(void) {
    return output.size > 0 ? (const char *)output.data : "";
}

void check_mentions(const char *words, const char *file, int line) {
    if (!strstr(written(), words)) {
        print_error("%s is not in %s\n", words, written());
        _fail(file, line);
    }
}

void renew(void) {
    tw_destroy(&world);
    assert_ok(tw_create(&(tw_world_options){.seed = 7}, &world));
}

tw_status start(const char *model_file, const char *params) {
    renew();
    return tw_start_model_file(world, library, json(model_file), strlen(model_file), json(params));
}

typedef struct attempt {
    tw_command command;
    tw_status status;
    char error[TW_MAX_ERROR];
} attempt;

static tw_status make_attempt(tw_world *stepping, int64_t tick, void *user) {
    (void)tick;
    attempt *tried = user;
    uint64_t before = tw_hash(stepping), schema = tw_schema_hash(stepping);
    tried->status = tw_apply_command(stepping, &tried->command, fresh());
    memcpy(tried->error, tw_error(), TW_MAX_ERROR);
    if (tried->status != TW_OK) {
        assert_int_equal(tw_hash(stepping), before);
        assert_int_equal(tw_schema_hash(stepping), schema);
    }
    return TW_OK;
}

tw_status apply(const char *type, const char *payload) {
    attempt tried = {.command = {type, json(payload)}};
    assert_ok(tw_set_inputs(world, make_attempt, &tried));
    assert_ok(tw_step(world));
    assert_ok(tw_set_inputs(world, NULL, NULL));
    return tw_set_error(tried.status, tried.error);
}

tw_world *reloaded(const tw_world *source) {
    tw_world *copy;
    assert_ok(tw_save(source, fresh()));
    assert_ok(tw_create(NULL, &copy));
    assert_ok(tw_set_host(copy, tw_library_host(library)));
    assert_ok(tw_load(copy, output.data, output.size));
    return copy;
}

const char *entity_text(tw_entity entity) {
    assert_ok(tw_entity_json(world, entity, fresh()));
    return written();
}

const char *all_rows(void) {
    size_t count = tw_entity_count(world);
    tw_entity *entities = calloc(count + 1, sizeof *entities);
    assert_ok(tw_list_entities(world, NULL, entities, count, &count));
    qsort(entities, count, sizeof *entities, twi_compare_u64);
    assert_ok(tw_rows_json(world, entities, count, fresh()));
    free(entities);
    return written();
}

double metric(const tw_world *measured, const char *expression) {
    tw_metrics *metrics;
    double value;
    assert_ok(tw_metrics_create(measured, &expression, 1, &metrics));
    assert_ok(tw_metrics_read(metrics, measured, &value));
    tw_metrics_destroy(&metrics);
    return value;
}
