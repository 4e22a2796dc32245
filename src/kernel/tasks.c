#include "kernel/tasks.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/files.h"

#define IDS_LIFE_NS (100 * NS_PER_MS)
#define AFTERLIFE_NS NS_PER_S /* a thread still runs for a moment after its EXIT record */
#define PF_KTHREAD 0x200000
/* In /proc/PID/stat, counting from the state. */
#define FLAGS_COLUMN 6
#define USER_TIME_COLUMN 11
#define SYSTEM_TIME_COLUMN 12
#define STACK_COLUMN 25
#define CPU_COLUMN 36

DIR *list_tasks(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return opendir(pid ? path : "/proc");
}

pid_t next_task(DIR *dir)
{
	for (const char *name; dir && (name = next_name(dir));) {
		if (*name >= '1' && *name <= '9')
			return (pid_t)strtol(name, NULL, 10);
	}
	return 0;
}

static bool read_file(pid_t tid, const char *name, char *text, size_t size)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
	return read_text(path, text, size);
}

/* A line's number at an index, or its last if there are fewer; all ones if there is none. */
static uint32_t number_in(const char *text, const char *key, unsigned int index)
{
	const char *at = strstr(text, key);
	uint32_t number = UINT32_MAX;
	char *end;

	for (at = at ? at + strlen(key) : ""; *at == '\t'; at = end) {
		number = (uint32_t)strtoul(at, &end, 10);
		if (!index-- || end == at)
			break;
	}
	return number;
}

bool task_status_read(pid_t tid, struct task_status *status)
{
	char text[8192], *name, *rest;

	if (!read_file(tid, "status", text, sizeof(text)))
		return false;
	*status = (struct task_status){ {
		.pid = (int32_t)number_in(text, "\nTgid:", 0),
		.tid = tid,
		.ppid = (int32_t)number_in(text, "\nPPid:", 0),
		.vpid = (int32_t)number_in(text, "\nNStgid:", UINT32_MAX),
		.vtid = (int32_t)number_in(text, "\nNSpid:", UINT32_MAX),
		.uid = number_in(text, "\nUid:", 0),
		.euid = number_in(text, "\nUid:", 1),
		.suid = number_in(text, "\nUid:", 2),
		.gid = number_in(text, "\nGid:", 0),
		.egid = number_in(text, "\nGid:", 1),
		.sgid = number_in(text, "\nGid:", 2),
	} };
	if (!read_file(tid, "stat", text, sizeof(text)))
		return false;
	name = strchr(text, '(');
	rest = strrchr(text, ')');
	if (!name || !rest || !rest[1])
		return false;
	snprintf(status->shown.procname, 16, "%.*s", (int)(rest - name - 1), name + 1);
	rest += 2;
	status->state = *rest;
	for (int column = 0; rest; column++) {
		const char *word = strsep(&rest, " ");

		if (column == FLAGS_COLUMN)
			status->in_kernel = strtoul(word, NULL, 10) & PF_KTHREAD;
		if (column == USER_TIME_COLUMN || column == SYSTEM_TIME_COLUMN)
			status->ticks += strtoull(word, NULL, 10);
		/* It is 0 where there is none, or the thread is closed to us. */
		if (column == STACK_COLUMN)
			status->is_32_bit = strtoull(word, NULL, 10) - 1 < UINT32_MAX;
		if (column == CPU_COLUMN)
			status->cpu = (uint32_t)strtoul(word, NULL, 10);
	}
	/* One that is being reaped shows zeros. */
	return status->shown.pid > 0;
}

void task_refresh(struct task *task, uint64_t time_ns)
{
	struct task_status status;

	if (task->exit_ns || (task->read_ns && time_ns < task->read_ns + IDS_LIFE_NS))
		return;
	task->read_ns = time_ns;
	if (!task_status_read(task->shown.tid, &status))
		return;
	/* /proc is ahead of the events, and the records tell when a name changed. */
	if (task->named)
		memcpy(status.shown.procname, task->shown.procname, sizeof(task->shown.procname));
	else
		task->is_32_bit = status.is_32_bit;
	task->shown = status.shown;
	task->named = true;
}

static void task_reset(struct task *task, uint32_t pid, uint32_t tid)
{
	id_table_deinit(&task->owners);
	free(task->counts);
	*task = (struct task){ 0 };
	memset(&task->shown, 0xff, sizeof(task->shown));
	memset(task->shown.procname, 0, sizeof(task->shown.procname));
	task->shown.pid = (int32_t)pid;
	task->shown.tid = (int32_t)tid;
}

