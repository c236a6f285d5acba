#include "model/batch/sheaf/kernels.h"
#include "model/batch/sheaf/unroller.h"

/* It bounds a program's memory, and the time between two checks of the interrupt. */
enum { MOST_STEPS = 1 << 15 };

/* ---- What can be unrolled ---- */

static tw_status check_step(const twi_sheaf *sheaf, const twi_expr_step *step) {
    const twi_detail *detail = &step->detail;
    if ((step->op == TWI_OP_STORE || step->op == TWI_OP_PUT) && detail->column.kind == TW_TEXT) {
        return tw_fail(TW_UNSUPPORTED, "writes text");
    }
    if (step->op == TWI_OP_RESOURCE && !twi_find_value(sheaf, 0, detail->type->key)) {
        return tw_fail(TW_UNSUPPORTED, "reads %s, which is missing", detail->type->name);
    }
    return TW_OK;
}

static tw_status check_program(const twi_sheaf *sheaf, const twi_program *program) {
    if (program->machine) {
        return tw_fail(TW_UNSUPPORTED, "has an order, a loop, a pick, a link or a grid");
    }
    if (program->effects.count > 0) {
        return tw_fail(TW_UNSUPPORTED, "spawns, despawns, adds, removes or sends");
    }
    for (size_t i = 0; i < program->step_count; i++) {
        TW_TRY(check_step(sheaf, &program->steps[i]));
    }
    return TW_OK;
}

static tw_status check_unit(const twi_sheaf *sheaf, const tw_expr *unit) {
    TW_TRY(check_program(sheaf, unit->program));
    for (size_t i = 0; i < unit->aggregates.count; i++) {
        const twi_aggregate *aggregate = unit->aggregates.items[i];
        if (aggregate->of_messages) {
            return tw_fail(TW_UNSUPPORTED, "reads messages");
        }
        TW_TRY(check_program(sheaf, aggregate->members));
        if (aggregate->pairs) {
            TW_TRY(check_program(sheaf, aggregate->pairs));
        }
    }
    return TW_OK;
}

/* ---- Fields ---- */

static twi_id load(twi_unroller *self, uint32_t offset, tw_kind kind) {
    return TWI_UNROLL(
        self, LOAD,
        .detail = {.column = {.offset = offset, .kind = kind},
                   .number = twi_max(self->written_at[offset], self->all_written_at)});
}

/* A STORE or an ADVANCE, whose columns are places in a stalk. */
static void write_field(twi_unroller *self, twi_instruction write) {
    write.detail.number = self->written_at[write.detail.column.offset] = ++self->clock;
    twi_write_instruction(&self->code, write);
}

/* Turns a place in a chunk into one in a stalk. `field` counts the fields of a spread program. */
static twi_expr_column place_of(const twi_unroller *self, const twi_instance *instance,
                                twi_expr_column column, size_t field) {
    if (column.stride == 0) {
        return (twi_expr_column){0};
    }
    tw_key key = instance->program->query.terms[column.term].key;
    size_t offset = twi_find_value(self->sheaf, instance->entity, key)->offset + column.offset;
    return (twi_expr_column){.offset = (uint32_t)(offset + field * tw_kind_size(column.kind)),
                             .kind = column.kind};
}

static void bump(twi_unroller *self, twi_expr_column column, twi_id mask, uint64_t amount) {
    twi_id old = load(self, column.offset, TW_I32);
    twi_id sum = TWI_UNROLL(self, ADD_I, .in = {old, twi_unroll_constant(self, amount)});
    twi_id low = twi_unroll_constant(self, (uint64_t)INT32_MIN);
    twi_id high = twi_unroll_constant(self, INT32_MAX);
    twi_id fitted = TWI_UNROLL(self, CLAMP_I, .in = {sum, low, high});
    twi_id value = TWI_UNROLL(self, SELECT, .in = {mask, fitted, old});
    write_field(self, (twi_instruction){TWI_OP_STORE, {value}, .detail.column = column});
}

static twi_id address_of_resource(twi_unroller *self, const tw_type *type) {
    const twi_stalk_part *part = twi_find_value(self->sheaf, 0, type->key);
    if (part->offset) {
        return TWI_UNROLL(self, ADDRESS, .detail.column.offset = part->offset);
    }
    twi_expr_cell address = {0};
    address.p = part->value;
    return twi_unroll_constant(self, address.u);
}

