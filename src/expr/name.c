#include "expr/name.h"

#include <math.h>
#include <stdio.h>

#include "expr/agents.h"
#include "expr/cells/layer_access.h"
#include "expr/cells/layers.h"
#include "expr/cells/over_cells.h"
#include "expr/expression.h"
#include "expr/field.h"
#include "expr/grid/site.h"
#include "expr/machine/address.h"
#include "expr/machine/links.h"
#include "expr/machine/subject.h"
#include "expr/nested.h"
#include "expr/networks.h"
#include "tickwood/maths.h"
#include "tickwood/resource.h"
#include "tickwood/tick.h"

/* clang-format off */
typedef enum given { DISTANCE, DX, DY, TICK, ENTITY_ID, SELF, INDEX, PI, INF, NOT_A_NUMBER, NONE,
                     YES, NO, INBOX, MESSAGE, NOT_GIVEN } given;
static const char *const given_names[] = {
    "distance", "dx", "dy", "tick", "entity_id", "self", "index", "pi", "inf", "nan", "none",
    "true", "false", "inbox", "message"};
/* clang-format on */

static given find_given(const char *name) {
    given found = DISTANCE;
    while (found < NOT_GIVEN && strcmp(name, given_names[found]) != 0) {
        found++;
    }
    return twi_compare_names(name, "true") == 0    ? YES
           : twi_compare_names(name, "false") == 0 ? NO
                                                   : found;
}

twi_local *twi_find_local(const twi_compiler *compiler, const char *name) {
    for (size_t i = compiler->in_space ? 0 : compiler->locals.count; i > 0; i--) {
        if (strcmp(compiler->locals.items[i - 1].name, name) == 0) {
            return &compiler->locals.items[i - 1];
        }
    }
    return NULL;
}

static bool means(twi_compiler *compiler, const tw_type *type, twi_meaning meaning, bool does_now) {
    twi_meanings *known = &compiler->meanings;
    for (size_t i = 0; i < known->types[meaning].count; i++) {
        if (twi_compare_names(known->types[meaning].items[i], type->name) == 0) {
            return true;
        }
    }
    if (compiler->is_rebuilt || !does_now) {
        return false;
    }
    TWI_DRAFT_APPEND(&compiler->draft, &compiler->draft.arena, &known->types[meaning], type->name);
    return true;
}

static bool is_resource(twi_compiler *compiler, const tw_type *type) {
    return means(compiler, type, TWI_MEANS_RESOURCE,
                 tw_resource_key(compiler->world, type->key) != NULL);
}

bool twi_is_shadowed(twi_compiler *compiler, const char *name) {
    const tw_type *type = tw_find_type(compiler->world, name);
    return type && means(compiler, type, TWI_MEANS_COMPONENT, true);
}

/* Case counts here, so that a parameter `infected` leaves the component Infected its name. */
static const tw_field *find_param(twi_compiler *compiler, const char *name) {
    const tw_field *param = compiler->params ? tw_find_field(compiler->params, name) : NULL;
    return param && strcmp(param->name, name) == 0 && is_resource(compiler, compiler->params)
               ? param
               : NULL;
}

bool twi_is_taken_name(twi_compiler *compiler, const char *name) {
    given found = find_given(name);
    return find_param(compiler, name) || twi_find_layer(compiler->world, name) ||
           (found >= TICK && found <= NO && found != INDEX);
}

static void offer_types(const twi_compiler *compiler, twi_nearest *nearest) {
    for (size_t i = 0; i < tw_type_count(compiler->world); i++) {
        twi_nearest_offer(nearest, tw_type_at(compiler->world, i)->name);
    }
}

static void offer_fields(const tw_type *type, twi_nearest *nearest) {
    for (size_t i = 0; type && i < type->field_count; i++) {
        twi_nearest_offer(nearest, type->fields[i].name);
    }
}

const tw_type *twi_need_type(twi_compiler *compiler, const char *name, const twi_spot *spot) {
    const tw_type *type = tw_find_type(compiler->world, name);
    if (!type && compiler->draft.status == TW_OK) {
        twi_nearest nearest = {.wanted = name};
        offer_types(compiler, &nearest);
        twi_complain_of_name(&compiler->draft, spot, "unknown component", name, nearest.best);
    }
    return type;
}

