/* Records that are written out word by word from linux/perf_event.h, and their events. */
#include "unit.h"

#include <stdlib.h>

#include "kernel/decode.h"
#include "kernel_text.h"

#define PAIR(low, high) ((uint64_t)(uint32_t)(low) | (uint64_t)(high) << 32)
#define WORDS(...) { __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }) / 8
#define ABC 0x636261 /* "abc", with its NULs */
#define HEAD "perf:sample event='e', mode='user'"
#define ALL_READ_FORMATS 31
#define BRANCH_COUNTERS (1 << 19)

struct example {
	uint32_t type;
	uint16_t misc;
	uint64_t words[48];
	size_t count;
	const char *text;
	struct perf_event_attr attr;
};

#define SAMPLE(words, text, ...) \
	{ \
		PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, words, HEAD text, \
		{ \
			.freq = 1, .sample_type = __VA_ARGS__ \
		} \
	}

static const struct example sidebands[] = {
	{ PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, WORDS(PAIR(-1, 0), 0x10, 0x20, 0x30, ABC),
	  "perf:mmap pid=-1, tid=0, addr=0x10, len=0x20, pgoff=0x30, mode='kernel', data=0, filename='abc'" },
	{ PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA,
	  WORDS(PAIR(1, 2), 3, 4, 5, PAIR(6, 7), 8, 9, PAIR(5, 2), ABC),
	  "perf:mmap2 pid=1, tid=2, addr=0x3, len=0x4, pgoff=0x5, mode='user', data=1, maj=6, "
	  "min=7, ino=8, ino_generation=9, build_id='', prot=0x5, flags=0x2, filename='abc'" },
	{ PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID,
	  WORDS(PAIR(1, 2), 3, 4, 5, PAIR(5, 0x67452301), 0xff89, 9, PAIR(5, 2), ABC),
	  "perf:mmap2 pid=1, tid=2, addr=0x3, len=0x4, pgoff=0x5, mode='user', data=0, maj=0, "
	  "min=0, ino=0, ino_generation=0, build_id='0123456789', prot=0x5, flags=0x2, filename='abc'" },
	{ PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, WORDS(PAIR(1, 2), ABC),
	  "perf:comm pid=1, tid=2, comm='abc', exec=1" },
	{ PERF_RECORD_FORK, 0, WORDS(PAIR(1, 2), PAIR(3, 4), 5),
	  "perf:fork pid=1, ppid=2, tid=3, ptid=4" },
	{ PERF_RECORD_EXIT, 0, WORDS(PAIR(1, 2), PAIR(3, 4), 5),
	  "perf:exit pid=1, ppid=2, tid=3, ptid=4" },
	{ PERF_RECORD_LOST, 0, WORDS(1, 2), "perf:lost id=1, lost=2" },
	{ PERF_RECORD_LOST_SAMPLES, 0, WORDS(3), "perf:lost_samples lost=3" },
	{ PERF_RECORD_THROTTLE, 0, WORDS(1, 2, 3), "perf:throttle id=2, stream_id=3" },
	{ PERF_RECORD_UNTHROTTLE, 0, WORDS(1, 2, 3), "perf:unthrottle id=2, stream_id=3" },
	{ PERF_RECORD_READ,
	  0,
	  WORDS(PAIR(1, 2), 3, 4, 5),
	  "perf:read pid=1, tid=2, counters={time_running=4, values=[3], ids=[5]}",
	  { .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID } },
	{ PERF_RECORD_SWITCH,
	  PERF_RECORD_MISC_SWITCH_OUT,
	  { 0 },
	  0,
	  "perf:switch out=1, preempted=0" },
	{ PERF_RECORD_SWITCH_CPU_WIDE,
	  PERF_RECORD_MISC_SWITCH_OUT | PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, WORDS(PAIR(1, 2)),
	  "perf:switch_cpu_wide out=1, preempted=1, next_prev_pid=1, next_prev_tid=2" },
	{ PERF_RECORD_NAMESPACES, 0, WORDS(PAIR(1, 2), 6, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12),
	  "perf:namespaces pid=1, tid=2, net_ns={dev=1, inode=2}, uts_ns={dev=3, inode=4}, "
	  "ipc_ns={dev=5, inode=6}, pid_ns={dev=7, inode=8}, user_ns={dev=9, inode=10}, "
	  "mnt_ns={dev=11, inode=12}, cgroup_ns={dev=0, inode=0}" },
	{ PERF_RECORD_KSYMBOL, 0, WORDS(1, PAIR(2, 1), ABC),
	  "perf:ksymbol addr=0x1, len=2, type='bpf', unregister=0, name='abc'" },
	{ PERF_RECORD_KSYMBOL, 0, WORDS(1, PAIR(2, 0x10002), ABC),
	  "perf:ksymbol addr=0x1, len=2, type='out_of_line', unregister=1, name='abc'" },
	{ PERF_RECORD_BPF_EVENT, 0, WORDS(PAIR(0x30002, 4), 0xefcdab8967452301),
	  "perf:bpf_event type='prog_unload', flags=0x3, id=4, tag='0123456789abcdef'" },
	{ PERF_RECORD_CGROUP, 0, WORDS(1, ABC), "perf:cgroup id=1, path='abc'" },
	{ PERF_RECORD_TEXT_POKE, 0, WORDS(1, PAIR(0x20001, 0x0c0b0a)),
	  "perf:text_poke addr=0x1, old_bytes=[0xa], new_bytes=[0xb,0xc]" },
	{ PERF_RECORD_AUX, 0, WORDS(1, 2, 5),
	  "perf:aux aux_offset=0x1, aux_size=2, flags=0x5, truncated=1, overwrite=0, partial=1, collision=0" },
	{ PERF_RECORD_ITRACE_START, 0, WORDS(PAIR(1, 2)), "perf:itrace_start pid=1, tid=2" },
	{ PERF_RECORD_AUX_OUTPUT_HW_ID, 0, WORDS(7), "perf:aux_output_hw_id hw_id=7" },
};

