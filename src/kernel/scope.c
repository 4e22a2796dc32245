/* Finds the threads of a scope, and opens outlets for them. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>

#include "kernel/outlet.h"
#include "kernel/perf_open.h"
#include "kernel/witness.h"
#include "shm/clock.h"
#include "shm/inject.h"
#include "util/cleanup.h"

/* For catching up with threads that each start another before they have been reached. */
#define CHASE_NS (2 * NS_PER_S)
/* A listing of threads can skip some when others end, so one that finds none is repeated. */
#define CLEAN_ROUNDS 2
/* For threads that wait for a CPU in the middle of starting another. */
#define SETTLE_NS (500 * NS_PER_MS)
/* Of /proc's clock ticks, of which the first may have been nearly over. */
#define SETTLE_TICKS 2
#define UNSEEN UINT64_MAX

bool scope_is_held(const struct sources *sources)
{
	bool held = sources->options.scope.kind == SCOPE_COMMAND;

	/* The first record is that of the exec. */
	for (unsigned int cpu = 0; held && cpu < sources->cpu_count; cpu++)
		held = !perf_ring_head(&sources->cpus[cpu].ring);
	return held;
}

static bool add_undrained(const struct perf_ring *ring, struct id_table *processes)
{
	for (uint64_t at = ring->next, head = perf_ring_head(ring); at < head;) {
		const struct perf_event_header *record = perf_ring_record(ring, at);
		const struct task_record *ids = (const void *)(record + 1);

		if (record->type == PERF_RECORD_FORK && ids->pid &&
		    !id_table_add(processes, ids->pid))
			return false;
		at += record->size;
	}
	return true;
}

int scope_processes(const struct sources *sources, struct id_table *processes, struct error *error)
{
	const struct scope *scope = &sources->options.scope;
	const struct id_table *known = &sources->tasks.table;
	bool ok = true;

	if (scope->kind == SCOPE_MACHINE) {
		AUTO_CLOSEDIR DIR *dir = list_tasks(0);

		for (pid_t pid; ok && (pid = next_task(dir));)
			ok = id_table_add(processes, (uint64_t)pid);
		return ok ? 0 : fail_memory(error);
	}
	for (size_t i = 0; ok && i < known->capacity; i++) {
		const struct task *task = known->entries[i].pointer;

		if (task && task->in_scope && !task->exit_ns && task->shown.pid > 0)
			ok = id_table_add(processes, (uint64_t)task->shown.pid);
	}
	for (unsigned int cpu = 0; ok && cpu < sources->cpu_count; cpu++)
		ok = add_undrained(&sources->cpus[cpu].ring, processes);
	return ok ? 0 : fail_memory(error);
}

/* Returns how many threads it has. */
static size_t survey_process(struct sources *sources, pid_t pid)
{
	AUTO_CLOSEDIR DIR *dir = list_tasks(pid);
	size_t count = 0;

	for (pid_t tid; (tid = next_task(dir)); count++) {
		struct task *task = tasks_get(&sources->tasks, (uint32_t)pid, (uint32_t)tid);

		if (task) {
			task_refresh(task, monotonic_ns());
			task->in_scope = true;
			sources->tasks.any_32_bit |= task->is_32_bit;
		}
	}
	return count;
}

int scope_survey(struct sources *sources, struct error *error)
{
	const struct scope *scope = &sources->options.scope;
	AUTO_CLOSEDIR DIR *all = scope->kind == SCOPE_MACHINE ? list_tasks(0) : NULL;

	for (pid_t pid; (pid = next_task(all));)
		survey_process(sources, pid);
	for (size_t i = 0; scope->kind != SCOPE_MACHINE && i < scope->pid_count; i++) {
		if (scope->pids[i] <= 0 || !survey_process(sources, scope->pids[i]))
			return fail(error, 0, "there is no process %d", scope->pids[i]);
	}
	return 0;
}

