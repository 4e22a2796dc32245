/* What the commands that change a session's channels, rules and trackers have in common. */
#pragma once

#include "cli/sessions/each.h"

/* Their tables of options start with these. */
enum { SESSION, USERSPACE, KERNEL, JUL, LOG4J, PYTHON, FIRST_OWN_OPTION };

/* `python_letter` is 0 where -p means something else. */
/* clang-format off */
#define CHANGE_OPTIONS(python_letter) \
	[SESSION] = { "session", 's', "SESSION", "instead of the current one" }, \
	[USERSPACE] = { "userspace", 'u', NULL, "in the domain of programs (default)" }, \
	[KERNEL] = { "kernel", 'k', NULL, "in the kernel's domain" }, \
	[JUL] = { "jul", 'j', NULL, "not supported" }, \
	[LOG4J] = { "log4j", 'l', NULL, "not supported" }, \
	[PYTHON] = { "python", python_letter, NULL, "not supported" }
/* clang-format on */

/* What those options choose. It starts zeroed. */
struct whose {
	const char *session;
	bool userspace, kernel;
};

static inline const char *domain_name(bool kernel)
{
	return kernel ? "kernel" : "ust";
}

/* Like next_option(), but it deals with those options itself. */
int next_own_option(const struct command *command, int argc, char **argv, struct whose *whose,
		    struct error *error);

/* What it writes to `results` is printed once the change has taken effect. */
typedef int model_change(struct model *model, void *request, FILE *results, struct error *error);

/* Changes the session `name`, or the current one, wholly or not at all. `then` may be NULL. */
int change_session(const char *name, model_change *change, void *request, session_action *then,
		   struct error *error);

/* Returns the first of the domain's, or NULL. */
struct channel_model *first_channel(struct model *model, bool kernel);

/* Fails if the session has no such channel. */
struct channel_model *need_channel(struct model *model, bool kernel, const char *name,
				   struct error *error);

/* Creates the channel, with the default settings, if the session does not have it. */
struct channel_model *provide_channel(struct model *model, bool kernel, const char *name,
				      struct error *error);

/* Each fails if the session has no such map. */
struct map_model *need_map(struct model *model, const char *name, struct error *error);
int switch_map(struct model *model, const char *name, bool on, FILE *results, struct error *error);
