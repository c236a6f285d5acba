/* Filing the points of a continuous space, and moving them. */
#include "space/plane.h"

enum {
    DENSE_CELLS_PER_POINT = 8, /* with more, cells share buckets */
    SPARE = 64                 /* keeps small spaces off the slower paths */
};

#define MOST_DRIFT 0.25 /* in cells */

double tw_wrap(double value, double period) {
    if (!(period > 0) || (value >= 0 && value < period)) {
        return value;
    }
    if (!isfinite(value)) {
        return NAN;
    }
    double rest = fabs(value) < period ? value : fmod(value, period);
    rest = rest < 0 ? rest + period : rest;
    return rest < period ? rest + 0.0 : 0; /* a tiny negative rounds up to the period */
}

static double clamp(double value, double low, double high) {
    return value < low ? low : value > high ? high : value;
}

/* ---- Laying out the cells ---- */

typedef struct extent {
    double low, high;
} extent;

static void stretch(extent *range, double value) {
    range->low = value < range->low ? value : range->low;
    range->high = value > range->high ? value : range->high;
}

static void measure(const tw_space *space, extent *x, extent *y) {
    *x = *y = (extent){INFINITY, -INFINITY};
    for (size_t i = 0; i < space->points.count; i++) {
        const twi_point *point = &space->points.items[i];
        if (!isnan(point->x)) {
            stretch(x, point->x);
            stretch(y, point->y);
        }
    }
    if (x->low > x->high) {
        *x = *y = (extent){0, 0};
    }
}

static double cell_size(const tw_space *space, extent x, extent y) {
    double size = space->radius;
    if (size == 0) {
        double count = (double)space->points.count + 1;
        double width = fmin(x.high - x.low, 1e150);
        double height = fmin(y.high - y.low, 1e150);
        size = fmax(sqrt(width * height / count), fmax(width, height) / count);
    }
    return clamp(size, 1e-150, 1e150);
}

static void divide_axis(twi_axis *axis, extent range, double size) {
    if (axis->period > 0) {
        double cells = floor(clamp(axis->period / size, 1, 0x1p30));
        axis->scale = fmin(cells / axis->period, 1e150);
        axis->first = 0;
        axis->last = cells - 1;
    } else {
        /* The limit keeps a far outlier from rounding all other points into one cell. */
        axis->scale = 1 / size;
        axis->first = clamp(range.low * axis->scale, -0x1p48, 0x1p48);
        axis->last = floor(clamp(range.high * axis->scale - axis->first, 0, 0x1p49));
    }
}

static uint32_t prime_from(uint32_t number) {
    number |= 1;
    for (uint32_t divisor = 3; divisor * divisor <= number; divisor += 2) {
        if (number % divisor == 0) {
            number += 2;
            divisor = 1;
        }
    }
    return number;
}

static void lay_out(tw_space *space) {
    extent x;
    extent y;
    measure(space, &x, &y);
    double size = cell_size(space, x, y);
    divide_axis(&space->x, x, size);
    divide_axis(&space->y, y, size);

    size_t count = space->points.count;
    double cells = (space->x.last + 1) * (space->y.last + 1);
    space->sparse = cells > fmin((double)count * DENSE_CELLS_PER_POINT + SPARE, 0x1p30);
    if (space->sparse) {
        /* A prime number of buckets, with rows a golden section apart, spreads lines and lattices.
         */
        uint64_t buckets = prime_from((uint32_t)(4 * count + SPARE));
        space->bucket_count = (uint32_t)buckets;
        space->row_stride = (UINT32_MAX / buckets + 1) * buckets + buckets * 618034 / 1000000;
    } else {
        space->bucket_count = (uint32_t)cells;
        space->row_stride = (uint64_t)space->x.last + 1;
    }
}

/* ---- Sorting ---- */

/* Room for any layout of so many points, so that sorting them cannot fail. */
static size_t bytes_for(size_t count) {
    size_t buckets = count * DENSE_CELLS_PER_POINT + 2 * SPARE;
    return count * (sizeof(twi_plane_slot) + sizeof(uint64_t) + sizeof(uint32_t)) +
           2 * buckets * sizeof(uint32_t);
}

static void divide_memory(tw_space *space) {
    size_t count = space->points.count;
    space->slots = (twi_plane_slot *)space->memory.items;
    space->slot_keys = (uint64_t *)(space->slots + count);
    space->slot_points = (uint32_t *)(space->slot_keys + count);
    space->starts = space->slot_points + count;
    space->strays = space->starts + space->bucket_count + 1;
}

