/* Between the commands that wait in memory, the catalog's log of them, and replies. */
#ifndef TWI_SERVICE_COMMANDS_LOG_H
#define TWI_SERVICE_COMMANDS_LOG_H

#include "base/bytes.h"
#include "service/worlds/served.h"
#include "store/catalog/server_commands.h"

twi_submission twi_begin_submission(const twi_served *served, const twi_actor *actor);

/* A UUIDv7 that ends with the command's number, so that the log needs no index of ids. */
tw_id twi_command_id(const twi_submission *submission, int64_t number);

tw_status twi_log_commands(twi_db *db, const twi_submission *submission,
                           twi_waiting *const *commands, size_t count);

tw_status twi_log_read_waiting(const twi_served *served, twi_command_queue *queue);

/* For a world that is being removed, which is `user`. */
tw_status twi_log_close_in(twi_db *db, void *user);

/* Visits the command with that id, or is TW_NOT_FOUND. With an `actor`, it must be that actor's. */
tw_status twi_log_find(const twi_served *served, const char *id, const twi_actor *actor,
                       twi_command_visitor visitor);

/* A visitor that writes JSON; `user` is a twi_writer. */
tw_status twi_put_command(const twi_command_row *row, void *user);

/* Writes the latest as a list, oldest first. With `ticks`, only those that applied from the first
 * of the two through the second. */
tw_status twi_log_list(const twi_served *served, int64_t limit, const int64_t *ticks,
                       twi_writer *out);

#endif
