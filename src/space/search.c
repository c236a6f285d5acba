/* Radius search in a continuous space. Everything is inlined into the entry points, so that
 * each gets loops without the work that it does not need. */
#include "space/plane.h"

typedef struct search {
    const tw_space *space;
    double x, y;
    double radius_squared;
    tw_neighbour *found;
    size_t capacity;
    size_t count;
} search;

/* The cells that a search covers on one axis: `count` from `first`, then `wrapped` from 0. */
typedef struct span {
    int64_t first, count, wrapped;
    bool meets_edge;
} span;

TW_INLINE span span_around(const twi_axis *axis, double centre, double reach) {
    /* The margin covers the rounding of the distance test, and its underflow. */
    reach += (reach + fabs(centre) + axis->period) * 0x1p-50 + 1e-160;
    double low = centre - reach;
    double high = centre + reach;
    if (axis->period == 0 || (low >= 0 && high < axis->period)) {
        int64_t first = twi_cell_on(axis, low);
        return (span){first, twi_cell_on(axis, high) - first + 1, 0, false};
    }
    int64_t cells = (int64_t)axis->last + 1;
    int64_t first = twi_cell_on(axis, low < 0 ? low + axis->period : low);
    int64_t last = twi_cell_on(axis, low < 0 ? high : high - axis->period);
    if (reach >= axis->half || last >= first) {
        return (span){0, cells, 0, true};
    }
    return (span){first, cells - first, last + 1, true};
}

/* Writes the point whether or not it is near, since a branch on that could not be predicted. */
TW_INLINE void consider(search *s, double x, double y, uint32_t point, bool wraps, bool wanted) {
    double dx = wraps ? twi_shortest(&s->space->x, x - s->x) : x - s->x;
    double dy = wraps ? twi_shortest(&s->space->y, y - s->y) : y - s->y;
    if (s->count < s->capacity) {
        s->found[s->count] = (tw_neighbour){dx, dy, point};
    }
    s->count += wanted & (dx * dx + dy * dy <= s->radius_squared);
}

TW_INLINE void scan_slots(search *s, uint32_t first, uint32_t end, bool wraps) {
    const twi_plane_slot *slots = s->space->slots;
    const uint32_t *points = s->space->slot_points;
    for (size_t i = first; i < end; i++) {
        consider(s, slots[i].x, slots[i].y, points[i], wraps, true);
    }
}

/* The points of `cells` cells from `key` on, among others that share their buckets. */
TW_INLINE void scan_shared_buckets(search *s, uint64_t key, uint32_t cells) {
    const tw_space *space = s->space;
    uint32_t bucket = twi_bucket_of(space, key);
    for (uint32_t left = cells; left > 0; bucket = 0) {
        uint32_t run = (uint32_t)twi_min(left, space->bucket_count - bucket);
        for (size_t i = space->starts[bucket], end = space->starts[bucket + run]; i < end; i++) {
            consider(s, space->slots[i].x, space->slots[i].y, space->slot_points[i], true,
                     space->slot_keys[i] - key < cells);
        }
        left -= run;
    }
}

TW_INLINE void scan_strays(search *s, uint64_t key, uint32_t cells) {
    const tw_space *space = s->space;
    const twi_point *points = space->points.items;
    uint32_t bucket = twi_bucket_of(space, key);
    for (uint64_t cell = key; cell < key + cells; cell++) {
        for (uint32_t i = space->strays[bucket]; i != TW_NOBODY; i = points[i].next) {
            consider(s, points[i].x, points[i].y, i, true, points[i].key == cell);
        }
        bucket = bucket + 1 < space->bucket_count ? bucket + 1 : 0;
    }
}

TW_INLINE void scan_cells(search *s, uint64_t key, uint32_t cells, bool wraps) {
    const tw_space *space = s->space;
    if (space->sparse) {
        scan_shared_buckets(s, key, cells);
    } else if (wraps) {
        scan_slots(s, space->starts[key], space->starts[key + cells], true);
    } else {
        scan_slots(s, space->starts[key], space->starts[key + cells], false);
    }
    if (space->stray_moves) {
        scan_strays(s, key, cells);
    }
}

TW_INLINE void scan_everything(search *s) {
    const tw_space *space = s->space;
    scan_slots(s, 0, space->slot_count, true);
    for (uint32_t i = 0; space->stray_moves && i < space->points.count; i++) {
        const twi_point *point = &space->points.items[i];
        if (point->slot == TW_NOBODY) {
            consider(s, point->x, point->y, i, true, true);
        }
    }
}

TW_INLINE size_t find(const tw_space *space, double x, double y, double radius, tw_neighbour *found,
                      size_t capacity) {
    if (space->bucket_count == 0 || !(radius >= 0) || !isfinite(x) || !isfinite(y)) {
        return 0;
    }
    search s = {space,
                twi_wrap(x, space->x.period),
                twi_wrap(y, space->y.period),
                radius * radius,
                found,
                capacity,
                0};
    double reach = isinf(s.radius_squared) ? INFINITY : radius + space->drift;
    span columns = span_around(&space->x, s.x, reach);
    span rows = span_around(&space->y, s.y, reach);
    int64_t height = rows.count + rows.wrapped;
    if ((double)(columns.count + columns.wrapped) * (double)height >= space->bucket_count) {
        scan_everything(&s);
        return s.count;
    }
    bool wraps = columns.meets_edge || rows.meets_edge;
    for (int64_t i = 0; i < height; i++) {
        uint64_t key = twi_cell_key(space, 0, i < rows.count ? rows.first + i : i - rows.count);
        scan_cells(&s, key + (uint64_t)columns.first, (uint32_t)columns.count, wraps);
        if (columns.wrapped) {
            scan_cells(&s, key, (uint32_t)columns.wrapped, true);
        }
    }
    return s.count;
}

TW_I_AVX2 static size_t count_with_avx2(const tw_space *space, double x, double y, double radius) {
    return find(space, x, y, radius, NULL, 0);
}

size_t tw_space_count(const tw_space *space, double x, double y, double radius) {
    return twi_has_avx2() ? count_with_avx2(space, x, y, radius)
                          : find(space, x, y, radius, NULL, 0);
}

size_t tw_space_near(const tw_space *space, double x, double y, double radius, tw_neighbour *found,
                     size_t capacity) {
    return find(space, x, y, radius, found, capacity);
}
