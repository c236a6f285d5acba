/* Stands in for libFuzzer: gives a harness the inputs it offers, and each file of a folder. An
 * offered input is also given VARIANTS times with one byte changed, to reach the refusals. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/fuzz.h"

static void replay(const uint8_t *data, size_t size) {
    uint8_t *input = exact_copy(data, size);
    LLVMFuzzerTestOneInput(input, size);
    free(input);
}

static void replay_variants(const uint8_t *data, size_t size, size_t count) {
    uint8_t *input = exact_copy(data, size);
    for (size_t i = 0; i < count; i++) {
        size_t at = i * size / count;
        input[at] ^= (uint8_t)(1 << i % 8);
        LLVMFuzzerTestOneInput(input, size);
        input[at] = data[at];
    }
    free(input);
}

static void replay_file(const char *folder, const char *name) {
    static uint8_t buffer[1 << 20];
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    fprintf(stderr, "%s\n", path);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t size = fread(buffer, 1, sizeof buffer, file);
    assert_true(feof(file));
    fclose(file);
    replay(buffer, size);
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s FOLDER VARIANTS\n", argv[0]);
        return 2;
    }
    LLVMFuzzerInitialize(&argc, &argv);
    int replayed = 0;
    for (twi_reader offered = fuzz_offered(); offered.left > 0; replayed++) {
        size_t size;
        const uint8_t *input = twi_take_sized(&offered, &size);
        replay(input, size);
        replay_variants(input, size, strtoul(argv[2], NULL, 10));
    }
    struct dirent **entries = NULL;
    int count = scandir(argv[1], &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.') {
            replay_file(argv[1], entries[i]->d_name);
            replayed++;
        }
        free(entries[i]);
    }
    free(entries);
    fprintf(stderr, "replayed %d inputs of %s\n", replayed, argv[1]);
    return replayed == 0;
}
