#include "fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "sim/codec.h"

static tw_bytes offered;

void fuzz_offer(tw_bytes *input) {
    twi_put_sized(&(twi_writer){.bytes = &offered}, input->data, input->size);
    tw_bytes_free(input);
}

twi_reader fuzz_offered(void) {
    return (twi_reader){offered.data, offered.size, false};
}

static void write_offered(const char *folder) {
    twi_reader inputs = fuzz_offered();
    for (int number = 0; inputs.left > 0; number++) {
        size_t size;
        const uint8_t *input = twi_take_sized(&inputs, &size);
        char path[4096];
        snprintf(path, sizeof path, "%s/offered-%d", folder, number);
        FILE *file = fopen(path, "wb");
        assert_non_null(file);
        assert_int_equal(fwrite(input, 1, size, file), size);
        assert_int_equal(fclose(file), 0);
    }
}

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature
int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    unsetenv("AWS_ACCESS_KEY_ID"); /* so that no input can reach a bucket */
    fuzz_set_up();
    const char *folder = getenv("TICKWOOD_FUZZ_CORPUS");
    if (folder) {
        write_offered(folder);
    }
    return 0;
}

static void *allocate(void *user, size_t size, size_t align) {
    ration *self = user;
    if (size > self->limit || self->used > self->limit - size) {
        return NULL;
    }
    self->used += size;
    return twi_alloc_aligned(NULL, size, align);
}

static void release(void *user, void *memory, size_t size) {
    ((ration *)user)->used -= size;
    twi_free(NULL, memory, size);
}

tw_allocator rationed(ration *self) {
    return (tw_allocator){allocate, release, self};
}

uint8_t *exact_copy(const void *data, size_t size) {
    uint8_t *copy = malloc(size > 0 ? size : 1);
    assert_non_null(copy);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

char *text_copy(const void *data, size_t size) {
    char *copy = calloc(size + 1, 1);
    assert_non_null(copy);
    return size > 0 ? memcpy(copy, data, size) : copy;
}

char *next_part(char **rest, const char *separator) {
    char *part = *rest;
    char *end = part ? strstr(part, separator) : NULL;
    *rest = end ? end + strlen(separator) : NULL;
    if (end) {
        *end = '\0';
    }
    return part;
}

static void put_u64(uint8_t *at, uint64_t value) {
    memcpy(at, &value, sizeof value);
}

void mend_checksum(uint8_t *bytes, size_t size) {
    if (size >= 8) {
        put_u64(bytes + size - 8, twi_hash(bytes, size - 8));
    }
}

void mend_saved(const tw_world *world, uint8_t *bytes, size_t size) {
    enum { HASH = 14, BASE_HASH = 30, BODY = 38 }; /* offsets; see sim/codec.h */
    if (size >= BODY + 8) {
        tw_world *trial;
        assert_ok(tw_fork(world, NULL, &trial));
        if (twi_decode(trial, bytes + BODY, size - BODY - 8, true) == TW_OK) {
            put_u64(bytes + HASH, tw_hash(trial));
        }
        tw_destroy(&trial);
        put_u64(bytes + BASE_HASH, tw_hash(world));
    }
    mend_checksum(bytes, size);
}

static int interrupt_checks;

static bool has_run_long(void *user TW_I_UNUSED) {
    return ++interrupt_checks > 50;
}

void start_hurrying(void) {
    interrupt_checks = 0;
    tw_set_interrupt(&(tw_interrupt){has_run_long, NULL}, NULL);
}

void stop_hurrying(void) {
    tw_set_interrupt(NULL, NULL);
}

bool runs_briefly(const tw_world *world) {
    tw_world *fork;
    tw_status status = tw_fork(world, NULL, &fork);
    if (status == TW_OK) {
        start_hurrying();
        status = tw_run(fork, 2);
        stop_hurrying();
        tw_destroy(&fork);
    }
    return status != TW_STOPPED && status != TW_NO_MEMORY;
}

void check_round_trip(const tw_world *world) {
    assert_ok(twi_validate(world));
    tw_bytes saved = {0};
    tw_world *copy;
    assert_ok(tw_create(NULL, &copy));
    assert_ok(tw_save(world, &saved));
    assert_ok(tw_load(copy, saved.data, saved.size));
    assert_int_equal(tw_hash(copy), tw_hash(world));
    assert_int_equal(tw_entity_count(copy), tw_entity_count(world));
    tw_destroy(&copy);
    tw_bytes_free(&saved);
}

void check_same_future(tw_world *world, const tw_host *host) {
    tw_bytes saved = {0};
    tw_world *twin;
    assert_ok(tw_create(&(tw_world_options){.unfused = true, .no_avx2 = true}, &twin));
    assert_ok(tw_set_host(twin, host));
    assert_ok(tw_save(world, &saved));
    assert_ok(tw_load(twin, saved.data, saved.size));
    if (tw_run(world, 2) == TW_OK) {
        assert_ok(tw_run(twin, 2));
        assert_int_equal(tw_hash(twin), tw_hash(world));
        assert_ok(twi_validate(world));
    }
    tw_destroy(&twin);
    tw_bytes_free(&saved);
}