/* A read at a known place in the stalk is a load, which is much quicker. */
static twi_id fetch(twi_unroller *self, twi_instruction read) {
    const twi_instruction *address = &self->code.instructions.items[read.in[0]];
    if (address->op == TWI_OP_ADDRESS) {
        return load(self, address->detail.column.offset + read.detail.column.offset,
                    read.detail.column.kind);
    }
    read.detail.number = address->is_uniform ? 0 : self->clock; /* nothing writes what is shared */
    return twi_write_instruction(&self->code, read);
}

/* So an item of an array, if its index is a constant, is given a known place. */
static twi_id array_item(twi_unroller *self, twi_instruction item) {
    const twi_instruction *array = &self->code.instructions.items[item.in[0]];
    const twi_instruction *index = &self->code.instructions.items[item.in[1]];
    if (array->op != TWI_OP_ADDRESS || index->op != TWI_OP_CONSTANT ||
        index->detail.constant.u >= item.detail.number) {
        return twi_write_instruction(&self->code, item);
    }
    uint64_t offset = array->detail.column.offset + item.detail.column.offset +
                      index->detail.constant.u * tw_kind_size(item.detail.column.kind);
    return TWI_UNROLL(self, ADDRESS, .detail.column.offset = (uint32_t)offset);
}

/* The machine, which runs a rule once, may give a nan other bits than vector code does. */
static void check_not_nan(twi_unroller *self, twi_id value, twi_id guard) {
    TWI_UNROLL(self, NOTIFY, .in = {value, guard});
}

/* Likewise, a write at a known place is a store. */
static void put(twi_unroller *self, twi_instruction write) {
    tw_kind kind = write.detail.column.kind;
    if (!self->what->entities && (kind == TW_F32 || kind == TW_F64)) {
        check_not_nan(self, write.in[1], write.in[2]);
    }
    const twi_instruction *address = &self->code.instructions.items[write.in[0]];
    if (address->op != TWI_OP_ADDRESS) {
        write.detail.number = self->all_written_at = ++self->clock;
        twi_write_instruction(&self->code, write);
        return;
    }
    twi_expr_column column = {.offset = address->detail.column.offset, .kind = kind};
    twi_id old = load(self, column.offset, kind);
    twi_id value = TWI_UNROLL(self, SELECT, .in = {write.in[2], write.in[1], old});
    write_field(self, (twi_instruction){TWI_OP_STORE, {value}, .detail.column = column});
}

/* ---- Other entities ---- */

/* The address of a component; for a tag, or with no type, any address if the entity has it. */
static twi_id look_up(twi_unroller *self, twi_id handle, const tw_type *type) {
    const twi_sheaf *sheaf = self->sheaf;
    twi_map *offsets = twi_draft_alloc(&self->draft, self->arena, sizeof *offsets);
    if (!offsets) {
        return 0;
    }
    offsets->allocator = &self->arena->allocator;
    for (size_t i = 0; i < sheaf->entities.count; i++) {
        tw_entity entity = sheaf->entities.items[i];
        if ((self->what->newest && entity > self->what->newest) ||
            (type && !tw_has_key(sheaf->pattern, entity, type->key))) {
            continue;
        }
        const twi_stalk_part *part = type ? twi_find_value(sheaf, entity, type->key) : NULL;
        twi_map_entry *entry = twi_map_insert(offsets, entity);
        if (!entry) {
            twi_draft_note(&self->draft, TW_NO_MEMORY);
            return 0;
        }
        entry->number = part ? part->offset : 0;
    }
    self->unrolled->looks_up = true;
    return TWI_UNROLL(self, LOOKUP, .in = {handle, twi_unroll_stalk(self)}, .detail.data = offsets);
}

static twi_id is_found(twi_unroller *self, twi_id handle, const tw_type *type) {
    twi_id address = look_up(self, handle, type);
    twi_id is_null = TWI_UNROLL(self, EQUAL_I, .in = {address, twi_unroll_constant(self, 0)});
    return TWI_UNROLL(self, NOT, .in = {is_null});
}

/* ---- Instances ---- */