static void task_destroy(struct task *task)
{
	if (task)
		task_reset(task, 0, 0);
	free(task);
}

void tasks_deinit(struct tasks *tasks)
{
	for (size_t i = 0; i < tasks->table.capacity; i++)
		task_destroy(tasks->table.entries[i].pointer);
	id_table_deinit(&tasks->table);
}

struct task *tasks_get(struct tasks *tasks, uint32_t pid, uint32_t tid)
{
	struct id_entry *entry = (int32_t)tid > 0 ? id_table_add(&tasks->table, tid) : NULL;

	if (entry && !entry->pointer) {
		entry->pointer = calloc(1, sizeof(struct task));
		if (entry->pointer)
			task_reset(entry->pointer, pid, tid);
	}
	return entry ? entry->pointer : NULL;
}

/* Forgets the dead, each time that the table has doubled. */
static void sweep(struct tasks *tasks, uint64_t time_ns)
{
	struct id_table living = { 0 };

	if (tasks->table.count < tasks->sweep_at)
		return;
	for (size_t i = 0; i < tasks->table.capacity; i++) {
		struct task *task = tasks->table.entries[i].pointer;
		struct id_entry *entry = NULL;

		if (task && (!task->exit_ns || time_ns < task->exit_ns + AFTERLIFE_NS))
			entry = id_table_add(&living, tasks->table.entries[i].key);
		if (entry)
			entry->pointer = task;
		else
			task_destroy(task);
	}
	id_table_deinit(&tasks->table);
	tasks->table = living;
	tasks->sweep_at = 2 * living.count + 1024;
}

static void follow_fork(struct tasks *tasks, const struct task_record *record)
{
	const struct task *parent = id_table_find(&tasks->table, record->parent_tid);
	struct task *task = tasks_get(tasks, record->pid, record->tid);
	struct kernel_task *shown;

	if (!task)
		return;
	if (task->exit_ns)
		task_reset(task, record->pid, record->tid);
	task->in_scope = true;
	if (!parent)
		return;
	/*
	 * A short-lived thread is gone before /proc can be asked, so it starts with its parent's.
	 */
	shown = &task->shown;
	*shown = parent->shown;
	shown->pid = (int32_t)record->pid;
	shown->tid = (int32_t)record->tid;
	if (record->pid != record->parent_pid)
		shown->ppid = (int32_t)record->parent_pid;
	shown->vpid = parent->shown.vpid == parent->shown.pid ? shown->pid : -1;
	shown->vtid = parent->shown.vpid == parent->shown.pid ? shown->tid : -1;
	task->named = parent->named;
	task->is_32_bit = parent->is_32_bit;
	task->read_ns = 0;
}

struct mmap_record {
	uint32_t pid, tid;
	uint64_t address, length, offset;
	char name[];
};

/*
 * The pages that the kernel maps at an exec tell the program's width. Samples could carry it with
 * their registers, but that makes each a tenth dearer.
 */
static void follow_mmap(struct tasks *tasks, const struct mmap_record *record)
{
	struct task *task;

	if (strcmp(record->name, "[vdso]") != 0 && strcmp(record->name, "[sigpage]") != 0)
		return;
	task = tasks_get(tasks, record->pid, record->tid);
	if (task)
		task->is_32_bit = record->address <= UINT32_MAX;
	tasks->any_32_bit |= record->address <= UINT32_MAX;
}

void tasks_follow(struct tasks *tasks, const struct perf_event_header *record, uint64_t time_ns)
{
	const struct task_record *ids = (const void *)(record + 1);
	const uint32_t *words = (const void *)(record + 1);
	struct task *task;

	if (record->type == PERF_RECORD_FORK) {
		sweep(tasks, time_ns);
		follow_fork(tasks, ids);
	} else if (record->type == PERF_RECORD_EXIT) {
		task = tasks_get(tasks, ids->pid, ids->tid);
		if (task)
			task->exit_ns = time_ns;
	} else if (record->type == PERF_RECORD_MMAP) {
		follow_mmap(tasks, (const void *)(record + 1));
	} else if (record->type == PERF_RECORD_COMM) {
		task = tasks_get(tasks, words[0], words[1]);
		/*
		 * A thread that calls exec takes the id of its process's first, which has exited.
		 */
		if (task && task->exit_ns && record->misc & PERF_RECORD_MISC_COMM_EXEC)
			task_reset(task, words[0], words[1]);
		if (!task)
			return;
		snprintf(task->shown.procname, 16, "%.15s", (const char *)&words[2]);
		task->named = task->in_scope = true;
		task->read_ns = 0;
	}
}