static const struct example samples[] = {
	SAMPLE(WORDS(1, 2, 3), ", counters={values=[1], ids=[2], lost=[3]}", PERF_SAMPLE_READ,
	       .read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST),
	SAMPLE(WORDS(2, 7, 8), ", counters={values=[7,8]}", PERF_SAMPLE_READ,
	       .read_format = PERF_FORMAT_GROUP),
	SAMPLE(WORDS(2, 7, 8), " stacks [][0x7,0x8]", PERF_SAMPLE_CALLCHAIN),
	/* -640 marks a user stack that comes later, and a cookie follows it. */
	SAMPLE(WORDS(4, PERF_CONTEXT_KERNEL, 7, -640ULL, 8), " stacks [0x7][]",
	       PERF_SAMPLE_CALLCHAIN),
	SAMPLE(WORDS(0, 0, 5),
	       ", weight=5, regs_user={abi='none', mask=0xff, values=[]}, stack_user=[]",
	       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT,
	       .sample_regs_user = 0xff),
	SAMPLE(WORDS(1, 2, 3, 0x9 | 7 << 4),
	       ", branches={from=[0x2], to=[0x3], mispredicted=[1], predicted=[0], in_transaction=[0], "
	       "aborted=[1], cycles=[7], type=[0], speculation=[0], new_type=[0], privilege=[0]}",
	       PERF_SAMPLE_BRANCH_STACK),
	SAMPLE(WORDS(1, 0x2268100142, 2),
	       ", weight=1, data_src={raw=0x2268100142, level='l1', remote=1, op='load', result='hit', "
	       "snoop='none', snoopx='na', lock='na', tlb='l1|l2', tlb_result='hit', "
	       "blocked='na', hops='na', region='na'}, transaction=0x2, abort_code=0",
	       PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION),
	/* Every field at once, in the order in which the kernel writes them. */
	SAMPLE(WORDS(1, 2, PAIR(3, 4), 5, 6, 1, 7, 8, 9, /* counters */ 2, 10, 11, 12, 13, 14, 15,
		     16, 17,
		     /* call chain */ 4, PERF_CONTEXT_KERNEL, 18, PERF_CONTEXT_USER, 19,
		     /* raw */ PAIR(4, 0x04030201),
		     /* branches */ 1, -1ULL, 20, 21, 6 | 15 << 20 | 3 << 24 | 5 << 26 | 2ULL << 30,
		     22,
		     /* registers, stack */ 2, 23, 24, 8, 0x0201, 2,
		     /* weight, transaction */ PAIR(25, 26 | 27 << 16), PAIR(2, 28),
		     /* registers */ 1, 29, /* addresses and sizes */ 30, 31, 32, 33, /* aux */ 0),
	       ", ip=0x2, period=9, addr=0x6, id=1, stream_id=7, cgroup=31, weight=25, weight2=26, "
	       "weight3=27, transaction=0x2, abort_code=28, phys_addr=0x1e, data_page_size=32, "
	       "code_page_size=33, counters={time_enabled=10, time_running=11, values=[12,15], "
	       "ids=[13,16], lost=[14,17]}, branches={hw_index=-1, from=[0x14], to=[0x15], "
	       "mispredicted=[0], predicted=[1], in_transaction=[1], aborted=[0], cycles=[0], "
	       "type=[15], speculation=[3], new_type=[5], privilege=[2], counters=[0x16]}, "
	       "regs_user={abi='64-bit', mask=0x11, values=[0x17,0x18]}, regs_intr={abi='32-bit', "
	       "mask=0x4, values=[0x1d]}, raw=[0x1,0x2,0x3,0x4], stack_user=[0x1,0x2], aux=[] "
	       "stacks [0x12][0x13]",
	       (PERF_SAMPLE_WEIGHT_STRUCT * 2 - 1) & ~(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC),
	       .read_format = ALL_READ_FORMATS, .sample_regs_user = 0x11, .sample_regs_intr = 4,
	       .branch_sample_type = PERF_SAMPLE_BRANCH_HW_INDEX | BRANCH_COUNTERS),
	SAMPLE(WORDS(4096, 8, 0x0101010101010101),
	       ", code_page_size=4096, aux=[0x1,0x1,0x1,0x1,0x1,0x1,0x1,0x1]",
	       PERF_SAMPLE_AUX | PERF_SAMPLE_CODE_PAGE_SIZE),
};

