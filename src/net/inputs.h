/* Every player's inputs, tick by tick, in a ring. A player's are known without gaps. */
#ifndef TWI_NET_INPUTS_H
#define TWI_NET_INPUTS_H

#include "base/bytes.h"
#include "tickwood/rollback.h"

/* Half lies behind the confirmed tick, for peers that trail, and half ahead. */
enum { TWI_INPUT_RING = 2 * TW_SESSION_BACKLOG };

/* Sums of a few ticks within this bound cannot overflow. */
#define TWI_MOST_TICKS (INT64_C(1) << 60)

/* One field of a player's input. In an array of numbers it is an item of `field`. In an array of
 * structs it is a whole leaf, and each player's comes `step` fields after the one before. */
typedef struct twi_input_part {
    const tw_field *field;
    uint32_t step; /* 0 in an array of numbers */
    uint32_t size;
} twi_input_part;

typedef struct twi_inputs {
    const tw_type *type; /* the world's own */
    uint32_t players;
    size_t size; /* of one player's input: its parts, packed */
    size_t part_count;
    twi_input_part parts[TW_MAX_FIELDS];
    uint8_t *ring;
    int64_t first;                /* the tick that the ring began with */
    int64_t next[TW_MAX_PLAYERS]; /* each player's first tick that is not known */
} twi_inputs;

static inline uint32_t twi_only(uint32_t player) {
    return UINT32_C(1) << player;
}

static inline uint32_t twi_everyone(const twi_inputs *inputs) {
    return (uint32_t)((UINT64_C(1) << inputs->players) - 1);
}

/* The tick before which inputs fit in the ring without overwriting the backlog. */
static inline int64_t twi_input_horizon(int64_t confirmed) {
    return confirmed + TWI_INPUT_RING - TW_SESSION_BACKLOG;
}

/* Checks that `type` can hold inputs, and finds the players and the parts. */
tw_status twi_shape_inputs(twi_inputs *inputs, uint32_t players);

/* Empties the ring. The input before `tick` is taken from `defaults`, a value of the type. */
void twi_start_inputs(twi_inputs *inputs, int64_t tick, const void *defaults);

static inline size_t twi_input_ring_size(const twi_inputs *inputs) {
    return (size_t)TWI_INPUT_RING * inputs->players * inputs->size;
}

/* Where a player's packed input for a tick lies. */
static inline uint8_t *twi_input_at(const twi_inputs *inputs, uint32_t player, int64_t tick) {
    size_t slot = (size_t)((uint64_t)tick % TWI_INPUT_RING);
    return inputs->ring + ((size_t)player * TWI_INPUT_RING + slot) * inputs->size;
}

/* Between a packed input and the player's items in a value of the type. */
void twi_pack_input(const twi_inputs *inputs, uint32_t player, const void *value, uint8_t *packed);
void twi_unpack_input(const twi_inputs *inputs, uint32_t player, const uint8_t *packed,
                      void *value);

/* The first tick for which some player's input is not known. */
int64_t twi_inputs_known_until(const twi_inputs *inputs);

/* A varint up to TWI_MOST_TICKS. */
int64_t twi_take_ticks(twi_reader *reader);

/* A run of one player's inputs: a varint count, and that many packed inputs. */
typedef struct twi_input_run {
    size_t count;
    const uint8_t *packed;
} twi_input_run;

void twi_put_input_run(twi_writer *writer, const twi_inputs *inputs, uint32_t player, int64_t first,
                       size_t count);

/* Fails the reader if an input is not a valid value. */
twi_input_run twi_take_input_run(twi_reader *reader, const twi_inputs *inputs);

/* Appends what is new in a run that starts at tick `first`, up to but not including `end`. */
void twi_add_input_run(twi_inputs *inputs, uint32_t player, int64_t first, const twi_input_run *run,
                       int64_t end);

#endif