static int attach_thread(struct sources *sources, struct outlet *list, pid_t thread,
			 struct error *error)
{
	for (unsigned int cpu = 0; cpu < sources->cpu_count; cpu++) {
		int leader = -1;

		for (struct outlet *outlet = list; outlet; outlet = outlet->next) {
			const struct tap *tap = &outlet->tap;
			int fd = outlet_open(sources, outlet, thread, cpu,
					     outlet->follows ? leader : -1);

			if (fd == -ESRCH)
				return 0;
			if (fd == -ENODEV && thread < 0)
				break; /* the CPU is offline */
			if (fd >= 0 && outlet->group && !outlet->follows)
				leader = fd;
			/* That takes privilege, and only makes the counts of threads more exact. */
			if (fd >= 0 || (fd == -EACCES && outlet->role == OUTLET_SWITCH))
				continue;
			if (tap->explain && tap->explain(tap->state, -fd, error))
				return -1;
			return perf_refusal(&outlet->attr, thread, tap->label, -fd, error);
		}
		/* A member that joins a running group would not count until the next switch. */
		if (leader >= 0 && list->unplugged)
			ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
	}
	return 0;
}

/* Adds the scope's threads to a table, as its keys. */
static int list_threads(const struct sources *sources, struct id_table *threads,
			struct error *error)
{
	CLEANUP(id_table_deinit) struct id_table processes = { 0 };

	if (scope_processes(sources, &processes, error) < 0)
		return -1;
	for (size_t i = 0; i < processes.capacity; i++) {
		pid_t pid = (pid_t)processes.entries[i].key;
		AUTO_CLOSEDIR DIR *dir = pid ? list_tasks(pid) : NULL;

		for (pid_t tid; (tid = next_task(dir));) {
			if (!id_table_add(threads, (uint64_t)tid))
				return fail_memory(error);
		}
	}
	return 0;
}

struct chase {
	struct sources *sources;
	struct outlet *list;
	struct id_table covered; /* the threads that have the list's events; see settle() */
	uint64_t attached_ns;	 /* when the last one was added */
	struct witness witness;
	bool doubled;
	long last_descriptor; /* that it may take, once it has a witness */
	bool is_spent;
};

static void chase_deinit(struct chase *chase)
{
	id_table_deinit(&chase->covered);
	witness_deinit(&chase->witness);
}

