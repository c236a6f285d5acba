/* A ledger holds the members of an aggregate, a pick or a loop over the world or over groups. It is
 * filled when it is first read. In turns it then hears which entities changed, and looks only at
 * those again. If its text reads anything beyond each member, a change to that fills it anew. */
#ifndef TWI_EXPR_MACHINE_LEDGER_H
#define TWI_EXPR_MACHINE_LEDGER_H

#include "expr/machine/flow.h"
#include "expr/machine/group.h"

typedef struct twi_ledger_plan {
    const twi_routine *routine;
    const twi_aggregate *aggregate;
    uint32_t value, key; /* registers; 0 holds zero */
    uint32_t attachment;
} twi_ledger_plan;

typedef struct twi_ledger_draft {
    twi_routine_draft routine;
    twi_ledger_plan *plan;
    const twi_node *call;
} twi_ledger_draft;

/* Between these two, compile the members' conditions, and keep their value in the aggregate.
 * `call` has the clauses "by" and "for", if any. Closing gives the key of the asker's group. */
void twi_open_ledger(twi_scope *scope, twi_ledger_draft *draft, twi_subject_kind kind,
                     const twi_node *call);
twi_value twi_close_ledger(twi_scope *scope, twi_ledger_draft *draft,
                           const twi_aggregate *aggregate);

/* The aggregate of a group. It has the type of `if_empty`. `argument` is for a statistic. */
twi_value twi_ledger_total(twi_scope *scope, const twi_ledger_draft *draft, twi_value key,
                           twi_value if_empty, twi_id argument);

/* For an operation: the group as the world stands. NULL if there is none, or after a failure. */
twi_group *twi_current_group(twi_machine *machine, const twi_ledger_plan *plan, uint64_t key);

#endif
