/* The instructions in one get of a component of 8 fields, when the caller is compiled with -O0.
 *
 * A child process warms up, and is then stepped one instruction at a time through a short loop of
 * gets and through a longer one. The figure is the difference for each get, the loop's own
 * included.
 */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "getter.h"

enum { WARMING_GETS = 1000, GETS = 10, HEALTH = 7 };

static _Noreturn void give_up(const char *why) {
    fprintf(stderr, "bench: %s\n", why);
    exit(1);
}

static _Noreturn void be_traced(const getter *who, int gets) {
    who->start(&(Unit){.health = HEALTH});
    who->sum_health(WARMING_GETS);
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0) {
        _exit(1);
    }
    raise(SIGSTOP);
    _exit(who->sum_health(gets) != gets * HEALTH);
}

static long count_instructions(const getter *who, int gets) {
    pid_t child = fork();
    if (child == 0) {
        be_traced(who, gets);
    }
    long count = 0;
    int status = 1;
    while (child > 0 && waitpid(child, &status, 0) == child && WIFSTOPPED(status) &&
           (count == 0 || WSTOPSIG(status) == SIGTRAP)) {
        ptrace(PTRACE_SINGLESTEP, child, NULL, NULL);
        count++;
    }
    if (!WIFEXITED(status) || WEXITSTATUS(status) != 0) {
        give_up("a child process could not be traced, or got a wrong value");
    }
    return count;
}

int main(void) {
    const getter *const getters[] = {
        &tickwood_getter,
#ifdef HAS_FLECS
        &flecs_getter,
#endif
#ifdef HAS_ENTT
        &entt_getter,
#endif
    };
    printf("| library | instructions in a get at -O0, of 8 fields |\n|---|--:|\n");
    for (size_t i = 0; i < sizeof getters / sizeof getters[0]; i++) {
        long extra =
            count_instructions(getters[i], 2 * GETS) - count_instructions(getters[i], GETS);
        printf("| %s | %ld |\n", getters[i]->name, extra / GETS);
    }
    return 0;
}
