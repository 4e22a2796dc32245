/* The state that a trace starts from: LTTng's list of threads, and perf's names and mappings. */
#include <sys/mman.h>

#include "kernel/describe.h"
#include "kernel/elf_files.h"
#include "kernel/outlet.h"
#include "util/cleanup.h"
#include "util/names.h"

#define BUILD_ID_SIZE 20

enum { DUMP_START, DUMP_THREAD, DUMP_END };

/* LTTng's numbers. */
enum { STATUS_UNNAMED = 0, STATUS_WAIT_CPU = 2, STATUS_ZOMBIE = 4, STATUS_WAIT = 5 };
enum { MODE_UNKNOWN = 5, SUBMODE_NONE = 0 };

struct dump {
	struct sources *sources;
	kernel_sink *sink;
	void *context;
	uint64_t time_ns;
	struct decoder *mappings; /* NULL unless they are wanted */
};

static void emit(const struct dump *dump, struct kernel_event *event)
{
	struct sources *sources = dump->sources;

	if (!event->kind)
		return;
	memset(sources->counters, 0, sizeof(sources->counters));
	event->counters = sources->counters;
	event->counter_count = (uint32_t)sources->contexts.counter_count;
	event->time_ns = dump->time_ns;
	event->cpu = 0;
	dump->sink(dump->context, event);
}

static void emit_state(const struct dump *dump, size_t kind, const union ichno_value *values,
		       const struct kernel_task *task)
{
	emit(dump, &(struct kernel_event){ dump->sources->dump_kinds[kind], values,
					   .pid = (uint32_t)(task ? task->pid : getpid()),
					   .tid = (uint32_t)(task ? task->tid : gettid()) });
}

static void describe_kinds(struct kernel_kind **kinds)
{
	static const char *const numbers[] = { "type", "mode", "submode", "status" };
	struct describer describer = { 0 };
	struct error ignored;

	if (kinds[DUMP_START])
		return;
	kinds[DUMP_START] = describe_finish(&describer, STATEDUMP_PREFIX "start", &ignored);
	kinds[DUMP_END] = describe_finish(&describer, STATEDUMP_PREFIX "end", &ignored);
	describe_field(&describer, "tid", ICHNO_TYPE_I32, 0, 0);
	describe_field(&describer, "pid", ICHNO_TYPE_I32, 0, 0);
	describe_field(&describer, "ppid", ICHNO_TYPE_I32, 0, 0);
	describe_field(&describer, "name", ICHNO_TYPE_STR, 0, 0);
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		describe_field(&describer, numbers[i], ICHNO_TYPE_I32, 0, 0);
	describe_field(&describer, "cpu", ICHNO_TYPE_U32, 0, 0);
	kinds[DUMP_THREAD] =
		describe_finish(&describer, STATEDUMP_PREFIX "process_state", &ignored);
}

static void dump_thread(const struct dump *dump, const struct task_status *status)
{
	const struct kernel_task *task = &status->shown;
	const union ichno_value values[] = {
		{ .i = task->tid },
		{ .i = task->pid },
		{ .i = task->ppid },
		{ .p = task->procname },
		{ .i = status->in_kernel },
		{ .i = MODE_UNKNOWN },
		{ .i = SUBMODE_NONE },
		{ .i = status->state == 'R'	    ? STATUS_WAIT_CPU :
		       status->state == 'Z'	    ? STATUS_ZOMBIE :
		       strchr("SDI", status->state) ? STATUS_WAIT :
						      STATUS_UNNAMED },
		{ .u = status->cpu },
	};

	emit_state(dump, DUMP_THREAD, values, task);
}

/* The body of a COMM record is the start of this, with the name where the address is. */
struct mapping {
	uint32_t pid, tid;
	uint64_t address, length, offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, generation;
		};
		struct {
			uint8_t build_id_size, reserved[3], build_id[BUILD_ID_SIZE];
		};
	};
	uint32_t protection, flags;
};

/* Makes up the record that the kernel would have written, so that the event is the same. */
static void emit_record(const struct dump *dump, struct perf_event_header header,
			const struct mapping *body, size_t size, const char *text)
{
	uint64_t record[(sizeof(*body) + PATH_MAX) / 8 + 8];
	size_t length = strnlen(text, PATH_MAX), words = 1 + size / 8 + length / 8 + 1;
	struct kernel_event event;

	record[words - 1] = 0;
	memcpy(record + 1, body, size);
	memcpy(record + 1 + size / 8, text, length);
	record[words++] = body->pid | (uint64_t)body->tid << 32;
	record[words++] = dump->time_ns;
	record[words++] = 0;
	header.size = (uint16_t)(8 * words);
	memcpy(record, &header, sizeof(header));
	if (decode_record(dump->mappings, (const void *)record, &event) == DECODED_EVENT)
		emit(dump, &event);
}

