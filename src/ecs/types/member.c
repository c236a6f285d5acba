#include "ecs/types/member.h"

bool twi_next_member(const twi_type_member *parent, twi_type_member *member) {
    const tw_field *first = member->first ? member->end : parent->first;
    if (first == parent->end) {
        return false;
    }
    member->first = first;
    member->end = first + 1;
    member->name = first->name + parent->depth;
    member->name_size = strcspn(member->name, ".");
    member->depth = parent->depth + member->name_size + 1;
    while (!twi_member_is_leaf(member) && member->end != parent->end &&
           strncmp(member->end->name, first->name, member->depth) == 0) {
        member->end++;
    }
    return true;
}

bool twi_find_member_named(const twi_type_member *parent, const char *name,
                           twi_type_member *member) {
    for (*member = (twi_type_member){0}; twi_next_member(parent, member);) {
        char own[TW_MAX_NAME + 1];
        if (twi_compare_names(twi_member_name(member, own), name) == 0) {
            return true;
        }
    }
    return false;
}

size_t twi_member_count(const twi_type_member *parent) {
    size_t count = 0;
    for (twi_type_member member = {0}; twi_next_member(parent, &member);) {
        count++;
    }
    return count;
}

const char *twi_member_name(const twi_type_member *member, char name[TW_MAX_NAME + 1]) {
    name[member->name_size] = '\0';
    return memcpy(name, member->name, member->name_size);
}

const char *twi_member_path(const twi_type_member *member, char path[TW_MAX_NAME + 1]) {
    path[member->depth - 1] = '\0';
    return memcpy(path, member->first->name, member->depth - 1);
}
