#include "control/salvage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>

#include "control/daemon.h"
#include "control/live_servers.h"
#include "control/pumps.h"
#include "control/streaming.h"
#include "kernel/definition.h"
#include "session/system_directory.h"
#include "session/trigger.h"
#include "shm/clock.h"
#include "util/cleanup.h"
#include "util/files.h"
#include "util/shortage.h"

#define TURN_PATIENCE_NS (60 * NS_PER_S)

bool take_turn(struct runtime *runtime, struct error *error)
{
	uint64_t start = monotonic_ns();

	while (flock(runtime->sessions_dir, LOCK_EX | LOCK_NB) < 0) {
		if (monotonic_ns() - start >= TURN_PATIENCE_NS) {
			error_set(
				error, 0,
				"another ichno command has held the sessions for a minute; is it stopped?");
			return false;
		}
		usleep(1000);
	}
	return true;
}

/* Returns 1 if the trace is complete, 0 if it is another's by now, and -1 if a write failed. */
static int complete_trace(struct session *session, struct totals *totals, struct error *error)
{
	const struct snapshot_request request = { session_output(session)->path };
	struct recorder *recorder;
	bool is_local = !network_has_relay(config_network(session->config));
	char path[PATH_MAX];
	int result;

	if (session->config->flags & CONFIG_SNAPSHOT) {
		/* `record` made it at the start. */
		snprintf(path, sizeof(path), "%s/ust", request.directory);
		if (is_local && access(path, F_OK) < 0)
			return 0;
		if (write_snapshot(session, &request, path, totals, error) == 0)
			return 1;
		return error->code == EEXIST ? 0 : -1;
	}
	snprintf(path, sizeof(path), "%s/ust/uid/%u/64-bit", request.directory, geteuid());
	if (is_local && access(path, F_OK) < 0)
		return 0;
	if (recorder_create(&recorder, session, error) < 0)
		return -1;
	result = recorder_failure(recorder) && recorder_failure(recorder)->code == EBADMSG ? 0 : 1;
	if (result)
		recorder_finish(recorder);
	if (result && recorder_failure(recorder)) {
		*error = *recorder_failure(recorder);
		result = -1;
	}
	*totals = recorder_totals(recorder);
	recorder_destroy(recorder);
	return result;
}

static void salvage_recording(struct session *session)
{
	const char *path = session_output(session)->path;
	struct totals totals;
	struct error error;
	int result;

	end_orphaned_pump(session);
	session_stop(session);
	result = complete_trace(session, &totals, &error);
	if (result < 0)
		say("cannot complete %s, whose recorder was killed: %s", path, error.message);
	if (result == 0)
		say("dropped what a killed recorder left in memory, since its trace %s is gone",
		    path);
	if (result > 0)
		say("completed %s, whose recorder was killed: %" PRIu64 " events, %" PRIu64 " lost",
		    path, totals.events, totals.lost);
	streaming_destroy_session(session, false);
	live_server_leave(session->runtime, config_network(session->config));
}

static bool is_announced(const struct session *session)
{
	return load_relaxed(&session->status->announced) == (uint32_t)session->config->checksum;
}

/*
 * The command that died may have written the config, and not yet have told the pump or programs.
 * The pump may need a recorder before it can answer, so that is started first.
 */
static void announce(struct session *session)
{
	struct error error;

	if (!is_announced(session))
		tell_pump(session, pump_is_needed(session->config) ? PUMP_APPLY : PUMP_END);
	if (session_announce(session, false, &error) < 0)
		say("%s", error.message);
}

static void restart(struct session *session)
{
	bool is_recorder = !is_trigger_session(session->name);
	const char *what = is_recorder ? "recorder of session " : "trigger process";
	const char *name = is_recorder ? session->name : "";
	struct error error;

	if (daemon_start(session, &error) < 0) {
		say("the %s%s is dead: %s", what, name, error.message);
		return;
	}
	say("restarted the %s%s", what, name);
	announce(session);
}

/* Where the recorder has outlived that command. `record` announces out of its turn. */
static void announce_if_due(struct runtime *runtime, const char *name)
{
	struct session session;

	if (is_transient_name(name) || session_open(&session, runtime, name) < 0)
		return;
	if (session.config->flags & CONFIG_ACTIVE && !is_announced(&session))
		announce(&session);
	session_deinit(&session);
}

void salvage_dead_sessions(struct runtime *runtime, struct salvage *salvage)
{
	AUTO_CLOSEDIR DIR *dir = list_directory(runtime->sessions_dir, ".");
	struct session_names *restarted = &salvage->restarted;
	const struct shortage_policy policy = tolerate_shortage();
	const char *name;

	salvage->completed = restarted->count = 0;
	while (dir && (name = next_name(dir))) {
		struct session session;

		if (!session_adopt(&session, runtime, name)) {
			announce_if_due(runtime, name);
			continue;
		}
		if (session.config->flags & CONFIG_TRANSIENT &&
		    config_only_counts(session.config)) {
			session_destroy(&session);
		} else if (session.config->flags & CONFIG_TRANSIENT) {
			salvage_recording(&session);
			salvage->completed++;
		} else if (is_trigger_session(name)) {
			restart(&session);
		} else if (session.config->flags & CONFIG_ACTIVE &&
			   restarted->count < MAX_SESSIONS) {
			restart(&session);
			snprintf(restarted->names[restarted->count++], sizeof(*restarted->names),
				 "%.*s", MAX_OBJECT_NAME, name);
		}
		session_deinit(&session);
	}
	restart_pumps(runtime);
	sweep_system_directory(runtime);
	sweep_probes();
	on_shortage(policy);
}

void salvage_in_passing(struct runtime *runtime)
{
	struct salvage salvage;

	if (flock(runtime->sessions_dir, LOCK_EX | LOCK_NB) < 0)
		return;
	salvage_dead_sessions(runtime, &salvage);
	flock(runtime->sessions_dir, LOCK_UN);
}
