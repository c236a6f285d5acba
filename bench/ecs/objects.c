/* What an ECS replaces: objects on the heap, in a list that no longer follows their addresses, each
 * updated through a function pointer. */
#include "measure.h"
#include "workload.h"

typedef struct object {
    void (*update)(struct object *self);
    Position position;
    Velocity velocity;
    char ballast[BALLAST_TYPES * BALLAST_BYTES];
} object;

static void update(object *self) {
    move_one(&self->position, &self->velocity);
}

static void *create(const input *in) {
    object **list = allocate(in->count + 1, sizeof(object *));
    for (size_t i = 0; i < in->count; i++) {
        object *fresh = list[in->shuffled[i]] = malloc(sizeof(object));
        *fresh = (object){update, in->positions[i], in->velocities[i], {0}};
    }
    return (void *)list;
}

static void destroy(void *state) {
    for (object **item = state; *item; item++) {
        free(*item);
    }
    free(state);
}

static uint64_t checksum(void *state, const input *in) {
    (void)in;
    uint64_t sum = 0;
    for (object **item = state; *item; item++) {
        sum += bits_of((*item)->position.x);
    }
    return sum;
}

static void run_move(void *state, const input *in) {
    (void)in;
    for (object **item = state; *item; item++) {
        (*item)->update(*item);
    }
}

const contender objects_contender = {"objects", create, destroy, checksum, {[MOVE] = run_move}};