static twi_id unroll_column_step(twi_unroller *self, const twi_instance *instance,
                                 twi_instruction step, size_t field) {
    twi_detail *detail = &step.detail;
    detail->column = place_of(self, instance, detail->column, field);
    detail->source = place_of(self, instance, detail->source, field);
    if (step.op == TWI_OP_LOAD) {
        return load(self, detail->column.offset, detail->column.kind);
    }
    if (step.op == TWI_OP_ADDRESS) {
        return TWI_UNROLL(self, ADDRESS, .detail.column.offset = detail->column.offset);
    }
    if (step.op == TWI_OP_BUMP) {
        bump(self, detail->column, step.in[0], detail->constant.u);
    } else {
        write_field(self, step);
    }
    return 0;
}

static twi_id unroll_step(twi_unroller *self, const twi_instance *instance, twi_instruction step,
                          size_t field) {
    const twi_detail *detail = &step.detail;
    switch (step.op) {
    case TWI_OP_LOAD:
    case TWI_OP_ADDRESS:
    case TWI_OP_STORE:
    case TWI_OP_ADVANCE:
    case TWI_OP_BUMP:
        return unroll_column_step(self, instance, step, field);
    case TWI_OP_PUT:
        put(self, step);
        return 0;
    case TWI_OP_RESOURCE:
        return address_of_resource(self, detail->type);
    case TWI_OP_FETCH:
        return fetch(self, step);
    case TWI_OP_ARRAY_ITEM:
        return array_item(self, step);
    case TWI_OP_TICK:
        return load(self, offsetof(twi_stalk, tick), TW_I64);
    case TWI_OP_STREAM: {
        twi_id seed = load(self, offsetof(twi_stalk, seed), TW_U64);
        twi_id tick = load(self, offsetof(twi_stalk, tick), TW_I64);
        return TWI_UNROLL(self, STREAM, .in = {seed, tick}, .detail.number = self->what->stream);
    }
    case TWI_OP_ENTITY:
        return twi_unroll_constant(self, instance->entity);
    case TWI_OP_ROW:
        return twi_unroll_constant(self, instance->number);
    case TWI_OP_HAS:
        return twi_unroll_constant(
            self,
            tw_has_key(self->sheaf->pattern, instance->entity, detail->type->key) ? ~0ULL : 0);
    case TWI_OP_LOOKUP:
        return look_up(self, step.in[0], detail->type);
    case TWI_OP_OTHER_HAS:
        return is_found(self, step.in[0], detail->type);
    case TWI_OP_ALIVE:
        return is_found(self, step.in[0], NULL);
    case TWI_OP_AGGREGATE:
    case TWI_OP_NEIGHBOURS:
        return twi_unroll_aggregate(self, instance, &step);
    case TWI_OP_OF_SELF:
        return twi_instance_output(instance->asker, (twi_output)detail->number);
    case TWI_OP_OF_NEIGHBOUR:
        return twi_instance_output(instance->member, (twi_output)detail->number);
    case TWI_OP_OFFSET:
        return instance->offsets[detail->number];
    case TWI_OP_SKIP_IF_NONE: /* only a shortcut: each write has the guard too */
        return 0;
    default:
        return twi_write_instruction(&self->code, step);
    }
}

void twi_unroll_instance(twi_unroller *self, twi_instance *instance) {
    const twi_program *program = instance->program;
    twi_draft *draft = &self->draft;
    if (draft->status == TW_OK && self->code.instructions.count > MOST_STEPS) {
        draft->status = tw_fail(TW_UNSUPPORTED, "has too many steps for so many entities");
    }
    twi_id *ids = instance->ids =
        twi_draft_alloc(draft, &draft->arena, program->frame_cells / TWI_LANES * sizeof *ids);
    size_t step_count = instance->is_only_uniform ? program->uniform_count : program->step_count;
    for (size_t field = 0; field < program->spread; field++) {
        for (size_t s = 0; s < step_count && draft->status == TW_OK; s++) {
            const twi_expr_step *step = &program->steps[s];
            twi_instruction instruction = {.op = step->op, .detail = step->detail};
            for (size_t i = 0; i < TWI_OPERANDS; i++) {
                instruction.in[i] = ids[step->in[i].offset / TWI_LANES];
            }
            twi_id id = unroll_step(self, instance, instruction, field);
            if (step->out.offset) {
                ids[step->out.offset / TWI_LANES] = id;
            }
        }
    }
}

