#include "space/board.h"

enum {
    CELLS_ON_ANY_BOARD = 1 << 16, /* with more than these two allow, a board is thin */
    CELLS_PER_AGENT = 32,
    MOST_GUESSES = 16 /* on average, for a cell with room */
};

/* ---- Opening ---- */

static size_t square_bytes(const twi_board *board) {
    return (size_t)board->cell_count * sizeof(twi_square) + twi_bit_bytes(board);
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

static bool suits_array(uint64_t cells, size_t agents) {
    return cells <= CELLS_ON_ANY_BOARD + (uint64_t)agents * CELLS_PER_AGENT &&
           cells <= TW_MAX_POINTS;
}

bool twi_board_is_outgrown(const twi_board *board) {
    return !board->bits && suits_array(board->cell_count, board->population);
}

tw_status twi_open_board(twi_board *board, const tw_allocator *allocator,
                         const twi_lattice *lattice, uint32_t capacity, size_t agents) {
    uint64_t cells = (uint64_t)(lattice->size[0] * lattice->size[1]);
    *board = (twi_board){.allocator = allocator,
                         .lattice = *lattice,
                         .cell_count = cells,
                         .capacity = capacity,
                         .most_full_cells = cells - cells / MOST_GUESSES,
                         .thin_squares = {.allocator = allocator}};
    TW_TRY(add_seats(board, twi_max(agents, 1)));
    if (!suits_array(cells, agents)) {
        return TW_OK;
    }
    board->squares = twi_alloc(allocator, square_bytes(board));
    if (!board->squares) {
        return TW_NO_MEMORY;
    }
    board->bits = memset(board->squares + cells, 0, twi_bit_bytes(board));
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

static tw_status list_vacancies(twi_board *board) {
    board->vacancies = twi_alloc(board->allocator, vacancy_bytes(board));
    if (!board->vacancies) {
        return TW_NO_MEMORY;
    }
    board->vacancy_places = board->vacancies + board->cell_count;
    board->most_full_cells = 0;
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

static TWI_NOINLINE tw_status note_full(twi_board *board, twi_site site) {
    if (!board->vacancies) {
        return list_vacancies(board);
    }
    uint32_t place = board->vacancy_places[twi_site_index(&board->lattice, site)];
    uint32_t last = board->vacancies[vacancy_count(board)];
    board->vacancies[place] = last;
    board->vacancy_places[last] = place;
    return TW_OK;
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

TW_INLINE tw_status lift_agent(twi_board *board, twi_seat *seat, bool is_thin) {
    twi_seat *seats = board->seats.items, left = *seat;
    size_t index = (size_t)twi_site_index(&board->lattice, left.site);
    twi_square square = is_thin ? twi_thin_square(board, left.site) : board->squares[index];
    seat->site = 0;
    seats[left.next].previous = left.previous;
    seats[left.previous].next = left.next;
    square.first = left.previous ? square.first : left.next;
    if (square.count-- == board->capacity) {
        if (board->vacancies) {
            add_vacancy(board, vacancy_count(board), left.site);
        }
        board->full_cells--;
    }
    board->population--;
    board->sharers -= square.count > 0;
    return set_square(board, left.site, index, square, square.count == 0, is_thin);
}

TW_INLINE tw_status seat_agent(twi_board *board, uint32_t agent, twi_site site, bool is_thin) {
    twi_seat *seats = board->seats.items;
    size_t index = (size_t)twi_site_index(&board->lattice, site);
    twi_square was = {0};
    if (is_thin) {
        was = twi_thin_square(board, site);
    } else if (board->capacity > 1 || TWI_UNLIKELY(twi_bit_at(board, index))) {
        was = twi_square_at(board, index); /* a load that most grids of one to a cell never need */
    }
    twi_square square = {agent, was.count + 1};
    bool is_full = square.count == board->capacity;
    seats[agent] = (twi_seat){site, was.first, 0};
    seats[was.first].previous = agent;
    board->population++;
    board->sharers += was.count > 0;
    TW_TRY(set_square(board, site, index, square, was.count == 0, is_thin));
    return is_full && ++board->full_cells > board->most_full_cells ? note_full(board, site) : TW_OK;
}

static TWI_NOINLINE tw_status put_slowly(twi_board *board, uint32_t agent, twi_site site) {
    if (agent >= board->seats.count) {
        TW_TRY(add_seats(board, twi_min(agent, TW_MAX_POINTS) + 1));
    }
    if (board->seats.items[agent].site) {
        TW_TRY(lift_agent(board, &board->seats.items[agent], !board->bits));
    }
    return site ? seat_agent(board, agent, site, !board->bits) : TW_OK;
}

/* Apart from the others, so that a newcomer saves no registers for it. */
static TWI_NOINLINE tw_status move_agent(twi_board *board, uint32_t agent, twi_site site) {
    (void)lift_agent(board, &board->seats.items[agent], false);
    return site ? seat_agent(board, agent, site, false) : TW_OK;
}

tw_status twi_board_put(twi_board *board, uint32_t agent, twi_site site) {
    twi_site from = twi_board_site(board, agent);
    if (from == site) {
        return TW_OK;
    }
    if (TWI_UNLIKELY(!board->bits || agent >= board->seats.count)) {
        return put_slowly(board, agent, site);
    }
    return from ? move_agent(board, agent, site) : seat_agent(board, agent, site, false);
}
