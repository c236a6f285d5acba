/* Relationships. A link is an entity with a TwLink component; its other components give it a type
 * and data. So links are state like any other, and make no archetype per target.
 *
 *     tw_link(world, &link, ship, station, TW_UNLINK, TW_NEW(DockedAt, .bay = 4));
 *
 * A link dies with either end. TwLink and TwChildOf can only be given in a spawn, and never
 * changed. */
#ifndef TICKWOOD_LINK_H
#define TICKWOOD_LINK_H

#include "entity.h"

/* With `cascade`, the source is despawned when the target is. */
TW_COMPONENT(TwLink, (tw_entity, source), (tw_entity, target), (bool, cascade));

/* On a link from a child to its parent. A child has one, and no entity is its own ancestor. */
TW_TAG(TwChildOf);

TW_BEGIN_C

typedef enum tw_link_rule { TW_UNLINK, TW_CASCADE } tw_link_rule;

#define tw_link(world, link, source, target, rule, ...)                                            \
    tw_spawn(world, link, TW_NEW(TwLink, source, target, (rule) == TW_CASCADE), __VA_ARGS__)

/* These return the number found and, if they fit in `capacity`, write them sorted by handle.
 * `type` picks the links that have that component, as in TW_KEY(DockedAt); 0 picks all. */
TW_API size_t tw_links_from(const tw_world *world, tw_entity source, tw_key type, tw_entity *links,
                            size_t capacity);
TW_API size_t tw_links_to(const tw_world *world, tw_entity target, tw_key type, tw_entity *links,
                          size_t capacity);

/* The same for children. Those from tw_attach_to come after the others, in the order attached. */
TW_API size_t tw_children(const tw_world *world, tw_entity parent, tw_entity *children,
                          size_t capacity);

/* Children die with their parent, and after it. A parent of 0 frees the child; a cycle is
 * TW_INVALID. tree.h has tw_attach_to, which also keeps their order. */
TW_API tw_status tw_set_parent(tw_world *world, tw_entity child, tw_entity parent);

/* 0 if it has none. */
TW_API tw_entity tw_parent(const tw_world *world, tw_entity child);

TW_END_C
#endif
