/* Lets a model's long loops be stopped, without asking on every turn. */
#ifndef MODELS_PACE_H
#define MODELS_PACE_H

#include "tickwood/interrupt.h"

/* The mask for CHECK_INTERRUPT in a loop whose turns each look at `most_agents` at worst. The turns
 * between two checks then take some tens of milliseconds at most. */
static inline size_t pace_for(size_t most_agents) {
    size_t turns = 1 << 14;
    while (turns > 1 && most_agents > (1u << 23) / turns) {
        turns /= 2;
    }
    return turns - 1;
}

#define CHECK_INTERRUPT(turn, pace)                                                                \
    do {                                                                                           \
        if (((size_t)(turn) & (pace)) == 0) {                                                      \
            TW_TRY(tw_check_interrupt());                                                          \
        }                                                                                          \
    } while (0)

#endif
