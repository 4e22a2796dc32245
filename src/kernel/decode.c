/* Finds the parts of a record. decode_sample.c and decode_sideband.c make them fields. */
#include "kernel/decode.h"

#include <stdlib.h>

#include "kernel/decode_fields.h"
#include "shm/schema.h"

#define KNOWN_SAMPLE_TYPES (((uint64_t)PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1)
#define KNOWN_READ_FORMATS (((uint64_t)PERF_FORMAT_LOST << 1) - 1)
#define RECORD_TYPES (PERF_RECORD_AUX_OUTPUT_HW_ID + 1)

/* All that comes after a sample's raw data. */
#define LATE_SAMPLE_TYPES \
	(KNOWN_SAMPLE_TYPES & -(uint64_t)PERF_SAMPLE_BRANCH_STACK & \
	 ~(uint64_t)PERF_SAMPLE_IDENTIFIER)

/* Where each word stands in a sample's start or in a sample_id, counting from 1; 0 if absent. */
struct places {
	uint8_t ip, tid, time, addr, id, stream_id, cpu, period;
	uint8_t count;
};

struct decoder {
	struct places sample, trailer;
	sample_hook *hook;
	void *argument;
	struct perf_event_attr attr;
	struct perf_sample parsed; /* each sample sets the same members, so the rest stay 0 */
	struct kernel_kind *kinds[RECORD_TYPES]; /* made on first use */
	char name[MAX_NAME_LENGTH + 1];
};

static struct {
	union ichno_value values[MAX_RECORD_VALUES];
	struct kernel_counter counters[MAX_RECORD_SIZE / 8];
	uint64_t lists[2 * MAX_RECORD_SIZE / 8 + MAX_RECORD_VALUES];
} space;

static void place(struct places *places, uint8_t *word, uint64_t present)
{
	if (present)
		*word = ++places->count;
}

/* The identifier repeats the id at a fixed place, so it wins where a record has both. */
static void lay_out(struct decoder *decoder)
{
	uint64_t type = decoder->attr.sample_type;
	struct places *at = &decoder->sample;
	uint8_t second_id;

	place(at, &at->id, type & PERF_SAMPLE_IDENTIFIER);
	place(at, &at->ip, type & PERF_SAMPLE_IP);
	place(at, &at->tid, type & PERF_SAMPLE_TID);
	place(at, &at->time, type & PERF_SAMPLE_TIME);
	place(at, &at->addr, type & PERF_SAMPLE_ADDR);
	place(at, at->id ? &second_id : &at->id, type & PERF_SAMPLE_ID);
	place(at, &at->stream_id, type & PERF_SAMPLE_STREAM_ID);
	place(at, &at->cpu, type & PERF_SAMPLE_CPU);
	place(at, &at->period, type & PERF_SAMPLE_PERIOD);
	if (!decoder->attr.sample_id_all)
		return;
	at = &decoder->trailer;
	place(at, &at->tid, type & PERF_SAMPLE_TID);
	place(at, &at->time, type & PERF_SAMPLE_TIME);
	place(at, &at->id, type & PERF_SAMPLE_ID);
	place(at, &at->stream_id, type & PERF_SAMPLE_STREAM_ID);
	place(at, &at->cpu, type & PERF_SAMPLE_CPU);
	place(at, &at->id, type & PERF_SAMPLE_IDENTIFIER);
}

struct decoder *decoder_create(const struct perf_event_attr *attr, const char *name,
			       sample_hook *hook, void *argument, struct error *error)
{
	struct decoder *decoder;

	if (attr->read_format & ~KNOWN_READ_FORMATS && attr->sample_type & PERF_SAMPLE_READ) {
		error_set(error, 0, "samples have counters in an unknown format (%#llx)",
			  (unsigned long long)attr->read_format);
		return NULL;
	}
	decoder = calloc(1, sizeof(*decoder));
	if (!decoder) {
		error_set(error, 0, "out of memory");
		return NULL;
	}
	decoder->attr = *attr;
	/* The kernel adds new fields just before the AUX data, which then cannot be found. */
	if (attr->sample_type & ~KNOWN_SAMPLE_TYPES)
		decoder->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_AUX;
	decoder_set_name(decoder, name ? name : "");
	decoder_set_hook(decoder, hook, argument);
	lay_out(decoder);
	return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
	for (size_t type = 0; decoder && type < RECORD_TYPES; type++)
		kernel_kind_destroy(decoder->kinds[type]);
	free(decoder);
}