static struct decoder *decoder_for(const struct perf_event_attr *attr)
{
	struct error error;
	struct decoder *decoder = decoder_create(attr, "e", NULL, NULL, &error);

	assert_non_null(decoder);
	return decoder;
}

/* It is exactly as large as the record, so that ASan sees any read past the end. */
static struct perf_event_header *record_of(const struct example *example, size_t count)
{
	struct perf_event_header *record = malloc(8 + 8 * count);

	*record = (struct perf_event_header){ example->type, example->misc,
					      (uint16_t)(8 + 8 * count) };
	memcpy(record + 1, example->words, 8 * count);
	return record;
}

/* The record gives its text, and every shorter one is damaged. */
static void check(const struct example *example, struct kernel_event *event)
{
	struct decoder *decoder = decoder_for(&example->attr);

	for (size_t count = 0; count <= example->count; count++) {
		struct perf_event_header *record = record_of(example, count);
		enum decoded result = decode_record(decoder, record, event);

		assert_int_equal(result, count < example->count ? DECODED_DAMAGED : DECODED_EVENT);
		if (result == DECODED_EVENT) {
			assert_string_equal(event_text(event), example->text);
			assert_ptr_equal(event->kind, decoder_kind(decoder, example->type));
			if (example->attr.sample_type & PERF_SAMPLE_TIME)
				assert_int_equal(record_time(decoder, record), event->time_ns);
		}
		free(record);
	}
	decoder_destroy(decoder);
}

