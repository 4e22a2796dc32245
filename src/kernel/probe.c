#include "kernel/probe.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>

#include "kernel/describe.h"
#include "kernel/pushdown.h"
#include "kernel/trace_fields.h"
#include "kernel/tracefs.h"
#include "util/cleanup.h"

#define KERNEL_ENOTSUPP 524

struct probe {
	struct definition definition;
	int anchor;
	struct location location;
	struct kernel_kind *kind;
	size_t field_count, raw_size;
	struct probe_field fields[MAX_PROBE_FIELDS];
	struct {
		size_t offset, size;
		bool exact;	    /* the kernel sees the value that the event has */
	} places[MAX_PROBE_FIELDS]; /* in the raw data */
	union ichno_value values[MAX_PROBE_FIELDS];
};

struct probe_field *probe_plan_add(struct probe_plan *plan, const char *name, enum ichno_type type,
				   const char *fetch)
{
	struct probe_field *field = &plan->fields[plan->field_count++];
	size_t used = strlen(plan->fetches);

	*field = (struct probe_field){ .type = type };
	snprintf(field->name, sizeof(field->name), "%s", name);
	if (fetch)
		snprintf(plan->fetches + used, sizeof(plan->fetches) - used, " %s=%s", name, fetch);
	return field;
}

void probe_plan_init(struct probe_plan *plan, const struct source_spec *spec,
		     enum probe_moment moment)
{
	static const char *const suffixes[] = { "", "_entry", "_exit", "_exit", "_exit" };

	*plan = (struct probe_plan){ spec, suffixes[moment], moment == PROBE_EXIT };
	/* The sample's own IP is off by one on entry, and a trampoline's on return. */
	probe_plan_add(plan, "ip", ICHNO_TYPE_PTR, NULL)->source =
		plan->on_return ? "__probe_func" : "__probe_ip";
	if (moment == PROBE_EXIT)
		probe_plan_add(plan, "parent_ip", ICHNO_TYPE_PTR, NULL)->source = "__probe_ret_ip";
	else if (moment != PROBE_HIT)
		probe_plan_add(plan, "parent_ip", ICHNO_TYPE_PTR, FETCH_RETURN_ADDRESS);
	if (moment == PROBE_EXIT || moment == PROBE_RETURN)
		probe_plan_add(plan, "ret", ICHNO_TYPE_I64, FETCH_RESULT);
}

static union ichno_value widen(uint64_t bits, enum ichno_type type)
{
	switch (type) {
	case ICHNO_TYPE_I8:
		return (union ichno_value){ .i = (int8_t)bits };
	case ICHNO_TYPE_I16:
		return (union ichno_value){ .i = (int16_t)bits };
	case ICHNO_TYPE_I32:
		return (union ichno_value){ .i = (int32_t)bits };
	default:
		return (union ichno_value){ .u = bits };
	}
}

static enum decoded decode_hit(void *state, const struct perf_sample *sample,
			       struct kernel_event *event)
{
	struct probe *probe = state;

	if (sample->raw.size < probe->raw_size)
		return DECODED_DAMAGED;
	for (size_t i = 0; i < probe->field_count; i++) {
		uint64_t bits = 0;

		if (probe->fields[i].type == ICHNO_TYPE_STR)
			continue;
		memcpy(&bits, sample->raw.data + probe->places[i].offset, probe->places[i].size);
		probe->values[i] = widen(bits, probe->fields[i].type);
	}
	event->kind = probe->kind;
	event->values = probe->values;
	return DECODED_EVENT;
}

static void probe_destroy(void *state)
{
	struct probe *probe = state;

	close_pointed(&probe->anchor);
	definition_deinit(&probe->definition);
	kernel_kind_destroy(probe->kind);
	free(probe);
}

static bool explain(void *state, int code, struct error *error)
{
	const struct probe *probe = state;

	if (code == KERNEL_ENOTSUPP || code == EOPNOTSUPP || code == ENOEXEC)
		error_set(error, 0, "the kernel cannot probe the instruction at %s; choose another",
			  location_print(&probe->location).text);
	else if (code == EACCES || code == EPERM)
		error_set(error, 0, "no permission to probe %s; run as root, or get CAP_PERFMON",
			  location_print(&probe->location).text);
	else
		return false;
	return true;
}

static bool place_fields(struct probe *probe, struct cursor lines)
{
	for (size_t i = 0; i < probe->field_count; i++) {
		const struct probe_field *field = &probe->fields[i];
		struct trace_field found;

		if (field->type == ICHNO_TYPE_STR) {
			probe->values[i].p = field->text;
			continue;
		}
		if (!find_trace_field(lines, field->source ? field->source : field->name, &found) ||
		    found.size > sizeof(uint64_t))
			return false;
		probe->places[i].offset = found.offset;
		probe->places[i].size = found.size;
		probe->places[i].exact = field->type == integer_type(found.size, found.is_signed);
		probe->raw_size = max_u64(probe->raw_size, (size_t)found.offset + found.size);
	}
	return true;
}

/* Returns the tracepoint's number. */
static int read_format(struct probe *probe, struct error *error)
{
	AUTO_FREE char *text = tracefs_format(PROBE_SYSTEM, probe->definition.name, error);
	struct trace_heading heading;
	struct cursor lines;

	if (!text)
		return -1;
	lines = cursor_over(text, strlen(text));
	heading = read_trace_heading(&lines);
	if (lines.failed || !place_fields(probe, lines))
		return fail(error, 0, "cannot understand the kernel's format for a probe");
	return (int)heading.id;
}

