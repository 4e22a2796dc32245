/* ichno list-triggers */
#include <inttypes.h>
#include <json.h>
#include <unistd.h>

#include "cli/options/command.h"
#include "cli/show/join_failures.h"
#include "cli/show/trigger_advice.h"
#include "control/daemon.h"
#include "control/pumps.h"
#include "control/registry.h"
#include "inspect/advice.h"
#include "session/trigger_words.h"
#include "triggers/counts.h"
#include "util/json.h"

static const struct option_spec options[] = {
	{ "json", 0, NULL, "print each trigger as a JSON object" },
	{ 0 },
};

struct listing {
	const struct trigger *trigger;
	struct outcome outcome;
	int runner_pid;
};

static uint64_t undelivered(const struct listing *listing)
{
	return listing->outcome.crowded_out + listing->outcome.counts.missed +
	       listing->outcome.counts.unwatched;
}

/* As a shell takes it. */
static void print_word(enum trigger_option option, const char *value, void *out)
{
	bool plain = *value && !value[strspn(value, "abcdefghijklmnopqrstuvwxyz"
						    "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+:./,")];

	if (option != TRIGGER_CONDITION && option != TRIGGER_ACTION)
		fprintf(out, " --%s=", trigger_option_name(option));
	fputs(plain ? "" : "'", out);
	for (const char *c = value; *c; c++) {
		if (*c == '\'')
			fputs("'\\''", out);
		else
			put_plain((char[]){ *c, '\0' }, out);
	}
	fputs(plain ? "" : "'", out);
}

static void print_action(const struct listing *listing, uint32_t index)
{
	const struct action *action = &listing->trigger->actions[index];
	const struct action_counts *counts = &listing->outcome.counts.actions[index];

	printf("  action: ");
	action_words(action, &(struct word_sink){ print_word, stdout });
	if (!action_is_direct(listing->trigger, action))
		printf("  # %" PRIu64 " done", counts->executed);
	if (counts->failed)
		printf(", %" PRIu64 " failed", counts->failed);
	putchar('\n');
}

static void print_trigger(const struct listing *listing)
{
	const struct word_sink sink = { print_word, stdout };
	const struct trigger *trigger = listing->trigger;
	const struct trigger_counts *counts = &listing->outcome.counts;

	printf("- name: %s\n  condition: ", trigger->name);
	condition_words(trigger, &sink);
	rate_words(&trigger->rate, &sink);
	putchar('\n');
	for (uint32_t i = 0; i < trigger->action_count; i++)
		print_action(listing, i);
	if (trigger_is_counted(trigger))
		printf("  fired: %" PRIu64 "\n", counts->rate.requests);
	if (counts->delivered)
		printf("  delivered: %" PRIu64 "\n", counts->delivered);
	if (undelivered(listing))
		printf("  undelivered: %" PRIu64 " (%" PRIu64
		       " found no room in a program, %" PRIu64 " met a slow watcher, %" PRIu64
		       " had no watcher)\n",
		       undelivered(listing), listing->outcome.crowded_out, counts->missed,
		       counts->unwatched);
	if (*counts->failure) {
		printf("  last failure: ");
		put_plain(counts->failure, stdout);
		putchar('\n');
	}
}

/* A key is the option's name, with underscores. Those that can be repeated have a list. */
static void add_word(enum trigger_option option, const char *value, void *object)
{
	bool is_type = option == TRIGGER_CONDITION || option == TRIGGER_ACTION;
	json_object *list;
	char key[32];

	snprintf(key, sizeof(key), "%s",
		 is_type		? "type" :
		 option == TRIGGER_TYPE ? "rule_type" :
					  trigger_option_name(option));
	for (char *dash; (dash = strchr(key, '-'));)
		*dash = '_';
	if (option != TRIGGER_CAPTURE && option != TRIGGER_EXCLUDE_NAME) {
		json_add_text(object, key, value);
		return;
	}
	if (!json_object_object_get_ex(object, key, &list))
		list = json_add_array(object, key);
	json_object_array_add(list, json_object_new_string(value));
}

static json_object *actions_json(const struct listing *listing)
{
	json_object *list = json_object_new_array();

	for (uint32_t i = 0; i < listing->trigger->action_count; i++) {
		const struct action *action = &listing->trigger->actions[i];
		json_object *object = json_object_new_object();

		action_words(action, &(struct word_sink){ add_word, object });
		if (!action_is_direct(listing->trigger, action)) {
			json_add_count(object, "done", listing->outcome.counts.actions[i].executed);
			json_add_count(object, "failed", listing->outcome.counts.actions[i].failed);
		}
		json_object_array_add(list, object);
	}
	return list;
}

static void print_json(const struct listing *listing)
{
	json_object *object = json_object_new_object(), *condition = json_object_new_object();
	const struct trigger *trigger = listing->trigger;
	const struct trigger_counts *counts = &listing->outcome.counts;

	add_word(TRIGGER_NAME, trigger->name, object);
	condition_words(trigger, &(struct word_sink){ add_word, condition });
	json_add(object, "condition", condition);
	rate_words(&trigger->rate, &(struct word_sink){ add_word, object });
	json_add(object, "actions", actions_json(listing));
	json_add(object, "fired",
		 trigger_is_counted(trigger) ? json_object_new_uint64(counts->rate.requests) :
					       NULL);
	json_add_count(object, "delivered", counts->delivered);
	json_add_count(object, "undelivered", undelivered(listing));
	json_add_count(object, "no_room", listing->outcome.crowded_out);
	json_add_count(object, "slow_watcher", counts->missed);
	json_add_count(object, "no_watcher", counts->unwatched);
	json_add_any_text(object, "failure", counts->failure);
	json_add(object, "runner_pid",
		 listing->runner_pid > 0 ? json_object_new_int(listing->runner_pid) : NULL);
	put_json_line(object);
}

static int list(bool json, struct error *error)
{
	AUTO_CONTROL struct control control;
	AUTO_REGISTRY struct registry registry;
	AUTO_OUTCOMES struct outcomes outcomes = { 0 };
	int result;

	if (registry_take_turn(&registry, &control, error) < 0)
		return -1;
	report_triggers_kernel_losses(&control.runtime);
	if (!registry.model->trigger_count)
		return 0;
	result = outcomes_init(&outcomes, &registry.session);
	if (result < 0)
		return fail(error, -result, "cannot read the triggers' counts");
	for (uint32_t i = 0; i < registry.model->trigger_count; i++) {
		const struct trigger *trigger = &registry.model->triggers[i];
		const struct listing listing = { trigger, outcome_of(&outcomes, trigger),
						 daemon_pid(registry.session.dir) };

		(json ? print_json : print_trigger)(&listing);
	}
	advise_on_rules(&registry.session, NULL);
	advise_on_triggers(&registry, NULL);
	report_all_join_failures(&registry.session);
	return 0;
}

static int run_list(int argc, char **argv, struct error *error)
{
	int json = parse_only_flag(&list_triggers_command, argc, argv, error);

	if (json < 0)
		return -1;
	if (optind < argc)
		return fail_usage(error, "unexpected '%s'; it lists all your triggers",
				  argv[optind]);
	return list(json, error);
}

const struct command list_triggers_command = {
	.name = "list-triggers",
	.operands = "",
	.summary = "Show your triggers, and what has come of them",
	.details =
		"That includes notifications that could not be delivered, and actions that failed.",
	.options = options,
	.run = run_list,
};