/* Only root may follow map_files, which leads to the very file, even if it is deleted. */
static bool read_build_id(struct mapping *mapping, const char *path)
{
	AUTO_FREE char *mapped = text_of("/proc/%u/map_files/%lx-%lx", mapping->pid,
					 mapping->address, mapping->address + mapping->length);
	AUTO_FREE char *named = text_of("/proc/%u/root%s", mapping->pid, path);
	CLEANUP(elf_file_close) struct elf_file file = { -1 };

	if (!elf_file_open(&file, mapped) && file.fd < 0)
		elf_file_open(&file, named);
	if (!file.id_size || file.id_size > BUILD_ID_SIZE)
		return false;
	mapping->major = mapping->minor = 0;
	mapping->inode = 0;
	mapping->build_id_size = (uint8_t)file.id_size;
	memcpy(mapping->build_id, file.id, file.id_size);
	return true;
}

/* A line is: START-END MODE OFFSET MAJOR:MINOR INODE PATH */
static void dump_mapping(const struct dump *dump, uint32_t pid, char *at)
{
	struct perf_event_header header = { PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER };
	struct mapping mapping = { pid, pid, strtoull(at, &at, 16) };
	const char *mode;

	mapping.length = strtoull(at + 1, &at, 16) - mapping.address;
	mode = at + 1;
	if (strlen(mode) < 5 || mode[2] != 'x')
		return;
	mapping.protection =
		PROT_EXEC | (mode[0] == 'r' ? PROT_READ : 0) | (mode[1] == 'w' ? PROT_WRITE : 0);
	mapping.flags = mode[3] == 's' ? MAP_SHARED : MAP_PRIVATE;
	mapping.offset = strtoull(mode + 4, &at, 16);
	mapping.major = (uint32_t)strtoul(at, &at, 16);
	mapping.minor = (uint32_t)strtoul(at + 1, &at, 16);
	mapping.inode = strtoull(at, &at, 10);
	at += strspn(at, " ");
	at[strcspn(at, "\n")] = '\0';
	if (*at == '/' && read_build_id(&mapping, at))
		header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
	emit_record(dump, header, &mapping, sizeof(mapping), *at ? at : "//anon");
}

static void dump_mappings(const struct dump *dump, pid_t pid)
{
	AUTO_FREE char *path = text_of("/proc/%d/maps", pid);
	FILE *maps = path ? fopen(path, "re") : NULL;
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	if (!maps)
		return;
	while (getline(&line, &size, maps) > 0)
		dump_mapping(dump, (uint32_t)pid, line);
	fclose(maps);
}

static void dump_process(const struct dump *dump, pid_t pid)
{
	AUTO_CLOSEDIR DIR *dir = list_tasks(pid);
	struct task_status status;

	for (pid_t tid; (tid = next_task(dir));) {
		if (!task_status_read(tid, &status))
			continue;
		if (dump->sources->dumps_state)
			dump_thread(dump, &status);
		if (dump->mappings)
			emit_record(dump, (struct perf_event_header){ PERF_RECORD_COMM },
				    &(struct mapping){ (uint32_t)pid, (uint32_t)tid },
				    offsetof(struct mapping, address), status.shown.procname);
	}
	if (dump->mappings)
		dump_mappings(dump, pid);
}

void sources_dump_state(struct sources *sources, kernel_sink *sink, void *context)
{
	CLEANUP(id_table_deinit) struct id_table processes = { 0 };
	struct dump dump = { sources, sink, context };
	struct error ignored;

	/* Right after the start, it goes before all else. */
	if (sources->drained_ns > sources->started_ns)
		sources_drain(sources, sink, context);
	dump.time_ns = max_u64(sources->started_ns, sources->drained_ns);
	sources->cpus[0].last_ns = max_u64(sources->cpus[0].last_ns, dump.time_ns);
	/* What a held command has mapped is ours, and goes at its exec. */
	for (struct outlet *outlet = sources->outlets; outlet; outlet = outlet->next) {
		if (strcmp(outlet->tap.key, MAPPINGS_KEY) == 0 && !scope_is_held(sources))
			dump.mappings = outlet->decoder;
	}
	if ((!sources->dumps_state && !dump.mappings) ||
	    scope_processes(sources, &processes, &ignored) < 0)
		return;
	if (sources->dumps_state) {
		describe_kinds(sources->dump_kinds);
		emit_state(&dump, DUMP_START, NULL, NULL);
	}
	for (size_t i = 0; i < processes.capacity; i++) {
		if (processes.entries[i].key)
			dump_process(&dump, (pid_t)processes.entries[i].key);
	}
	if (sources->dumps_state)
		emit_state(&dump, DUMP_END, NULL, NULL);
}
