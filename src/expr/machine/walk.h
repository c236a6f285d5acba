/* A walk runs some code for each member that a supplier finds. Aggregates, picks and loops are all
 * walks, so a reach has only to supply members:
 *
 *     static void open_via(twi_scope *scope, twi_walk *walk, const twi_node *clause) {
 *         twi_value asker = twi_own_entity(scope, &clause->spot);
 *         twi_open_walk(scope, walk, TWI_SUBJECT_ENTITY,
 *                       (twi_invocation){&find_linked, network, {asker.id}, &clause->spot});
 *         walk->subject.link = walk->a;
 *     } */
#ifndef TWI_EXPR_MACHINE_WALK_H
#define TWI_EXPR_MACHINE_WALK_H

#include "expr/machine/flow.h"

typedef struct twi_walk {
    twi_subject subject;
    twi_value a, b; /* the member's two other values; set their types before use */

    twi_id done; /* a label, to leave the walk early */

    /* The rest is the walk's own. */
    twi_id registers; /* the first; see steps.h */
    twi_id body, next, guard;
} twi_walk;

/* The supplier is a TWI_READS operation that pushes members onto machine->found, in an order that
 * depends on the state alone, and leaves out the asker. The walk passes over entities that lack a
 * component which its code names. Until it is closed, its member is the scope's subject, and a
 * guard that fails goes on to the next. */
void twi_open_walk(twi_scope *scope, twi_walk *walk, twi_subject_kind kind,
                   twi_invocation supplier);

/* Keeps the member at hand for after the walk, with these in place of its two values. */
void twi_keep_member(twi_scope *scope, twi_walk *walk, twi_value a, twi_value b);

void twi_close_walk(twi_scope *scope, twi_walk *walk);

/* After closing: runs an operation on the members that were kept, and then drops them. The first
 * of the operation's inputs is filled in, for twi_kept. */
twi_value twi_reduce_kept(twi_scope *scope, twi_walk *walk, tw_kind type, twi_invocation reducer);

/* After closing, in place of reducing: walks the members that were kept, once `arranger` has had
 * them as a reducer would. Its operation may be NULL. The dead are passed over. */
void twi_walk_kept(twi_scope *scope, twi_walk *walk, twi_invocation arranger);

/* For a reducer: the members, which it may reorder. */
static inline twi_found *twi_kept(twi_machine *machine, const twi_machine_step *step,
                                  size_t *count) {
    size_t first = (size_t)twi_input(machine, step, 0).u;
    *count = machine->found.count - first;
    return machine->found.items + first;
}

/* ---- Reaches ---- */

/* Compiles a clause in the asker's scope, and opens the walk unless it complains. `clause` is the
 * expression after the word. The table of reaches is in reach.c. */
typedef void twi_reach_opener(twi_scope *scope, twi_walk *walk, const twi_node *clause);

/* For a walk whose members may be disabled or prefabs: it passes over those, unless its condition
 * names the tag. Then `supplier`, the routine that finds them, lets them through too. It may be
 * NULL. */
void twi_sift_members(twi_walk *walk, const twi_routine *supplier);

#endif
