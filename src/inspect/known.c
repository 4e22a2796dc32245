#include "inspect/known.h"

#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "inspect/programs.h"
#include "pump/pump.h"
#include "shm/followers.h"
#include "shm/schema.h"
#include "shm/store.h"
#include "util/cleanup.h"
#include "util/commands.h"
#include "util/files.h"
#include "util/names.h"

/* The pump stores its descriptions beside the programs', and they have no provider of their own. */
static bool is_kernels(const struct ichno_description *event)
{
	return !strchr(schema_name(event), ':') || starts_with(schema_name(event), "perf:");
}

static void add_stored(struct catalog *known, const struct session *session)
{
	AUTO_CLOSE int fd =
		openat(session->dir, STORE_FILE, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	static uint64_t room[MAX_DESCRIPTION_SIZE / sizeof(uint64_t)];
	struct ichno_description *event = (struct ichno_description *)room;
	bool has_pump = session->config && pump_is_needed(session->config);
	uint32_t place = 0;

	while (fd >= 0 && ich_store_next(fd, &place, event)) {
		if (!has_pump || !is_kernels(event))
			catalog_add(known, event, event->size);
	}
}

void gather_met_events(struct catalog *met, const struct session *session)
{
	*met = (struct catalog){ 0 };
	add_stored(met, session);
	catalog_sort(met);
}

bool is_own_event(const char *name)
{
	return starts_with(name, "ichno:") || starts_with(name, "lttng_ust_");
}

static void add_running(struct catalog *known, const struct runtime *runtime)
{
	CLEANUP(programs_deinit) struct programs programs;
	struct error ignored;

	programs_init(&programs, runtime, &ignored);
	for (const struct module *module = programs.modules; module; module = module->next)
		catalog_merge(known, &module->catalog);
}

/* Returns whether it is a program that needs libraries. */
static bool add_file(struct catalog *known, const char *path)
{
	CLEANUP(catalog_deinit) struct catalog catalog;
	struct error ignored;

	catalog_init(&catalog, path, &ignored);
	catalog_merge(known, &catalog);
	return catalog.is_dynamic;
}

static int find_loader(struct dl_phdr_info *info, size_t size, void *loader)
{
	for (int i = 0; i < info->dlpi_phnum; i++) {
		if (info->dlpi_phdr[i].p_type == PT_INTERP)
			*(uintptr_t *)loader = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
	}
	return 1; /* the first object is ichno itself */
}

/* As ldd does, it asks the system's loader, which knows its own search and runs none of them. */
static pid_t start_listing(const char *program, int output)
{
	char *words[] = { NULL, "--list", (char *)program, NULL };
	posix_spawn_file_actions_t actions;
	uintptr_t loader = 0;
	pid_t pid = -1;

	dl_iterate_phdr(find_loader, &loader);
	words[0] = (char *)loader;
	if (!loader || posix_spawn_file_actions_init(&actions) != 0)
		return -1;
	if (posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) != 0 ||
	    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) !=
		    0 ||
	    posix_spawn(&pid, words[0], &actions, NULL, words, environ) != 0)
		pid = -1;
	posix_spawn_file_actions_destroy(&actions);
	return pid;
}

static void add_libraries(struct catalog *known, const char *program)
{
	char line[2 * PATH_MAX];
	FILE *listing;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	pid = start_listing(program, ends[1]);
	close(ends[1]);
	listing = fdopen(ends[0], "r");
	/* "\tNAME => PATH (ADDRESS)", or "\tPATH (ADDRESS)" */
	while (listing && fgets(line, sizeof(line), listing)) {
		char *arrow = strstr(line, " => "), *address = strrchr(line, '(');
		char *path = arrow ? arrow + strlen(" => ") : line + 1;

		if (address && address > path) {
			address[-1] = '\0';
			add_file(known, path);
		}
	}
	if (listing)
		fclose(listing);
	else
		close(ends[0]);
	if (pid > 0)
		waitpid(pid, NULL, 0);
}

void add_programs_events(struct catalog *known, const struct runtime *runtime, const char *command)
{
	char path[PATH_MAX];

	if (!command)
		add_running(known, runtime);
	else if (find_command(command, path) && add_file(known, path))
		add_libraries(known, path);
}

static uint64_t changed_ns(int dir, const char *name)
{
	struct stat file;

	return fstatat(dir, name, &file, AT_SYMLINK_NOFOLLOW) < 0 ?
		       0 :
		       (uint64_t)file.st_mtim.tv_sec * NS_PER_S + (uint64_t)file.st_mtim.tv_nsec;
}

/* The LTTng-UST providers that programs have loaded since the session was last changed. */
static void add_new_providers(struct catalog *known, const struct session *session)
{
	AUTO_CLOSEDIR DIR *all = opendir(session->runtime->path.text);
	uint64_t since = changed_ns(session->dir, CONFIG_FILE);

	for (const char *name; all && (name = next_name(all));) {
		AUTO_CLOSE int fd = -1;

		if (!starts_with(name, PROVIDER_FILE_PREFIX) ||
		    changed_ns(dirfd(all), name) < since)
			continue;
		fd = openat(dirfd(all), name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
		catalog_add_provider(known, fd);
	}
}

bool gather_known_events(struct catalog *known, const struct session *session, const char *command)
{
	bool has_run = command && load_relaxed(&session->status->joined);

	*known = (struct catalog){ 0 };
	add_stored(known, session);
	add_programs_events(known, session->runtime, command);
	if (has_run)
		add_new_providers(known, session);
	catalog_sort(known);
	/* Behind a script, what has joined was offered every rule, and stored what they select. */
	return has_run || (known->count && !(command && known->lttng));
}