void decoder_set_name(struct decoder *decoder, const char *name)
{
	snprintf(decoder->name, sizeof(decoder->name), "%s", name);
}

void decoder_set_hook(struct decoder *decoder, sample_hook *hook, void *argument)
{
	decoder->hook = hook;
	decoder->argument = argument;
}

static struct kernel_kind *describe_record(const struct decoder *decoder, uint32_t type)
{
	union ichno_value values[MAX_RECORD_VALUES];
	uint64_t lists[MAX_RECORD_VALUES];
	struct describer describer = { 0 };
	struct fields out = { &describer, values, (uint8_t *)lists };
	struct kernel_event event = { 0 };
	struct sideband empty = { cursor_over("", 0), 0, decoder->attr.read_format, &event };
	struct error error;
	char name[32];

	if (type == PERF_RECORD_SAMPLE)
		put_sample(&out, &decoder->attr, "", &(struct perf_sample){ 0 }, &event);
	else
		put_sideband(&out, type, &empty);
	snprintf(name, sizeof(name), "perf:%s", record_name(type));
	return describe_finish(&describer, name, &error);
}

struct kernel_kind *decoder_kind(struct decoder *decoder, uint32_t type)
{
	if (type >= RECORD_TYPES || !record_name(type))
		return NULL;
	if (!decoder->kinds[type])
		decoder->kinds[type] = describe_record(decoder, type);
	return decoder->kinds[type];
}

static inline struct cursor body_of(const struct perf_event_header *record)
{
	struct cursor in = cursor_over(record, record->size);

	cursor_take(&in, sizeof(*record));
	return in;
}

static inline uint64_t word_at(const uint8_t *words, uint8_t place, uint64_t absent)
{
	if (place)
		memcpy(&absent, words + 8 * (size_t)(place - 1), 8);
	return absent;
}

/* Takes the sample_id off a record's end. */
static const uint8_t *take_trailer(const struct decoder *decoder, struct cursor *in)
{
	size_t size = 8 * (size_t)decoder->trailer.count;

	in->failed |= size > cursor_left(in);
	if (in->failed)
		return NULL;
	in->end -= size;
	return in->end;
}

static inline uint64_t peek(const struct decoder *decoder, const struct perf_event_header *record,
			    uint8_t in_sample, uint8_t in_trailer)
{
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	struct cursor in = body_of(record);
	const uint8_t *words =
		is_sample ? cursor_take(&in, 8 * (size_t)in_sample) : take_trailer(decoder, &in);

	return words ? word_at(words, is_sample ? in_sample : in_trailer, 0) : 0;
}

uint64_t record_time(const struct decoder *decoder, const struct perf_event_header *record)
{
	return peek(decoder, record, decoder->sample.time, decoder->trailer.time);
}

uint64_t record_id(const struct decoder *decoder, const struct perf_event_header *record)
{
	struct cursor in = body_of(record);

	/* Another attr's sample_id may be shorter than this one's, so only its end is certain. */
	if (record->type != PERF_RECORD_SAMPLE && decoder->trailer.id) {
		size_t from_end = 8 * (size_t)(decoder->trailer.count - decoder->trailer.id + 1);

		cursor_take(&in, cursor_left(&in) - from_end);
		return cursor_uint(&in, 8);
	}
	return peek(decoder, record, decoder->sample.id, 0);
}

uint64_t record_lost(const struct perf_event_header *record)
{
	struct cursor in = body_of(record);

	if (record->type == PERF_RECORD_LOST)
		cursor_take(&in, 8);
	else if (record->type != PERF_RECORD_LOST_SAMPLES)
		return 0;
	return cursor_uint(&in, 8);
}

