#include "space/board_search.h"

#include "base/bits.h"

enum { BITS_AT_ONCE = 56 }; /* that one load gives, from any bit on */

/* It lists the agents of a board, or else just counts bits. */
typedef struct bit_search {
    const uint8_t *bits;
    const twi_board *board;
    uint32_t *found;
    size_t room, count;
} bit_search;

TW_INLINE void take_agent(bit_search *s, uint32_t agent) {
    if (TWI_LIKELY(s->count < s->room)) {
        s->found[s->count] = agent;
    }
    s->count++;
}

TW_INLINE void take_square(bit_search *s, twi_square square) {
    for (uint32_t agent = square.first; agent; agent = s->board->seats.items[agent].next) {
        take_agent(s, agent);
    }
}

/* Takes `length` cells, at most BITS_AT_ONCE, from the one with that index. */
TW_INLINE void take_word(bit_search *s, size_t index, int64_t length, bool lists) {
    uint64_t word;
    memcpy(&word, s->bits + index / 8, sizeof word);
    word = word >> index % 8 & ((UINT64_C(1) << length) - 1);
    if (!lists) {
        s->count += twi_count_bits(word);
        return;
    }
    for (; word; word &= word - 1) {
        take_square(s, s->board->squares[index + tw_i_first_bit(word)]);
    }
}

TW_INLINE void take_cells(bit_search *s, size_t index, int64_t length, bool lists) {
    for (; TWI_UNLIKELY(length > BITS_AT_ONCE); length -= BITS_AT_ONCE, index += BITS_AT_ONCE) {
        take_word(s, index, BITS_AT_ONCE, lists);
    }
    take_word(s, index, length, lists);
}

TW_INLINE size_t search_bits(bit_search s, const twi_vicinity *vicinity, bool lists) {
    int64_t width = vicinity->lattice->size[0];
    for (int64_t dy = vicinity->low[1]; dy <= vicinity->high[1]; dy++) {
        twi_strip strip = twi_strip_of(vicinity, dy);
        size_t row = (size_t)(strip.y * width);
        int64_t beyond = strip.x + strip.length - width;
        if (beyond > 0) {
            take_cells(&s, row + (size_t)strip.x, strip.length - beyond, lists);
            take_cells(&s, row, beyond, lists);
        } else {
            take_cells(&s, row + (size_t)strip.x, strip.length, lists);
        }
    }
    return s.count;
}

typedef struct box {
    int64_t low[2], high[2];
} box;

/* Most vicinities are small boxes that cross no seam, so their rows are all alike. */
TW_INLINE bool find_box(const twi_lattice *lattice, twi_site centre, int64_t radius, box *found) {
    const int64_t at[] = {twi_site_x(centre), twi_site_y(centre)};
    if (lattice->von_neumann || radius >= BITS_AT_ONCE / 2) {
        return false;
    }
    for (int axis = 0; axis < 2; axis++) {
        int64_t low = at[axis] - radius, high = at[axis] + radius, last = lattice->size[axis] - 1;
        if (lattice->wraps[axis] && (low < 0 || high > last)) {
            return false;
        }
        found->low[axis] = low > 0 ? low : 0;
        found->high[axis] = high < last ? high : last;
    }
    return true;
}

TW_INLINE size_t count_in_box(const uint8_t *marks, const box *b, int64_t width) {
    bit_search s = {.bits = marks};
    int64_t last = b->high[1] * width + b->low[0];
    for (int64_t index = b->low[1] * width + b->low[0]; index <= last; index += width) {
        take_word(&s, (size_t)index, b->high[0] - b->low[0] + 1, false);
    }
    return s.count;
}

TW_INLINE void count_marks(const twi_lattice *lattice, twi_site centre, int64_t radius,
                           const uint8_t *const marks[2], size_t counts[2]) {
    box b;
    if (find_box(lattice, centre, radius, &b)) {
        counts[0] = count_in_box(marks[0], &b, lattice->size[0]);
        counts[1] = marks[1] ? count_in_box(marks[1], &b, lattice->size[0]) : 0;
        return;
    }
    twi_vicinity vicinity = twi_vicinity_of(lattice, centre, radius);
    for (size_t i = 0; i < 2; i++) {
        counts[i] = marks[i] ? search_bits((bit_search){.bits = marks[i]}, &vicinity, false) : 0;
    }
}

TW_I_AVX2 static void count_with_popcount(const twi_lattice *lattice, twi_site centre,
                                          int64_t radius, const uint8_t *const marks[2],
                                          size_t counts[2]) {
    count_marks(lattice, centre, radius, marks, counts);
}

static TWI_NOINLINE void count_plainly(const twi_lattice *lattice, twi_site centre, int64_t radius,
                                       const uint8_t *const marks[2], size_t counts[2]) {
    count_marks(lattice, centre, radius, marks, counts);
}

void twi_count_marks(const twi_lattice *lattice, twi_site centre, int64_t radius,
                     const uint8_t *const marks[2], size_t counts[2]) {
    (twi_has_avx2() ? count_with_popcount : count_plainly)(lattice, centre, radius, marks, counts);
}

/* Looks at each cell or at each agent, whichever are fewer. */
static TWI_NOINLINE size_t search_thin(bit_search s, const twi_vicinity *vicinity) {
    const twi_board *board = s.board;
    if ((uint64_t)twi_vicinity_area(vicinity) <= board->seats.count) {
        for (int64_t dy = vicinity->low[1]; dy <= vicinity->high[1]; dy++) {
            twi_strip strip = twi_strip_of(vicinity, dy);
            for (int64_t i = 0; i < strip.length; i++) {
                take_square(&s, twi_thin_square(board, twi_strip_site(&board->lattice, strip, i)));
            }
        }
        return s.count;
    }
    twi_site centre = twi_site_of(vicinity->centre[0], vicinity->centre[1]);
    for (uint32_t agent = 1; agent < board->seats.count; agent++) {
        twi_site site = board->seats.items[agent].site;
        if (site && twi_distance(&board->lattice, centre, site) <= vicinity->radius) {
            take_agent(&s, agent);
        }
    }
    return s.count;
}

size_t twi_board_list(const twi_board *board, const twi_vicinity *vicinity, uint32_t *found,
                      size_t room) {
    bit_search s = {board->bits, board, found, room, 0};
    return board->bits ? search_bits(s, vicinity, true) : search_thin(s, vicinity);
}
