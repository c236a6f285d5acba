/* The commands about the data folder as a whole: its tables and its tokens. */
#ifndef CLI_FOLDER_H
#define CLI_FOLDER_H

#include "cli/command.h"

cli_show cli_show_flushed, cli_show_verified, cli_show_sql, cli_show_token, cli_show_revoked;

#endif
