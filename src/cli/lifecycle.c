/* ichno start, stop and destroy. */
#include <inttypes.h>
#include <unistd.h>

#include "cli/sessions/each.h"
#include "cli/sessions/relay_wait.h"
#include "cli/show/join_failures.h"
#include "cli/show/losses.h"
#include "cli/show/map_output.h"
#include "inspect/advice.h"

enum { NO_WAIT, ALL };

static const struct option_spec start_options[] = { { 0 } };

static const struct option_spec stop_options[] = {
	[NO_WAIT] = { "no-wait", 'n', NULL, "do not wait for a relay" },
	{ 0 },
};

static const struct option_spec destroy_options[] = {
	[NO_WAIT] = { "no-wait", 'n', NULL, "do not wait for a relay" },
	[ALL] = { "all", 'a', NULL, "destroy all your sessions" },
	{ 0 },
};

static int start_session(struct control *control, struct error *error)
{
	struct model *model = control->model;
	uint32_t rules = 0;

	if (model->flags & CONFIG_ACTIVE) {
		say("session %s is already started", model->name);
		return 0;
	}
	model->flags |= CONFIG_ACTIVE;
	if (control_commit(control, error) < 0)
		return -1;
	printf("Tracing started for session %s\n", model->name);
	for (uint32_t i = 0; i < model->channel_count; i++)
		rules += model->channels[i].rule_count;
	if (!rules && !model->map_count)
		say("session %s has no rule yet; add one with 'ichno enable-event'", model->name);
	advise_on_stranded(&control->runtime);
	return 0;
}

/* For a session that has just stopped. */
static void explain_failures(const struct control *control)
{
	const struct config *config = control->session.config;
	const struct channel_item *channel;
	struct session_report report;

	control_report(control, &report);
	for_each_item (channel, config, ITEM_CHANNEL) {
		if (channel->id < MAX_CHANNELS)
			explain_losses(&report.channels[channel->id], channel, config,
				       &control->runtime);
	}
	explain_maps(&control->session);
	if (*report.failure)
		say("events were lost when a write failed: %s", report.failure);
	report_all_join_failures(&control->session);
}

static int stop_session(struct control *control, struct error *error)
{
	struct model *model = control->model;

	if (!(model->flags & CONFIG_ACTIVE)) {
		say("session %s is already stopped", model->name);
		wait_for_own_relay(control);
		return 0;
	}
	model->flags &= ~(uint32_t)CONFIG_ACTIVE;
	if (control_commit(control, error) < 0)
		return -1;
	explain_failures(control);
	wait_for_own_relay(control);
	printf("Tracing stopped for session %s\n", model->name);
	return 0;
}

static int destroy_session(struct control *control, struct error *error)
{
	struct model *model = control->model;
	int result = 0;

	/* Not by a commit: it must go even when /dev/shm has no room for a config. */
	if (model->flags & CONFIG_ACTIVE && (result = control_finish(control, error)) == 0)
		explain_failures(control);
	if (control_destroy(control, error) < 0)
		result = -1;
	if (control->session.dir < 0)
		printf("Session %s destroyed\n", model->name);
	return result;
}

static int run_start(int argc, char **argv, struct error *error)
{
	return run_on_sessions(&start_command, -1, start_session, NULL, argc, argv, error);
}

static int run_stop(int argc, char **argv, struct error *error)
{
	return run_on_sessions(&stop_command, -1, stop_session, NULL, argc, argv, error);
}

static int run_destroy(int argc, char **argv, struct error *error)
{
	return run_on_sessions(&destroy_command, ALL, destroy_session, control_destroy_damaged,
			       argc, argv, error);
}

const struct command start_command = {
	.name = "start",
	.operands = "[SESSION]",
	.summary = "Start recording",
	.details = "When it returns, every later event that a rule selects is recorded.",
	.options = start_options,
	.run = run_start,
};

const struct command stop_command = {
	.name = "stop",
	.operands = "[SESSION]",
	.summary = "Stop recording",
	.details = "When it returns, every earlier event is in the trace, or is reported as lost.",
	.options = stop_options,
	.run = run_stop,
};

const struct command destroy_command = {
	.name = "destroy",
	.operands = "[SESSION]",
	.summary = "Stop a session, complete its trace, and free its memory",
	.details = "The trace stays. What a snapshot session still holds in memory is gone.",
	.options = destroy_options,
	.run = run_destroy,
};
