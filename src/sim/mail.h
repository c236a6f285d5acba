/* Mail is what crosses from one tick into the next: pending changes, messages and commands. */
#ifndef TWI_SIM_MAIL_H
#define TWI_SIM_MAIL_H

#include "sim/step.h"

/* The types of a message's and of a command's value in a log. */
const tw_type *twi_mail_type(twi_change_kind kind);

/* Applies the pending changes, fills the inbox, and carries out the commands that were sent. */
tw_status twi_deliver_pending(tw_world *world);

/* Applies a pass's merged log at once, and sends its mail as tw_send and tw_send_command would. */
tw_status twi_play_and_send(tw_world *world, tw_buffer *log);

/* Answers are what a world processor got from outside the world, as text in a form of its own.
 * They are no state. They are recorded among the tick's commands, under a type that names the
 * processor, and a replay gives them back to it instead of carrying them out. */

/* The name of the processor whose answers these are; NULL for any other command. */
const char *twi_answered_processor(const tw_command *command);

/* For the processor that is running, once a tick. Without a recorder it does nothing. */
tw_status twi_record_answers(tw_world *world, const char *answers);

/* Those of the running processor, good for the step; "" if it has none; NULL unless replaying. */
const char *twi_replayed_answers(const tw_world *world);

/* Frees the inbox and the list of inputs. */
void twi_close_mail(tw_world *world, twi_step *step);

#endif
