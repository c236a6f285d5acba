/* Finding the agents around a cell of a board, a row of cells at a time. */
#ifndef TWI_SPACE_BOARD_SEARCH_H
#define TWI_SPACE_BOARD_SEARCH_H

#include "space/board.h"

/* Returns how many agents are in a vicinity, and writes the first `room` of them. */
size_t twi_board_list(const twi_board *board, const twi_vicinity *vicinity, uint32_t *found,
                      size_t room);

/* Roughly how many words a search reads, beside those of the agents that it finds. */
static inline size_t twi_search_cost(const twi_board *board, int64_t radius) {
    uint64_t side = 2 * (uint64_t)radius + 1;
    uint64_t width = (uint64_t)board->lattice.size[0], height = (uint64_t)board->lattice.size[1];
    width = side < width ? side : width;
    height = side < height ? side : height;
    if (!board->bits) {
        return width * height < board->seats.count ? (size_t)(width * height) : board->seats.count;
    }
    return (size_t)(height * (width / 64 + 1));
}

/* ---- Marks ----
 *
 * Marks are a bit for each cell, which the caller flips as agents of some kind come and go. While
 * the board can use them, they count that kind without looking at any agent. */

static inline bool twi_board_can_use_marks(const twi_board *board) {
    return board->bits && board->sharers == 0;
}

/* Marks start as twi_bit_bytes zeros. */
static inline void twi_flip_mark_at(uint8_t *marks, size_t index) {
    marks[index / 8] ^= (uint8_t)(1U << index % 8);
}

/* Counts two sets of marks within a radius, from 0 up, of a cell. The second may be NULL. */
void twi_count_marks(const twi_lattice *lattice, twi_site centre, int64_t radius,
                     const uint8_t *const marks[2], size_t counts[2]);

#endif