static uint64_t key_at(const tw_space *space, double x, double y) {
    return twi_cell_key(space, twi_cell_on(&space->x, x), twi_cell_on(&space->y, y));
}

/* A counting sort, which keeps the points of a bucket in the order of their numbers. */
static void sort_points(tw_space *space) {
    lay_out(space);
    divide_memory(space);
    twi_point *points = space->points.items;
    uint32_t *starts = memset(space->starts, 0, (space->bucket_count + 1) * sizeof *starts);
    for (size_t i = 0; i < space->points.count; i++) {
        if (!isnan(points[i].x)) {
            points[i].key = key_at(space, points[i].x, points[i].y);
            points[i].slot = twi_bucket_of(space, points[i].key);
            starts[points[i].slot]++;
        }
    }
    uint32_t total = 0;
    for (size_t bucket = 0; bucket <= space->bucket_count; bucket++) {
        total += starts[bucket];
        starts[bucket] = total;
    }
    for (size_t i = space->points.count; i-- > 0;) {
        if (!isnan(points[i].x)) {
            uint32_t slot = points[i].slot = --starts[points[i].slot];
            space->slots[slot] = (twi_plane_slot){points[i].x, points[i].y};
            space->slot_keys[slot] = points[i].key;
            space->slot_points[slot] = (uint32_t)i;
        }
    }
    space->slot_count = total;
    space->stray_moves = 0;
    space->drift = 0;
}

/* Gives the strays slots. A failure changes nothing. */
static tw_status sort_again(tw_space *space) {
    size_t size = bytes_for(space->points.count);
    char *grown = NULL;
    if (size > space->memory.capacity && !(grown = twi_alloc(&space->allocator, 2 * size))) {
        return TW_NO_MEMORY;
    }
    for (uint32_t slot = 0; slot < space->slot_count; slot++) {
        if (!isnan(space->slots[slot].x)) {
            twi_point *point = &space->points.items[space->slot_points[slot]];
            point->x = space->slots[slot].x;
            point->y = space->slots[slot].y;
        }
    }
    if (grown) {
        TWI_ARRAY_FREE(&space->allocator, &space->memory);
        space->memory.items = grown;
        space->memory.capacity = 2 * size;
    }
    sort_points(space);
    return TW_OK;
}

/* ---- Creating and filling ---- */

static tw_status check_length(const char *name, double length) {
    if (!(length >= 0 && length < INFINITY)) {
        return tw_fail(TW_INVALID, "a space's %s must be finite and not negative, not %g", name,
                       length);
    }
    return TW_OK;
}

tw_status tw_space_create(const tw_allocator *allocator, const tw_space_options *options,
                          tw_space **space) {
    static const tw_space_options defaults;
    options = options ? options : &defaults;
    *space = NULL;
    TW_TRY(check_length("radius", options->radius));
    TW_TRY(check_length("period_x", options->period_x));
    TW_TRY(check_length("period_y", options->period_y));
    tw_space *created = twi_alloc(allocator, sizeof *created);
    if (!created) {
        return TW_NO_MEMORY;
    }
    *created = (tw_space){.radius = options->radius,
                          .x = twi_axis_with(options->period_x),
                          .y = twi_axis_with(options->period_y)};
    if (allocator) {
        created->allocator = *allocator;
    }
    *space = created;
    return TW_OK;
}

void tw_space_destroy(tw_space **space) {
    if (space && *space) {
        tw_allocator allocator = (*space)->allocator;
        TWI_ARRAY_FREE(&allocator, &(*space)->points);
        TWI_ARRAY_FREE(&allocator, &(*space)->memory);
        twi_free(&allocator, *space, sizeof **space);
        *space = NULL;
    }
}

/* Where a point given as (x, y) lies: wrapped, or nowhere. */
static inline twi_plane_slot place_of(const tw_space *space, double x, double y) {
    if (!isfinite(x) || !isfinite(y)) {
        return (twi_plane_slot){NAN, NAN};
    }
    return (twi_plane_slot){twi_wrap(x, space->x.period), twi_wrap(y, space->y.period)};
}

static tw_status check_count(size_t count) {
    if (count > TW_MAX_POINTS || count > PTRDIFF_MAX / 256) {
        return tw_fail(TW_LIMIT, "%zu points are more than the limit of %d", count, TW_MAX_POINTS);
    }
    return TW_OK;
}

