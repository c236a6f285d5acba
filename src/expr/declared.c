#include "expr/declared.h"

#include <stdio.h>

#include "base/error.h"
#include "expr/name.h"

/* Cuts off what comes before the first `separator`, and returns the rest. */
static char *split_at(char *text, char separator) {
    char *at = strchr(text, separator);
    if (!at) {
        return text + strlen(text);
    }
    *at = '\0';
    return at + 1;
}

static void add_name(twi_draft *draft, twi_declared_names *names, char *text) {
    twi_declared_name named = {text, split_at(text, ' ')};
    TWI_DRAFT_APPEND(draft, &draft->arena, names, named);
}

/* False if the line is not known. */
static bool read_line(twi_compiler *compiler, const char *key, char *rest) {
    twi_draft *draft = &compiler->draft;
    twi_declared *declared = &compiler->declared;
    if (strcmp(key, "grid") == 0) {
        declared->has_grid = true;
        declared->von_neumann = strcmp(rest, "von_neumann") == 0;
        return declared->von_neumann || strcmp(rest, "moore") == 0;
    }
    if (strcmp(key, "network") == 0) {
        add_name(draft, &declared->networks, rest);
        return true;
    }
    if (!declared->has_grid) {
        return false;
    }
    if (strcmp(key, "wrap") == 0 && (strcmp(rest, "x") == 0 || strcmp(rest, "y") == 0)) {
        declared->wraps[rest[0] - 'x'] = true;
    } else if (strcmp(key, "capacity") == 0) {
        draft->space[4] = rest;
        declared->capacity = twi_parse_expression(draft, "grid capacity, ", rest);
    } else {
        return false;
    }
    return true;
}

/* Names joined by dots, as one; or "" if the node is anything else. */
static const char *dotted_path(twi_draft *draft, const twi_node *node) {
    if (node->kind != TWI_NODE_MEMBER) {
        return node->kind == TWI_NODE_NAME ? node->name : "";
    }
    char path[4 * TW_MAX_NAME];
    const char *start = dotted_path(draft, node->first);
    snprintf(path, sizeof path, "%s.%s", start, node->name);
    return *start ? twi_draft_copy(draft, &draft->arena, path, strlen(path)) : "";
}

/* A coordinate is written position.x or position__x. */
static void find_coordinate(twi_compiler *compiler, size_t axis) {
    twi_draft *draft = &compiler->draft;
    twi_declared *declared = &compiler->declared;
    const twi_node *node = compiler->axes[axis];
    const char *path = dotted_path(draft, node), *name;
    size_t size = twi_split_column_name(path, &name);
    const char *component = twi_draft_copy(draft, &draft->arena, path, size);
    if (!name) {
        twi_complain(draft, &node->spot, "a grid's coordinate is a field, such as position.x");
        return;
    }
    const tw_type *type = twi_need_type(compiler, component, &node->spot);
    const tw_field *field = type ? twi_need_field(draft, type, name, &node->spot) : NULL;
    if (!field) {
        return;
    }
    if (field->form != TW_SCALAR || field->kind < TW_I8 || field->kind > TW_U64) {
        twi_complain(draft, &node->spot,
                     "a grid's coordinate must be an integer field; floats belong in a space");
    } else if (type == compiler->params) {
        twi_complain(draft, &node->spot, "a grid's coordinate belongs to a component");
    } else if (axis == 1 && (type != declared->position || field == declared->coordinates[0])) {
        twi_complain(draft, &node->spot, "x and y must be two fields of one component");
    }
    declared->position = type;
    declared->coordinates[axis] = field;
}

void twi_read_declarations(twi_compiler *compiler, const char *text) {
    twi_draft *draft = &compiler->draft;
    char *next = twi_draft_alloc(draft, &draft->arena, strlen(text) + 1);
    if (!next) {
        return;
    }
    memcpy(next, text, strlen(text) + 1);
    while (*next && draft->status == TW_OK) {
        char *key = next;
        next = split_at(key, '\n');
        char *rest = split_at(key, ' ');
        if (*key && !read_line(compiler, key, rest)) {
            twi_draft_note(draft, tw_fail(TW_INVALID, "a space cannot declare \"%.20s %.60s\" here",
                                          key, rest));
        }
    }
    if (!compiler->declared.has_grid || draft->status != TW_OK) {
        return;
    }
    if (!compiler->periods[0] || !compiler->periods[1]) {
        twi_draft_note(draft, tw_fail(TW_INVALID, "a grid needs a width and a height"));
    }
    for (size_t axis = 0; axis < 2 && compiler->axes[axis]; axis++) {
        find_coordinate(compiler, axis);
    }
}

const twi_declared_name *twi_find_declared(const twi_declared_names *names, const char *name) {
    for (size_t i = 0; i < names->count; i++) {
        if (strcmp(names->items[i].name, name) == 0) {
            return &names->items[i];
        }
    }
    return NULL;
}
