#include "expr/networks.h"

#include "tickwood/link.h"

bool twi_is_network(const twi_compiler *compiler, const tw_type *type) {
    return twi_find_declared(&compiler->declared.networks, type->name) != NULL;
}

const tw_type *twi_need_network(twi_compiler *compiler, const twi_node *name, bool *is_directed) {
    const twi_declared_names *networks = &compiler->declared.networks;
    twi_nearest nearest = {.wanted = name->name};
    for (size_t i = 0; i < networks->count; i++) {
        if (twi_compare_names(name->name, networks->items[i].name) == 0) {
            *is_directed = strcmp(networks->items[i].details, "directed") == 0;
            return twi_need_type(compiler, name->name, &name->spot);
        }
        twi_nearest_offer(&nearest, networks->items[i].name);
    }
    if (networks->count == 0) {
        twi_complain(&compiler->draft, &name->spot, "links need the model to declare a network");
    }
    twi_complain_of_name(&compiler->draft, &name->spot, "unknown network", name->name,
                         nearest.best);
    return NULL;
}

void twi_refuse_network(twi_compiler *compiler, const tw_type *type, const twi_spot *spot) {
    if (twi_is_network(compiler, type)) {
        twi_complain(&compiler->draft, spot,
                     "%s is a network, so only \"link\" and \"unlink\" give and take it",
                     type->name);
    }
}

/* Such a scope would have no rows, and nothing would say so. A link may well be given a tag. */
void twi_refuse_mixed_links(twi_scope *scope, const twi_spot *spot) {
    const tw_query *query = twi_query_of(scope);
    const tw_type *network = NULL, *other = NULL;
    for (const tw_term *term = query->terms; term != query->terms + query->term_count; term++) {
        if (term->match == TW_ALL && !network && twi_is_network(scope->compiler, term->type)) {
            network = term->type;
        } else if (term->match == TW_ALL && term->key != TW_KEY(TwLink) &&
                   (term->type->size > 0 || twi_is_network(scope->compiler, term->type))) {
            other = term->type;
        }
    }
    if (network && other) {
        twi_complain(scope->draft, spot,
                     "this names %s outside \"via %s\", so it is over links, which have no %s; "
                     "their ends are %s.source and %s.target",
                     network->name, network->name, other->name, network->name, network->name);
    }
}

void twi_refer_to_end(twi_reference *component, const char *field, const twi_spot *spot) {
    twi_scope *scope = component->value.scope;
    if (!twi_is_network(scope->compiler, component->type) ||
        (twi_compare_names(field, "source") != 0 && twi_compare_names(field, "target") != 0)) {
        return;
    }
    if (component->owner == TWI_OF_ROW) {
        twi_require(scope, component->type, TW_ALL, TW_FILTER, spot);
    }
    const tw_type *ends = twi_need_type(scope->compiler, "TwLink", spot);
    component->type = ends ? ends : component->type;
}
