/* Withdrawing a command that still waits. It stays in the log, and never reaches a tick. */
#ifndef TWI_SERVICE_COMMANDS_WITHDRAW_H
#define TWI_SERVICE_COMMANDS_WITHDRAW_H

#include "service/request/call.h"

/* Replies with the command. It does not load the world, so it works on one that is too large to. */
tw_status twi_withdraw(twi_route_call *call, const char *id);

#endif
