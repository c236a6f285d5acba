/* Local indexes, and the arrays of stable components.
 *
 * An entity's local index is low and dense, and holds for its life. Forks and restores keep the
 * indexes, but they are not state: a loaded world numbers its entities afresh.
 *
 * A stable type keeps its values in one paged array, by local index, so they stay put when their
 * entity gains or loses components. An address holds until the next fork or snapshot. Snapshots
 * are also taken by a step with history, by a processor that looks up a type it writes, and by
 * whatever makes several changes at once, if the world has its own allocator or they could pass the
 * limit on rows or archetypes. */
#ifndef TICKWOOD_STABLE_H
#define TICKWOOD_STABLE_H

#include "entity.h"

TW_BEGIN_C

#define TW_NO_INDEX UINT32_MAX
enum { TW_PAGE_VALUES = 256 };

/* Starts keeping local indexes. The first stable type does so too; other worlds pay nothing. */
TW_API tw_status tw_use_local_index(tw_world *world);

/* TW_NO_INDEX for a dead entity, and 0 for an unused index. */
TW_API uint32_t tw_local_index(const tw_world *world, tw_entity entity);
TW_API tw_entity tw_entity_at(const tw_world *world, uint32_t index);

/* Every index in use is below this. */
TW_API uint32_t tw_local_index_end(const tw_world *world);

/* The value with index i is at [i % TW_PAGE_VALUES] in page i / TW_PAGE_VALUES. A slot means
 * something only while its entity has the component, and a page may be NULL if none of them has.
 * tw_stable_page_mut unshares the page first, and fails as tw_get_mut does. */
#define tw_stable_page(world, Name, page)                                                          \
    TW_I_POINTER_TO(const, Name, tw_stable_page_key(world, TW_KEY(Name), page))
#define tw_stable_page_mut(world, Name, page)                                                      \
    TW_I_POINTER_TO(, Name, tw_stable_page_mut_key(world, TW_KEY(Name), page))
TW_API const void *tw_stable_page_key(const tw_world *world, tw_key key, uint32_t page);
TW_API void *tw_stable_page_mut_key(tw_world *world, tw_key key, uint32_t page);

TW_END_C
#endif
