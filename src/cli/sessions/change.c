#include "cli/sessions/change.h"

#include "util/cleanup.h"

/* Fails, and says that the option belongs to a domain that ichno does not have. */
static int refuse_domain(const struct option_spec *option, struct error *error)
{
	return fail_usage(error,
			  "--%s is not supported: ichno has only the user-space and kernel domains",
			  option->name);
}

int next_own_option(const struct command *command, int argc, char **argv, struct whose *whose,
		    struct error *error)
{
	for (;;) {
		int option = next_option(command, argc, argv, error);

		if (option < 0 || option >= FIRST_OWN_OPTION)
			return option;
		if (option > KERNEL)
			return refuse_domain(&command->options[option], error);
		if (option == SESSION)
			whose->session = optarg;
		whose->userspace |= option == USERSPACE;
		whose->kernel |= option == KERNEL;
		if (whose->userspace && whose->kernel)
			return fail_usage(error, "give only one of --userspace and --kernel");
	}
}

int change_session(const char *name, model_change *change, void *request, session_action *then,
		   struct error *error)
{
	AUTO_CONTROL struct control control;
	AUTO_FREE char *text = NULL;
	FILE *results;
	size_t size;
	int result;

	if (control_init(&control, error) < 0 || control_open(&control, name, error) < 0)
		return -1;
	results = open_memstream(&text, &size);
	if (!results)
		return fail_memory(error);
	result = change(control.model, request, results, error);
	if (fclose(results) != 0 && result == 0)
		return fail_memory(error);
	if (result < 0 || control_commit(&control, error) < 0)
		return -1;
	fputs(text, stdout);
	flush_results();
	return then ? then(&control, error) : 0;
}

struct channel_model *first_channel(struct model *model, bool kernel)
{
	for (uint32_t i = 0; i < model->channel_count; i++) {
		if (channel_is_kernel(&model->channels[i]) == kernel)
			return &model->channels[i];
	}
	return NULL;
}

struct channel_model *need_channel(struct model *model, bool kernel, const char *name,
				   struct error *error)
{
	struct channel_model *channel = model_find_channel_in(model, kernel, name);

	if (!channel)
		error_set(error, 0, "session %s has no %schannel %s; see 'ichno list %s'",
			  model->name, kernel ? "kernel " : "", name, model->name);
	return channel;
}

struct channel_model *provide_channel(struct model *model, bool kernel, const char *name,
				      struct error *error)
{
	struct channel_settings settings = model_default_settings(model);
	struct channel_model *channel = model_find_channel_in(model, kernel, name);

	settings.flags |= kernel ? CHANNEL_KERNEL : 0;
	return channel ? channel : model_add_channel(model, name, &settings, error);
}

struct map_model *need_map(struct model *model, const char *name, struct error *error)
{
	struct map_model *map = model_find_map(model, name);

	if (!map)
		error_set(error, 0, "session %s has no map %s; see 'ichno list %s'", model->name,
			  name, model->name);
	return map;
}

int switch_map(struct model *model, const char *name, bool on, FILE *results, struct error *error)
{
	struct map_model *map = need_map(model, name, error);

	if (!map)
		return -1;
	map->settings.flags =
		(map->settings.flags & ~(uint32_t)MAP_DISABLED) | (on ? 0 : MAP_DISABLED);
	fprintf(results, "Map channel %s %s for session %s\n", name, on ? "enabled" : "disabled",
		model->name);
	return 0;
}
