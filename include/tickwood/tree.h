/* Trees: ordered children, parent-first lists, copies and prefabs, on the parents of link.h.
 *
 *     tw_attach_to(world, turret, tank);
 *     tw_instantiate(world, tank, &copy, &position, 1);
 *
 * A tree is an entity and all its descendants. A dead one is TW_NOT_FOUND. Inside an open query
 * these calls see the trees as they stand, and their changes wait as any others do. */
#ifndef TICKWOOD_TREE_H
#define TICKWOOD_TREE_H

#include "link.h"
#include "query.h"

/* On a link that tw_attach_to made: siblings go by it, lowest first. */
TW_COMPONENT(TwAttached, (uint64_t, order));

TW_BEGIN_C

/* tw_set_parent, but the child becomes the last of its siblings, even if it had that parent. Under
 * a prefab, its tree gains TwPrefab. Attached children die before their parent, and in an observer
 * of such a death tw_parent still gives the parent's handle. */
TW_API tw_status tw_attach_to(tw_world *world, tw_entity child, tw_entity parent);

/* Both set `count` to the number found, and write the first `capacity` of them, each before its
 * children: depth first, with siblings as tw_children gives them. `parents` may be NULL; it gets
 * each one's parent, or 0. Read the lists backwards for children first.
 *
 * tw_list_tree lists one tree, whole. tw_list_parents_first lists a query's matches: those that are
 * in no tree, in the query's order, and then those of each tree, by the handles of the roots. */
TW_API tw_status tw_list_tree(const tw_world *world, tw_entity root, tw_entity *entities,
                              tw_entity *parents, size_t capacity, size_t *count);
TW_API tw_status tw_list_parents_first(const tw_world *world, const tw_query *query,
                                       tw_entity *entities, tw_entity *parents, size_t capacity,
                                       size_t *count);

/* tw_clone for a tree, with the links that start in it. A field that names something copied names
 * its copy. The root's copy has no parent, and gets the `overrides`. `copy` may be NULL.
 * tw_instantiate also leaves TwPrefab out. */
TW_API tw_status tw_clone_tree(tw_world *world, tw_entity root, tw_entity *copy,
                               const tw_value *overrides, size_t override_count);
TW_API tw_status tw_instantiate(tw_world *world, tw_entity prefab, tw_entity *copy,
                                const tw_value *overrides, size_t override_count);

/* Removes TwDisabled from a whole tree, or adds it. */
TW_API tw_status tw_enable(tw_world *world, tw_entity root, bool enabled);

TW_END_C
#endif
