/* The cases. Each is a process, whose end frees what it made. */
#ifndef BENCH_SCALE_CASES_H
#define BENCH_SCALE_CASES_H

#include "scenes.h"

/* Both run the cases whose titles contain the words, and print a table. */
bool check_growth(const char *words);
bool check_limits(const char *words);

/* grow_memory.c */
void many_entities(size_t count);
void many_ticks(size_t count);
void many_archetypes(size_t count);
void deep_forks(size_t depth);
void many_trajectories(size_t count);
void scattered_ids(size_t count);

/* grow_stored.c */
void many_stored_entities(size_t count);
void many_stored_ticks(size_t count);
void many_stored_archetypes(size_t count);
void many_iceberg_archetypes(size_t count);
void deep_stored_forks(size_t depth);
void deep_forks_by_program(size_t depth);

/* Each of these reaches a limit in one stage, and is refused in a second. */
#define AT_THE_LIMIT ONCE("at the limit", SAME_WORK)
#define ONE_PAST ONCE("one past", SAME_WORK)

/* limit_memory.c */
void most_rows(size_t limit);
void most_archetypes(size_t limit);
void most_history(size_t limit);
void longest_list(size_t limit);
void most_type_bytes(size_t limit);
void most_cells(size_t limit);
void most_agents(size_t limit);
void most_json_containers(size_t limit);
void largest_import(size_t limit);
void most_episodes(size_t limit);
void most_rollout_values(size_t limit);

/* limit_stored.c */
void largest_lance_block(size_t limit);
void largest_iceberg_block(size_t limit);
void largest_record(size_t limit);
void most_waiting_commands(size_t limit);
void largest_confined_import(size_t limit);
void largest_confined_reply(size_t limit);

#endif
