#include "kernel/syscall_format.h"

#include <asm/unistd.h>

#include "kernel/describe.h"
#include "kernel/trace_fields.h"
#include "kernel/tracefs.h"
#include "shm/schema.h"
#include "util/cleanup.h"
#include "util/names.h"

#define FIRST_RECENT_NUMBER 451

static const struct {
	const char *name;
	int number;
} numbers[] = {
#include "syscall_numbers.h"
#ifdef __x86_64__
	{ "uretprobe", 335 },
	{ "uprobe", 336 },
#endif
};

/* Calls that the build's headers may lack. They have one number on every machine that we run on. */
static const char *const recent[] = {
	"cachestat",	     "fchmodat2",	  "map_shadow_stack", "futex_wake",
	"futex_wait",	     "futex_requeue",	  "statmount",	      "listmount",
	"lsm_get_self_attr", "lsm_set_self_attr", "lsm_list_modules", "mseal",
	"setxattrat",	     "getxattrat",	  "listxattrat",      "removexattrat",
	"open_tree_attr",    "file_getattr",	  "file_setattr",     "listns",
};

const char *syscall_alias(const char *call)
{
	static const char *const aliases[][2] = {
		{ "newstat", "stat" },		 { "newlstat", "lstat" },
		{ "newfstat", "fstat" },	 { "newuname", "uname" },
		{ "sendfile64", "sendfile" },	 { "umount", "umount2" },
		{ "fadvise64_64", "fadvise64" },
	};

	for (size_t i = 0; i < COUNT_OF(aliases); i++) {
		if (strcmp(call, aliases[i][0]) == 0)
			return aliases[i][1];
	}
	return NULL;
}

int syscall_number(const char *call)
{
	const char *alias = syscall_alias(call), *name = alias ? alias : call;

	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		if (strcmp(name, numbers[i].name) == 0)
			return numbers[i].number;
	}
	for (size_t i = 0; i < COUNT_OF(recent); i++) {
		if (strcmp(name, recent[i]) == 0)
			return FIRST_RECENT_NUMBER + (int)i;
	}
	return -1;
}

/* A format gives each argument 8 unsigned bytes, so only the name of its C type tells the truth. */
static enum ichno_type type_of(const char *declared)
{
	static const struct {
		const char *names;
		enum ichno_type type;
	} types[] = {
		{ "|int|__s32|s32|pid_t|clockid_t|key_t|key_serial_t|mqd_t|timer_t|rwf_t|",
		  ICHNO_TYPE_I32 },
		{ "|unsigned|unsigned int|u32|__u32|uid_t|gid_t|qid_t|", ICHNO_TYPE_U32 },
		{ "|umode_t|", ICHNO_TYPE_U16 },
		{ "|long|off_t|loff_t|s64|__s64|", ICHNO_TYPE_I64 },
		{ "|cap_user_header_t|cap_user_data_t|", ICHNO_TYPE_PTR },
	};
	char name[64];

	if (strchr(declared, '*'))
		return ICHNO_TYPE_PTR;
	if (strstr(declared, "enum "))
		return ICHNO_TYPE_U32;
	snprintf(name, sizeof(name), "|%.60s|",
		 declared + (starts_with(declared, "const ") ? 6 : 0));
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		if (strstr(types[i].names, name))
			return types[i].type;
	}
	return ICHNO_TYPE_U64;
}

/* The kernel also records the start of some buffers, which it prints otherwise. */
static uint16_t find_text(struct cursor lines, const char *text, const char *argument)
{
	char name[MAX_NAME_LENGTH + 8], printed[sizeof(name) + 16];
	struct trace_field field;

	snprintf(name, sizeof(name), "__%s_val", argument);
	snprintf(printed, sizeof(printed), "__get_str(%s)", name);
	return strstr(text, printed) && find_trace_field(lines, name, &field) ? field.offset : 0;
}

