/* Runs each limit that is too large for the tests, and one past it. */
#include <stdio.h>

#include "cases.h"

enum { SLOWEST_REFUSAL = 10 }; /* seconds */

typedef struct limit_case {
    const char *title;
    void (*run)(size_t limit);
    size_t limit; /* as documented, so that a change to the code's is noticed */
} limit_case;

static const limit_case cases[] = {
    {"67,108,864 rows in an archetype", most_rows, 67108864},
    {"65,534 archetypes", most_archetypes, 65534},
    {"1,048,576 ticks of history in memory", most_history, 1048576},
    {"a list of 2 GiB less a byte", longest_list, ((size_t)2 << 30) - 1},
    {"256 MiB of types", most_type_bytes, 256 << 20},
    {"67,108,864 cells in a grid", most_cells, 67108864},
    {"268,435,456 agents on a grid", most_agents, 268435456},
    {"1,000,000 lists in JSON", most_json_containers, 1000000},
    {"an import of 4 GiB", largest_import, (size_t)4 << 30},
    {"1,000,000 episodes in a rollout", most_episodes, 1000000},
    {"50,000,000 values from a rollout", most_rollout_values, 50000000},
    {"1 GiB in a field of 2,048 rows, in Lance", largest_lance_block, 1 << 30},
    {"1 GiB in a field of 2,048 rows, in Iceberg", largest_iceberg_block, 1 << 30},
    {"900 MiB in a stored tick besides its rows", largest_record, 900 << 20},
    {"100,000 commands waiting", most_waiting_commands, 100000},
    {"an import of 256 MiB by a confined token", largest_confined_import, 256 << 20},
    {"a reply of 256 MiB to a confined token", largest_confined_reply, 256 << 20},
};

static bool run_case(const limit_case *self) {
    results measured;
    bool has_run = run_capped(self->run, self->limit, &measured);
    printf("| %s |", self->title);
    if (!has_run) {
        puts(" FAILED | | |");
        return false;
    }
    const stage *at = &measured.stages[0], *past = &measured.stages[1];
    print_seconds(at->seconds);
    print_bytes(at->bytes);
    print_seconds(past->seconds);
    puts(past->seconds > SLOWEST_REFUSAL ? " TOO SLOW A REFUSAL" : "");
    return past->seconds <= SLOWEST_REFUSAL;
}

bool check_limits(const char *words) {
    puts("| limit | CPU time at the limit | peak memory | CPU time of the refusals |");
    puts("|---|--:|--:|--:|");
    bool passed = true;
    for (size_t i = 0; i < LENGTH(cases); i++) {
        if (strstr(cases[i].title, words)) {
            passed &= run_case(&cases[i]);
        }
    }
    return passed;
}
