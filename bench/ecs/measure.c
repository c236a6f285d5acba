#include "measure.h"

#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void give_up(const char *why) {
    fprintf(stderr, "bench: %s\n", why);
    exit(1);
}

void *allocate(size_t count, size_t size) {
    void *memory;
    if (posix_memalign(&memory, 64, count * size) != 0) {
        give_up("out of memory");
    }
    return memset(memory, 0, count * size);
}

double now_in_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double *samples, size_t count) {
    qsort(samples, count, sizeof *samples, compare_doubles);
    return samples[count / 2];
}

double in_fresh_process(double (*measure)(const void *argument), const void *argument) {
    int ends[2];
    double result = 0;
    fflush(stdout);
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child == 0) {
        result = measure(argument);
        _exit(write(ends[1], &result, sizeof result) != sizeof result);
    }
    if (child < 0 || close(ends[1]) != 0 ||
        read(ends[0], &result, sizeof result) != sizeof result) {
        give_up("a child process failed");
    }
    close(ends[0]);
    waitpid(child, NULL, 0);
    return result;
}

double resident_bytes(void) {
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file)) {
        give_up("cannot read /proc/self/statm");
    }
    fclose(file);
    return strtod(strchr(line, ' '), NULL) * (double)sysconf(_SC_PAGESIZE);
}