const tw_field *twi_need_field(twi_draft *draft, const tw_type *type, const char *name,
                               const twi_spot *spot) {
    const tw_field *field = tw_find_field(type, name);
    if (!field) {
        char problem[TW_MAX_NAME + 16];
        snprintf(problem, sizeof problem, "%s has no field", type->name);
        twi_nearest nearest = {.wanted = name};
        offer_fields(type, &nearest);
        twi_complain_of_name(draft, spot, problem, name, nearest.best);
    }
    return field;
}

static void complain_of_unknown(twi_compiler *compiler, const twi_node *node) {
    for (size_t i = 0; i < tw_type_count(compiler->world); i++) {
        const tw_type *type = tw_type_at(compiler->world, i);
        const tw_field *field = type == compiler->params ? NULL : tw_find_field(type, node->name);
        if (field) {
            char column[2 * TW_MAX_NAME + 2];
            snprintf(column, sizeof column, "%s.%s", type->name, field->name);
            column[0] = twi_lower(column[0]);
            twi_complain_of_name(&compiler->draft, &node->spot, "unknown name", node->name, column);
            return;
        }
    }
    twi_nearest nearest = {.wanted = node->name};
    for (size_t i = 0; i < compiler->locals.count; i++) {
        twi_nearest_offer(&nearest, compiler->locals.items[i].name);
    }
    offer_fields(compiler->params, &nearest);
    offer_types(compiler, &nearest);
    for (given i = TICK; i < NOT_GIVEN; i++) {
        twi_nearest_offer(&nearest, given_names[i]);
    }
    if (compiler->declared.has_grid) {
        twi_nearest_offer(&nearest, "here");
    }
    for (size_t i = 0; i < compiler->metrics.count; i++) {
        twi_nearest_offer(&nearest, compiler->metrics.items[i].name);
    }
    if (node == compiler->target) {
        twi_complain(&compiler->draft, &node->spot,
                     "unknown name \"%.60s\"; %s%s%s make a local, write let %.60s = ...",
                     node->name, nearest.best ? "did you mean \"" : "",
                     nearest.best ? nearest.best : "", nearest.best ? "\"? To" : "to", node->name);
    }
    twi_complain_of_name(&compiler->draft, &node->spot, "unknown name", node->name, nearest.best);
}

/* ---- References ---- */

static twi_reference to_value(twi_value value) {
    return (twi_reference){.referent = TWI_REFERS_TO_VALUE, .value = value};
}

twi_reference twi_refer_to_field(twi_reference component, const tw_field *field) {
    component.field = field;
    component.referent = field ? TWI_REFERS_TO_FIELD : TWI_REFERS_TO_VALUE;
    twi_compiler *compiler = component.value.scope->compiler;
    if (field && component.type == compiler->params) {
        twi_add_field(&compiler->unit->params_read, component.type, field);
    }
    return component;
}

static twi_reference to_field(twi_reference component, const char *name, const twi_spot *spot) {
    twi_refer_to_end(&component, name, spot);
    if (twi_enter_struct(&component, name)) {
        return component;
    }
    twi_draft *draft = component.value.scope->draft;
    return twi_refer_to_field(component, twi_need_field(draft, component.type, name, spot));
}

/* `name` is a component, or a column such as position__x. */
static twi_reference to_component(twi_owner owner, twi_value entity, const twi_node *node) {
    twi_scope *scope = entity.scope;
    const char *field;
    size_t size = twi_split_column_name(node->name, &field);
    const char *name = twi_draft_copy(scope->draft, &scope->draft->arena, node->name, size);
    const tw_type *type = twi_need_type(scope->compiler, name, &node->spot);
    if (!type) {
        return to_value(entity);
    }
    if (node->kind == TWI_NODE_NAME && is_resource(scope->compiler, type)) {
        owner = TWI_OF_WORLD;
    }
    twi_id link = node->kind == TWI_NODE_NAME ? twi_link_at_hand(scope, type) : 0;
    if (link) {
        owner = TWI_OF_ENTITY;
        entity = (twi_value){scope, link, TW_ENTITY, NULL};
    }
    twi_reference component = {TWI_REFERS_TO_COMPONENT, owner, entity, type, NULL, NULL, NULL};
    if (!field && twi_find_layer(scope->compiler->world, name)) {
        field = TWI_LAYER_FIELD;
    }
    return field ? to_field(component, field, &node->spot) : component;
}