twi_id twi_instance_output(const twi_instance *instance, twi_output output) {
    return instance->ids ? instance->ids[instance->program->outputs[output].offset / TWI_LANES] : 0;
}

/* ---- Units ---- */

/* Arrays have 1 for true. */
static twi_id result_of(twi_unroller *self, const twi_instance *instance) {
    const tw_expr *unit = self->what->unit;
    twi_id result = twi_instance_output(instance, unit->result);
    if (unit->kind != TW_BOOL) {
        return result;
    }
    return TWI_UNROLL(self, AND, .in = {result, twi_unroll_constant(self, 1)});
}

static void write_code(twi_unroller *self) {
    static const twi_entity_list nobody = {.count = 1};
    const twi_unrolling *what = self->what;
    const twi_entity_list *entities = what->entities ? what->entities : &nobody;
    twi_draft *draft = &self->draft;
    twi_output *results = twi_draft_alloc(draft, self->arena, entities->count * sizeof *results);
    self->unrolled->results = results;
    self->written_at =
        twi_draft_alloc(draft, &draft->arena, self->sheaf->stalk_size * sizeof *self->written_at);
    twi_unroll_survey(self);
    for (size_t i = 0; i < entities->count && draft->status == TW_OK; i++) {
        twi_instance instance = {what->unit->program, entities->items[i], .number = i};
        twi_unroll_instance(self, &instance);
        if (what->gives_results) {
            results[i] = twi_add_output(&self->code, result_of(self, &instance));
        }
    }
}

static void choose_kernels(twi_program *program) {
    for (size_t i = 0; i < program->step_count; i++) {
        twi_expr_step *step = (twi_expr_step *)&program->steps[i];
        for (size_t avx2 = 0; avx2 < 2; avx2++) {
            twi_kernel *kernel = twi_sheaf_kernel(step->op, &step->detail, avx2);
            step->kernels[avx2] = kernel ? kernel : step->kernels[avx2];
        }
    }
}

static tw_status compute_uniform(twi_unroller *self) {
    twi_unrolled *unrolled = self->unrolled;
    const twi_program *program = &unrolled->program;
    for (size_t i = 0; i < program->uniform_count; i++) {
        unrolled->uniform_cells =
            twi_max(unrolled->uniform_cells, program->steps[i].out.offset + TWI_LANES);
    }
    size_t bytes = unrolled->uniform_cells * sizeof(twi_expr_cell);
    twi_expr_cell *cells = twi_draft_alloc(&self->draft, self->arena, bytes);
    if (!cells) {
        return TW_NO_MEMORY;
    }
    twi_expr_context context = twi_context_of(self->sheaf->pattern, "");
    twi_run run;
    twi_open_run(&run, program, &context);
    if (run.status == TW_OK && bytes > 0) {
        memcpy(cells + TWI_LANES, run.frame + TWI_LANES, bytes - TWI_LANES * sizeof *cells);
    }
    unrolled->uniform = cells;
    return twi_close_run(&run);
}

/* A refusal's sentence lacks its subject. */
static tw_status unroll_unit(const twi_sheaf *sheaf, const twi_unrolling *what,
                             twi_expr_arena *arena, twi_unrolled *unrolled) {
    TW_TRY(check_unit(sheaf, what->unit));
    *unrolled = (twi_unrolled){.program = {.tile_rows = TWI_TILE_WORLDS, .spread = 1}};
    twi_unroller self = {.sheaf = sheaf, .what = what, .unrolled = unrolled, .arena = arena};
    twi_expr_open_arena(&self.draft.arena, NULL);
    twi_open_code(&self.code, &self.draft);
    write_code(&self);
    if (self.draft.status == TW_OK) {
        twi_plan_as_written(&self.code, arena, &unrolled->program);
    }
    if (self.draft.status == TW_OK) {
        choose_kernels(&unrolled->program);
        self.draft.status = compute_uniform(&self);
    }
    twi_expr_close_arena(&self.draft.arena);
    return self.draft.status;
}

tw_status twi_unroll(const twi_sheaf *sheaf, const twi_unrolling *what, twi_expr_arena *arena,
                     twi_unrolled *unrolled) {
    tw_status status = unroll_unit(sheaf, what, arena, unrolled);
    if (status == TW_UNSUPPORTED) {
        return tw_fail(status, "%s \"%.100s\" %s", what->kind, what->name, tw_error());
    }
    return status;
}
