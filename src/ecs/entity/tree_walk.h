/* Listing trees depth first, each parent before its children. */
#ifndef TWI_ECS_ENTITY_TREE_WALK_H
#define TWI_ECS_ENTITY_TREE_WALK_H

#include "base/sort.h"
#include "ecs/world.h"

typedef struct twi_tree_node {
    tw_entity entity;
    tw_entity parent;
} twi_tree_node;

/* All zero is empty. */
typedef struct twi_tree_walk {
    TWI_ARRAY(twi_tree_node) nodes;
    TWI_ARRAY(twi_pair) waiting; /* a stack of children as values, with their parents as keys */
} twi_tree_walk;

/* Appends a tree to `nodes`. TW_NOT_FOUND if the root is dead. */
tw_status twi_walk_tree(const tw_world *world, tw_entity root, twi_tree_walk *walk);
void twi_free_tree_walk(const tw_world *world, twi_tree_walk *walk);

#endif
