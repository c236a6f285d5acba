#include "space/board.h"

#include "base/bits.h"

enum {
    CELLS_ON_ANY_BOARD = 1 << 16, /* with more than these two allow, a board is thin */
    CELLS_PER_AGENT = 32,
    MOST_GUESSES = 16, /* on average, for a cell with room */
    BITS_AT_ONCE = 56  /* that one load gives, from any bit on */
};

/* ---- Opening ---- */

static size_t square_bytes(const twi_board *board) {
    return (size_t)board->cell_count * sizeof(twi_square) + twi_mark_bytes(board);
}

static size_t vacancy_bytes(const twi_board *board) {
    return 2 * (size_t)board->cell_count * sizeof(uint32_t);
}

static tw_status add_seats(twi_board *board, size_t count) {
    if (count > TW_MAX_POINTS) {
        return tw_fail(TW_LIMIT, "a grid holds at most %d agents", TW_MAX_POINTS);
    }
    size_t extra = count - board->seats.count;
    TW_TRY(TWI_RESERVE(board->allocator, &board->seats, extra));
    if (extra > 0) {
        memset(board->seats.items + board->seats.count, 0, extra * sizeof(twi_seat));
    }
    board->seats.count = count;
    return TW_OK;
}

tw_status twi_open_board(twi_board *board, const tw_allocator *allocator,
                         const twi_lattice *lattice, uint32_t capacity, size_t agents) {
    uint64_t cells = (uint64_t)(lattice->size[0] * lattice->size[1]);
    *board = (twi_board){.allocator = allocator,
                         .lattice = *lattice,
                         .cell_count = cells,
                         .capacity = capacity,
                         .thin_squares = {.allocator = allocator}};
    TW_TRY(add_seats(board, twi_max(agents, 1)));
    if (cells > CELLS_ON_ANY_BOARD + (uint64_t)agents * CELLS_PER_AGENT || cells > TW_MAX_POINTS) {
        return TW_OK;
    }
    board->squares = twi_alloc(allocator, square_bytes(board));
    if (!board->squares) {
        return TW_NO_MEMORY;
    }
    board->bits = memset(board->squares + cells, 0, twi_mark_bytes(board));
    return TW_OK;
}

void twi_close_board(twi_board *board) {
    TWI_ARRAY_FREE(board->allocator, &board->seats);
    twi_free(board->allocator, board->squares, square_bytes(board));
    twi_free(board->allocator, board->vacancies, vacancy_bytes(board));
    twi_map_free(&board->thin_squares);
    *board = (twi_board){0};
}

/* ---- Cells with room ---- */

static size_t vacancy_count(const twi_board *board) {
    return (size_t)board->cell_count - board->full_cells;
}

static void add_vacancy(twi_board *board, size_t place, twi_site site) {
    uint32_t index = (uint32_t)twi_site_index(&board->lattice, site);
    board->vacancies[place] = index;
    board->vacancy_places[index] = (uint32_t)place;
}

static TWI_NOINLINE tw_status list_vacancies(twi_board *board) {
    board->vacancies = twi_alloc(board->allocator, vacancy_bytes(board));
    if (!board->vacancies) {
        return TW_NO_MEMORY;
    }
    board->vacancy_places = board->vacancies + board->cell_count;
    size_t count = 0;
    for (int64_t y = 0; y < board->lattice.size[1]; y++) {
        for (int64_t x = 0; x < board->lattice.size[0]; x++) {
            if (twi_board_has_room(board, twi_site_of(x, y))) {
                add_vacancy(board, count++, twi_site_of(x, y));
            }
        }
    }
    return TW_OK;
}

static inline tw_status note_full(twi_board *board, twi_site site) {
    board->full_cells++;
    if (board->vacancies) {
        uint32_t place = board->vacancy_places[twi_site_index(&board->lattice, site)];
        uint32_t last = board->vacancies[vacancy_count(board)];
        board->vacancies[place] = last;
        board->vacancy_places[last] = place;
    } else if (board->full_cells > board->cell_count - board->cell_count / MOST_GUESSES) {
        return list_vacancies(board);
    }
    return TW_OK;
}

static inline void note_room(twi_board *board, twi_site site) {
    if (board->vacancies) {
        add_vacancy(board, vacancy_count(board), site);
    }
    board->full_cells--;
}

twi_site twi_board_draw_vacancy(const twi_board *board, tw_rng *rng, twi_site except) {
    if (board->cell_count - board->full_cells == (except && twi_board_has_room(board, except))) {
        return 0;
    }
    uint32_t width = (uint32_t)board->lattice.size[0], height = (uint32_t)board->lattice.size[1];
    for (;;) {
        twi_site site;
        if (board->vacancies) {
            uint32_t index = board->vacancies[tw_random_below(rng, (uint32_t)vacancy_count(board))];
            site = twi_site_of(index % width, index / width);
        } else {
            uint32_t x = tw_random_below(rng, width);
            site = twi_site_of(x, tw_random_below(rng, height));
        }
        if (site != except && twi_board_has_room(board, site)) {
            return site;
        }
    }
}

/* ---- Moving ---- */

twi_square twi_thin_square(const twi_board *board, twi_site site) {
    const twi_map_entry *entry = twi_map_find(&board->thin_squares, site);
    uint64_t both = entry ? entry->number : 0;
    return (twi_square){(uint32_t)both, (uint32_t)(both >> 32)};
}