static long next_descriptor(const struct sources *sources)
{
	AUTO_CLOSE int fd = fcntl(sources->poller, F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? sysconf(_SC_OPEN_MAX) : fd;
}

/* Only threads that start others need a witness, so it waits until some have. */
static int begin_witness(struct chase *chase, struct error *error)
{
	chase->doubled = true;
	/* Half of the free ones, which leaves some for other sources. */
	chase->last_descriptor = (next_descriptor(chase->sources) + sysconf(_SC_OPEN_MAX)) / 2;
	for (size_t i = 0; i < chase->covered.capacity; i++) {
		pid_t thread = (pid_t)chase->covered.entries[i].key;

		if (thread && witness_attach(&chase->witness, chase->sources, thread, error) < 0)
			return -1;
	}
	return 0;
}

static int newest_first(const void *left, const void *right)
{
	const struct id_entry *a = left, *b = right;

	return (a->key < b->key) - (a->key > b->key);
}

/* Returns whether it found threads that were not known to be covered, or -1. */
static int attach_round(struct chase *chase, struct error *error)
{
	CLEANUP(id_table_deinit) struct id_table threads = { 0 };
	struct id_table *covered = &chase->covered;
	bool first = !covered->count, found = false;

	/* All are listed before any is opened, so that in the first round none has inherited. */
	if (list_threads(chase->sources, &threads, error) < 0 ||
	    witness_collect(&chase->witness, chase->sources, covered, error) < 0)
		return -1;
	/* The newest are the likeliest to start another. */
	if (threads.count)
		qsort(threads.entries, threads.capacity, sizeof(*threads.entries), newest_first);
	for (size_t i = 0; i < threads.capacity; i++) {
		uint64_t thread = threads.entries[i].key;
		struct id_entry *entry;

		if (!thread || (covered->count && id_table_place(covered, thread)->key))
			continue;
		found = true;
		if (!first && !chase->doubled && begin_witness(chase, error) < 0)
			return -1;
		chase->is_spent =
			!first && next_descriptor(chase->sources) > chase->last_descriptor;
		if (chase->is_spent)
			break;
		entry = id_table_add(covered, thread);
		if (!entry)
			return fail_memory(error);
		entry->number = UNSEEN;
		if (attach_thread(chase->sources, chase->list, (pid_t)thread, error) < 0 ||
		    (!first &&
		     witness_attach(&chase->witness, chase->sources, (pid_t)thread, error) < 0))
			return -1;
		chase->attached_ns = monotonic_ns();
	}
	return found;
}

/*
 * A thread may be in a fork that began too early to pass the events on, since a child takes them
 * first and is listed last. The parent has surely finished once it sleeps, or has run for long. An
 * entry's number is the tick at which it will have: UNSEEN before the first look, 0 after the last.
 */
static bool settle(struct chase *chase)
{
	bool all = true;

	for (size_t i = 0; i < chase->covered.capacity; i++) {
		struct id_entry *entry = &chase->covered.entries[i];
		struct task_status status;

		if (!entry->number)
			continue;
		if (!task_status_read((pid_t)entry->key, &status) || !strchr("RD", status.state) ||
		    status.ticks >= entry->number)
			entry->number = 0;
		else if (entry->number == UNSEEN)
			entry->number = status.ticks + SETTLE_TICKS;
		all &= !entry->number;
	}
	return all || monotonic_ns() - chase->attached_ns > SETTLE_NS;
}

/*
 * A thread that starts while we attach inherits all, some or none of the events. Unless the witness
 * vouches for it, it gets its own as well, and the drain keeps one copy of each record.
 */
static int attach_threads(struct sources *sources, struct outlet *list, struct error *error)
{
	CLEANUP(chase_deinit) struct chase chase = { sources, list };
	const struct sources_options *options = &sources->options;
	uint64_t deadline_ns = UINT64_MAX;
	int clean = 0;

	while (clean < CLEAN_ROUNDS && !chase.is_spent && monotonic_ns() < deadline_ns) {
		bool settled = clean && (scope_is_held(sources) || settle(&chase));
		int found = attach_round(&chase, error);

		if (found < 0)
			return -1;
		if (!found && clean && !settled) {
			INJECT("kernel.awaiting_fork");
			usleep(1000);
		} else {
			clean = found ? 0 : clean + 1;
		}
		if (chase.doubled && deadline_ns == UINT64_MAX)
			deadline_ns = monotonic_ns() + CHASE_NS;
	}
	for (struct outlet *outlet = list; outlet; outlet = outlet->next)
		outlet->doubled |= chase.doubled;
	if (!clean && options->note)
		options->note(options->context,
			      "threads start faster than ichno can attach to them, so some may be "
			      "missed; to get them all, start the program under 'ichno record'");
	return 0;
}

/*
 * The kernel can miss a child that is being made while it turns an inherited event on, and then all
 * of that child's children. But they all write where the first event does. So the events of running
 * threads are on from the start, and have no ring until they are wanted. The tracker is wanted at
 * once: only its records tell of a new process.
 */
int scope_attach(struct sources *sources, struct outlet *list, struct error *error)
{
	bool held = scope_is_held(sources);

	for (struct outlet *outlet = list; outlet; outlet = outlet->next) {
		bool starts_on = outlet->attr.inherit && !held;

		outlet->unplugged = starts_on && outlet != sources->tracker;
		outlet->attr.disabled = !outlet->follows && (outlet->group || !starts_on);
		outlet->attr.enable_on_exec = held && !outlet->follows;
	}
	if (sources->options.scope.kind == SCOPE_MACHINE)
		return attach_thread(sources, list, -1, error);
	return list ? attach_threads(sources, list, error) : 0;
}
