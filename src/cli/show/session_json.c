#include "cli/show/session_json.h"

#include "cli/options/network.h"
#include "ctf/identity.h"
#include "session/kernel_rules.h"
#include "util/json.h"

static json_object *rule_json(const struct rule *rule)
{
	json_object *object = json_object_new_object(), *exclusions;
	const char *level = level_name(rule->level);

	json_add_text(object, "pattern", rule->pattern);
	if (rule->source != FROM_PROGRAMS) {
		json_add_text(object, "type", rule_source_name(rule->source));
		json_add_text(object, "location",
			      source_is_probe(rule->source) ? rule->detail : NULL);
		json_add_any_count(object, "frequency",
				   rule->source == FROM_SAMPLE && rule->detail ?
					   strtoull(rule->detail, NULL, 10) :
					   0);
	}
	json_add_flag(object, "enabled", !rule->disabled);
	json_add_text(object, "loglevel", rule->level_test == LEVEL_AT_LEAST ? level : NULL);
	json_add_text(object, "loglevel_only", rule->level_test == LEVEL_EXACTLY ? level : NULL);
	json_add_text(object, "filter", rule->filter);
	exclusions = json_add_array(object, "exclusions");
	for (uint32_t i = 0; i < rule->exclusion_count; i++)
		json_object_array_add(exclusions, json_object_new_string(rule->exclusions[i]));
	return object;
}

static void add_settings(json_object *object, const struct channel_settings *settings)
{
	json_add_flag(object, "enabled", !(settings->flags & CHANNEL_DISABLED));
	json_add_text(object, "mode",
		      settings->flags & CHANNEL_OVERWRITE ? "overwrite" :
		      settings->flags & CHANNEL_BLOCKING  ? "block" :
							    "discard");
	json_add_any_count(object, "blocking_timeout_us", settings->blocking_timeout_us);
	json_add_text(object, "buffers",
		      settings->flags & CHANNEL_KERNEL	    ? "global" :
		      settings->flags & CHANNEL_PER_PROCESS ? "pid" :
							      "uid");
	json_add_count(object, "subbuf_size", settings->subbuf_size);
	json_add_count(object, "num_subbuf", settings->subbuf_count);
	json_add_text(object, "clock",
		      settings->flags & CHANNEL_MONOTONIC ? "monotonic" : "cycles");
	json_add_any_count(object, "tracefile_size", settings->file_size);
	json_add_any_count(object, "tracefile_count", settings->file_count);
	json_add_any_count(object, "switch_timer_us", settings->switch_timer_us);
	json_add_any_count(object, "read_timer_us", settings->read_timer_us);
	json_add_any_count(object, "monitor_timer_us", settings->monitor_timer_us);
}

static json_object *channel_json(const struct channel_model *channel, const struct totals *totals)
{
	json_object *object = json_object_new_object(), *list;

	json_add_text(object, "name", channel->name);
	json_add_text(object, "domain", channel_is_kernel(channel) ? "kernel" : "user");
	add_settings(object, &channel->settings);
	json_add_count(object, "events", totals->events);
	json_add_count(object, "lost", totals->lost);
	list = json_add_array(object, "contexts");
	for (uint32_t i = 0; i < channel->context_count; i++)
		json_object_array_add(list, json_object_new_string(channel->contexts[i].name));
	list = json_add_array(object, "rules");
	for (uint32_t i = 0; i < channel->rule_count; i++)
		json_object_array_add(list, rule_json(&channel->rules[i]));
	return object;
}

static json_object *tracker_json(const struct tracker *tracker)
{
	json_object *list = tracker->restricted ? json_object_new_array() : NULL;

	for (uint32_t i = 0; list && i < tracker->count; i++)
		json_object_array_add(list, json_object_new_uint64(tracker->values[i]));
	return list;
}

static json_object *snapshot_json(const struct snapshot_output *snapshot)
{
	json_object *object = snapshot->id ? json_object_new_object() : NULL;

	if (object) {
		json_add_text(object, "name", snapshot->name);
		json_add_text(object, "path", snapshot->path);
		json_add_any_count(object, "max_size", snapshot->max_size);
	}
	return object;
}

static json_object *live_json(const struct model *model, int server_pid)
{
	const struct network *network = &model->network;
	json_object *object = network->live_delay_us ? json_object_new_object() : NULL;
	bool serves = network_serves_viewers(network);
	const struct live_url url = live_url(model->name, network);

	if (object) {
		json_add_count(object, "delay_us", network->live_delay_us);
		json_add_text(object, "address", serves ? network->live_address : NULL);
		json_add_any_count(object, "port", network->live_port);
		json_add_text(object, "url", serves ? url.text : NULL);
		json_add_any_count(object, "server_pid", (uint64_t)server_pid);
	}
	return object;
}

json_object *session_json(const struct model *model, const struct session_report *report,
			  const struct channel_model *only)
{
	json_object *object = json_object_new_object(), *member;
	uint64_t events = 0, lost = 0;

	json_add_text(object, "name", model->name);
	json_add_flag(object, "active", model->flags & CONFIG_ACTIVE);
	json_add_flag(object, "snapshot", model->flags & CONFIG_SNAPSHOT);
	json_add_text(object, "output", model->output);
	json_add_text(object, "trace_format", trace_format_name(trace_format_of(model->flags)));
	json_add(object, "snapshot_output", snapshot_json(&model->snapshot));
	json_add(object, "live", live_json(model, report->live_server_pid));
	json_add_any_count(object, "rotate_size", model->rotate_size);
	json_add_any_count(object, "rotate_timer_us", model->rotate_period_us);
	json_add_any_count(object, "recorder_pid", (uint64_t)report->recorder_pid);
	json_add_any_count(object, "pump_pid", (uint64_t)report->pump_pid);
	json_add_any_text(object, "failure", report->failure);
	member = json_add(object, "tracked", json_object_new_object());
	json_add(member, "vpid", tracker_json(&model->trackers[TRACKED_VPID]));
	json_add(member, "vuid", tracker_json(&model->trackers[TRACKED_VUID]));
	json_add(member, "vgid", tracker_json(&model->trackers[TRACKED_VGID]));
	json_add(object, "kernel_pids", tracker_json(&model->trackers[TRACKED_KERNEL_PID]));
	member = json_add_array(object, "channels");
	for (uint32_t i = 0; i < model->channel_count; i++) {
		events += report->channels[i].events;
		lost += report->channels[i].lost;
		if (!only || strcmp(only->name, model->channels[i].name) == 0)
			json_object_array_add(
				member, channel_json(&model->channels[i], &report->channels[i]));
	}
	json_add_count(object, "events", events);
	json_add_count(object, "lost", lost);
	return object;
}