static struct pushed_field push_field(const void *context, const char *name)
{
	const struct probe *probe = context;

	for (size_t i = 0; i < probe->field_count; i++)
		if (probe->places[i].exact && !strcmp(probe->fields[i].name, name))
			return (struct pushed_field){ probe->fields[i].name };
	return (struct pushed_field){ NULL };
}

static int open_event(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	attr->size = sizeof(*attr);
	attr->disabled = 1;
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Linux 6.12 and later. */
static bool inherited_samples_can_read(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
		.inherit = 1,
		.exclude_kernel = 1,
	};
	AUTO_CLOSE int fd = open_event(&attr, 0, -1);

	return fd >= 0;
}

/*
 * The kernel keeps a breakpoint in a process only while one of the probe's events was made for a
 * living thread of it. But to switch quickly between a parent and a child, it swaps their events;
 * and then the first to exit takes the other's with it. Events that read counts are never swapped.
 * Where they cannot be inherited, an event for all processes holds the breakpoints. It is never
 * enabled, so the scope's own events still decide what is recorded.
 */
static int keep_breakpoints(struct probe *probe, struct perf_event_attr *attr, struct error *error)
{
	struct perf_event_attr anchor = { .type = attr->type, .config = attr->config };

	if (inherited_samples_can_read()) {
		attr->sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_TID;
		return 0;
	}
	probe->anchor = open_event(&anchor, -1, sched_getcpu());
	if (probe->anchor < 0 && !explain(probe, errno, error))
		error_set(error, errno, "cannot probe %s", location_print(&probe->location).text);
	return probe->anchor < 0 ? -1 : 0;
}

static int define_sites(struct probe *probe, const struct probe_plan *plan, char *const *sites,
			size_t count, struct error *error)
{
	for (size_t i = 0; i < count; i++) {
		char site[4096];
		int result;

		snprintf(site, sizeof(site), "%s%s", sites[i], plan->fetches);
		result = definition_add(&probe->definition, plan->on_return, site);
		if (result < 0) {
			error_set(error, -result, "cannot probe %s",
				  location_print(&probe->location).text);
			return -result;
		}
	}
	return 0;
}

static int describe(struct probe *probe, const char *name, struct error *error)
{
	struct describer describer = { 0 };

	for (size_t i = 0; i < probe->field_count; i++)
		describe_field(&describer, probe->fields[i].name, probe->fields[i].type, 0, 0);
	probe->kind = describe_finish(&describer, name, error);
	return probe->kind ? 0 : -1;
}

static struct probe *probe_create(const struct probe_plan *plan, struct error *error)
{
	const struct location *location = plan->spec->location;
	struct probe *probe = calloc(1, sizeof(*probe));

	if (!probe) {
		error_set(error, 0, "out of memory");
		return NULL;
	}
	if (definition_init(&probe->definition,
			    location_in_kernel(location) ? KERNEL_SPACE : USER_SPACE, error) < 0) {
		free(probe);
		return NULL;
	}
	probe->anchor = -1;
	probe->location = *location;
	probe->field_count = plan->field_count;
	memcpy(probe->fields, plan->fields, sizeof(probe->fields));
	return probe;
}

int probe_add(const struct probe_plan *plan, char *const *sites, size_t count, const char *identity,
	      const struct scope *scope, struct tap_list *list, struct error *error)
{
	const struct source_spec *spec = plan->spec;
	struct tap tap = {
		.attr = { .type = PERF_TYPE_TRACEPOINT, .sample_type = PERF_SAMPLE_RAW },
		.hook = decode_hit,
		.destroy = probe_destroy,
		.explain = explain,
	};
	struct probe *probe = probe_create(plan, error);
	char name[512];
	int result, id = -1;

	if (!probe)
		return -1;
	snprintf(name, sizeof(name), "%s%s",
		 spec->name ? spec->name : location_event_name(spec->location).text, plan->suffix);
	result = describe(probe, name, error);
	if (!result)
		result = define_sites(probe, plan, sites, count, error);
	if (!result && (id = read_format(probe, error)) < 0)
		result = -1;
	tap.attr.config = (unsigned int)id;
	if (!result && !location_in_kernel(spec->location) && scope->kind != SCOPE_MACHINE)
		result = keep_breakpoints(probe, &tap.attr, error);
	if (result) {
		probe_destroy(probe);
		return result;
	}
	tap.state = probe;
	tap.label = strdup(name);
	tap.filter = pushdown_filter(spec->filter, probe->kind->description, push_field, probe);
	if (spec->count_only && !spec->filter)
		tap.counted = strdup(name);
	if (asprintf(&tap.key, "probe %s %s %s", name, location_print(spec->location).text,
		     identity) < 0)
		tap.key = NULL;
	return tap_list_add(list, &tap, error);
}

int probe_taps(const struct source_spec *spec, const struct scope *scope, struct tap_list *list,
	       struct error *error)
{
	if (!spec->location || spec->location->kind == LOCATION_NONE)
		return fail(error, 0, "a probe needs a location");
	if (location_in_kernel(spec->location))
		return kprobe_taps(spec, scope, list, error);
	if (spec->location->kind == LOCATION_SDT)
		return usdt_taps(spec, scope, list, error);
	return uprobe_taps(spec, scope, list, error);
}
