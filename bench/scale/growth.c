/* Runs each case at its usual size and at ten times that, and fails if the time or the memory of a
 * stage grows clearly faster than its work. */
#include <stdio.h>
#include <string.h>

#include "cases.h"

/* Outgrowing a cache can cost 3 times more for each item; a step up in complexity costs 10. */
enum { TIME_ALLOWANCE = 4, MEMORY_ALLOWANCE = 2 };

typedef struct scaled {
    const char *title;
    void (*run)(size_t size);
    size_t usual_size;
} scaled;

static const scaled cases[] = {
    {"1M and 10M entities", many_entities, 1000000},
    {"1M and 10M entities, stored", many_stored_entities, 1000000},
    {"100k and 1M ticks", many_ticks, 100000},
    {"100k and 1M ticks, stored", many_stored_ticks, 100000},
    {"1,000 and 10,000 archetypes", many_archetypes, MANY_ARCHETYPES / TEN_TIMES},
    {"1,000 and 10,000 archetypes, stored", many_stored_archetypes, 1000},
    {"1,000 and 10,000 archetypes, in Iceberg", many_iceberg_archetypes, 1000},
    {"forks 100 and 1,000 deep", deep_forks, 100},
    {"forks 100 and 1,000 deep, stored", deep_stored_forks, 100},
    {"forks 100 and 1,000 deep, by the program", deep_forks_by_program, 100},
    {"10k and 100k trajectories", many_trajectories, 10000},
    {"50k and 500k scattered foreign ids", scattered_ids, 50000},
};

static bool print_stage(const stage *usual, const stage *large) {
    double time = large->seconds / usual->seconds, memory = large->bytes / usual->bytes;
    bool is_slow = time > TIME_ALLOWANCE * usual->work;
    bool is_big = memory > MEMORY_ALLOWANCE * TEN_TIMES;
    printf("| %s | %dx |", usual->name, usual->work);
    print_seconds(usual->seconds);
    print_seconds(large->seconds);
    printf(" %.1fx%s |", time, is_slow ? " TOO FAST A RISE" : "");
    print_bytes(usual->bytes);
    print_bytes(large->bytes);
    printf(" %.1fx%s |\n", memory, is_big ? " TOO FAST A RISE" : "");
    return !is_slow && !is_big;
}

static bool run_case(const scaled *self) {
    results usual, large;
    printf("| **%s** | | | | | | | |\n", self->title);
    if (!run_capped(self->run, self->usual_size, &usual) ||
        !run_capped(self->run, self->usual_size * TEN_TIMES, &large)) {
        puts("| FAILED | | | | | | | |");
        return false;
    }
    bool passed = true;
    for (size_t i = 0; i < usual.count; i++) {
        passed &= print_stage(&usual.stages[i], &large.stages[i]);
    }
    return passed;
}

bool check_growth(const char *words) {
    puts("| job | work grows | CPU time | at ten times | ratio | peak memory | at ten times | "
         "ratio |");
    puts("|---|--:|--:|--:|--:|--:|--:|--:|");
    bool passed = true;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        if (strstr(cases[i].title, words)) {
            passed &= run_case(&cases[i]);
        }
    }
    return passed;
}
