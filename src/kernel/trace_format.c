#include "kernel/trace_format.h"

#include <stdlib.h>

#include "filter/glob.h"
#include "kernel/describe.h"
#include "kernel/trace_fields.h"

enum step_shape {
	SHAPE_UNSIGNED,
	SHAPE_SIGNED,
	SHAPE_PRIORITY,
	SHAPE_SAMPLE_PID, /* not in the raw data */
	SHAPE_ARRAY,
	SHAPE_SEQUENCE,
	SHAPE_TEXT,
};

/* Where the bytes of a list or a text are. */
enum step_place {
	PLACE_FIXED,
	PLACE_REST,	/* from the offset to the end */
	PLACE_DATA_LOC, /* the field is their length << 16 | their offset */
	PLACE_REL_LOC,	/* the same, with an offset from the field's end */
};

struct step {
	uint16_t offset, size;
	uint8_t shape, place, element_size;
	char *name, *kernel_name;
};

struct trace_format {
	struct kernel_kind *kind;
	uint64_t id;
	size_t fixed_size, step_count;
	union ichno_value *values;
	struct step steps[];
};

/* The scheduler's events that LTTng has. It says tid for pid, and has priorities less 100. */
static bool is_lttng_scheduler_event(const char *system, const char *name)
{
	static const char *const patterns[] = {
		"sched_switch",	      "sched_waking",	    "sched_wakeup",
		"sched_wakeup_new",   "sched_migrate_task", "sched_wait_task",
		"sched_kthread_stop", "sched_pi_setprio",   "sched_stat_*",
		"sched_process_fork", "sched_process_exec", "sched_process_exit",
		"sched_process_free", "sched_process_wait",
	};

	for (size_t i = 0; i < COUNT_OF(patterns); i++) {
		if (ich_glob_match(patterns[i], name, strlen(name)))
			return strcmp(system, "sched") == 0;
	}
	return false;
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Whether the type, such as "__data_loc unsigned int[]", has one of the words. */
static bool has_word(const char *type, const char *words)
{
	char word[32];

	for (size_t length; *type; type += length + !!type[length]) {
		length = strcspn(type, " [");
		snprintf(word, sizeof(word), " %.*s ", (int)min_u64(length, 24), type);
		if (strstr(words, word))
			return true;
	}
	return false;
}

/* A list of anything but integers is given as bytes. */
static size_t element_size(const struct trace_field *field, enum step_place place)
{
	size_t size = 1;

	if (place == PLACE_FIXED && field->length)
		size = field->size / field->length;
	else if (has_word(field->type, " u64 s64 __u64 __s64 uint64_t int64_t long size_t "))
		size = 8;
	else if (has_word(field->type, " short u16 s16 __u16 __s16 uint16_t int16_t "))
		size = 2;
	else if (has_word(field->type, " int u32 s32 __u32 __s32 uint32_t int32_t pid_t "))
		size = 4;
	if (!integer_type(size, false) || (place == PLACE_FIXED && field->size % size))
		return 1;
	return size;
}

static enum step_place place_of(const struct trace_field *field)
{
	if (field->size == 4 && has_word(field->type, " __data_loc "))
		return PLACE_DATA_LOC;
	if (field->size == 4 && has_word(field->type, " __rel_loc "))
		return PLACE_REL_LOC;
	return field->size ? PLACE_FIXED : PLACE_REST;
}

static void describe_step(struct describer *describer, struct step *step,
			  const struct trace_field *field)
{
	bool is_pointer = strchr(field->type, '*');
	bool is_signed = field->is_signed && !is_pointer;
	enum ichno_type type = integer_type(step->size, is_signed);
	unsigned int flags = is_pointer ? ICHNO_FIELD_HEX : 0;
	uint32_t count = 0;

	step->place = (uint8_t)place_of(field);
	if (type && step->place == PLACE_FIXED && !field->is_array) {
		step->shape = is_signed ? SHAPE_SIGNED : SHAPE_UNSIGNED;
	} else if (has_word(field->type, " char ") && !has_word(field->type, " unsigned ") &&
		   !is_pointer) {
		step->shape = SHAPE_TEXT;
		type = ICHNO_TYPE_STR;
	} else {
		step->element_size = (uint8_t)element_size(field, step->place);
		step->shape = step->place == PLACE_FIXED ? SHAPE_ARRAY : SHAPE_SEQUENCE;
		type = integer_type(step->element_size, is_signed);
		flags |= step->place == PLACE_FIXED ? ICHNO_FIELD_ARRAY : ICHNO_FIELD_SEQUENCE;
		count = step->place == PLACE_FIXED ? (uint32_t)step->size / step->element_size : 0;
	}
	describe_field(describer, step->name, type, flags, count);
}

static const struct step *find_step(const struct trace_format *format, const char *name)
{
	for (size_t i = 0; i < format->step_count; i++) {
		if (format->steps[i].name && strcmp(format->steps[i].name, name) == 0)
			return &format->steps[i];
	}
	return NULL;
}

/* Some of the kernel's events have two fields of one name. The later takes its number. */
static struct step *add_step(struct trace_format *format, const char *name)
{
	struct step *step = &format->steps[format->step_count];

	if (!find_step(format, name))
		step->name = strdup(name);
	else if (asprintf(&step->name, "%s_%zu", name, format->step_count) < 0)
		step->name = NULL;
	format->step_count++;
	return step->name ? step : NULL;
}

static int add_field(struct trace_format *format, struct describer *describer,
		     const struct trace_field *field, bool scheduler)
{
	char name[MAX_NAME_LENGTH + 1];
	struct step *step;

	snprintf(name, sizeof(name), "%s", field->name);
	if (scheduler && ends_with(name, "pid"))
		name[strlen(name) - 3] = 't';
	step = add_step(format, name);
	if (!step || !(step->kernel_name = strdup(field->name)))
		return -1;
	step->offset = field->offset;
	step->size = field->size;
	format->fixed_size = max_u64(format->fixed_size, (size_t)step->offset + step->size);
	describe_step(describer, step, field);
	if (scheduler && step->shape == SHAPE_SIGNED && step->size == 4 && ends_with(name, "prio"))
		step->shape = SHAPE_PRIORITY;
	/* The parent is the task that runs, so the sample tells its process. */
	if (scheduler && strcmp(name, "parent_tid") == 0) {
		step = add_step(format, "parent_pid");
		if (!step)
			return -1;
		step->shape = SHAPE_SAMPLE_PID;
		describe_field(describer, step->name, ICHNO_TYPE_I32, 0, 0);
	}
	return 0;
}

struct trace_format *trace_format_parse(const char *system, const char *text, size_t size,
					const char *name, struct error *error)
{
	struct cursor lines = cursor_over(text, size);
	struct trace_heading heading = read_trace_heading(&lines);
	bool scheduler = is_lttng_scheduler_event(system, heading.name);
	struct describer describer = { 0 };
	int count = count_trace_fields(lines);
	struct trace_format *format;
	struct trace_field field;

	if (count < 0) {
		error_set(error, 0, "the format of the tracepoint %s:%s is malformed", system,
			  heading.name);
		return NULL;
	}
	/* A field makes two steps at most, and three values. */
	format = calloc(1, sizeof(*format) + 2 * (size_t)count * sizeof(struct step));
	if (format)
		format->values = calloc(3 * (size_t)count + 1, sizeof(*format->values));
	if (!format || !format->values) {
		error_set(error, 0, "out of memory");
		free(format);
		return NULL;
	}
	while (!describer.failed && next_trace_field(&lines, &field)) {
		/* A system call's number says no more than LTTng's name for its event does. */
		if (name || strcmp(field.name, "__syscall_nr") != 0)
			describer.failed |= add_field(format, &describer, &field, scheduler) < 0;
	}
	format->id = heading.id;
	format->kind = describe_finish(&describer,
				       name ? name : trace_name(system, heading.name).text, error);
	if (!format->kind) {
		trace_format_destroy(format);
		return NULL;
	}
	return format;
}

void trace_format_destroy(struct trace_format *format)
{
	if (!format)
		return;
	for (size_t i = 0; i < format->step_count; i++) {
		free(format->steps[i].name);
		free(format->steps[i].kernel_name);
	}
	kernel_kind_destroy(format->kind);
	free(format->values);
	free(format);
}

struct kernel_kind *trace_format_kind(const struct trace_format *format)
{
	return format->kind;
}

uint64_t trace_format_id(const struct trace_format *format)
{
	return format->id;
}

const char *trace_format_kernel_field(const struct trace_format *format, const char *field)
{
	const struct step *step = find_step(format, field);

	return step && step->shape != SHAPE_PRIORITY ? step->kernel_name : NULL;
}

/* Each size is a constant in its own case, so that no case calls memcpy. */
static inline uint64_t load(const uint8_t *at, size_t size, bool is_signed)
{
	struct cursor in = cursor_over(at, size);

	if (size == 8)
		return cursor_uint(&in, 8);
	if (size == 4)
		return is_signed ? (uint64_t)(int32_t)cursor_uint(&in, 4) : cursor_uint(&in, 4);
	if (size == 2)
		return is_signed ? (uint64_t)(int16_t)cursor_uint(&in, 2) : cursor_uint(&in, 2);
	return is_signed ? (uint64_t)(int8_t)*at : *at;
}

/* Returns NULL data if the bytes lie outside the raw data. */
static inline struct sample_bytes locate(const struct step *step, struct sample_bytes raw)
{
	struct cursor in = cursor_over(raw.data, raw.size);
	size_t offset = step->offset, size = step->size;

	if (step->place == PLACE_REST) {
		size = raw.size - offset;
	} else if (step->place != PLACE_FIXED) {
		uint64_t location = load(raw.data + offset, 4, false);

		offset = (location & 0xffff) + (step->place == PLACE_REL_LOC ? offset + 4 : 0);
		size = location >> 16;
	}
	cursor_take(&in, offset);
	return (struct sample_bytes){ cursor_take(&in, size), size };
}

/* Text that fills its place has no NUL, and is copied after the `used` bytes of earlier copies. */
static const char *terminate(struct sample_bytes text, size_t *used)
{
	static char copies[MAX_RAW_SIZE + MAX_FIELDS];
	char *copy = copies + *used;

	if (!text.size)
		return "";
	if (!text.data[text.size - 1] || memchr(text.data, 0, text.size))
		return (const char *)text.data;
	if (text.size >= sizeof(copies) - *used)
		return NULL;
	*(char *)mempcpy(copy, text.data, text.size) = '\0';
	*used += text.size + 1;
	return copy;
}

enum decoded trace_format_hook(void *argument, const struct perf_sample *sample,
			       struct kernel_event *event)
{
	const struct trace_format *format = argument;
	struct cursor in =
		cursor_over(sample->raw.data ? sample->raw.data : (void *)"", sample->raw.size);
	const uint8_t *raw = cursor_take(&in, format->fixed_size);
	union ichno_value *value = format->values;
	size_t copied = 0;

	if (!raw)
		return DECODED_DAMAGED;
	for (const struct step *step = format->steps, *end = step + format->step_count; step < end;
	     step++, value++) {
		struct sample_bytes bytes;

		if (step->shape <= SHAPE_PRIORITY) {
			value->u =
				load(raw + step->offset, step->size, step->shape != SHAPE_UNSIGNED);
			if (step->shape == SHAPE_PRIORITY)
				value->i = (int32_t)(value->i - MAX_RT_PRIO);
			continue;
		}
		if (step->shape == SHAPE_SAMPLE_PID) {
			value->i = (int32_t)sample->pid;
			continue;
		}
		bytes = locate(step, (struct sample_bytes){ raw, sample->raw.size });
		value->p = bytes.data;
		if (bytes.data && step->shape == SHAPE_TEXT)
			value->p = terminate(bytes, &copied);
		if (!value->p)
			return DECODED_DAMAGED;
		if (step->shape == SHAPE_SEQUENCE)
			(++value)->u = bytes.size / step->element_size;
	}
	event->kind = format->kind;
	event->values = format->values;
	return DECODED_EVENT;
}