static inline uint64_t word_if(struct cursor *in, uint64_t present)
{
	return present ? cursor_uint(in, 8) : 0;
}

void read_counters(struct cursor *in, uint64_t format, struct perf_sample *sample,
		   struct kernel_event *event)
{
	bool group = format & PERF_FORMAT_GROUP;
	uint64_t first = cursor_uint(in, 8), count = group ? first : 1;

	sample->time_enabled = word_if(in, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	sample->time_running = word_if(in, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	in->failed |= group && count > cursor_left(in) / 8;
	for (uint64_t i = 0; i < count && !in->failed; i++) {
		space.counters[i].value = group ? cursor_uint(in, 8) : first;
		space.counters[i].id = word_if(in, format & PERF_FORMAT_ID);
		space.counters[i].lost = word_if(in, format & PERF_FORMAT_LOST);
	}
	event->counters = space.counters;
	event->counter_count = in->failed ? 0 : (uint32_t)count;
}

/* A marker says whose frames follow it. Those of a hypervisor, or behind a new one, are left. */
static void read_call_chain(struct cursor *in, uint16_t misc, struct kernel_event *event)
{
	uint64_t count = cursor_uint(in, 8);
	const uint64_t *chain = take_words(in, count, 1);
	bool in_user = (misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
	struct kernel_stack *stack = in_user ? &event->user_stack : &event->kernel_stack;

	for (uint64_t i = 0; chain && i < count; i++) {
		if (chain[i] < PERF_CONTEXT_MAX) {
			if (stack && !stack->depth++)
				stack->frames = &chain[i];
			continue;
		}
		if (chain[i] == PERF_CONTEXT_KERNEL || chain[i] == PERF_CONTEXT_GUEST_KERNEL)
			stack = &event->kernel_stack;
		else if (chain[i] == PERF_CONTEXT_USER || chain[i] == PERF_CONTEXT_GUEST_USER)
			stack = &event->user_stack;
		else
			stack = NULL;
		if (stack && stack->depth)
			stack = NULL;
	}
}

static void read_registers(struct cursor *in, uint64_t mask, struct sample_registers *registers)
{
	registers->abi = cursor_uint(in, 8);
	registers->mask = mask;
	registers->count = registers->abi ? (uint32_t)__builtin_popcountll(mask) : 0;
	registers->values = take_words(in, registers->count, 1);
}

/* The kernel pads these, so the words after them are aligned. */
static inline struct sample_bytes read_bytes(struct cursor *in, size_t length_size)
{
	uint64_t size = cursor_uint(in, length_size);

	in->failed |= (size + length_size) % 8 != 0;
	return (struct sample_bytes){ cursor_take(in, size), size };
}

/* This is the order of perf_output_sample(). The header's comment has AUX too early. */
static void read_late_fields(struct cursor *in, const struct perf_event_attr *attr,
			     struct perf_sample *sample)
{
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_BRANCH_STACK) {
		sample->branch_count = cursor_uint(in, 8);
		sample->branch_hw_index =
			word_if(in, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		sample->branches = take_words(in, sample->branch_count, 3);
		if (attr->branch_sample_type & SAMPLE_BRANCH_COUNTERS)
			sample->branch_counters = take_words(in, sample->branch_count, 1);
	}
	if (type & PERF_SAMPLE_REGS_USER)
		read_registers(in, attr->sample_regs_user, &sample->user_registers);
	if (type & PERF_SAMPLE_STACK_USER) {
		struct sample_bytes whole = read_bytes(in, 8);

		sample->user_stack = (struct sample_bytes){ whole.data, word_if(in, whole.size) };
		in->failed |= sample->user_stack.size > whole.size;
	}
	sample->weight = word_if(in, type & PERF_SAMPLE_WEIGHT_TYPE);
	sample->data_source = word_if(in, type & PERF_SAMPLE_DATA_SRC);
	sample->transaction = word_if(in, type & PERF_SAMPLE_TRANSACTION);
	if (type & PERF_SAMPLE_REGS_INTR)
		read_registers(in, attr->sample_regs_intr, &sample->interrupt_registers);
	sample->physical_address = word_if(in, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = word_if(in, type & PERF_SAMPLE_CGROUP);
	sample->data_page_size = word_if(in, type & PERF_SAMPLE_DATA_PAGE_SIZE);
	sample->code_page_size = word_if(in, type & PERF_SAMPLE_CODE_PAGE_SIZE);
	if (type & PERF_SAMPLE_AUX)
		sample->aux = read_bytes(in, 8);
}

static inline void start_event(struct kernel_event *event, const uint8_t *words,
			       const struct places *at)
{
	uint64_t task = word_at(words, at->tid, UINT64_MAX);

	*event = (struct kernel_event){
		.values = space.values,
		.time_ns = word_at(words, at->time, 0),
		.cpu = (uint32_t)word_at(words, at->cpu, KERNEL_UNKNOWN),
		.pid = (uint32_t)task,
		.tid = (uint32_t)(task >> 32),
		.ip = word_at(words, at->ip, 0),
	};
}

static enum decoded decode_sample(struct decoder *decoder, const struct perf_event_header *record,
				  struct kernel_event *event)
{
	const struct places *at = &decoder->sample;
	uint64_t type = decoder->attr.sample_type;
	struct cursor in = body_of(record);
	const uint8_t *words = cursor_take(&in, 8 * (size_t)at->count);
	struct fields out = { NULL, space.values, (uint8_t *)space.lists };
	struct perf_sample *sample = &decoder->parsed;

	if (!words)
		return DECODED_DAMAGED;
	start_event(event, words, at);
	sample->misc = record->misc;
	sample->cpu = event->cpu;
	sample->pid = event->pid;
	sample->tid = event->tid;
	sample->ip = event->ip;
	sample->time = event->time_ns;
	sample->addr = word_at(words, at->addr, 0);
	sample->id = word_at(words, at->id, 0);
	sample->stream_id = word_at(words, at->stream_id, 0);
	sample->period =
		word_at(words, at->period, decoder->attr.freq ? 0 : decoder->attr.sample_period);
	if (type & PERF_SAMPLE_READ)
		read_counters(&in, decoder->attr.read_format, sample, event);
	if (type & PERF_SAMPLE_CALLCHAIN)
		read_call_chain(&in, record->misc, event);
	if (type & PERF_SAMPLE_RAW)
		sample->raw = read_bytes(&in, 4);
	if (type & LATE_SAMPLE_TYPES)
		read_late_fields(&in, &decoder->attr, sample);
	if (in.failed)
		return DECODED_DAMAGED;
	if (decoder->hook)
		return decoder->hook(decoder->argument, sample, event);
	event->kind = decoder_kind(decoder, PERF_RECORD_SAMPLE);
	put_sample(&out, &decoder->attr, decoder->name, sample, event);
	return event->kind ? DECODED_EVENT : DECODED_NO_MEMORY;
}

static enum decoded decode_sideband(struct decoder *decoder, const struct perf_event_header *record,
				    struct kernel_event *event)
{
	struct sideband parts = { body_of(record), record->misc, decoder->attr.read_format, event };
	const uint8_t *words = take_trailer(decoder, &parts.in);
	struct fields out = { NULL, space.values, (uint8_t *)space.lists };

	if (!words)
		return DECODED_DAMAGED;
	start_event(event, words, &decoder->trailer);
	/* perf makes up records for what ran before it, and leaves their sample_id blank. */
	if (!event->time_ns && !event->tid)
		event->cpu = event->pid = event->tid = KERNEL_UNKNOWN;
	event->kind = decoder_kind(decoder, record->type);
	if (!event->kind)
		return DECODED_NO_MEMORY;
	put_sideband(&out, record->type, &parts);
	return parts.in.failed ? DECODED_DAMAGED : DECODED_EVENT;
}

enum decoded decode_record(struct decoder *decoder, const struct perf_event_header *record,
			   struct kernel_event *event)
{
	if (likely(record->type == PERF_RECORD_SAMPLE))
		return decode_sample(decoder, record, event);
	if (record_name(record->type))
		return decode_sideband(decoder, record, event);
	return DECODED_UNKNOWN;
}
