#include "base/sort.h"

enum { FEW_PAIRS = 48, MANY_PAIRS = 4096, NARROW_DIGIT = 8, WIDE_DIGIT = 11 };

static bool is_before(twi_pair a, twi_pair b) {
    return a.key != b.key ? a.key < b.key : a.value < b.value;
}

static void sort_by_insertion(twi_pair *pairs, size_t count) {
    for (size_t i = 1; i < count; i++) {
        twi_pair pair = pairs[i];
        size_t at = i;
        for (; at > 0 && is_before(pair, pairs[at - 1]); at--) {
            pairs[at] = pairs[at - 1];
        }
        pairs[at] = pair;
    }
}

/* Deals the pairs out by one digit of their keys, and keeps the order of those that share it. */
static void deal(const twi_pair *from, twi_pair *to, size_t count, unsigned shift, uint64_t mask) {
    uint32_t places[1 << WIDE_DIGIT];
    memset(places, 0, ((size_t)mask + 1) * sizeof *places);
    for (size_t i = 0; i < count; i++) {
        places[from[i].key >> shift & mask]++;
    }
    for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
        uint32_t size = places[digit];
        places[digit] = start;
        start += size;
    }
    for (size_t i = 0; i < count; i++) {
        to[places[from[i].key >> shift & mask]++] = from[i];
    }
}

/* A radix sort, from the lowest digit up, which passes over the bits that all keys share. */
static void sort_by_key(twi_pair *pairs, twi_pair *spare, size_t count) {
    uint64_t differing = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= pairs[i].key ^ pairs[0].key;
        is_sorted &= pairs[i - 1].key <= pairs[i].key;
    }
    uint64_t mask = (1u << (count < MANY_PAIRS ? NARROW_DIGIT : WIDE_DIGIT)) - 1;
    twi_pair *from = pairs;
    while (!is_sorted && differing != 0) {
        unsigned shift = (unsigned)tw_i_first_bit(differing);
        twi_pair *to = from == pairs ? spare : pairs;
        deal(from, to, count, shift, mask);
        differing &= ~(mask << shift);
        from = to;
    }
    if (from != pairs) {
        memcpy(pairs, from, count * sizeof *pairs);
    }
}

static void swap_halves(twi_pair *pairs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        pairs[i] = (twi_pair){pairs[i].value, pairs[i].key};
    }
}

static void sort_ties(twi_pair *pairs, twi_pair *spare, size_t count) {
    if (count <= FEW_PAIRS) {
        sort_by_insertion(pairs, count);
        return;
    }
    swap_halves(pairs, count);
    sort_by_key(pairs, spare, count);
    swap_halves(pairs, count);
}

void twi_sort_pairs(twi_pair *pairs, twi_pair *spare, size_t count) {
    if (count <= FEW_PAIRS) {
        sort_by_insertion(pairs, count);
        return;
    }
    sort_by_key(pairs, spare, count);
    for (size_t first = 0, end; first < count; first = end) {
        bool is_sorted = true;
        for (end = first + 1; end < count && pairs[end].key == pairs[first].key; end++) {
            is_sorted &= pairs[end - 1].value <= pairs[end].value;
        }
        if (!is_sorted) {
            sort_ties(pairs + first, spare, end - first);
        }
    }
}