static void each_record_with_and_without_its_sample_id(void **state)
{
	static const uint64_t sample_id[] = { PAIR(91, 92), 93, 94, 95, 96, 94 };
	struct kernel_event event;

	for (size_t i = 0; i < COUNT_OF(sidebands); i++) {
		struct example example = sidebands[i];

		check(&example, &event);
		assert_int_equal(event.cpu, KERNEL_UNKNOWN);
		example.attr.sample_id_all = 1;
		example.attr.sample_type = PERF_SAMPLE_WEIGHT_STRUCT - 1;
		memcpy(example.words + example.count, sample_id, sizeof(sample_id));
		example.count += COUNT_OF(sample_id);
		check(&example, &event);
		assert_true(event.pid == 91 && event.tid == 92 && event.time_ns == 93 &&
			    event.cpu == 96);
	}
}

static void each_sample_field(void **state)
{
	struct kernel_event event;

	for (size_t i = 0; i < COUNT_OF(samples); i++) {
		check(&samples[i], &event);
		if (samples[i].attr.sample_type & PERF_SAMPLE_TID)
			assert_true(event.pid == 3 && event.tid == 4 && event.time_ns == 5 &&
				    event.cpu == 8);
	}
}

static void data_sources(void **state)
{
	static const struct {
		uint64_t source;
		const char *text;
	} cases[] = {
		{ 1ULL << 37, "remote=1, op='na', result='na', snoop='na', snoopx='na'" },
		{ 1ULL << 38, "remote=0, op='na', result='na', snoop='na', snoopx='forward'" },
		{ 1ULL << 39, "snoopx='peer'" },
		{ 1ULL << 40, "blocked='na'" },
		{ 1ULL << 41, "blocked='data'" },
		{ 3ULL << 41, "blocked='data|address'" },
		{ 3ULL << 43, "hops='socket'" },
		{ 7ULL << 46, "region='mmio'" },
		{ PERF_MEM_S(LVLNUM, PMEM) | PERF_MEM_S(LVL, L1), "level='pmem'" },
		{ PERF_MEM_S(LVLNUM, NA) | PERF_MEM_S(LVL, LFB), "level='lfb', remote=0" },
		{ PERF_MEM_S(LVL, REM_CCE1), "level='any_cache', remote=1" },
		{ PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, MISS), "op='store', result='miss'" },
		{ PERF_MEM_S(SNOOP, HITM) | PERF_MEM_S(LOCK, LOCKED),
		  "snoop='hitm', snoopx='na', lock='locked'" },
		{ PERF_MEM_S(TLB, L1) | PERF_MEM_S(TLB, L2) | PERF_MEM_S(TLB, HIT),
		  "tlb='l1|l2', tlb_result='hit'" },
	};
	struct decoder *decoder =
		decoder_for(&(struct perf_event_attr){ .sample_type = PERF_SAMPLE_DATA_SRC });
	struct kernel_event event;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		uint64_t record[] = { PERF_RECORD_SAMPLE | 16ULL << 48, cases[i].source };

		assert_int_equal(decode_record(decoder, (void *)record, &event), DECODED_EVENT);
		if (!strstr(event_text(&event), cases[i].text))
			assert_string_equal(event_text(&event), cases[i].text);
	}
	decoder_destroy(decoder);
}

static void unknown_records_are_told_apart(void **state)
{
	struct decoder *decoder = decoder_for(&(struct perf_event_attr){ 0 });
	static const uint32_t types[] = { 0, 50, UINT32_MAX };
	struct kernel_event event;

	for (size_t i = 0; i < COUNT_OF(types); i++) {
		assert_int_equal(decode_record(decoder,
					       &(struct perf_event_header){ types[i], 0, 8 },
					       &event),
				 DECODED_UNKNOWN);
		assert_null(decoder_kind(decoder, types[i]));
	}
	decoder_destroy(decoder);
}