tw_status tw_space_fill(tw_space *space, const double *x, const double *y, size_t stride,
                        size_t count) {
    space->points.count = 0;
    space->bucket_count = space->slot_count = 0;
    space->stray_moves = 0;
    TW_TRY(check_count(count));
    if (count == 0) {
        return TW_OK;
    }
    if (!x || !y) {
        return tw_fail(TW_INVALID, "the coordinates of a space's points are NULL");
    }
    TW_TRY(TWI_RESERVE(&space->allocator, &space->points, count));
    TW_TRY(TWI_RESERVE(&space->allocator, &space->memory, bytes_for(count)));
    stride = stride ? stride : sizeof *x;
    for (size_t i = 0; i < count; i++) {
        twi_plane_slot place = place_of(space, *(const double *)((const char *)x + i * stride),
                                        *(const double *)((const char *)y + i * stride));
        space->points.items[i] = (twi_point){.x = place.x, .y = place.y, .slot = TW_NOBODY};
    }
    space->points.count = count;
    sort_points(space);
    return TW_OK;
}

/* ---- Moving ---- */

static bool move_within_slot(tw_space *space, const twi_point *point, twi_plane_slot place) {
    double dx = fabs(twi_shortest(&space->x, place.x - point->x));
    double dy = fabs(twi_shortest(&space->y, place.y - point->y));
    if (point->slot == TW_NOBODY ||
        !(dx * space->x.scale <= MOST_DRIFT && dy * space->y.scale <= MOST_DRIFT)) {
        return false;
    }
    double drift = dx > dy ? dx : dy;
    space->drift = drift > space->drift ? drift : space->drift;
    space->slots[point->slot] = place;
    return true;
}

static void lift(tw_space *space, uint32_t number) {
    twi_point *points = space->points.items;
    if (points[number].slot != TW_NOBODY) {
        space->slots[points[number].slot].x = NAN;
    } else if (!isnan(points[number].x)) {
        uint32_t *link = &space->strays[twi_bucket_of(space, points[number].key)];
        while (*link != number) {
            link = &points[*link].next;
        }
        *link = points[number].next;
    }
    points[number] = (twi_point){.x = NAN, .slot = TW_NOBODY};
}

static tw_status make_room_for_stray(tw_space *space) {
    bool crowded = space->stray_moves > space->slot_count / 2 + SPARE;
    return crowded || space->bucket_count == 0 ? sort_again(space) : TW_OK;
}

static void file_stray(tw_space *space, uint32_t number, twi_plane_slot place) {
    if (isnan(place.x)) {
        return;
    }
    if (space->stray_moves++ == 0) {
        memset(space->strays, 0xff, space->bucket_count * sizeof *space->strays);
    }
    uint64_t key = key_at(space, place.x, place.y);
    uint32_t *first = &space->strays[twi_bucket_of(space, key)];
    space->points.items[number] = (twi_point){place.x, place.y, key, TW_NOBODY, *first};
    *first = number;
}

static tw_status check_point(const tw_space *space, uint32_t point) {
    if (point >= space->points.count) {
        return tw_fail(TW_NOT_FOUND, "no point %u in a space of %zu", point, space->points.count);
    }
    return TW_OK;
}

tw_status tw_space_add(tw_space *space, double x, double y, uint32_t *point) {
    TW_TRY(check_count(space->points.count + 1));
    TW_TRY(TWI_RESERVE(&space->allocator, &space->points, 1));
    TW_TRY(make_room_for_stray(space));
    uint32_t number = (uint32_t)space->points.count++;
    space->points.items[number] = (twi_point){.x = NAN, .slot = TW_NOBODY};
    file_stray(space, number, place_of(space, x, y));
    if (point) {
        *point = number;
    }
    return TW_OK;
}

tw_status tw_space_move(tw_space *space, uint32_t point, double x, double y) {
    TW_TRY(check_point(space, point));
    twi_plane_slot place = place_of(space, x, y);
    if (!move_within_slot(space, &space->points.items[point], place)) {
        TW_TRY(make_room_for_stray(space));
        lift(space, point);
        file_stray(space, point, place);
    }
    return TW_OK;
}

tw_status tw_space_remove(tw_space *space, uint32_t point) {
    TW_TRY(check_point(space, point));
    lift(space, point);
    return TW_OK;
}
