/* A type's fields, seen again as the nested structs that they came from. A world keeps only leaves,
 * and their names give the tree: "route.0.x" is the member x of item 0 of the array route. */
#ifndef TWI_ECS_TYPES_MEMBER_H
#define TWI_ECS_TYPES_MEMBER_H

#include "base/utf8.h"
#include "ecs/types/type.h"

/* A leaf, a struct or an array of structs. */
typedef struct twi_type_member {
    const tw_field *first; /* its leaves */
    const tw_field *end;
    const char *name; /* without those of its parents, and with no terminator */
    size_t name_size;
    size_t depth; /* where, in its leaves' names, those of its own members start */
} twi_type_member;

static inline twi_type_member twi_whole_type(const tw_type *type) {
    return (twi_type_member){.first = type->fields, .end = twi_fields_end(type)};
}

/* for (twi_type_member member = {0}; twi_next_member(&parent, &member);) */
bool twi_next_member(const twi_type_member *parent, twi_type_member *member);

/* Finds a member by its name in any case, or an item by its number. */
bool twi_find_member_named(const twi_type_member *parent, const char *name,
                           twi_type_member *member);

static inline bool twi_member_is_leaf(const twi_type_member *member) {
    return member->depth > 0 && member->first->name[member->depth - 1] == '\0';
}

/* If so, its members are its items. */
static inline bool twi_member_is_array(const twi_type_member *member) {
    return member->depth > 0 && !twi_member_is_leaf(member) &&
           twi_is_digit(member->first->name[member->depth]);
}

size_t twi_member_count(const twi_type_member *parent);

/* Copies its own name, or its whole dotted one, and returns the copy. */
const char *twi_member_name(const twi_type_member *member, char name[TW_MAX_NAME + 1]);
const char *twi_member_path(const twi_type_member *member, char path[TW_MAX_NAME + 1]);

#endif
