#include "expr/machine/address.h"

#include "expr/agents.h"
#include "expr/cells/layer_access.h"
#include "expr/expression.h"
#include "expr/field.h"
#include "expr/machine/subject.h"
#include "tickwood/resource.h"

/* ---- Resources ---- */

static twi_expr_cell read_resource(twi_machine *machine, const twi_machine_step *step) {
    return (twi_expr_cell){
        .u = (uintptr_t)twi_need_resource(machine->seen, step->data, &machine->status)};
}

static twi_expr_cell write_resource(twi_machine *machine, const twi_machine_step *step) {
    const tw_type *type = step->data;
    void *value = NULL;
    if (read_resource(machine, step).u) {
        value = tw_resource_mut_key(machine->world, type->key);
        twi_machine_check(machine, value ? TW_OK : TW_NO_MEMORY);
    }
    return (twi_expr_cell){.u = (uintptr_t)value};
}

/* A single parameter is read once in a run. What may be written is found anew each time. */
static twi_value resource_address(const twi_reference *field, tw_access access,
                                  const twi_spot *spot) {
    static const twi_operation reading = {read_resource, TWI_READS_NOTED},
                               writing = {write_resource, TWI_ACTS};
    twi_scope *scope = field->value.scope;
    const twi_compiler *compiler = scope->compiler;
    if (!compiler->is_live ||
        (field->type == compiler->params && field->field->form == TW_SCALAR)) {
        return TWI_EMIT(scope, TW_I64, RESOURCE, .detail.type = field->type);
    }
    if (access == TW_READ) {
        twi_note_resource_read(scope, field->type, field->field);
    }
    return TWI_INVOKE(scope, TW_I64, .operation = access == TW_WRITE ? &writing : &reading,
                      .data = field->type, .spot = spot);
}

/* ---- Components ---- */

/* NULL if it must be looked up. While entities act at once, a read through a handle sees even the
 * agent as it stood. */
static twi_subject *holder_of(const twi_reference *reference) {
    twi_scope *scope = reference->value.scope;
    if (reference->owner == TWI_OF_ROW) {
        return reference->self ? reference->self : twi_find_subject(scope, TWI_SUBJECT_ENTITY);
    }
    twi_subject *subject = twi_subject_that_is(scope, reference->value);
    return subject && subject->is_agent && !scope->compiler->is_live ? NULL : subject;
}

static twi_value component_address(const twi_reference *reference, tw_access access) {
    twi_scope *scope = reference->value.scope;
    twi_subject *holder = holder_of(reference);
    if (access == TW_READ) {
        twi_note_read(scope, holder, reference->type, reference->field);
    }
    if (holder) {
        return twi_address_in(scope, holder, reference->type, access);
    }
    return TWI_EMIT(scope, TW_I64, LOOKUP, .in = {reference->value.id},
                    .detail.number = twi_type_slot(scope, reference->type, access));
}

static twi_value address_of(const twi_reference *field, tw_access access, const twi_spot *spot) {
    twi_scope *scope = field->value.scope;
    if (field->owner == TWI_OF_WORLD) {
        return resource_address(field, access, spot);
    }
    if (field->owner == TWI_OF_SITE) {
        return twi_layer_address(field, access, spot);
    }
    if (field->owner == TWI_OF_ROW) {
        twi_need_rows(scope, spot);
        bool is_optional = field->self && field->self->is_agent && scope->compiler->has_order;
        if (!is_optional) {
            twi_require_of(scope, holder_of(field), field->type, TW_ALL, spot);
        }
    }
    return component_address(field, access);
}

twi_value twi_address_to_read(const twi_reference *field, const twi_spot *spot) {
    return address_of(field, TW_READ, spot);
}

twi_value twi_address_to_write(const twi_reference *field, const twi_spot *spot) {
    return address_of(field, TW_WRITE, spot);
}

twi_value twi_test_on_machine(const twi_reference *component, const twi_spot *spot) {
    twi_scope *scope = component->value.scope;
    if (component->owner == TWI_OF_ROW) {
        twi_need_rows(scope, spot);
        twi_admit_dormant(scope, holder_of(component), component->type, spot);
    }
    return twi_operate("!=", component_address(component, TW_READ), twi_integer(scope, TW_I64, 0),
                       spot);
}

void twi_put_at(const twi_reference *field, twi_id address, uint32_t offset, twi_value value) {
    twi_scope *scope = value.scope;
    TWI_EMIT(scope, TW_BOOL, PUT, .in = {address, value.id},
             .detail.column = {.offset = offset, .kind = field->field->kind});
    twi_notice_write(scope, field);
}

void twi_notice_write(twi_scope *scope, const twi_reference *field) {
    const twi_subject *holder = field->owner == TWI_OF_ROW ? holder_of(field) : NULL;
    twi_id entity = field->owner == TWI_OF_ENTITY ? field->value.id : holder ? holder->who.id : 0;
    if (field->owner == TWI_OF_SITE) {
        entity = twi_entity_of_site(field->value).id;
    }
    twi_emit_notice(scope, entity, field->type, field->field);
}
