/* A library and a world for each test. JSON in these tests is written with ' in place of ". */
#ifndef TESTS_MODEL_FIXTURE_H
#define TESTS_MODEL_FIXTURE_H

#include "support/check.h"
#include "tickwood/json.h"
#include "tickwood/model.h"

extern tw_library *library;
extern tw_world *world;
extern tw_bytes output;

int set_up(void **state);
int tear_down(void **state);
#define WITH_WORLD(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

/* The text with its quotes made double; good for the next few calls. */
const char *json(const char *text);

/* Empties `output` for a call to fill, and then reads it. */
tw_bytes *fresh(void);
const char *written(void);

#define assert_written(text) assert_string_equal(written(), json(text))
#define assert_mentions(text) check_mentions(json(text), __FILE__, __LINE__)
void check_mentions(const char *words, const char *file, int line);

/* Replace the world with a new one. */
void renew(void);
tw_status start(const char *model_file, const char *params);

/* Applies a command in a step of its own; the result is in `output`. */
tw_status apply(const char *type, const char *payload);

/* A world that has only the bytes of `source` and the host. */
tw_world *reloaded(const tw_world *source);

const char *entity_text(tw_entity entity);
const char *all_rows(void);
double metric(const tw_world *measured, const char *expression);

#endif
