/* Binding: pointing a tw_chunk at the values that a query's terms give in some rows. Queries and
 * chunk processors both do it here. Values that are not in columns take a second step. A query is
 * given them where they lie, in shorter chunks; a processor is given an aligned copy. */
#ifndef TWI_ECS_QUERY_BIND_H
#define TWI_ECS_QUERY_BIND_H

#include "ecs/query/match.h"
#include "ecs/storage/values.h"

/* Binds the handles and the columns, from the row `within` a block. Other terms get what `others`
 * has for them, or NULL without it. A written block that is shared is copied through `heap`; it is
 * false if there is no heap, or no memory. The archetype of a query that writes is the caller's
 * own. */
TW_INLINE bool twi_bind_columns(twi_heap *heap, tw_archetype *archetype, const twi_match *match,
                                const twi_hit *hit, size_t block, size_t within,
                                const void *const *others, tw_chunk *chunk) {
    for (size_t i = 0, count = match->term_count; i < count; i++) {
        if (TWI_UNLIKELY(hit->places[i].storage != TWI_STORAGE_COLUMN)) {
            chunk->columns[i] = others ? (void *)others[i] : NULL;
            continue;
        }
        twi_column **column = &archetype->columns[hit->places[i].column];
        uint8_t *data = (*column)->blocks[block];
        if (match->terms[i].access == TW_WRITE &&
            TWI_UNLIKELY(!twi_may_write_as_is(*column, data)) &&
            (!heap || !(data = twi_column_unshare(heap, column, block, within + 1)))) {
            return false;
        }
        chunk->columns[i] = data + within * (*column)->format.item_size;
    }
    chunk->entities = (const tw_entity *)archetype->columns[TWI_HANDLES]->blocks[block] + within;
    return true;
}

/* Binds the scattered values where they lie, and shortens the chunk to the rows that lie together.
 */
tw_status twi_bind_in_place(tw_world *world, tw_archetype *archetype, const twi_match *match,
                            const twi_hit *hit, tw_chunk *chunk);

/* Binds copies of them, made in `room`; and puts back those that were written. */
tw_status twi_bind_gathered(const tw_archetype *archetype, const twi_match *match,
                            const twi_hit *hit, tw_bytes *room, tw_chunk *chunk);
void twi_scatter_written(const tw_archetype *archetype, const twi_match *match, const twi_hit *hit,
                         const tw_chunk *chunk);

/* Unshares all that threads which bind an archetype's chunks could race for. Each of them then
 * unshares only the blocks of its own chunks. */
tw_status twi_own_written(tw_world *world, const twi_match *match, const twi_hit *hit);

TW_INLINE void twi_prefetch_chunk(const tw_archetype *archetype, const twi_match *match,
                                  const twi_hit *hit, size_t chunk) {
    for (size_t i = 0; i < match->term_count; i++) {
        if (hit->places[i].storage == TWI_STORAGE_COLUMN) {
            twi_prefetch_block(archetype->columns[hit->places[i].column], chunk);
        }
    }
}

#endif
