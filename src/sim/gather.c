#include "sim/gather.h"

#include "base/bytes.h"
#include "ecs/entity/copies.h"
#include "ecs/query/bind.h"
#include "ecs/query/point.h"

/* Fewer windows than the second of these are not worth a chunk of their own. */
enum { MOST_WINDOWS = TW_CHUNK_ROWS / TWI_WINDOW, LEAST_IN_PLACE = 4 };

/* Some rows of a source. Offsets count from the first of them. */
typedef struct gathering {
    const twi_join *join;
    size_t window_count;
    twi_window *windows;
    uint32_t valued;            /* a bit for each term that gives values here */
    void *stored[TW_MAX_TERMS]; /* by offset: values, or for a pointed term their addresses */
    void *copies[TW_MAX_TERMS];
    tw_entity *entities;            /* the copies of the handles */
    uint16_t picked[TW_CHUNK_ROWS]; /* the offsets of the chunk being run */
} gathering;

static tw_status own_in_source(const twi_join *join, const twi_hit *hit, uint32_t written) {
    size_t rows = twi_source(join, hit) ? twi_source(join, hit)->rows : 0;
    for (size_t row = 0; row < rows; row += TWI_WINDOW) {
        twi_window window;
        void *values[TWI_WINDOW];
        twi_sift(join, hit, row, &window);
        for (uint32_t terms = written; terms; terms &= terms - 1) {
            TW_TRY(twi_point_at_values(join, tw_i_first_bit(terms), &window, values));
        }
    }
    return TW_OK;
}

tw_status twi_own_pointed(twi_join *join) {
    const twi_match *match = join->match;
    uint32_t written = 0;
    for (size_t i = 0; i < match->term_count; i++) {
        written |= join->pointed & (uint32_t)(match->terms[i].access == TW_WRITE) << i;
    }
    if (written && join->is_whole) {
        tw_chunk chunk;
        for (size_t row = 0; twi_source(join, NULL) && row < twi_source(join, NULL)->rows;
             row += chunk.count) {
            TW_TRY(twi_bind_leader(join, row, &chunk));
        }
    } else if (written && join->leader) {
        TW_TRY(own_in_source(join, NULL, written));
    }
    for (size_t i = 0; written && !join->leader && i < match->count; i++) {
        TW_TRY(own_in_source(join, twi_hit_at(match, i), written));
    }
    join->is_writable = true;
    return TW_OK;
}

/* Takes aligned room for `bytes`. Without a `room` it only counts what that could use up. */
static void *carve(uint8_t *room, size_t *used, size_t bytes, size_t align) {
    uint8_t *start = room ? room + *used : NULL;
    *used += bytes + align;
    return start ? start + (twi_round_up((uintptr_t)start, align) - (uintptr_t)start) : NULL;
}

static size_t lay_out_copies(gathering *self, const tw_processor *processor, uint8_t *room) {
    size_t rows = self->window_count * TWI_WINDOW;
    size_t count = rows - TWI_WINDOW + self->windows[self->window_count - 1].count;
    size_t used = 0;
    self->entities = carve(room, &used, count * sizeof(tw_entity), TWI_LINE);
    for (uint32_t terms = self->valued; terms; terms &= terms - 1) {
        size_t i = tw_i_first_bit(terms);
        size_t align = twi_max(processor->query.terms[i].type->align, TWI_LINE);
        self->copies[i] = carve(room, &used, count * self->join->sizes[i], align);
        if (self->join->pointed >> i & 1) {
            self->stored[i] = carve(room, &used, rows * sizeof(void *), TWI_LINE);
        }
    }
    return used;
}

/* Binds the columns of a source archetype, from a window on. */
static tw_status bind_source(tw_worker *worker, const twi_window *window, const void *const *others,
                             tw_chunk *chunk) {
    const twi_join *join = worker->stage->join;
    tw_archetype *source = twi_source(join, window->hit);
    bool is_bound = twi_bind_columns(
        &worker->heap, source, join->match, window->hit, window->first_row >> source->shape->shift,
        window->first_row & source->columns[TWI_HANDLES]->mask, others, chunk);
    return is_bound ? TW_OK : TW_NO_MEMORY;
}

