/* The compiler's bookkeeping of subjects: which are at hand, and which components and fields the
 * code names of each. */
#ifndef TWI_EXPR_MACHINE_SUBJECT_H
#define TWI_EXPR_MACHINE_SUBJECT_H

#include "expr/machine/flow.h"
#include "expr/machine/steps.h"

/* A loop statement that is being compiled. */
typedef struct twi_loop {
    struct twi_loop *outer;
    twi_value pass; /* counts them */
    twi_id next, done;
    twi_subject *member; /* what its variable stands for, unless that is a number */
} twi_loop;

/* Makes it the scope's subject, until it is left. */
void twi_enter_subject(twi_scope *scope, twi_subject *subject, twi_subject_kind kind,
                       twi_value who);
void twi_leave_subject(twi_scope *scope, const twi_subject *subject);

/* What `self` stands for, and whose `dx` is meant; or NULL. */
twi_subject *twi_find_self(const twi_scope *scope);
const twi_subject *twi_find_neighbour(const twi_scope *scope);

/* Whether `self` can be used here; with `is_local`, whether locals can. */
bool twi_sees_asker(const twi_scope *scope, bool is_local);

/* The subject at hand that is this entity, or NULL. */
twi_subject *twi_subject_that_is(const twi_scope *scope, twi_value entity);

/* The register with the address of the subject's component, which it need not have. */
twi_value twi_address_in(twi_scope *scope, twi_subject *subject, const tw_type *type,
                         tw_access access);

/* If the type is TwDisabled or TwPrefab, lets the subjects with these needs have it. */
void twi_admit_among(twi_scope *scope, twi_needs *needs, const tw_type *type, const twi_spot *spot);

/* twi_require, for a subject that may be NULL after a complaint. */
void twi_require_of(twi_scope *scope, twi_subject *subject, const tw_type *type, tw_match match,
                    const twi_spot *spot);

/* Tell the routines being written what they read. `subject` is NULL for another entity's field.
 * `field` is NULL for a test of the component, and `type` for anything at all. */
void twi_note_resource_read(twi_scope *scope, const tw_type *type, const tw_field *field);
void twi_note_read(twi_scope *scope, const twi_subject *subject, const tw_type *type,
                   const tw_field *field);

/* The same, for which entities there are and which components they have. */
void twi_note_read_of_structure(twi_scope *scope);

/* After a write: tells those who watch that field. */
void twi_emit_notice(twi_scope *scope, twi_id entity, const tw_type *type, const tw_field *field);

/* After a structural change: looks up the subjects at hand again. */
void twi_refresh_subjects(twi_scope *scope);

/* The address of the message at hand. */
twi_value twi_message_address(twi_scope *scope);

#endif