static tw_status set_thin_square(twi_board *board, twi_site site, twi_square square) {
    if (square.count == 0) {
        twi_map_remove(&board->thin_squares, site);
        return TW_OK;
    }
    twi_map_entry *entry = twi_map_insert(&board->thin_squares, site);
    if (!entry) {
        return TW_NO_MEMORY;
    }
    entry->number = (uint64_t)square.count << 32 | square.first;
    return TW_OK;
}

/* `is_turned` says that the cell has just become empty, or ceased to be. */
TW_INLINE tw_status set_square(twi_board *board, twi_site site, size_t index, twi_square square,
                               bool is_turned, bool is_thin) {
    if (is_thin) {
        return set_thin_square(board, site, square);
    }
    board->squares[index] = square;
    board->bits[index / 8] ^= (uint8_t)((unsigned)is_turned << index % 8);
    return TW_OK;
}

TW_INLINE tw_status lift_agent(twi_board *board, twi_seat left, bool is_thin) {
    size_t index = (size_t)twi_site_index(&board->lattice, left.site);
    twi_square square = is_thin ? twi_thin_square(board, left.site) : board->squares[index];
    board->seats.items[left.next].previous = left.previous;
    board->seats.items[left.previous].next = left.next;
    square.first = left.previous ? square.first : left.next;
    if (square.count-- == board->capacity) {
        note_room(board, left.site);
    }
    board->population--;
    board->occupied_cells -= square.count == 0;
    return set_square(board, left.site, index, square, square.count == 0, is_thin);
}

TW_INLINE tw_status seat_agent(twi_board *board, uint32_t agent, twi_site site, bool is_thin) {
    size_t index = (size_t)twi_site_index(&board->lattice, site);
    twi_square was = is_thin ? twi_thin_square(board, site) : twi_square_at(board, index);
    board->seats.items[agent] = (twi_seat){site, was.first, 0};
    board->seats.items[was.first].previous = agent;
    board->population++;
    board->occupied_cells += was.count == 0;
    twi_square square = {agent, was.count + 1};
    TW_TRY(set_square(board, site, index, square, was.count == 0, is_thin));
    return square.count == board->capacity ? note_full(board, site) : TW_OK;
}

TW_INLINE tw_status move_agent(twi_board *board, uint32_t agent, twi_site site, bool is_thin) {
    twi_seat *seat = &board->seats.items[agent];
    if (seat->site == site) {
        return TW_OK;
    }
    if (seat->site) {
        TW_TRY(lift_agent(board, *seat, is_thin));
        seat->site = 0;
    }
    return site ? seat_agent(board, agent, site, is_thin) : TW_OK;
}

static TWI_NOINLINE tw_status put_slowly(twi_board *board, uint32_t agent, twi_site site) {
    if (agent >= board->seats.count) {
        TW_TRY(add_seats(board, twi_min(agent, TW_MAX_POINTS) + 1));
    }
    return move_agent(board, agent, site, !board->bits);
}

tw_status twi_board_put(twi_board *board, uint32_t agent, twi_site site) {
    if (TWI_UNLIKELY(!board->bits || agent >= board->seats.count)) {
        return put_slowly(board, agent, site);
    }
    return move_agent(board, agent, site, false);
}

/* ---- Searching ---- */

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
        take_square(s, s->board->squares[index + twi_lowest_bit(word)]);
    }
}

TW_INLINE void take_cells(bit_search *s, size_t index, int64_t length, bool lists) {
    for (; TWI_UNLIKELY(length > BITS_AT_ONCE); length -= BITS_AT_ONCE, index += BITS_AT_ONCE) {
        take_word(s, index, BITS_AT_ONCE, lists);
    }
    take_word(s, index, length, lists);
}

/* Most vicinities are boxes that meet no seam, whose rows are all alike. */
TW_INLINE bool take_box(bit_search *s, const twi_vicinity *v, bool lists) {
    const int64_t *size = v->lattice->size;
    int64_t x = v->centre[0] + v->low[0], length = v->high[0] - v->low[0] + 1;
    int64_t y = v->centre[1] + v->low[1], end = v->centre[1] + v->high[1] + 1;
    if (v->lattice->von_neumann ||
        (x | y | (size[0] - x - length) | (size[1] - end) | (BITS_AT_ONCE - length)) < 0) {
        return false;
    }
    for (; y < end; y++) {
        take_word(s, (size_t)(y * size[0] + x), length, lists);
    }
    return true;
}

TW_INLINE size_t search_bits(bit_search s, const twi_vicinity *vicinity, bool lists) {
    if (take_box(&s, vicinity, lists)) {
        return s.count;
    }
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

TW_I_AVX2 static size_t count_with_popcount(const uint8_t *marks, const twi_vicinity *vicinity) {
    return search_bits((bit_search){.bits = marks}, vicinity, false);
}

static TWI_NOINLINE size_t count_plainly(const uint8_t *marks, const twi_vicinity *vicinity) {
    return search_bits((bit_search){.bits = marks}, vicinity, false);
}

size_t twi_count_marks(const uint8_t *marks, const twi_vicinity *vicinity) {
    return twi_has_avx2() ? count_with_popcount(marks, vicinity) : count_plainly(marks, vicinity);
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
    for (uint32_t agent = 1; agent < board->seats.count; agent++) {
        twi_site site = board->seats.items[agent].site;
        if (site && twi_is_in_vicinity(vicinity, site)) {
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
