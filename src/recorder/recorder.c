/* A recorder's passes over all of a session's rings, and its sleep between them. */
#include <errno.h>

#include "recorder/internal.h"
#include "recorder/wait.h"
#include "relay/spool.h"
#include "session/map_values.h"
#include "shm/clock.h"
#include "shm/inject.h"
#include "util/cleanup.h"

/*
 * A wake-up can die with its writer, and a quiet ring sends none. This also spaces the clock
 * readings: a change of 5 ppm in the kernel's rate between two costs at most 63 ns.
 */
#define PASS_INTERVAL_NS (50 * NS_PER_MS)
#define MIN_INTERVAL_NS NS_PER_MS
/* Of ended processes' counters into one file. */
#define FOLD_INTERVAL_NS (500 * NS_PER_MS)

int recorder_prepare(struct recorder **prepared, struct session *session, bool frozen,
		     struct error *error)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	struct site_entry *own = calloc(1, sizeof(*own));
	int result = recorder && own ? site_init(&own->site, session, NULL) : -ENOMEM;

	if (result < 0) {
		free(recorder);
		free(own);
		return fail(error, -result, "cannot read session %s", session->name);
	}
	recorder->session = session;
	recorder->frozen = frozen;
	recorder->sites = own;
	recorder->history.fd = recorder->horizon_fd = -1;
	result = ledger_init(&recorder->ledger, session);
	if (result == 0)
		result = history_init(&recorder->history, session->dir);
	if (result < 0) {
		recorder_destroy(recorder);
		return fail(error, -result, "cannot keep the recorder's notes in %s",
			    session->runtime->path.text);
	}
	for (uint32_t i = 0; i < recorder->history.count; i++)
		timeline_add(&recorder->timeline, recorder->history.pairs[i]);
	*prepared = recorder;
	return 0;
}

static struct clock_pair read_clocks(struct recorder *recorder)
{
	struct clock_pair now = clock_pair_now();

	timeline_add(&recorder->timeline, now);
	history_add(&recorder->history, now);
	return now;
}

/*
 * A spool that somebody has deleted or damaged becomes a plain trace, so that nothing is lost.
 * Returns false for want of memory.
 */
static bool choose_root(struct recorder *recorder, const char *output)
{
	struct error error;

	recorder->root = output;
	if (!network_has_relay(config_network(recorder->session->config)))
		return true;
	recorder->root = recorder->spool_root;
	if (!spool_of_session(recorder->session->dir, recorder->spool_root))
		recorder->root = NULL;
	else if (spooling_init(recorder, recorder->spool_root, &error) < 0 && error.code == ENOMEM)
		return false;
	return true;
}

static int create(struct recorder **created, struct session *session, bool regenerates,
		  struct error *error)
{
	const struct output_item *output = session_output(session);
	const struct channel_item *channel;
	struct recorder *recorder;
	struct error failure;
	int result;

	if (recorder_prepare(&recorder, session, false, error) < 0)
		return -1;
	if (*output->path && !(session->config->flags & CONFIG_SNAPSHOT) &&
	    !config_only_counts(session->config) && !choose_root(recorder, output->path)) {
		recorder_destroy(recorder);
		return fail(error, ENOMEM, "cannot open the spool of session %s", session->name);
	}
	if ((result = horizon_init(recorder)) < 0) {
		recorder_destroy(recorder);
		return fail(error, -result, "cannot keep the recorder's notes in %s",
			    session->runtime->path.text);
	}
	recorder->regenerates = regenerates;
	recorder->recount_absent = true;
	for_each_item (channel, session->config, ITEM_CHANNEL) {
		if (channel->id < MAX_CHANNELS)
			recorder->retired[channel->id] =
				ledger_totals(&recorder->ledger, TOTALS_RETIRED, channel->id);
	}
	read_clocks(recorder);
	recorder->cannot_rotate = chunk_settle(recorder, &failure) < 0;
	if (recorder->cannot_rotate)
		recorder_fail(recorder, &failure);
	search_rings(recorder);
	recorder_count_absent(recorder);
	*created = recorder;
	return 0;
}

int recorder_create(struct recorder **created, struct session *session, struct error *error)
{
	return create(created, session, false, error);
}

int regenerate_metadata(struct session *session, struct error *error)
{
	struct recorder *recorder;
	int result;

	if (create(&recorder, session, true, error) < 0)
		return -1;
	result = recorder->failed ? -1 : 0;
	*error = recorder->failure;
	recorder_destroy(recorder);
	return result;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	search_forget_sinks(recorder);
	for (struct site_entry *entry; (entry = recorder->sites); free(entry)) {
		recorder->sites = entry->next;
		site_deinit(&entry->site);
	}
	close_pointed(&recorder->horizon_fd);
	spooling_deinit(recorder);
	history_deinit(&recorder->history);
	ledger_deinit(&recorder->ledger);
	free(recorder);
}

void recorder_fail(struct recorder *recorder, const struct error *error)
{
	if (recorder->failed)
		return;
	recorder->failed = true;
	recorder->failure = *error;
	if (!recorder->frozen)
		ledger_save_failure(&recorder->ledger, error->message);
}

static bool programs_make_rings(const struct config *config)
{
	const struct channel_item *channel;
	bool any = config->flags & CONFIG_SYSTEM;

	for_each_item (channel, config, ITEM_CHANNEL)
		any |= (channel->flags & CHANNEL_PER_PROCESS) != 0;
	return any;
}