/* Finds where the matches' values are stored, and room for their copies. */
static tw_status find_values(gathering *self, tw_worker *worker, tw_chunk *chunk) {
    const twi_join *join = self->join;
    const twi_window *first = self->windows;
    self->valued = join->pointed;
    if (first->hit) {
        TW_TRY(bind_source(worker, first, NULL, chunk));
        for (size_t i = 0; i < join->match->term_count; i++) {
            self->stored[i] = chunk->columns[i];
            self->valued |= (uint32_t)(chunk->columns[i] != NULL) << i;
        }
    }
    const tw_processor *processor = &worker->stage->scheduled->code->processor;
    worker->gathered.size = 0;
    uint8_t *room = twi_put_space(&(twi_writer){.bytes = &worker->gathered},
                                  lay_out_copies(self, processor, NULL));
    if (!room) {
        return TW_NO_MEMORY;
    }
    lay_out_copies(self, processor, room);
    for (uint32_t terms = join->pointed; terms; terms &= terms - 1) {
        size_t i = tw_i_first_bit(terms);
        for (size_t w = 0; w < self->window_count; w++) {
            TW_TRY(twi_point_at_values(join, i, &self->windows[w],
                                       (void **)self->stored[i] + w * TWI_WINDOW));
        }
    }
    return TW_OK;
}

/* Writes the offsets of the rows in a mask, and returns their number. It writes four at a time,
 * so `offsets` needs room for one for each bit up to the last. */
