/* A board is an index of agents on a grid, kept right while they move. The caller numbers them
 * from 1, and 0 is nobody.
 *
 * Each occupied cell has a square, which heads a list of its agents, the latest arrival first. On
 * most boards the squares are an array with a bit for each that says whether it is in use. So
 * opening a board clears only the bits, and a search takes a row of cells at a time. Where cells
 * far outnumber agents, the board is thin: it keeps its squares in a map.
 *
 * Answers depend only on the calls made since it was opened. Any number of threads may call the
 * functions that take a const board, while none changes it. */
#ifndef TWI_SPACE_BOARD_H
#define TWI_SPACE_BOARD_H

#include "base/map.h"
#include "base/memory.h"
#include "space/lattice.h"
#include "tickwood/space.h"

typedef struct twi_seat {
    twi_site site; /* none while the agent is not on the board */
    uint32_t next, previous;
} twi_seat;

typedef struct twi_square {
    uint32_t first, count;
} twi_square;

typedef struct twi_board {
    const tw_allocator *allocator;
    twi_lattice lattice;
    uint64_t cell_count;
    uint32_t capacity; /* of a cell; UINT32_MAX for no limit */
    size_t population, full_cells;
    size_t sharers;            /* agents beyond the first in each cell */
    TWI_ARRAY(twi_seat) seats; /* nobody's takes the writes that would otherwise need a test */
    twi_square *squares;       /* NULL on a thin board */
    uint8_t *bits;             /* they follow the squares */
    twi_map thin_squares;      /* by site */

    /* The cells with room, in no order, and each one's place among them. They are listed once most
     * guesses would miss. */
    uint32_t *vacancies, *vacancy_places;
    uint64_t most_full_cells; /* before then; 0 after */
} twi_board;

/* An empty board, laid out for numbers below `agents`; it grows past that. Close it even after a
 * failure. */
tw_status twi_open_board(twi_board *board, const tw_allocator *allocator,
                         const twi_lattice *lattice, uint32_t capacity, size_t agents);
void twi_close_board(twi_board *board);

/* Whether it is thin, but has gained so many agents that a new board would not be. */
bool twi_board_is_outgrown(const twi_board *board);

/* Moves an agent to a cell, whether or not that has room, or with none takes it off the board. */
tw_status twi_board_put(twi_board *board, uint32_t agent, twi_site site);

static inline twi_site twi_board_site(const twi_board *board, uint32_t agent) {
    return agent < board->seats.count ? board->seats.items[agent].site : 0;
}

/* Of a bit for each cell. A word read at the last stays inside. */
static inline size_t twi_bit_bytes(const twi_board *board) {
    return (size_t)board->cell_count / 8 + sizeof(uint64_t);
}

twi_square twi_thin_square(const twi_board *board, twi_site site);

static inline unsigned twi_bit_at(const twi_board *board, size_t index) {
    return board->bits[index / 8] >> index % 8 & 1U;
}

/* An unused square holds anything. It is masked, since a branch on it could not be predicted. */
static inline twi_square twi_square_at(const twi_board *board, size_t index) {
    uint32_t mask = 0U - twi_bit_at(board, index);
    return (twi_square){board->squares[index].first & mask, board->squares[index].count & mask};
}

/* Who is in a cell, which is not none. */
static inline twi_square twi_board_square(const twi_board *board, twi_site site) {
    return TWI_LIKELY(board->bits)
               ? twi_square_at(board, (size_t)twi_site_index(&board->lattice, site))
               : twi_thin_square(board, site);
}

static inline bool twi_board_has_room(const twi_board *board, twi_site site) {
    if (board->capacity == 1 && board->bits) {
        return !twi_bit_at(board, (size_t)twi_site_index(&board->lattice, site));
    }
    return board->full_cells == 0 || twi_board_square(board, site).count < board->capacity;
}

/* Seats many newcomers quickly on a board that is not thin: copy the board to a local variable,
 * which the compiler can keep in registers, call this on the copy, and copy it back. It does what
 * twi_board_put would for an agent that has a seat but no cell, or else nothing, and returns false:
 * if the cell is full, or if the board needs its list of cells with room. */
TW_INLINE bool twi_board_try_seat(twi_board *board, uint32_t agent, twi_site site) {
    size_t index = (size_t)twi_site_index(&board->lattice, site);
    twi_square was = {0};
    if (board->capacity > 1 || TWI_UNLIKELY(twi_bit_at(board, index))) {
        was = twi_square_at(board, index);
    }
    size_t full_cells = board->full_cells + (was.count + 1 == board->capacity);
    if (TWI_UNLIKELY(was.count >= board->capacity || full_cells > board->most_full_cells)) {
        return false;
    }
    board->seats.items[agent] = (twi_seat){site, was.first, 0};
    board->seats.items[was.first].previous = agent;
    board->squares[index] = (twi_square){agent, was.count + 1};
    board->bits[index / 8] |= (uint8_t)(1U << index % 8);
    board->full_cells = full_cells;
    board->sharers += was.count > 0;
    board->population++;
    return true;
}

/* A cell with room other than `except`, each as likely, in constant time on average; or none. */
twi_site twi_board_draw_vacancy(const twi_board *board, tw_rng *rng, twi_site except);

#endif
