#include "cli/sessions/each.h"

#include <unistd.h>

#include "util/cleanup.h"
#include "util/files.h"

int run_on_session(const char *name, session_action *act, struct error *error)
{
	AUTO_CONTROL struct control control;

	if (control_init(&control, error) < 0 || control_open(&control, name, error) < 0)
		return -1;
	return act(&control, error);
}

static int act_on_all(struct control *control, session_action *act, struct error *error)
{
	struct session_names names;
	int status = 0;

	control_list(control, &names);
	for (size_t i = 0; i < names.count; i++) {
		if (control_open(control, names.names[i], error) < 0 || act(control, error) < 0) {
			say("%s", error->message);
			status = 1;
		}
	}
	return status;
}

/* Returns whether --all is given, or -1. */
static int parse(const struct command *command, int all_option, int argc, char **argv,
		 bool *no_wait, struct error *error)
{
	bool all = false;
	int option;

	while ((option = next_option(command, argc, argv, error)) != OPTION_END) {
		if (option == OPTION_ERROR)
			return -1;
		all |= option == all_option;
		*no_wait |= strcmp(command->options[option].name, "no-wait") == 0;
	}
	if (argc - optind > !all)
		return fail_usage(error, "unexpected '%s'; see 'ichno %s --help'", argv[argc - 1],
				  command->name);
	return all;
}

static int act_on_damaged(struct control *control, damage_action *act, struct error *error)
{
	AUTO_CLOSEDIR DIR *dir = list_directory(control->runtime.sessions_dir, ".");
	const char *name;
	int status = 0;

	while (dir && (name = next_name(dir))) {
		if (act(control, name, error) < 0) {
			say("%s", error->message);
			status = 1;
		}
	}
	return status;
}

int run_on_sessions(const struct command *command, int all_option, session_action *act,
		    damage_action *on_damaged, int argc, char **argv, struct error *error)
{
	bool no_wait = false;
	int all = parse(command, all_option, argc, argv, &no_wait, error), result = 0;

	if (all < 0)
		return -1;
	AUTO_CONTROL struct control control;

	if (control_init(&control, error) < 0)
		return -1;
	control.is_impatient = no_wait;
	if (on_damaged)
		result = all ? act_on_damaged(&control, on_damaged, error) :
			       on_damaged(&control, argv[optind], error);
	if (all)
		return act_on_all(&control, act, error) | result;
	if (result)
		return result < 0 ? -1 : 0;
	return control_open(&control, argv[optind], error) < 0 ? -1 : act(&control, error);
}
