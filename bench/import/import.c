/* CSV import. Each file is made in memory, then fed in 64 KiB pieces, finished and applied to a new
 * world, on one thread. The time is CPU time for all of that, with no disk or store. Rounds are
 * interleaved, and the median is shown. The last column writes the same entities as JSON rows. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/bytes.h"
#include "tickwood/import.h"
#include "tickwood/json.h"
#include "tickwood/model.h"
#include "tickwood/tickwood.h"

enum { FILE_SIZE = 16 << 20, PIECE = 64 << 10, ROUNDS = 5, TARGET = 100 };

static const char model[] =
    "{\"components\": {\"Body\": {\"x\": \"f64\", \"y\": \"f64\", \"z\": \"f64\", \"mass\": "
    "\"f64\"},"
    "\"Person\": {\"name\": \"text\", \"age\": \"i32\", \"home\": \"i32\", \"wage\": \"f32\"}}}";

static void put_floats(twi_writer *writer, tw_rng *rng) {
    for (int i = 0; i < 4; i++) {
        twi_print(writer, "%.17g%c", tw_uniform(rng, -1000, 1000), i < 3 ? ',' : '\n');
    }
}

static void put_integers(twi_writer *writer, tw_rng *rng) {
    uint32_t age = tw_random_below(rng, 100);
    twi_print(writer, "%u,%u\n", age, tw_random_below(rng, 10000));
}

static void put_people(twi_writer *writer, tw_rng *rng) {
    uint32_t id = tw_random_below(rng, 10000000);
    twi_print(writer, "Person %u,%u,%u,%u.%02u\n", id, id % 90, id / 4, id % 9000, id % 100);
}

static void put_european(twi_writer *writer, tw_rng *rng) {
    uint32_t id = tw_random_below(rng, 10000000);
    twi_print(writer, "\"M\xfcller; %u\";%u;%u;%u,%02u\r\n", id, id % 90, id / 4, id % 9000,
              id % 100);
}

typedef struct workload {
    const char *name, *header;
    void (*put_row)(twi_writer *writer, tw_rng *rng);
    bool is_wide;
    tw_bytes file;
    size_t rows;
    uint64_t import_times[ROUNDS], json_times[ROUNDS];
} workload;

static void require(tw_status status) {
    if (status != TW_OK) {
        fprintf(stderr, "%s\n", tw_error());
        exit(1);
    }
}

static uint64_t cpu_nanoseconds(void) {
    return (uint64_t)clock() * (1000000000 / CLOCKS_PER_SEC);
}

static void make_file(workload *work) {
    twi_writer writer = {.bytes = &work->file};
    tw_rng rng = tw_rng_for(1, 0);
    twi_print(&writer, "%s\n", work->header);
    for (; work->file.size < (size_t)FILE_SIZE >> work->is_wide; work->rows++) {
        work->put_row(&writer, &rng);
        require(writer.status);
    }
    size_t size = work->file.size;
    if (work->is_wide && twi_put_space(&writer, size)) {
        while (size-- > 0) {
            work->file.data[2 * size] = work->file.data[size];
            work->file.data[2 * size + 1] = 0;
        }
    }
    require(writer.status);
}

static void write_rows(const tw_world *world) {
    tw_bytes json = {0};
    tw_iter iter;
    require(tw_iter_read(&iter, world, NULL));
    while (tw_iter_next(&iter)) {
        json.size = 0;
        require(tw_rows_json(world, iter.chunk.entities, iter.chunk.count, &json));
    }
    require(tw_iter_close(&iter));
    tw_bytes_free(&json);
}

static void measure(workload *work, const tw_library *library, int round) {
    tw_world *world;
    tw_import *import;
    require(tw_create(NULL, &world));
    require(tw_start_model_file(world, library, model, sizeof model - 1, NULL));
    uint64_t start = cpu_nanoseconds();
    require(tw_import_create(world, NULL, &import));
    for (size_t at = 0; at < work->file.size; at += PIECE) {
        require(tw_import_feed(import, work->file.data + at, twi_min(PIECE, work->file.size - at)));
    }
    require(tw_import_finish(import));
    require(tw_import_apply(import, world));
    tw_import_destroy(&import);
    uint64_t imported = cpu_nanoseconds();
    write_rows(world);
    work->json_times[round] = cpu_nanoseconds() - imported;
    work->import_times[round] = imported - start;
    require(tw_entity_count(world) == work->rows ? TW_OK : tw_fail(TW_MISMATCH, "rows were lost"));
    tw_destroy(&world);
}

static double median_microseconds(uint64_t times[ROUNDS]) {
    qsort(times, ROUNDS, sizeof *times, twi_compare_u64);
    uint64_t median = times[ROUNDS / 2];
    return (double)median / 1000;
}

int main(void) {
    workload workloads[] = {
        {"four 17-digit floats", "x,y,z,mass", put_floats, .is_wide = false},
        {"two short integers", "age,home", put_integers, .is_wide = false},
        {"text, two integers and a float", "name,age,home,wage", put_people, .is_wide = false},
        {"the same in UTF-16", "name,age,home,wage", put_people, .is_wide = true},
        {"the same in Windows-1252, quoted, with decimal commas", "name;age;home;wage",
         put_european, .is_wide = false},
    };
    tw_library *library;
    require(tw_library_create(&library));
    for (size_t i = 0; i < TWI_LENGTH(workloads); i++) {
        make_file(&workloads[i]);
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < TWI_LENGTH(workloads); i++) {
            measure(&workloads[i], library, round);
        }
    }
    printf("| CSV import of 16 MiB | MB/s | target | M rows/s | back to JSON, M rows/s "
           "|\n|---|--:|---|--:|--:|\n");
    for (workload *work = workloads; work < workloads + TWI_LENGTH(workloads); work++) {
        double time = median_microseconds(work->import_times);
        double rate = (double)work->file.size / time;
        printf("| %s | %.0f | %d: %s | %.1f | %.1f |\n", work->name, rate, TARGET,
               rate >= TARGET ? "met" : "missed", (double)work->rows / time,
               (double)work->rows / median_microseconds(work->json_times));
        tw_bytes_free(&work->file);
    }
    tw_library_destroy(&library);
    return 0;
}