static struct syscall_format *describe(struct cursor lines, uint64_t id, const char *text,
				       const char *name, struct error *error)
{
	struct syscall_format plan = { .id = id }, *format;
	struct describer describer = { 0 };
	size_t texts = 0;

	for (struct trace_field field; next_trace_field(&lines, &field);) {
		struct syscall_argument *argument = &plan.arguments[plan.count];
		enum ichno_type type = type_of(field.type);
		bool is_address = type == ICHNO_TYPE_U64 &&
				  (strstr(field.name, "addr") || strcmp(field.name, "brk") == 0 ||
				   strcmp(field.name, "start") == 0);

		if (plan.count == MAX_SYSCALL_ARGUMENTS || field.size != 8 ||
		    field.offset != SYSCALL_WORDS_OFFSET + 8 * plan.count)
			continue;
		*argument = (struct syscall_argument){ (uint8_t)ich_type_size(type),
						       type_is_signed(type),
						       find_text(lines, text, field.name) };
		texts += argument->text_offset != 0;
		describe_field(&describer, field.name,
			       argument->text_offset ? ICHNO_TYPE_STR : type,
			       is_address ? ICHNO_FIELD_HEX : 0, 0);
		plan.count++;
	}
	plan.kind = describe_finish(&describer, name, error);
	if (!plan.kind)
		return NULL;
	format = malloc(sizeof(*format) + texts * SYSCALL_TEXT_SIZE);
	if (format) {
		*format = plan;
	} else {
		kernel_kind_destroy(plan.kind);
		error_set(error, 0, "out of memory");
	}
	return format;
}

struct syscall_format *syscall_format_create(const char *call, bool is_exit, bool texts,
					     struct error *error)
{
	char tracepoint[MAX_NAME_LENGTH], name[MAX_NAME_LENGTH];
	AUTO_FREE char *text = NULL;
	struct trace_heading heading;
	struct cursor lines;

	snprintf(tracepoint, sizeof(tracepoint), "sys_%s_%s", is_exit ? "exit" : "enter", call);
	snprintf(name, sizeof(name), "syscall_%s_%s", is_exit ? "exit" : "entry", call);
	text = tracefs_format("syscalls", tracepoint, error);
	if (!text)
		return NULL;
	lines = cursor_over(text, strlen(text));
	heading = read_trace_heading(&lines);
	if (count_trace_fields(lines) >= 0)
		return describe(lines, heading.id, texts ? text : "", name, error);
	error_set(error, 0, "cannot understand the format of syscalls:%s", tracepoint);
	return NULL;
}

void syscall_format_destroy(void *format)
{
	if (format)
		kernel_kind_destroy(((struct syscall_format *)format)->kind);
	free(format);
}

static const char *copy_text(char *text, const struct sample_bytes *raw, size_t offset)
{
	uint16_t place[2] = { 0 }; /* the offset and the length */
	size_t length = 0;

	if (offset + sizeof(place) <= raw->size)
		memcpy(place, raw->data + offset, sizeof(place));
	if ((size_t)place[0] + place[1] <= raw->size)
		length = min_u64(place[1], SYSCALL_TEXT_SIZE - 1);
	memcpy(text, raw->data + place[0], length);
	text[length] = '\0';
	return text;
}

enum decoded syscall_format_hook(void *argument, const struct perf_sample *sample,
				 struct kernel_event *event)
{
	struct syscall_format *format = argument;
	size_t texts = 0;

	if (format->count && sample->raw.size < SYSCALL_WORDS_OFFSET + 8 * (size_t)format->count)
		return DECODED_DAMAGED;
	for (size_t i = 0; i < format->count; i++) {
		const struct syscall_argument *layout = &format->arguments[i];
		unsigned int spare = 64 - 8U * layout->size;
		union ichno_value *value = &format->values[i];

		memcpy(&value->u, sample->raw.data + SYSCALL_WORDS_OFFSET + 8 * i, 8);
		value->u <<= spare;
		if (layout->text_offset)
			value->p = copy_text(format->texts[texts++], &sample->raw,
					     layout->text_offset);
		else if (layout->is_signed)
			value->i >>= spare;
		else
			value->u >>= spare;
	}
	event->kind = format->kind;
	event->values = format->values;
	return DECODED_EVENT;
}

/* The kernel tests whole registers, all unsigned but the result. */
struct pushed_field syscall_format_push(const void *context, const char *name)
{
	const struct syscall_format *format = context;
	struct field_walk walk;
	struct field field;

	ich_fields_begin(&walk, format->kind->description);
	while (ich_fields_next(&walk, &field)) {
		if (strcmp(field.name, name) == 0 &&
		    (field.type == ICHNO_TYPE_U64 || strcmp(name, "ret") == 0))
			return (struct pushed_field){ field.name };
	}
	return (struct pushed_field){ NULL };
}