/* The scope that `self` and locals belong to, or NULL with a complaint. */
static twi_scope *self_scope(twi_scope *scope, const twi_node *node, bool must_be_root) {
    twi_scope *self = scope->kind == TWI_SCOPE_PAIRS ? scope->outer : scope;
    if (scope->is_machine ? twi_sees_asker(scope, must_be_root)
                          : self->is_root || (self != scope && !must_be_root)) {
        return self;
    }
    if (scope->compiler->is_once && !must_be_root) {
        twi_complain(scope->draft, &node->spot, "a rule that runs once has no \"self\"");
    }
    twi_complain(scope->draft, &node->spot,
                 "\"%.60s\" cannot be used here: this is computed once for all entities; "
                 "use \"by\" or \"within\" to relate it to each",
                 node->name);
    return NULL;
}

static bool has_neighbour(const twi_scope *scope) {
    return scope->is_machine ? twi_find_neighbour(scope) != NULL : scope->kind == TWI_SCOPE_PAIRS;
}

static twi_value offset_to_neighbour(twi_scope *scope, given name) {
    if (scope->is_machine) {
        const twi_subject *neighbour = twi_find_neighbour(scope);
        return name == DX ? neighbour->dx : name == DY ? neighbour->dy : neighbour->distance;
    }
    twi_value dx = TWI_EMIT(scope, TW_F64, OFFSET, .detail.number = 0);
    twi_value dy = TWI_EMIT(scope, TW_F64, OFFSET, .detail.number = 1);
    return name == DX ? dx : name == DY ? dy : twi_hypotenuse(dx, dy);
}

static twi_value given_value(twi_scope *scope, given name, const twi_node *node) {
    switch (name) {
    case TICK:
        return TWI_EMIT(scope, TW_I64, TICK, .in = {0});
    case ENTITY_ID:
        if (twi_is_cell_asking(scope) && twi_candidate(scope).id) { /* as in a stencil on tiles */
            return twi_entity_of_site(twi_candidate(scope));
        }
        return twi_own_entity(twi_row_scope(scope), &node->spot);
    case INDEX: {
        twi_scope *self = self_scope(scope, node, true);
        if (!scope->compiler->is_spawn) {
            twi_complain(scope->draft, &node->spot, "only a spawn rule has an index");
        }
        for (twi_subject *subject = scope->subject; subject; subject = subject->outer) {
            subject->is_named |= subject->is_agent;
        }
        return TWI_EMIT(self ? self : scope, TW_I64, ROW, .in = {0});
    }
    case PI:
        return twi_float(scope, TW_PI);
    case INF:
    case NOT_A_NUMBER:
        return twi_float(scope, name == INF ? INFINITY : NAN);
    case NONE:
        return twi_integer(scope, TW_ENTITY, 0);
    case YES:
    case NO:
        return twi_integer(scope, TW_BOOL, name == YES ? -1 : 0);
    default:
        twi_complain(scope->draft, &node->spot, "\"%s\" belongs in an aggregate %s", node->name,
                     name <= DY ? "with \"within\"" : "such as count(inbox)");
        return twi_no_value(scope);
    }
}

static twi_reference to_given(twi_scope *scope, given name, const twi_node *node) {
    if (name == SELF) {
        twi_scope *self = self_scope(scope, node, false);
        return (twi_reference){.referent = TWI_REFERS_TO_SELF,
                               .value = twi_no_value(self ? self : scope),
                               .self = twi_find_self(scope)};
    }
    if (name >= INBOX && scope->kind == TWI_SCOPE_MESSAGES) {
        return (twi_reference){.referent = TWI_REFERS_TO_MESSAGE,
                               .value = twi_integer(scope, TW_BOOL, -1)};
    }
    return to_value(given_value(scope, name, node));
}

static const char *find_metric(const twi_compiler *compiler, const char *name) {
    for (size_t i = 0; i < compiler->metrics.count; i++) {
        if (strcmp(compiler->metrics.items[i].name, name) == 0) {
            return compiler->metrics.items[i].text;
        }
    }
    return NULL;
}

/* A metric's own text names no metric. */
static twi_value compile_metric(twi_scope *scope, const char *text) {
    twi_named_texts metrics = scope->compiler->metrics;
    scope->compiler->metrics.count = 0;
    const twi_node *tree = twi_parse_expression(scope->draft, "a metric, ", text);
    twi_value value = tree ? twi_compile(scope, tree) : twi_no_value(scope);
    scope->compiler->metrics = metrics;
    return value;
}

