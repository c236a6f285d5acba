/* What unroll.c and unroll_aggregate.c know while they write one program. */
#ifndef TWI_MODEL_BATCH_SHEAF_UNROLLER_H
#define TWI_MODEL_BATCH_SHEAF_UNROLLER_H

#include "expr/code.h"
#include "model/batch/sheaf/unroll.h"

/* One program's steps, written out for one entity or one pair. */
typedef struct twi_instance {
    const twi_program *program;
    tw_entity entity;
    size_t number;        /* among those that the program runs for */
    bool is_only_uniform; /* it has no entity, and takes only the steps that need none */
    twi_id *ids;          /* what each register holds so far, by its first block of lanes */

    /* Of a pair. */
    const struct twi_instance *asker, *member;
    twi_id offsets[2];
} twi_instance;

/* An aggregate's members, and the last question that it was asked. */
typedef struct twi_surveyed {
    twi_entity_list entities;
    twi_instance members[TWI_MOST_STALK_ENTITIES];
    twi_id question[TWI_GUARD], answer;
    size_t pairs; /* of a question and a member, so far */
} twi_surveyed;

typedef struct twi_unroller {
    const twi_sheaf *sheaf;
    const twi_unrolling *what;
    twi_unrolled *unrolled;
    twi_expr_arena *arena; /* the program's */
    twi_draft draft;
    twi_expr_code code;
    twi_surveyed *surveyed; /* for each of the unit's aggregates */

    /* Equal instructions become one. So a load carries the time of the last write that it may see,
     * and whatever acts carries a new time. */
    uint32_t clock;
    uint32_t *written_at; /* for each offset in a stalk */
    uint32_t all_written_at;
} twi_unroller;

#define TWI_UNROLL(self, OP, ...)                                                                  \
    twi_write_instruction(&(self)->code, (twi_instruction){.op = TWI_OP_##OP, __VA_ARGS__})

static inline twi_id twi_unroll_constant(twi_unroller *self, uint64_t bits) {
    return TWI_UNROLL(self, CONSTANT, .detail.constant.u = bits);
}

/* As an input, it keeps an instruction from being taken for uniform. */
static inline twi_id twi_unroll_stalk(twi_unroller *self) {
    return TWI_UNROLL(self, ADDRESS, .in = {0});
}

/* Fills in the instance's ids. */
void twi_unroll_instance(twi_unroller *self, twi_instance *instance);

/* 0 after a failure. */
twi_id twi_instance_output(const twi_instance *instance, twi_output output);

/* Unrolls the programs of all the unit's members, which comes before any write. */
void twi_unroll_survey(twi_unroller *self);

/* The result of an AGGREGATE or a NEIGHBOURS. */
twi_id twi_unroll_aggregate(twi_unroller *self, const twi_instance *asker,
                            const twi_instruction *question);

#endif
