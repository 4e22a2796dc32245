/* For the commands whose whole command line is a session's name, or --all. */
#pragma once

#include "cli/options/command.h"
#include "control/control.h"

typedef int session_action(struct control *control, struct error *error);

/* Returns 1 if the session was too damaged to open and has been dealt with, 0 if it is not. */
typedef int damage_action(struct control *control, const char *name, struct error *error);

/* `all_option` is the index of --all in the command's table, or -1. `on_damaged` may be NULL. */
int run_on_sessions(const struct command *command, int all_option, session_action *act,
		    damage_action *on_damaged, int argc, char **argv, struct error *error);

/* Opens the session `name`, or the current one for NULL, and acts on it. */
int run_on_session(const char *name, session_action *act, struct error *error);