/* Before a dot, a component's name wins over any value that has no members. */
static twi_reference to_name(twi_scope *scope, const twi_node *node, bool before_dot) {
    twi_compiler *compiler = scope->compiler;
    const tw_type *type = tw_find_type(compiler->world, node->name);
    const twi_local *local = twi_find_local(compiler, node->name);
    const tw_field *param = find_param(compiler, node->name);
    given name = find_given(node->name);
    bool is_contested = param || name != NOT_GIVEN;
    bool yields = type && before_dot && (!is_contested || twi_is_shadowed(compiler, node->name));
    if (local && (!yields || local->value.type == TW_ENTITY || local->value.type == TWI_SITE)) {
        return to_value(self_scope(scope, node, true) ? local->value : twi_no_value(scope));
    }
    if (name <= DY && has_neighbour(scope) && !yields) {
        return to_value(offset_to_neighbour(scope, name));
    }
    if (param && !yields) {
        twi_add_field(&compiler->unit->params_read, compiler->params, param);
        return (twi_reference){TWI_REFERS_TO_FIELD,
                               TWI_OF_WORLD,
                               twi_no_value(scope),
                               compiler->params,
                               param,
                               NULL,
                               NULL};
    }
    twi_value site;
    if (twi_name_site(scope, node, &site)) {
        return to_value(site);
    }
    if (name != NOT_GIVEN && (!yields || (name >= INBOX && scope->kind == TWI_SCOPE_MESSAGES))) {
        return to_given(scope, name, node);
    }
    const char *metric = find_metric(compiler, node->name);
    bool has_no_rows = scope->kind == TWI_SCOPE_WORLD && !scope->subject; /* to have a component */
    if (metric && (!type || (has_no_rows && !before_dot)) && !strstr(node->name, TWI_COLUMN_MARK)) {
        return to_value(compile_metric(scope, metric));
    }
    if (!type && !strstr(node->name, TWI_COLUMN_MARK)) {
        complain_of_unknown(compiler, node);
    }
    return twi_prefer_candidate(to_component(TWI_OF_ROW, twi_no_value(twi_row_scope(scope)), node));
}

static twi_value message_field(twi_scope *scope, const twi_node *node) {
    static const tw_field fields[] = {
        {.name = "sender", .kind = TW_ENTITY, .offset = offsetof(tw_message, sender)},
        {.name = "receiver", .kind = TW_ENTITY, .offset = offsetof(tw_message, receiver)},
        {.name = "channel", .kind = TW_TEXT, .offset = offsetof(tw_message, channel)},
        {.name = "content", .kind = TW_TEXT, .offset = offsetof(tw_message, content)}};
    static const tw_type message = {"a message", fields, TWI_LENGTH(fields), 0, 0, TW_CHUNKED, 0};
    const tw_field *field = twi_need_field(scope->draft, &message, node->name, &node->spot);
    if (!field) {
        return twi_no_value(scope);
    }
    /* A message's strings are pointers already. */
    tw_kind bits = field->kind == TW_TEXT && sizeof(char *) == 4 ? TW_U32 : TW_U64;
    if (scope->is_machine) {
        return TWI_EMIT(scope, field->kind, FETCH, .in = {twi_message_address(scope).id},
                        .detail.column = {.offset = field->offset, .kind = bits});
    }
    return TWI_EMIT(scope, field->kind, LOAD,
                    .detail.column = {0, field->offset, sizeof(tw_message), bits});
}

