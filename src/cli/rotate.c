/* ichno rotate, enable-rotation, disable-rotation and clear: the ways in which a chunk ends. */
#include <inttypes.h>
#include <unistd.h>

#include "cli/sessions/each.h"
#include "cli/sessions/relay_wait.h"
#include "control/rotation.h"
#include "control/streaming.h"
#include "session/map_values.h"
#include "util/units.h"

enum { SESSION, SIZE, TIMER };
enum { ALL };

static const struct option_spec rotate_options[] = {
	{ "no-wait", 'n', NULL, "do not wait for a relay" },
	{ 0 },
};

static const struct option_spec enable_options[] = {
	[SESSION] = { "session", 's', "SESSION", "instead of the current one" },
	[SIZE] = { "size", 0, "SIZE", "rotate when the trace has grown by SIZE, such as 100M" },
	[TIMER] = { "timer", 0, "PERIOD",
		    "rotate every PERIOD: microseconds, or such as 30s or 1h" },
	{ 0 },
};

static const struct option_spec disable_options[] = {
	[SESSION] = { "session", 's', "SESSION", "instead of the current one" },
	[SIZE] = { "size", 0, NULL, "no longer rotate by size" },
	[TIMER] = { "timer", 0, NULL, "no longer rotate by time" },
	{ 0 },
};

static const struct option_spec clear_options[] = {
	[ALL] = { "all", 'a', NULL, "clear all your sessions" },
	{ 0 },
};

static int rotate_session(struct control *control, struct error *error)
{
	const struct model *model = control->model;
	AUTO_SPOOL struct spool spool;
	char archive[PATH_MAX];
	bool is_relayed = streaming_open_spool(&spool, &control->session, error) > 0;

	if (control_rotate(control, archive, error) < 0)
		return -1;
	if (is_relayed && wait_for_relay(control, &spool) != SENDING_DONE) {
		printf("Trace chunk archive for session %s is spooled for %s\n", model->name,
		       archive);
		return 0;
	}
	if (is_relayed)
		place_on_relay(&spool, spool.shared->archive, NULL, archive);
	printf("Trace chunk archive for session %s is now readable at %s\n", model->name, archive);
	return 0;
}

static int clear_session(struct control *control, struct error *error)
{
	struct model *model = control->model;

	if (check_clearable(control, error) < 0 || control_take_over(control, error) < 0 ||
	    maps_clear(&control->session, error) < 0)
		return -1;
	if (model->flags & CONFIG_STARTED && control_clear(control, error) < 0)
		return -1;
	/* The dump of loaded objects has gone with the rest. */
	model->statedump_serial++;
	if (control_commit(control, error) < 0)
		return -1;
	wait_for_own_relay(control);
	printf("Session \"%s\" cleared\n", model->name);
	return 0;
}

static bool parse_period(const char *text, uint64_t *us)
{
	return parse_microseconds(text, us) && *us >= MIN_ROTATE_PERIOD_US;
}

struct schedule {
	const char *session;
	bool by_size, by_time;
	uint64_t size, period_us; /* 0 to disable */
};

static int parse_schedule(struct schedule *schedule, const struct command *command, int argc,
			  char **argv, struct error *error)
{
	int option;

	while ((option = next_option(command, argc, argv, error)) != OPTION_END) {
		if (option == OPTION_ERROR)
			return -1;
		if (option == SESSION)
			schedule->session = optarg;
		schedule->by_size |= option == SIZE;
		schedule->by_time |= option == TIMER;
		if (option == SIZE && optarg &&
		    !(parse_size(optarg, &schedule->size) && schedule->size))
			return fail_usage(error, "bad size '%s'; use one such as 100M", optarg);
		if (option == TIMER && optarg && !parse_period(optarg, &schedule->period_us))
			return fail_usage(error,
					  "bad period '%s'; use one of 1ms or more, such as 30s",
					  optarg);
	}
	if (optind < argc)
		return fail_usage(error, "unexpected '%s'; name a session with --session",
				  argv[optind]);
	if (!schedule->by_size && !schedule->by_time)
		return fail_usage(error, "give --size, --timer or both");
	return 0;
}

static int run_schedule(const struct command *command, int argc, char **argv, struct error *error)
{
	const char *verb = command == &enable_rotation_command ? "Enabled" : "Disabled";
	struct schedule schedule = { 0 };

	if (parse_schedule(&schedule, command, argc, argv, error) < 0)
		return -1;
	AUTO_CONTROL struct control control;

	if (control_init(&control, error) < 0 ||
	    control_open(&control, schedule.session, error) < 0 ||
	    check_rotatable(control.model, error) < 0)
		return -1;
	if (schedule.by_size)
		control.model->rotate_size = schedule.size;
	if (schedule.by_time)
		control.model->rotate_period_us = schedule.period_us;
	if (control_commit(&control, error) < 0)
		return -1;
	if (schedule.by_size)
		printf("%s size-based rotation on session %s\n", verb, control.model->name);
	if (schedule.by_time)
		printf("%s periodic rotation on session %s\n", verb, control.model->name);
	return 0;
}

static int run_rotate(int argc, char **argv, struct error *error)
{
	return run_on_sessions(&rotate_command, -1, rotate_session, NULL, argc, argv, error);
}

static int run_enable(int argc, char **argv, struct error *error)
{
	return run_schedule(&enable_rotation_command, argc, argv, error);
}

static int run_disable(int argc, char **argv, struct error *error)
{
	return run_schedule(&disable_rotation_command, argc, argv, error);
}

static int run_clear(int argc, char **argv, struct error *error)
{
	return run_on_sessions(&clear_command, ALL, clear_session, NULL, argc, argv, error);
}

const struct command rotate_command = {
	.name = "rotate",
	.operands = "[SESSION]",
	.summary = "Archive the trace so far, and go on in a new one",
	.details =
		"The archive is a whole trace, in archives/BEGIN-END-N below the output. No event is\nlost or repeated.",
	.options = rotate_options,
	.run = run_rotate,
};

const struct command enable_rotation_command = {
	.name = "enable-rotation",
	.operands = "",
	.summary = "Rotate by size or by time",
	.details = "A new schedule replaces the one of its kind.",
	.options = enable_options,
	.run = run_enable,
};

const struct command disable_rotation_command = {
	.name = "disable-rotation",
	.operands = "",
	.summary = "Remove a rotation schedule",
	.details = "'ichno rotate' still works.",
	.options = disable_options,
	.run = run_disable,
};

const struct command clear_command = {
	.name = "clear",
	.operands = "[SESSION]",
	.summary = "Drop what a session has recorded",
	.details =
		"It empties the buffers and deletes the current trace. Archives and snapshots stay.",
	.options = clear_options,
	.run = run_clear,
};
