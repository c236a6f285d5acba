/* `tickwood run` on a world without history, beside the same loop on plain arrays.
 *
 * The world is the bundled model drift, with a million points, on one thread. It is run by the
 * request that the command sends, to a service in this process. Service and arrays take turns at
 * runs of 500 ticks, the figure is the median, and at the end their largest x must be the same.
 * The second row has another thread read an entity 60 times a second, as a viewer would. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "../ecs/measure.h"
#include "tickwood/model.h"
#include "tickwood/service.h"
#include "tickwood/tickwood.h"

#define PARAMS "{\"n\": 1000000, \"dt\": 0.1}"
enum { POINTS = 1000000, TICKS = 500, ROUNDS = 3, MICROSECONDS_BETWEEN_READS = 1000000 / 60 };

TW_COMPONENT(Position, (double, x), (double, y));
TW_COMPONENT(Velocity, (double, vx), (double, vy));

typedef struct rivals {
    tw_service *service;
    Position *positions;
    Velocity *velocities;
    atomic_bool is_watched;
} rivals;

/* Returns the number that follows `key` in the reply, if there is a key. */
static double call(const rivals *self, const char *target, const char *body, const char *key) {
    tw_reply reply = {0};
    must(tw_service_call(self->service,
                         &(tw_request){.method = body ? "POST" : "GET",
                                       .target = target,
                                       .as_owner = true,
                                       .body = body,
                                       .body_size = body ? strlen(body) : 0},
                         &reply));
    const char *found = key ? strstr((const char *)reply.body.data, key) : NULL;
    double number = found ? strtod(found + strlen(key), NULL) : 0;
    tw_reply_free(&reply);
    return number;
}

static void fill_arrays(rivals *self) {
    tw_library *library;
    tw_world *world;
    must(tw_library_create(&library));
    must(tw_create(NULL, &world));
    must(tw_start_model(world, library, "drift", PARAMS));
    self->positions = allocate(POINTS, sizeof(Position));
    self->velocities = allocate(POINTS, sizeof(Velocity));
    size_t count = 0;
    TW_EACH(world, entity, (read, Position, p), (read, Velocity, v)) {
        self->positions[count] = *p;
        self->velocities[count++] = *v;
    }
    tw_destroy(&world);
    tw_library_destroy(&library);
}

static __attribute__((noinline)) void tick_arrays(Position *restrict p,
                                                  const Velocity *restrict v) {
    for (size_t i = 0; i < POINTS; i++) {
        p[i].x += v[i].vx * 0.1;
        p[i].y += v[i].vy * 0.1;
    }
}

static void *watch(void *rivals_pointer) {
    rivals *self = rivals_pointer;
    while (self->is_watched) {
        call(self, "/worlds/w/entities/1", NULL, NULL);
        usleep(MICROSECONDS_BETWEEN_READS);
    }
    return NULL;
}

static void print_row(rivals *self, const char *name) {
    char body[64];
    snprintf(body, sizeof body, "{\"num_steps\": %d, \"threads\": 1}", TICKS);
    double served[ROUNDS];
    double plain[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        double start = now_in_nanoseconds();
        call(self, "/worlds/w/run", body, NULL);
        double middle = now_in_nanoseconds();
        for (size_t tick = 0; tick < TICKS; tick++) {
            tick_arrays(self->positions, self->velocities);
        }
        served[round] = (middle - start) / TICKS / POINTS;
        plain[round] = (now_in_nanoseconds() - middle) / TICKS / POINTS;
    }
    double ours = median(served, ROUNDS);
    double theirs = median(plain, ROUNDS);
    printf("| %s | %.3g | %.3g | %.2fx |\n", name, ours, theirs, ours / theirs);
    fflush(stdout);
}

static void compare_results(const rivals *self) {
    double largest = self->positions[0].x;
    for (size_t i = 0; i < POINTS; i++) {
        largest = self->positions[i].x > largest ? self->positions[i].x : largest;
    }
    if (call(self, "/worlds/w/metrics?expr=max(position.x)", NULL, "\"max(position.x)\":") !=
        largest) {
        give_up("the contenders' results differ");
    }
}

int main(int argc, char **argv) {
    rivals self = {0};
    if (argc != 2) {
        give_up("name an empty folder for the service's data");
    }
    must(tw_service_open(argv[1], NULL, &self.service));
    call(&self, "/worlds",
         "{\"name\": \"w\", \"model\": \"drift\", \"seed\": 0, \"history\": \"none\", "
         "\"params\": " PARAMS "}",
         NULL);
    fill_arrays(&self);
    printf("| ns per entity and tick | Tickwood | arrays | times as long |\n|---|--:|--:|--:|\n");
    print_row(&self, "`tickwood run`, history none, 1M, one thread");

    pthread_t watcher;
    self.is_watched = true;
    if (pthread_create(&watcher, NULL, watch, &self) != 0) {
        give_up("cannot start a thread");
    }
    print_row(&self, "the same with 60 reads a second");
    self.is_watched = false;
    pthread_join(watcher, NULL);

    compare_results(&self);
    must(tw_service_close(&self.service));
    free(self.positions);
    free(self.velocities);
    return 0;
}
