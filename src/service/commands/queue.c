#include "service/commands/queue.h"

#include <inttypes.h>

#include "base/hash.h"

void twi_queue_init(twi_command_queue *queue, const tw_allocator *allocator) {
    *queue = (twi_command_queue){.allocator = allocator, .tallies.allocator = allocator};
}

void twi_queue_free(twi_command_queue *queue) {
    for (size_t i = 0; i < queue->heap.count; i++) {
        twi_waiting_free(queue->allocator, queue->heap.items[i]);
    }
    TWI_ARRAY_FREE(queue->allocator, &queue->heap);
    twi_map_free(&queue->tallies);
}

twi_waiting *twi_waiting_create(const tw_allocator *allocator, const twi_command_type *type,
                                const char *payload, size_t size) {
    twi_waiting *command = twi_alloc(allocator, sizeof *command + size + 1);
    if (command) {
        *command = (twi_waiting){.type = type, .payload_size = size};
        memcpy(command->payload, payload, size);
        command->payload[size] = '\0';
    }
    return command;
}

void twi_waiting_free(const tw_allocator *allocator, twi_waiting *command) {
    twi_free(allocator, command, sizeof *command + command->payload_size + 1);
}

/* ---- Tallies ---- */

static uint64_t tally_key(const twi_waiting *command, int64_t due) {
    return twi_mix((uint64_t)command->actor_key, (uint64_t)due) | 1;
}

static void uncount(twi_command_queue *queue, const twi_waiting *command) {
    uint64_t key = tally_key(command, command->due);
    if (--twi_map_find(&queue->tallies, key)->number == 0) {
        twi_map_remove(&queue->tallies, key);
    }
}

/* Its tick may have closed while the command was being made durable. */
static void recount(twi_command_queue *queue, twi_waiting *command) {
    twi_map_entry *tally =
        command->due < queue->open_tick
            ? twi_map_insert(&queue->tallies, tally_key(command, queue->open_tick))
            : NULL;
    if (tally) {
        tally->number++;
        uncount(queue, command);
        command->due = queue->open_tick;
    }
}

tw_status twi_queue_reserve(twi_command_queue *queue, twi_waiting *command, int64_t most) {
    TW_TRY(TWI_RESERVE(queue->allocator, &queue->heap, queue->reserved + 1 - queue->heap.count));
    command->due = command->tick > queue->open_tick ? command->tick : queue->open_tick;
    twi_map_entry *tally = twi_map_insert(&queue->tallies, tally_key(command, command->due));
    if (!tally) {
        return TW_NO_MEMORY;
    }
    if (most > 0 && tally->number >= (uint64_t)most) {
        return tw_fail(TW_QUOTA,
                       "this would pass the quota of %" PRId64
                       " commands per world per tick, in tick %" PRId64,
                       most, command->due);
    }
    tally->number++;
    queue->reserved++;
    queue->payload_bytes += command->payload_size;
    return TW_OK;
}

void twi_queue_cancel(twi_command_queue *queue, twi_waiting *command) {
    uncount(queue, command);
    queue->reserved--;
    queue->payload_bytes -= command->payload_size;
}

/* ---- The heap ---- */

static bool comes_before(const twi_waiting *a, const twi_waiting *b) {
    return a->tick != b->tick           ? a->tick < b->tick
           : a->priority != b->priority ? a->priority < b->priority
                                        : a->number < b->number;
}

/* Fills the hole at `at`, moving it up as far as `command` belongs. */
static void sift_up(twi_waiting_list *heap, size_t at, twi_waiting *command) {
    for (; at > 0 && comes_before(command, heap->items[(at - 1) / 2]); at = (at - 1) / 2) {
        heap->items[at] = heap->items[(at - 1) / 2];
    }
    heap->items[at] = command;
}

static void heap_push(twi_waiting_list *heap, twi_waiting *command) {
    sift_up(heap, heap->count++, command);
}

static twi_waiting *heap_take(twi_waiting_list *heap, size_t at) {
    twi_waiting *taken = heap->items[at], *last = heap->items[--heap->count];
    for (size_t child = 2 * at + 1; child < heap->count; at = child, child = 2 * at + 1) {
        child +=
            child + 1 < heap->count && comes_before(heap->items[child + 1], heap->items[child]);
        if (!comes_before(heap->items[child], last)) {
            break;
        }
        heap->items[at] = heap->items[child];
    }
    sift_up(heap, at, last);
    return taken;
}

/* The link that leads to a definition, or with NULL, the end of their list. */
static twi_waiting **link_to(twi_command_queue *queue, const twi_waiting *definition) {
    twi_waiting **link = &queue->definitions;
    while (*link != definition) {
        link = &(*link)->next_definition;
    }
    return link;
}

static bool is_definition(const twi_waiting *command) {
    return strcmp(command->type->name, "define_component") == 0;
}

void twi_queue_push(twi_command_queue *queue, twi_waiting *command) {
    recount(queue, command);
    heap_push(&queue->heap, command);
    queue->pushed++;
    if (is_definition(command)) {
        *link_to(queue, NULL) = command;
    }
}

tw_status twi_queue_pop_due(twi_command_queue *queue, int64_t tick, twi_waiting_list *due) {
    queue->open_tick = tick + 1;
    while (queue->heap.count > 0 && queue->heap.items[0]->tick <= tick) {
        TW_TRY(TWI_RESERVE(NULL, due, 1));
        due->items[due->count++] = heap_take(&queue->heap, 0);
    }
    return TW_OK;
}

bool twi_queue_pass_over(twi_command_queue *queue, int64_t tick) {
    if (queue->heap.count > 0 && queue->heap.items[0]->tick <= tick) {
        return false;
    }
    queue->open_tick = tick + 1;
    return true;
}

int64_t twi_queue_first_waiting(const twi_command_queue *queue, int64_t next) {
    int64_t first = queue->reserved == queue->pushed ? next : 0;
    for (size_t i = 0; first > 0 && i < queue->heap.count; i++) {
        first = queue->heap.items[i]->number < first ? queue->heap.items[i]->number : first;
    }
    return first;
}

void twi_queue_put_back(twi_command_queue *queue, int64_t tick, twi_waiting_list *due) {
    queue->open_tick = tick;
    for (size_t i = 0; i < due->count; i++) {
        heap_push(&queue->heap, due->items[i]);
    }
    due->count = 0;
}

static void retire(twi_command_queue *queue, twi_waiting *command) {
    if (is_definition(command)) {
        *link_to(queue, command) = command->next_definition;
    }
    twi_queue_cancel(queue, command);
    twi_waiting_free(queue->allocator, command);
    queue->pushed--;
}

void twi_queue_retire(twi_command_queue *queue, twi_waiting_list *due) {
    for (size_t i = 0; i < due->count; i++) {
        retire(queue, due->items[i]);
    }
    due->count = 0;
}

/* ---- Withdrawing ---- */

static size_t place_of(const twi_command_queue *queue, int64_t number) {
    size_t at = 0;
    while (at < queue->heap.count && queue->heap.items[at]->number != number) {
        at++;
    }
    return at;
}

bool twi_queue_has(const twi_command_queue *queue, int64_t number) {
    return place_of(queue, number) < queue->heap.count;
}

void twi_queue_withdraw(twi_command_queue *queue, int64_t number) {
    retire(queue, heap_take(&queue->heap, place_of(queue, number)));
}
