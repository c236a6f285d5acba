/* abm_episodes MODEL SETTINGS STEPS FIRST_SEED SEEDS
 *
 * Runs a bundled model once per seed, and prints a line of JSON for each: the CPU seconds that it
 * took to create, populate and step the world, and the columns that it ended with. A tag's column
 * has a 1 for each of its entities. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "models/scene.h"

static void print_name(const tw_type *type, const tw_field *field) {
    printf(", \"");
    for (const char *letter = type->name; *letter; letter++) {
        putchar(tolower((unsigned char)*letter));
    }
    printf("%s%s\": ", field ? "__" : "", field ? field->name : "");
}

static void print_value(tw_kind kind, const void *value) {
    if (kind == TW_F64) {
        printf("%.17g", *(const double *)value);
    } else if (kind == TW_I32) {
        printf("%d", *(const int32_t *)value);
    } else if (kind == TW_BOOL) {
        printf("%d", *(const bool *)value);
    } else {
        printf("null");
    }
}

static tw_status print_column(const tw_world *world, const tw_type *type, const tw_field *field) {
    tw_query query = {0};
    TW_TRY(tw_query_add(&query, type, TW_ALL, field ? TW_READ : TW_FILTER));
    print_name(type, field);
    putchar('[');
    const char *separator = "";
    tw_iter iter;
    (void)tw_iter_read(&iter, world, &query);
    while (tw_iter_next(&iter)) {
        for (size_t row = 0; row < iter.chunk.count; row++, separator = ",") {
            printf("%s", separator);
            if (field) {
                print_value(field->kind,
                            (const char *)iter.chunk.columns[0] + row * type->size + field->offset);
            } else {
                putchar('1');
            }
        }
    }
    putchar(']');
    return tw_iter_close(&iter);
}

static tw_status print_episode(const tw_world *world, const tw_native_model *model,
                               double seconds) {
    printf("{\"seconds\": %.9f", seconds);
    for (const tw_type *const *type = model->components; *type; type++) {
        if ((*type)->field_count == 0) {
            TW_TRY(print_column(world, *type, NULL));
        }
        for (uint32_t i = 0; i < (*type)->field_count; i++) {
            TW_TRY(print_column(world, *type, &(*type)->fields[i]));
        }
    }
    puts("}");
    return TW_OK;
}

static tw_status run_episode(const char *name, const char *settings, int64_t steps, uint64_t seed) {
    clock_t start = clock();
    tw_world *world;
    TW_TRY(start_scene(name, settings, &(tw_world_options){.seed = seed, .threads = 1}, &world));
    tw_status status = tw_run(world, steps);
    if (status == TW_OK) {
        double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
        status = print_episode(world, tw_find_bundled_model(name), seconds);
    }
    tw_destroy(&world);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 6) {
        (void)fprintf(stderr, "usage: %s MODEL SETTINGS STEPS FIRST_SEED SEEDS\n", argv[0]);
        return 2;
    }
    uint64_t first = strtoull(argv[4], NULL, 10);
    uint64_t end = first + strtoull(argv[5], NULL, 10);
    for (uint64_t seed = first; seed < end; seed++) {
        if (run_episode(argv[1], argv[2], strtoll(argv[3], NULL, 10), seed) != TW_OK) {
            (void)fprintf(stderr, "%s\n", tw_error());
            return 1;
        }
    }
    return 0;
}
