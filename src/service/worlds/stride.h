/* A stride: several ticks of a world without history, of which readers are shown only the last.
 *
 * A tick that follows a snapshot must copy each block that it writes, which can take longer than
 * the work itself. So while nobody is reading, a run lets its ticks write in place, and the view
 * that readers have stays as it is. That view is also the way to undo a tick that fails: the world
 * goes back to it, and runs the ticks before that one again. */
#ifndef TWI_SERVICE_WORLDS_STRIDE_H
#define TWI_SERVICE_WORLDS_STRIDE_H

#include "service/worlds/served.h"

enum { TWI_LONGEST_STRIDE = 1024 };

typedef struct twi_stride {
    twi_served *served;
    uint64_t began;
    size_t skipped_changes; /* as it began */
    size_t most_ticks;
    size_t ticks;
    uint32_t entity_counts[TWI_LONGEST_STRIDE]; /* after each */
} twi_stride;

/* All of these need the turn, which must be kept until the stride ends. */

/* False, and then there is nothing to end, if the world must take its ticks one by one. */
bool twi_begin_stride(twi_stride *stride, twi_served *served, int64_t most_ticks);

/* Whether there is to be another tick, which then takes no more commands. There is not if a command
 * is due, if someone wants to read or to have the turn, if the last tick gave the world something
 * that going back would not take away, or if the stride is long enough. */
bool twi_stride_goes_on(twi_stride *stride);

/* Runs that tick. If it fails or is stopped, this undoes it and returns false. */
bool twi_tick_in_place(twi_stride *stride);

/* Publishes the ticks that stand, and returns how many they are. */
int64_t twi_end_stride(twi_stride *stride);

#endif
