/* A program while it is being written: instructions that each define one value, once. */
#ifndef TWI_EXPR_CODE_H
#define TWI_EXPR_CODE_H

#include "base/map.h"
#include "expr/program.h"
#include "expr/syntax.h"

/* An instruction and its value, by its place in the code. 0 is none. */
typedef uint32_t twi_id;

typedef struct twi_instruction {
    twi_op op;
    twi_id in[TWI_OPERANDS];
    uint32_t is_uniform; /* wide, to leave no padding */
    twi_detail detail;
} twi_instruction;

typedef struct twi_expr_code {
    twi_draft *draft;
    TWI_ARRAY(twi_instruction) instructions;
    TWI_ARRAY(twi_id) outputs;
    twi_map ids; /* by the hash of their instructions */

    /* Code for the machine has jumps and assignments, so an instruction that is not uniform serves
     * again only if none has come between. */
    bool is_machine;
    twi_id barrier; /* the last of those */
} twi_expr_code;

void twi_open_code(twi_expr_code *code, twi_draft *draft);

/* Appends an instruction, unless the code has the same one already. 0 after a failure. */
twi_id twi_write_instruction(twi_expr_code *code, twi_instruction instruction);

/* 0 if the code has no such instruction. */
twi_id twi_find_instruction(const twi_expr_code *code, const twi_instruction *instruction);

/* Keeps a value in its register until the tile is done. */
twi_output twi_add_output(twi_expr_code *code, twi_id id);

static inline bool twi_is_uniform(const twi_expr_code *code, twi_id id) {
    return id == 0 || code->instructions.items[id].is_uniform;
}

/* Whether what was computed before it may not hold after it. */
static inline bool twi_is_barrier(twi_op op) {
    return op >= TWI_FIRST_ACTING_OP && op != TWI_OP_JUMP_IF && op != TWI_OP_JUMP_UNLESS;
}

/* For each instruction, how many times its value is needed; one that acts needs itself. NULL after
 * a failure. */
uint32_t *twi_count_uses(const twi_expr_code *code);

/* Rewrites the code to do the same in fewer steps. Returns the program's spread. */
size_t twi_fuse(twi_expr_code *code);

/* Turns the code into the program's steps, which are kept in `arena`. */
void twi_plan(twi_expr_code *code, twi_expr_arena *arena, twi_program *program);

/* The same with no rewriting, and with the program's tile_rows if it has some. */
void twi_plan_as_written(twi_expr_code *code, twi_expr_arena *arena, twi_program *program);

#endif