static size_t list_rows(uint64_t rows, size_t first, uint16_t *offsets) {
    static const uint16_t bits_in[16][4] = {
        {0}, {0},    {1},    {0, 1},    {2},    {0, 2},    {1, 2},    {0, 1, 2},
        {3}, {0, 3}, {1, 3}, {0, 1, 3}, {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    static const uint8_t count_in[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    const uint64_t in_each_lane = 0x0001000100010001;
    size_t count = 0;
    for (uint64_t base = first * in_each_lane; rows; rows >>= 4, base += 4 * in_each_lane) {
        uint64_t four;
        memcpy(&four, bits_in[rows & 15], sizeof four);
        four += base;
        memcpy(offsets + count, &four, sizeof four);
        count += count_in[rows & 15];
    }
    return count;
}

/* Takes the first match left in a window, and all later ones with the same optional types. */
static size_t pick_alike(gathering *self, size_t first_window) {
    const twi_window *model = &self->windows[first_window];
    size_t model_row = tw_i_first_bit(model->matches);
    size_t count = 0;
    for (size_t w = first_window; w < self->window_count; w++) {
        twi_window *window = &self->windows[w];
        uint64_t rows = window->matches;
        for (uint32_t terms = self->join->varying; terms; terms &= terms - 1) {
            size_t i = tw_i_first_bit(terms);
            rows &= model->has[i] >> model_row & 1 ? window->has[i] : ~window->has[i];
        }
        window->matches &= ~rows;
        count += list_rows(rows, w * TWI_WINDOW, self->picked + count);
    }
    return count;
}

TW_INLINE void copy_one(uint8_t *copy, void *stored, size_t offset, size_t size, bool is_pointed,
                        bool is_gathering) {
    void *value = is_pointed ? ((void **)stored)[offset] : (char *)stored + offset * size;
    twi_copy_item(is_gathering ? copy : value, is_gathering ? value : copy, size);
}

/* Four at a time, since the loop would otherwise cost as much as the copying. */
TW_INLINE void copy_sized(uint8_t *copies, void *stored, const uint16_t *picked, size_t count,
                          size_t size, bool is_pointed, bool is_gathering) {
    for (; count >= 4; count -= 4, picked += 4, copies += 4 * size) {
        copy_one(copies, stored, picked[0], size, is_pointed, is_gathering);
        copy_one(copies + size, stored, picked[1], size, is_pointed, is_gathering);
        copy_one(copies + 2 * size, stored, picked[2], size, is_pointed, is_gathering);
        copy_one(copies + 3 * size, stored, picked[3], size, is_pointed, is_gathering);
    }
    for (size_t i = 0; i < count; i++) {
        copy_one(copies + i * size, stored, picked[i], size, is_pointed, is_gathering);
    }
}

/* The commonest sizes get loops of their own. */
TW_INLINE void copy_term(const gathering *self, size_t term, size_t count, bool is_gathering) {
    uint8_t *copies = self->copies[term];
    void *stored = self->stored[term];
    size_t size = self->join->sizes[term];
    if (self->join->pointed >> term & 1) {
        copy_sized(copies, stored, self->picked, count, size, true, is_gathering);
    } else if (size == 4) {
        copy_sized(copies, stored, self->picked, count, 4, false, is_gathering);
    } else if (size == 8) {
        copy_sized(copies, stored, self->picked, count, 8, false, is_gathering);
    } else if (size == 16) {
        copy_sized(copies, stored, self->picked, count, 16, false, is_gathering);
    } else {
        copy_sized(copies, stored, self->picked, count, size, false, is_gathering);
    }
}

static void run_picked(const gathering *self, tw_worker *worker, size_t count, tw_chunk *chunk) {
    const twi_match *match = self->join->match;
    const twi_stage *stage = worker->stage;
    size_t first = self->picked[0];
    copy_sized((uint8_t *)self->entities, (void *)self->windows->entities, self->picked, count,
               sizeof(tw_entity), false, true);
    uint32_t written = 0;
    for (size_t i = 0; i < match->term_count; i++) {
        bool is_present = self->join->pointed >> i & 1 ? ((void **)self->stored[i])[first] != NULL
                                                       : self->valued >> i & 1;
        chunk->columns[i] = is_present ? self->copies[i] : (void *)stage->resources[i];
        if (is_present) {
            copy_term(self, i, count, true);
            written |= (uint32_t)(match->terms[i].access == TW_WRITE) << i;
        }
    }
    chunk->count = count;
    chunk->entities = self->entities;
    chunk->first_row = self->windows->first_row + first;
    worker->picked = self->picked;
    twi_copies copies = {self->join, chunk, self->picked, written};
    const twi_copies *outer = twi_swap_copies(&copies); /* a processor may step another world */
    stage->run(chunk);
    twi_swap_copies(outer);
    worker->picked = NULL;
    for (; written; written &= written - 1) {
        copy_term(self, tw_i_first_bit(written), count, false);
    }
}

static tw_status run_leader(const twi_stage *stage, size_t first_row, tw_chunk *chunk) {
    memcpy((void *)chunk->columns, (const void *)stage->resources,
           stage->match->term_count * sizeof(void *));
    TW_TRY(twi_bind_leader(stage->join, first_row, chunk));
    stage->run(chunk);
    return TW_OK;
}

static tw_status run_gathered(tw_worker *worker, twi_window *windows, size_t count,
                              tw_chunk *chunk) {
    uint64_t any_match = 0;
    for (size_t w = 0; w < count; w++) {
        any_match |= windows[w].matches;
    }
    if (any_match == 0) {
        return TW_OK;
    }
    gathering self;
    self.join = worker->stage->join;
    self.windows = windows;
    self.window_count = count;
    TW_TRY(find_values(&self, worker, chunk));
    for (size_t w = 0; w < count; w++) {
        while (windows[w].matches != 0) {
            run_picked(&self, worker, pick_alike(&self, w), chunk);
        }
    }
    return TW_OK;
}

/* Whether all its rows match, with no sparse type of the query and all their values in columns. A
 * window starts on a multiple of 64 rows, so those are aligned where they lie. */
static bool can_run_in_place(const twi_join *join, const twi_window *window) {
    if (!window->hit || window->matches != twi_first_rows(window->count) ||
        join->pointed & ~join->varying) {
        return false;
    }
    for (uint32_t terms = join->pointed | join->marked; terms; terms &= terms - 1) {
        if (window->has[tw_i_first_bit(terms)] != 0) {
            return false;
        }
    }
    return true;
}

static tw_status run_in_place(tw_worker *worker, const twi_window *windows, size_t count,
                              tw_chunk *chunk) {
    const twi_stage *stage = worker->stage;
    chunk->first_row = windows->first_row;
    chunk->count = (count - 1) * TWI_WINDOW + windows[count - 1].count;
    TW_TRY(bind_source(worker, windows, stage->resources, chunk));
    stage->run(chunk);
    return TW_OK;
}

tw_status twi_run_joined(tw_worker *worker, const twi_hit *hit, size_t first_row, size_t count,
                         tw_chunk *chunk) {
    const twi_join *join = worker->stage->join;
    if (join->is_whole) {
        return run_leader(worker->stage, first_row, chunk);
    }
    twi_window windows[MOST_WINDOWS];
    size_t total = (count + TWI_WINDOW - 1) / TWI_WINDOW;
    for (size_t w = 0; w < total; w++) {
        twi_sift(join, hit, first_row + w * TWI_WINDOW, &windows[w]);
    }
    size_t done = 0;
    for (size_t first = 0, end = 0; first < total; first = ++end) {
        while (end < total && can_run_in_place(join, &windows[end])) {
            end++;
        }
        if (end - first >= twi_min(LEAST_IN_PLACE, total)) {
            TW_TRY(run_gathered(worker, windows + done, first - done, chunk));
            TW_TRY(run_in_place(worker, windows + first, end - first, chunk));
            done = end;
        }
    }
    return run_gathered(worker, windows + done, total - done, chunk);
}
