/* One recorded run, for the script beside this file:
 *
 *     bench_store FOLDER lance|iceberg MODEL ENTITIES TICKS
 *
 * `drift` is the bundled model. `sparse` is the same world, in which one chunk changes each tick.
 * In `labels` and `sentences`, each entity has only a text, which it draws anew in each tick.
 * It prints, as JSON, the seconds from the first step to the end of the close, the process's peak
 * memory by then, and the median seconds to open the store again and to read a tick of it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tickwood/models.h"
#include "tickwood/store.h"
#include "tickwood/tickwood.h"

enum { MOST_SAMPLES = 101 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times, size_t count) {
    qsort(times, count, sizeof *times, compare_times);
    return times[count / 2];
}

/* Linux's figure; getrusage would count the parent's memory from before the exec. */
static long peak_kilobytes(void) {
    long peak = 0;
    char line[128];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) {
        peak = strncmp(line, "VmHWM:", 6) == 0 ? strtol(line + 6, NULL, 10) : peak;
    }
    if (status) {
        fclose(status);
    }
    return peak;
}

TW_WORLD_PROCESSOR(poke) {
    tw_entity chosen = 1 + (tw_entity)tw_tick(world) * 37 * TW_CHUNK_ROWS % tw_entity_count(world);
    double *position = tw_get_mut_key(world, chosen, tw_find_type(world, "Position")->key);
    if (!position) {
        return TW_FAILED;
    }
    position[0] += 1;
    position[1] += 1;
    return TW_OK;
}

TW_COMPONENT(Status, (tw_text, text));

static const char *const activities[] = {"waiting for a customer",
                                         "walking to the market",
                                         "asleep",
                                         "haggling over wool",
                                         "mending a fence",
                                         "on the way home",
                                         "counting the takings",
                                         "lost"};

static void rewrite(const tw_chunk *chunk, size_t row, const char *text, Status *status) {
    if (tw_make_text(chunk->world, text, &status->text) != TW_OK) {
        tw_fail_row(chunk, row, tw_error());
    }
}

static uint64_t draw(const tw_chunk *chunk, size_t row) {
    uint64_t bits = (chunk->entities[row] + ((uint64_t)chunk->tick << 32)) * 0x9e3779b97f4a7c15;
    return (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9 >> 32;
}

TW_PROCESSOR(labels, (write, Status, status)) {
    for (size_t i = 0; i < count; i++) {
        rewrite(chunk, i, activities[draw(chunk, i) % 8], &status[i]);
    }
}

TW_PROCESSOR(sentences, (write, Status, status)) {
    for (size_t i = 0; i < count; i++) {
        char text[96];
        uint64_t bits = draw(chunk, i);
        snprintf(text, sizeof text, "agent %u is %s, with %u coins", (unsigned)chunk->entities[i],
                 activities[bits % 8], (unsigned)(bits / 8 % 1000));
        rewrite(chunk, i, text, &status[i]);
    }
}

static tw_status make_talkers(const tw_processor *processor, int64_t entities, tw_world **world) {
    TW_TRY(tw_create(NULL, world));
    TW_TRY(tw_spawn_copies(*world, (size_t)entities, NULL, (tw_value[]){TW_DEFAULT(Status)}, 1));
    return tw_add_processor_from(*world, processor, 0);
}

static tw_status make_drift(bool sparse, int64_t entities, tw_world **world) {
    const tw_type *type = NULL;
    uint64_t params[8];
    TW_TRY(tw_create(NULL, world));
    TW_TRY(tw_define(*world, tw_drift_model.params, &type));
    tw_read_defaults(type, params);
    const tw_field *n = tw_find_field(type, "n");
    memcpy((char *)params + n->offset, &entities, tw_field_size(n));
    TW_TRY(tw_start_native(*world, &tw_drift_model, params));
    if (!sparse) {
        return TW_OK;
    }
    TW_TRY(tw_remove_processor(*world, tw_drift_model.processors[0].processor->name));
    return tw_add_processor(*world, poke, 0);
}

static tw_status make_world(const char *model, int64_t entities, tw_world **world) {
    if (strcmp(model, "labels") == 0) {
        return make_talkers(TW_PROCESSOR_OF(labels), entities, world);
    }
    if (strcmp(model, "sentences") == 0) {
        return make_talkers(TW_PROCESSOR_OF(sentences), entities, world);
    }
    return make_drift(strcmp(model, "sparse") == 0, entities, world);
}

static tw_status record(const char *folder, tw_backend backend, tw_world *world, int64_t ticks) {
    tw_store *store = NULL;
    TW_TRY(tw_store_open(folder, NULL, &store));
    TW_TRY(tw_store_add(store, world, &(tw_stored_options){"w", .backend = backend}, NULL));
    double start = now();
    TW_TRY(tw_run(world, ticks));
    TW_TRY(tw_store_close(&store));
    printf("{\"seconds\": %g, \"peak_kb\": %ld", now() - start, peak_kilobytes());
    return TW_OK;
}

/* The last sample is the last tick, which must be the world that was run. */
static tw_status read_back(const char *folder, const tw_world *world) {
    double opening[MOST_SAMPLES], reading[MOST_SAMPLES];
    size_t samples = tw_entity_count(world) > 10000 ? 3 : MOST_SAMPLES;
    uint64_t hash = 0;
    for (size_t i = 0; i < samples; i++) {
        tw_store *store = NULL;
        tw_world *past = NULL;
        double start = now();
        TW_TRY(tw_store_open(folder, NULL, &store));
        opening[i] = now() - start;
        TW_TRY(tw_store_read(store, "w", tw_tick(world) * (int64_t)(i + 1) / (int64_t)samples - 1,
                             &past));
        reading[i] = now() - start - opening[i];
        hash = tw_hash(past);
        tw_destroy(&past);
        TW_TRY(tw_store_close(&store));
    }
    printf(", \"open\": %g, \"read\": %g}\n", median(opening, samples), median(reading, samples));
    return hash == tw_hash(world) ? TW_OK : tw_fail(TW_MISMATCH, "the last tick read back wrong");
}

static tw_status run(char **arguments, tw_world **world) {
    tw_backend backend = strcmp(arguments[2], "iceberg") == 0 ? TW_ICEBERG : TW_LANCE;
    TW_TRY(make_world(arguments[3], strtoll(arguments[4], NULL, 10), world));
    TW_TRY(record(arguments[1], backend, *world, strtoll(arguments[5], NULL, 10)));
    return read_back(arguments[1], *world);
}

int main(int count, char **arguments) {
    if (count != 6) {
        fputs("usage: bench_store FOLDER lance|iceberg MODEL ENTITIES TICKS\n", stderr);
        return 2;
    }
    tw_world *world = NULL;
    tw_status status = run(arguments, &world);
    if (status != TW_OK) {
        fprintf(stderr, "%s\n", tw_error());
    }
    tw_destroy(&world);
    return status != TW_OK;
}