/* Returns whether there was anything new. */
static bool drain_all(struct recorder *recorder)
{
	bool news = false;
	uint64_t before = monotonic_ns(), after;
	struct drain *drain;
	struct sink *sink;

	recorder->private_wake = 0;
	for (struct site_entry *entry = recorder->sites; entry; entry = entry->next) {
		/*
		 * Cleared before looking, so that a wake-up for what this pass misses causes the
		 * next. With nothing to write it stays set, and writers send none.
		 */
		exchange(&entry->site.status->wake, !recorder->root);
		fetch_add(&entry->site.status->heartbeat, 1);
	}
	for_each_sink (sink, recorder) {
		for_each_drain (drain, sink)
			drain_look(drain);
	}
	INJECT("recorder.looked");
	/* Read after the heads, so that it is later than every stamp below them. */
	after = read_clocks(recorder).ns;
	for_each_sink (sink, recorder) {
		for_each_drain (drain, sink) {
			news |= drain->has_news;
			if (recorder->root && drain->has_news)
				drain_write(drain, before, after);
		}
	}
	if (recorder->spool && news)
		spooling_make_room(recorder);
	return news;
}

void recorder_flush(struct recorder *recorder)
{
	uint64_t safe_ns = horizon_next(recorder);

	search_rings(recorder);
	drain_all(recorder);
	if (search_retire(recorder)) {
		search_rings(recorder);
		drain_all(recorder);
	}
	recorder_note_totals(recorder);
	horizon_publish(recorder, safe_ns);
}

static bool rotation_is_due(const struct recorder *recorder)
{
	const struct output_item *output = session_output(recorder->session);
	uint64_t age_us = (clock_ns(CLOCK_REALTIME) - recorder->ledger.chunk.began_ns) / 1000;

	return recorder->root && !recorder->cannot_rotate &&
	       ((output->rotate_period_us && age_us >= output->rotate_period_us) ||
		(output->rotate_size && recorder->has_written &&
		 recorder_totals(recorder).bytes >= output->rotate_size));
}

void recorder_pass(struct recorder *recorder)
{
	char archive[PATH_MAX];
	struct error error;
	uint64_t now = monotonic_ns();
	bool publishes = recorder->horizon_fd >= 0 && now >= recorder->horizon_due_ns;
	uint64_t safe_ns = publishes ? horizon_next(recorder) : 0;
	bool news;

	if (programs_make_rings(recorder->session->config))
		(publishes ? search_rings : search_in_passing)(recorder);
	news = drain_all(recorder);
	search_retire(recorder);
	if (publishes) {
		horizon_publish(recorder, safe_ns);
		recorder->horizon_due_ns = now + recorder->horizon_interval_ns;
	}
	if (monotonic_ns() >= recorder->fold_at && !maps_fold_ended(recorder->session))
		recorder->fold_at = monotonic_ns() + FOLD_INTERVAL_NS;
	if (news || recorder->recount_absent)
		recorder_note_totals(recorder);
	if (rotation_is_due(recorder) && recorder_rotate(recorder, archive, &error) < 0) {
		recorder->cannot_rotate = true;
		recorder_fail(recorder, &error);
	}
}

uint32_t *recorder_wake_word(struct recorder *recorder)
{
	return recorder->root ? &recorder->sites->site.status->wake : &recorder->private_wake;
}

/* Every pass writes all that there is, which is all that LTTng's two timers ask for. */
static uint64_t pass_interval(const struct recorder *recorder)
{
	const struct config *config = recorder->session->config;
	const struct channel_item *channel;
	uint64_t us = PASS_INTERVAL_NS / 1000;

	for_each_item (channel, config, ITEM_CHANNEL) {
		us = min_u64(us, channel->read_timer_us ? channel->read_timer_us : us);
		us = min_u64(us, channel->switch_timer_us ? channel->switch_timer_us : us);
	}
	return max_u64(us * 1000, MIN_INTERVAL_NS);
}

void recorder_wait(struct recorder *recorder, uint64_t limit_ns)
{
	uint32_t *words[MAX_WAIT_WORDS + 1] = { recorder_wake_word(recorder) };
	size_t count = 1;

	if (recorder->horizon_fd >= 0)
		limit_ns = min_u64(limit_ns,
				   recorder->horizon_due_ns -
					   min_u64(recorder->horizon_due_ns, monotonic_ns()));
	for (const struct site_entry *guest = recorder->sites->next;
	     recorder->root && guest && count < COUNT_OF(words); guest = guest->next)
		words[count++] = &guest->site.status->wake;
	wait_on_words(words, count, min_u64(limit_ns, pass_interval(recorder)));
}

void recorder_close_streams(struct recorder *recorder)
{
	struct drain *drain;
	struct sink *sink;

	for_each_sink (sink, recorder) {
		for_each_drain (drain, sink)
			drain_close(drain, monotonic_ns());
	}
}

void recorder_finish(struct recorder *recorder)
{
	session_stop(recorder->session);
	recorder_flush(recorder);
	recorder_close_streams(recorder);
	recorder_note_totals(recorder);
	horizon_publish(recorder, monotonic_ns());
}

const struct error *recorder_failure(const struct recorder *recorder)
{
	return recorder->failed ? &recorder->failure : NULL;
}

bool recorder_has_programs(const struct recorder *recorder)
{
	return recorder->sites->next || load_relaxed(&recorder->sites->site.status->joined);
}