static twi_reference to_member(twi_scope *scope, const twi_node *node) {
    twi_reference base = node->first->kind == TWI_NODE_NAME ? to_name(scope, node->first, true)
                                                            : twi_refer(scope, node->first);
    const tw_world *world = scope->compiler->world;
    if (base.field && twi_is_named(node, TWI_LAYER_FIELD) &&
        twi_find_layer(world, base.type->name)) {
        return base;
    }
    switch (base.referent) {
    case TWI_REFERS_TO_COMPONENT:
        if (base.type == twi_cell_type(world) && twi_find_layer(world, node->name)) {
            return to_component(base.owner, base.value, node);
        }
        return to_field(base, node->name, &node->spot);
    case TWI_REFERS_TO_STRUCT:
        return twi_refer_to_member(base, node);
    case TWI_REFERS_TO_MESSAGE:
        return to_value(message_field(scope, node));
    case TWI_REFERS_TO_SELF: {
        if (scope->compiler->declared.has_grid && twi_is_named(node, "here")) {
            return to_value(twi_site_of_self(scope, base.self, &node->spot));
        }
        twi_reference own =
            twi_is_named(node, "entity_id") ? base : to_component(TWI_OF_ROW, base.value, node);
        own.self = base.self;
        return own;
    }
    default: {
        twi_value entity = twi_read_reference(&base, &node->first->spot);
        if (entity.type == TWI_SITE) {
            return twi_find_layer(world, node->name) ? to_component(TWI_OF_SITE, entity, node)
                                                     : to_value(twi_site_member(entity, node));
        }
        if (entity.type != TW_ENTITY) {
            twi_complain(scope->draft, &node->spot, "before the dot is %s, which has no members",
                         twi_describe_type(entity.type));
        }
        if (scope->compiler->declared.has_grid && twi_is_named(node, "here")) {
            return to_value(twi_site_of_entity(entity, &node->spot));
        }
        return to_component(TWI_OF_ENTITY, entity, node);
    }
    }
}

twi_reference twi_refer(twi_scope *scope, const twi_node *node) {
    if (node->kind == TWI_NODE_ITEM) {
        twi_reference item = twi_refer_to_item(scope, node);
        return item.referent == TWI_REFERS_TO_VALUE ? to_value(twi_bring(scope, item.value)) : item;
    }
    return node->kind == TWI_NODE_NAME     ? to_name(scope, node, false)
           : node->kind == TWI_NODE_MEMBER ? to_member(scope, node)
                                           : to_value(twi_compile(scope, node));
}

static twi_value test_component(const twi_reference *component, const twi_spot *spot) {
    twi_scope *scope = component->value.scope;
    const tw_type *type = component->type;
    if (component->owner == TWI_OF_ROW && !component->self && twi_is_cell_asking(scope)) {
        twi_check_holder(scope->compiler, true, type, spot);
    }
    if (scope->is_machine && component->owner != TWI_OF_WORLD) {
        return twi_test_on_machine(component, spot);
    }
    if (component->owner == TWI_OF_ENTITY) {
        return TWI_EMIT(scope, TW_BOOL, OTHER_HAS, .in = {component->value.id},
                        .detail.type = type);
    }
    if (component->owner == TWI_OF_WORLD) {
        twi_complain(scope->draft, spot, "%s is a resource; name one of its fields", type->name);
    }
    twi_need_rows(scope, spot);
    twi_admit_dormant(scope, NULL, type, spot);
    return TWI_EMIT(scope, TW_BOOL, HAS, .detail.type = type);
}

twi_value twi_read_reference(const twi_reference *reference, const twi_spot *spot) {
    switch (reference->referent) {
    case TWI_REFERS_TO_SELF:
        return reference->self ? twi_name_subject(reference->self)
                               : twi_own_entity(reference->value.scope, spot);
    case TWI_REFERS_TO_COMPONENT:
        return test_component(reference, spot);
    case TWI_REFERS_TO_FIELD:
        return twi_read_field(reference, spot);
    case TWI_REFERS_TO_STRUCT:
    case TWI_REFERS_TO_CHOICE:
        return twi_read_nested(reference, spot);
    default:
        return reference->value;
    }
}

const tw_type *twi_tested_component(const twi_scope *scope, const twi_node *node) {
    twi_compiler *compiler = scope->compiler;
    if (node->kind != TWI_NODE_NAME || scope->kind != TWI_SCOPE_ENTITIES ||
        twi_find_local(compiler, node->name) || find_param(compiler, node->name) ||
        find_given(node->name) != NOT_GIVEN || twi_find_layer(compiler->world, node->name)) {
        return NULL;
    }
    const tw_type *type = tw_find_type(compiler->world, node->name);
    return type && !is_resource(compiler, type) && !twi_link_at_hand(scope, type) ? type : NULL;
}

bool twi_names_link_at_hand(const twi_scope *scope, const twi_node *name) {
    const char *field;
    char component[TW_MAX_NAME + 1];
    snprintf(component, sizeof component, "%.*s", (int)twi_split_column_name(name->name, &field),
             name->name);
    const tw_type *type = tw_find_type(scope->compiler->world, component);
    return type && twi_link_at_hand(scope, type);
}
