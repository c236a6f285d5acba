#include "expr/code.h"

#include "base/hash.h"

void twi_open_code(twi_expr_code *code, twi_draft *draft) {
    *code = (twi_expr_code){.draft = draft, .ids = {.allocator = &draft->arena.allocator}};
    TWI_DRAFT_APPEND(draft, &draft->arena, &code->instructions, (twi_instruction){0});
}

static uint64_t hash_of(const twi_instruction *instruction) {
    return twi_hash(instruction, sizeof *instruction) | 1;
}

twi_id twi_find_instruction(const twi_expr_code *code, const twi_instruction *instruction) {
    const twi_map_entry *entry = twi_map_find(&code->ids, hash_of(instruction));
    const void *known = entry ? &code->instructions.items[entry->number] : NULL;
    /* By their bits, so that 0.0 and -0.0 differ. NOLINTNEXTLINE(bugprone-suspicious-memory-*) */
    bool is_same = known && memcmp(known, instruction, sizeof *instruction) == 0;
    return is_same ? (twi_id)entry->number : 0;
}

static void settle_for_tiles(const twi_expr_code *code, twi_instruction *instruction) {
    instruction->is_uniform = instruction->op < TWI_FIRST_VARYING_OP;
    for (size_t i = 0; i < TWI_GUARD; i++) {
        instruction->is_uniform &= twi_is_uniform(code, instruction->in[i]);
    }
    twi_op op = instruction->op;
    bool is_costly = op >= TWI_FIRST_GUARDED_OP && op < TWI_FIRST_SOURCE_OP;
    if (instruction->is_uniform || !(is_costly || op == TWI_OP_NEIGHBOURS)) {
        instruction->in[TWI_GUARD] = 0;
    }
}

static void settle_for_machine(const twi_expr_code *code, twi_instruction *instruction) {
    twi_op op = instruction->op;
    instruction->is_uniform =
        op < TWI_FIRST_VARYING_OP && op != TWI_OP_ALIVE && op != TWI_OP_LOOKUP;
    for (size_t i = 0; i < TWI_OPERANDS; i++) {
        instruction->is_uniform &= twi_is_uniform(code, instruction->in[i]);
    }
}

static bool serves_again(const twi_expr_code *code, twi_id id) {
    const twi_instruction *known = &code->instructions.items[id];
    return !code->is_machine || known->is_uniform ||
           (id > code->barrier && known->op < TWI_FIRST_VARYING_OP);
}

twi_id twi_write_instruction(twi_expr_code *code, twi_instruction instruction) {
    twi_draft *draft = code->draft;
    if (draft->status != TW_OK) {
        return 0;
    }
    (code->is_machine ? settle_for_machine : settle_for_tiles)(code, &instruction);
    twi_id id = twi_find_instruction(code, &instruction);
    if (id && serves_again(code, id)) {
        return id;
    }
    twi_map_entry *entry = twi_map_insert(&code->ids, hash_of(&instruction));
    twi_draft_note(draft, entry ? TW_OK : TW_NO_MEMORY);
    TWI_DRAFT_APPEND(draft, &draft->arena, &code->instructions, instruction);
    if (!entry || draft->status != TW_OK) {
        return 0;
    }
    entry->number = code->instructions.count - 1;
    if (twi_is_barrier(instruction.op)) {
        code->barrier = (twi_id)entry->number;
    }
    return (twi_id)entry->number;
}

twi_output twi_add_output(twi_expr_code *code, twi_id id) {
    for (size_t i = 0; i < code->outputs.count; i++) {
        if (code->outputs.items[i] == id) {
            return (twi_output)i;
        }
    }
    twi_output output = (twi_output)code->outputs.count;
    TWI_DRAFT_APPEND(code->draft, &code->draft->arena, &code->outputs, id);
    return output;
}

uint32_t *twi_count_uses(const twi_expr_code *code) {
    size_t count = code->instructions.count;
    uint32_t *uses = twi_draft_alloc(code->draft, &code->draft->arena, count * sizeof *uses);
    if (!uses) {
        return NULL;
    }
    for (size_t i = 0; i < code->outputs.count; i++) {
        uses[code->outputs.items[i]]++;
    }
    for (size_t id = count - 1; id > 0; id--) {
        const twi_instruction *instruction = &code->instructions.items[id];
        uses[id] += instruction->op >= TWI_FIRST_ACTING_OP;
        for (size_t i = 0; uses[id] && i < TWI_OPERANDS; i++) {
            uses[instruction->in[i]]++;
        }
    }
    return uses;
}