static enum decoded take_register(void *argument, const struct perf_sample *sample,
				  struct kernel_event *event)
{
	assert_false(sample_register(&sample->user_registers, 1, argument));
	assert_true(sample_register(&sample->user_registers, 4, argument));
	return DECODED_NOTHING;
}

static void a_hook_takes_the_sample(void **state)
{
	struct decoder *decoder = decoder_for(&(struct perf_event_attr){
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_REGS_USER,
		.sample_regs_user = 0x11 });
	uint64_t record[] = { PERF_RECORD_SAMPLE | 40ULL << 48, 77, 2, 5, 6 }, value = 0;
	struct kernel_event event;

	decoder_set_hook(decoder, take_register, &value);
	assert_int_equal(record_id(decoder, (void *)record), 77);
	assert_int_equal(decode_record(decoder, (void *)record, &event), DECODED_NOTHING);
	assert_int_equal(value, 6);
	decoder_destroy(decoder);
}

/* Every word after the count is one row, in the lists that take the most space. */
static void the_largest_records_fit(void **state)
{
	static uint64_t record[8191] = { PERF_RECORD_SAMPLE | 8191ULL * 8 << 48 };
	const struct perf_event_attr attrs[] = {
		{ .sample_type = PERF_SAMPLE_READ, .read_format = PERF_FORMAT_GROUP },
		{ .sample_type = PERF_SAMPLE_BRANCH_STACK },
	};
	struct kernel_event event;

	for (size_t i = 0; i < COUNT_OF(attrs); i++) {
		struct decoder *decoder = decoder_for(&attrs[i]);

		record[1] = i ? 8189 / 3 : 8189;
		assert_int_equal(decode_record(decoder, (void *)record, &event), DECODED_EVENT);
		assert_true(strlen(event_text(&event)) > 16000);
		record[1]++;
		assert_int_equal(decode_record(decoder, (void *)record, &event), DECODED_DAMAGED);
		decoder_destroy(decoder);
	}
}

static void mutated_records_stay_in_bounds(void **state)
{
	unsigned int results[DECODED_NO_MEMORY + 1] = { 0 };
	uint64_t seed = 1;

	for (size_t round = 0; round < 2000; round++) {
		struct example example = round % 2 ? samples[round / 2 % COUNT_OF(samples)] :
						     sidebands[round / 2 % COUNT_OF(sidebands)];
		struct decoder *decoder;
		struct kernel_event event;

		if (round % 3 == 0)
			mutate(&example.attr.sample_type, 8, &seed);
		example.attr.sample_id_all = round % 5 == 0;
		decoder = decoder_for(&example.attr);
		for (int i = 0; i < 25; i++) {
			struct perf_event_header *record = record_of(&example, example.count);
			enum decoded result;

			mutate(record + 1, 8 * example.count, &seed);
			record->misc = (uint16_t)next_random(&seed);
			record_id(decoder, record);
			record_time(decoder, record);
			result = decode_record(decoder, record, &event);
			if (result == DECODED_EVENT)
				event_text(&event);
			results[result]++;
			free(record);
		}
		decoder_destroy(decoder);
	}
	assert_true(results[DECODED_EVENT] > 5000 && results[DECODED_DAMAGED] > 5000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_record_with_and_without_its_sample_id),
		cmocka_unit_test(each_sample_field),
		cmocka_unit_test(data_sources),
		cmocka_unit_test(unknown_records_are_told_apart),
		cmocka_unit_test(a_hook_takes_the_sample),
		cmocka_unit_test(the_largest_records_fit),
		cmocka_unit_test(mutated_records_stay_in_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
